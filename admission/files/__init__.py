"""Resource files, judged by the code that judges API writes."""

from admission.files._apply import apply
from admission.files._judging import Judging as Judging, objects_of as objects_of
from admission.files._load import load
from admission.files._report import Finding, Report
from admission.files._snapshots import FileSource, Snapshot
from admission.files._typed_file import decode_file as decode_file
from admission.files._verdicts import findings_of as findings_of

__all__ = ["FileSource", "Finding", "Report", "Snapshot", "apply", "load"]
