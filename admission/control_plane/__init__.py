"""The control plane, which locks, reads the old object, runs the pipeline, writes and commits."""

from admission._storage import Page, Store, Transaction
from admission.control_plane._async_plane import (
    AsyncControlPlane,
    async_plane_of as async_plane_of,
    blocking_plane_of as blocking_plane_of,
)
from admission.control_plane._edits import generated_name as generated_name
from admission.control_plane._plane import ControlPlane, PlaneForFiles as PlaneForFiles, WatchOptions
from admission.control_plane._watch import AsyncWatch, Watch
from admission.control_plane._write import WriteOptions

__all__ = [
    "AsyncControlPlane",
    "AsyncWatch",
    "ControlPlane",
    "Page",
    "Store",
    "Transaction",
    "Watch",
    "WatchOptions",
    "WriteOptions",
]
