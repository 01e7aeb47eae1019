"""Writing what files hold to a store."""

from collections.abc import Iterable, Mapping

from admission._yaml import Paths
from admission.control_plane import ControlPlane
from admission.files._file_check import FileCheck, Progress
from admission.files._report import Report
from api_types import Resource


def apply(
    paths: Paths,
    kinds: Iterable[type[Resource]],
    plane: ControlPlane,
    *,
    prune: bool = False,
    dry_run: bool = False,
    interpolate: bool = True,
    variables: Mapping[str, str] | None = None,
    on_progress: Progress | None = None,
) -> Report:
    """Write all that the files hold through `plane`, or nothing. The other arguments are those of `load`.

    `prune` deletes the stored objects that the files lack, in the namespaces and the collections that the files name.
    A dry run takes no lock, so the store may be read-only.
    """
    run = FileCheck(paths, kinds, interpolate, variables, on_progress)
    entries = run.reading.entries
    namespaces: list[str | None] = [*sorted({entry.namespace for entry in entries if entry.namespace})]
    reach = [
        (kind, namespace)
        for kind in (run.kinds if prune else ())
        for namespace in (namespaces if kind.namespaced else [None] if kind in run.reading.collections else [])
    ]
    reviews = run.check(plane, entries, prune=reach, dry_run=dry_run)
    return run.report(reviews, [review.object for review in reviews[: len(entries)]])
