"""Read resource files and check them with the same pipeline as any other write."""

from admission.files._apply import apply
from admission.files._file_check import FileCheck as FileCheck, objects_of as objects_of
from admission.files._load import load
from admission.files._placing import findings_of as findings_of
from admission.files._reading import Selection as Selection
from admission.files._report import Finding, Report, inert as inert
from admission.files._snapshots import FileSource, Snapshot
from admission.files._typed_file import decode_file as decode_file

__all__ = ["FileSource", "Finding", "Report", "Snapshot", "apply", "load"]
