"""Checking files on their own, or against their previous revision."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import attrs

from admission._core import Identity, Phase, Pipeline
from admission._yaml import STDIN, Paths, as_list
from admission.control_plane import PlaneForFiles
from admission.files._entry import Entry
from admission.files._file_check import FileCheck, Progress, objects_of
from admission.files._reading import Reading
from admission.files._report import Finding, Report
from admission.files._selection import NOTHING_CHECKED, Selection
from admission.stores import open_store
from api_types import Resource
from api_types._internal import key_of, same


def load(
    paths: Paths,
    kinds: Iterable[type[Resource]],
    pipeline: Pipeline,
    *,
    against: Paths | None = None,
    skip_unknown: bool = False,
    exclude: Paths = (),
    interpolate: bool | None = None,
    variables: Mapping[str, str] | None = None,
    on_progress: Progress | None = None,
    identity: Identity | None = None,
) -> Report:
    """Read files, folders or `-` (standard input), and check their objects as one batch. Nothing is stored.

    `against` is the previous revision, and each difference from it is checked as a create, an update or a delete.
    `skip_unknown` skips the documents of other tools, and `exclude` lists globs of paths not to read. `${NAME}` is
    replaced in collections, in manifests too if `interpolate` is True, and nowhere if it is False. `variables` defaults
    to the environment. `on_progress` is called with "read" or "judged" for each object. Gates run only if an
    `identity` is given, and remote rules never run. The report names those that did not.

    Problems with the content are in the report. A path that cannot be read raises OSError.
    """
    selection = Selection(as_list(paths), skip_unknown, as_list(exclude))
    run = FileCheck(selection, kinds, interpolate, variables, on_progress)
    previous, warnings = (None, ()) if against is None else previous_revision(selection, as_list(against))
    run.findings += warnings
    return check_alone(run, previous, pipeline, identity)


def check_alone(run: FileCheck, previous: Selection | None, pipeline: Pipeline, identity: Identity | None) -> Report:
    """With no store but what `previous` holds."""
    run.identity, run.phases = identity, (*([Phase.GATE] if identity else ()), Phase.MUTATING, Phase.VALIDATING)
    if previous is not None:
        return _changes(run, run.read(previous), pipeline)
    reviews = run.check(PlaneForFiles(open_store("memory:", run.kinds), pipeline, run.phases), run.reading.entries)
    return run.report(reviews, [review.object for review in reviews])


def _changes(run: FileCheck, previous: Reading, pipeline: Pipeline) -> Report:
    run.previous = previous
    # Mutated, as it would have been when it was stored. Or else every default would look like a change.
    store, mutators = open_store("memory:", run.kinds), [s for s in pipeline.stages if s.phase is Phase.MUTATING]
    mutating = Pipeline([s.admission for s in mutators], rollouts={s.name: s.rollout for s in mutators})
    mutated = PlaneForFiles(store, mutating, [Phase.MUTATING]).sync(
        objects_of(previous.by_key.values()), identity=run.identity, dry_run=True
    )
    stored = {key_of(review.object): review.object for review in mutated}
    with store.transaction({None}) as transaction:
        for obj in stored.values():
            transaction.put(obj)

    gone = [obj for key, obj in stored.items() if key not in run.reading.by_key]
    handles = {handle for obj in gone for handle in (obj.metadata.name, obj.metadata.uid)}
    unchanged = (key for key, entry in run.reading.by_key.items() if _is_unchanged(previous.by_key.get(key), entry))
    kept = {key for key in unchanged if handles.isdisjoint(_goes_with(stored[key]))}
    changed = [entry for entry in run.reading.entries if entry.obj is not None and key_of(entry.obj) not in kept]
    reviews = run.check(PlaneForFiles(store, pipeline, run.phases), changed, delete=gone)
    run.findings += _unchecked(previous)
    results = iter(review.object for review in reviews)
    resources = [
        stored[key] if (key := key_of(obj)) in kept else next(results) for obj in objects_of(run.reading.entries)
    ]
    return run.report(reviews, resources)


def _goes_with(obj: Resource) -> Iterator[str]:
    """The targets that would cascade to it. The files still hold it, so it must then be checked, not deleted."""
    for reference in (each for each in obj.references if each.on_delete == "cascade"):
        yield from (mention.value for mention in reference.mentions(obj))


def previous_revision(selection: Selection, against: Sequence[str]) -> tuple[Selection, Sequence[Finding]]:
    """A glob that excludes a file of the new revision must exclude it here too, or its objects would seem deleted."""
    paths, warnings = selection.paths, []
    counterparts = dict(zip(against, paths if len(paths) == len(against) else ["."] * len(against), strict=True))
    for path in [*filter(_is_missing, counterparts)]:
        if not _is_new_in_its_base(path, paths):
            advice = "check out the base revision, or correct --against; to check everything as new, leave it out"
            raise FileNotFoundError(errno.ENOENT, f"the previous revision is not there; {advice}", path)
        message = "is not there, so all that it would hold is checked as new"
        warnings.append(Finding(severity="warning", code="no-previous-revision", message=message, file=path))
        del counterparts[path]
    return selection._replace(paths=[*counterparts], known_as=[*counterparts.values()]), warnings


def _is_missing(path: str) -> bool:
    """A link that leads nowhere is a mistake, and so is "", which is probably an unset variable."""
    try:
        Path(path).lstat()
    except FileNotFoundError:
        return path != STDIN and bool(path.strip())
    return False


def _is_new_in_its_base(missing: str, paths: Sequence[str]) -> bool:
    """Whether it is one of `paths` under another folder, which exists, as `.base/deploy` is for `deploy`."""
    wanted, *checked = (Path(os.path.normpath(Path(each).absolute())) for each in (missing, *paths))
    base = next(each for each in wanted.parents if each.exists())
    below = wanted.relative_to(base).parts
    return any(each.parts[-len(below) :] == below and not each.is_relative_to(base) for each in checked)


def _is_unchanged(before: Entry | None, entry: Entry) -> bool:
    """A broken entry holds stand-ins, which say nothing of what was stored."""
    return before is not None and not before.touches_broken(()) and same(before.obj, entry.obj)


def _unchecked(previous: Reading) -> Iterator[Finding]:
    """The previous revision is not checked, but an object that is lost from it escapes the rules on changes."""
    known = {(entry.kind, entry.namespace, entry.name) for entry in previous.entries}
    for each in previous.findings:
        if each.code not in ("no-documents", NOTHING_CHECKED) and (each.kind, each.namespace, each.name) not in known:
            message = f"{each.message}; changes to what stood here go unchecked"
            yield attrs.evolve(each, severity="warning", message=message)
