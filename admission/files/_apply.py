"""Writing what files hold to a store."""

from collections.abc import Iterable, Mapping

from admission._core import Identity
from admission._yaml import BLANK, Paths, as_list
from admission.control_plane import ControlPlane
from admission.files._file_check import FileCheck, Progress
from admission.files._pruning import Reach, left_behind, reach_of, would_delete
from admission.files._reading import Selection, as_error
from admission.files._report import Report
from api_types import Resource


def apply(
    paths: Paths,
    kinds: Iterable[type[Resource]],
    plane: ControlPlane,
    *,
    prune: bool = False,
    dry_run: bool = False,
    force: bool = False,
    skip_unknown: bool = False,
    exclude: Paths = (),
    interpolate: bool = True,
    variables: Mapping[str, str] | None = None,
    on_progress: Progress | None = None,
    identity: Identity | None = None,
) -> Report:
    """Write the resources in some files through `plane`, all or nothing. The other arguments are those of `load`.

    `prune` deletes stored objects that are not in the files, within the namespaces and collections that the files
    mention, and warns about those that it leaves. It deletes nothing while a file is empty, and raises ValueError if
    combined with `exclude`. `force` also replaces or prunes stored objects that no longer decode.

    Gates and remote rules run. A dry run takes no lock, so the store may be read-only.
    """
    if (globs := as_list(exclude)) and prune:
        raise ValueError("pruning would delete the objects of the excluded files; name the paths to apply instead")
    run = FileCheck(Selection(as_list(paths), skip_unknown, globs), kinds, interpolate, variables, on_progress)
    run.identity, entries = identity, run.reading.entries
    reviews = run.check(plane, entries, prune=_to_prune(run, plane) if prune else (), dry_run=dry_run, force=force)
    if prune and not run.reading.findings:  # only now, since the write may have repaired what could not be read
        run.findings += left_behind(plane, run.reading, run.kinds, reach_of(run.reading, run.kinds))
    return run.report(reviews, [review.object for review in reviews[: len(entries)]])


def _to_prune(run: FileCheck, plane: ControlPlane) -> Reach:
    reach = reach_of(run.reading, run.kinds)
    if not any(each.code == BLANK for each in run.findings):
        return reach
    if would_delete(plane, run.reading, reach):
        run.findings = [as_error(each) if each.code == BLANK else each for each in run.findings]
    return []
