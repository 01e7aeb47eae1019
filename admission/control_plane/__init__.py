"""The write path: lock, read the old object, admit, write, commit."""

from admission._storage import Page, Store, Transaction
from admission.control_plane._audit import audit_store as audit_store
from admission.control_plane._judge import WriteContext as WriteContext
from admission.control_plane._lifecycle import Change as Change
from admission.control_plane._plane import ControlPlane, WriteOptions
from admission.control_plane._write import set_of_changes as set_of_changes, write as write

__all__ = ["ControlPlane", "Page", "Store", "Transaction", "WriteOptions"]
