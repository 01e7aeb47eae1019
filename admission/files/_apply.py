"""Writing what files hold to a store."""

from collections.abc import Iterable, Mapping

from admission._core import Identity
from admission._yaml import BLANK, Paths, as_list
from admission.control_plane import ControlPlane
from admission.files._file_check import FileCheck, Progress
from admission.files._pruning import came_from_a_file, has_any_to_prune, left_behind, made_by_others, reach_of
from admission.files._reading import as_error
from admission.files._report import Report
from admission.files._selection import Selection
from api_types import Resource
from api_types._internal import Key, key_of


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
    interpolate: bool | None = None,
    variables: Mapping[str, str] | None = None,
    on_progress: Progress | None = None,
    identity: Identity | None = None,
) -> Report:
    """Write the objects in some files through `plane`, all or nothing. The other arguments are those of `load`.

    `prune` deletes the objects that were created from files and are no longer in them, within the namespaces and
    collections that the files mention, and warns about those that it leaves. It deletes nothing while a file is empty,
    and raises ValueError if combined with `exclude`. `force` also replaces or prunes objects that no longer decode.

    Gates and remote rules run. A dry run takes no lock, so the store may be read-only.
    """
    if (globs := as_list(exclude)) and prune:
        raise ValueError("pruning would delete the objects of the excluded files; name the paths to apply instead")
    run = FileCheck(Selection(as_list(paths), skip_unknown, globs), kinds, interpolate, variables, on_progress)
    run.identity, entries = identity, run.reading.entries
    reach = reach_of(run.reading, run.kinds) if prune else []
    absent: dict[Key, Resource] = {}

    def may_prune(obj: Resource) -> bool:
        absent[key_of(obj)] = obj
        return came_from_a_file(obj)

    if any(each.code == BLANK for each in run.findings) and has_any_to_prune(plane, run.reading, reach):
        run.findings, reach = [as_error(each) if each.code == BLANK else each for each in run.findings], []
    reviews = run.check(plane, entries, prune=reach, may_prune=may_prune, dry_run=dry_run, force=force)
    if prune and not run.reading.findings:  # only now, since the write may have repaired what could not be read
        cascaded = {review.request.key for review in reviews}
        run.findings += made_by_others(
            obj for obj in absent.values() if not (came_from_a_file(obj) or key_of(obj) in cascaded)
        )
        run.findings += left_behind(plane, run.reading, run.kinds, reach)
    return run.report(reviews, [review.object for review in reviews[: len(entries)]])
