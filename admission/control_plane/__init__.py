"""The write path: lock, read the old object, admit, write, commit."""

from admission.control_plane._listing import Page
from admission.control_plane._plane import ControlPlane, WriteOptions
from admission.control_plane._store import Store, Transaction

__all__ = ["ControlPlane", "Page", "Store", "Transaction", "WriteOptions"]
