"""Resource files, judged by the code that judges API writes."""

from admission.files._load import load
from admission.files._report import Finding, Report

__all__ = ["Finding", "Report", "load"]
