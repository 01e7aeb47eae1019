"""Read objects from files and check them with the same pipeline as any other write."""

from admission.files._apply import apply
from admission.files._file_check import FileCheck as FileCheck, objects_of as objects_of
from admission.files._load import check_alone as check_alone, load, previous_revision as previous_revision
from admission.files._manifests import BUNDLED_ADVICE as BUNDLED_ADVICE, BUNDLED_GROUPS as BUNDLED_GROUPS
from admission.files._parts import combined as combined
from admission.files._placing import findings_of as findings_of
from admission.files._report import (
    NOT_LOADED as NOT_LOADED,
    WHY_SKIPPED as WHY_SKIPPED,
    Finding,
    Report,
    inert as inert,
    rules_left_out as rules_left_out,
)
from admission.files._selection import (
    NOT_CHECKED as NOT_CHECKED,
    NOTHING_CHECKED as NOTHING_CHECKED,
    Selection as Selection,
)
from admission.files._snapshots import FileSource, Snapshot
from admission.files._typed_file import decode_file as decode_file

__all__ = ["FileSource", "Finding", "Report", "Snapshot", "apply", "load"]
