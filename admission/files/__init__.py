"""Resource files, judged by the code that judges API writes."""

from admission.files._load import load
from admission.files._report import Finding, Report
from admission.files._snapshots import FileSource, Snapshot

__all__ = ["FileSource", "Finding", "Report", "Snapshot", "load"]
