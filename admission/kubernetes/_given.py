"""What `--crds` and `--policies` give, and how the definitions among the checked files add to it."""

import functools
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from admission._yaml import STDIN, files_in
from admission.files import Selection
from admission.kubernetes._layout import PATCH, Layout
from admission.kubernetes._sources import CRD, POLICY_KINDS, Source, Sources, Texts, read_kinds
from api_types._internal import at


class Given:
    """The CRDs in some paths, and in others the policies and all that they read. Raises OSError and Invalid on use."""

    def __init__(
        self, crds: Sequence[str], policies: Sequence[str], exclude: Sequence[str] = (), texts: Texts | None = None
    ) -> None:
        self.paths, self._exclude, self._texts = (crds, policies), exclude, texts or Texts()

    @functools.cached_property
    def _files(self) -> tuple[list[str], list[str]]:
        crds, policies = (files_in(each, self._exclude) for each in self.paths)
        return crds, policies

    @functools.cached_property
    def _layout(self) -> Layout:
        return Layout([*self._files[0], *self._files[1]])

    @functools.cached_property
    def policies(self) -> list[Source]:
        """One in a template that does not parse is an error, since to skip it would switch it off."""
        files = [file for file in self._files[1] if self._layout.why_no_objects(file) != PATCH]
        return [each for each in read_kinds(files, POLICY_KINDS, self._texts) if each.is_a(*POLICY_KINDS)]

    @functools.cached_property
    def kinds_that_count(self) -> set[str]:
        """Those of the definitions: CRDs, and what the policies read."""
        params = (at(each.value, ("spec", "paramKind", "kind")) for each in self.policies)
        read = {"Namespace", *(each for each in params if isinstance(each, str))} if self.policies else set()
        return {CRD, *read} - {*POLICY_KINDS}

    @functools.cached_property
    def definitions(self) -> list[Source]:
        crds, others = ([file for file in files if self._is_plain(file)] for files in self._files)
        read = self.kinds_that_count - {CRD}
        return [*read_kinds(crds, [CRD], self._texts), *read_kinds(others if read else (), read, self._texts)]

    def _is_plain(self, file: str) -> bool:
        why = self._layout.why_no_objects(file)
        return why is None or (why != PATCH and not self._texts.may_mention(file, ["{{"]))

    def alone(self, lazy: bool = False) -> Sources:
        return Sources([*self.policies, *self.definitions], lazy)


class Definitions:
    """The given ones, and those among the checked files. `built` has the files that builds have read."""

    def __init__(self, given: Given, selection: Selection, checked: Sequence[Source], built: Collection[Path]) -> None:
        self._given, self._namespace, self._compiled = given, selection.namespace, dict[int, object]()
        self._covered = [_covers(paths, selection.paths) for paths in given.paths]
        files = {*built, *(each.path for each in checked)}
        self._others = [each for each in given.definitions if not (self._is_covered(each) and each.path in files)]
        self._checked = [each._replace(is_incidental=not self._is_covered(each)) for each in checked]

    def _is_covered(self, source: Source) -> bool:
        """Whether the option for its kind names the checked files too, so that they are trusted."""
        return self._covered[0 if source.is_a(CRD) else 1]

    def for_batch(self, own: Sequence[Source], used: Collection[tuple[str, ...]], folder: Path | None) -> Sources:
        """Those of other batches stand in for what it does not define. `used` has the group and kind of its objects.

        Its own replace given ones only where they are trusted. Elsewhere both stay, and must agree.
        """
        documents = {id(each.value) for each in own}
        own = [each for each in self._checked if id(each.value) in documents]
        defined = {*map(self._key, own)}
        given = [each for each in self._others if not (self._is_covered(each) and self._key(each) in defined)]
        lent = [each for each in self._checked if self._key(each) not in defined]
        crds = _nearest([each for each in lent if each.is_a(CRD)], used, folder)
        found = [*self._given.policies, *given, *own, *crds, *(each for each in lent if not each.is_a(CRD))]
        return Sources(found, lazy=True, namespace=self._namespace, is_complete=True, compiled=self._compiled)

    def _key(self, source: Source) -> tuple[str, ...]:
        return source.key(self._namespace)


def _covers(outer: Sequence[str], inner: Sequence[str]) -> bool:
    """By their spelling alone, as a link is under the control of whoever wrote the files."""
    folders, paths = ([Path(os.path.normpath(Path(each).absolute())) for each in side] for side in (outer, inner))
    return STDIN not in inner and all(any(map(path.is_relative_to, folders)) for path in paths)


def _nearest(crds: Sequence[Source], used: Collection[tuple[str, ...]], folder: Path | None) -> Iterator[Source]:
    """Each cluster of a repository may have its own release of a CRD. That matters only to a batch that uses it."""
    by_name: dict[str, dict[int, list[Source]]] = {}
    for each in crds:
        shared = sum(map(each.path.is_relative_to, (folder, *folder.parents))) if folder else 0
        by_name.setdefault(each.name, {}).setdefault(shared, []).append(each)
    for found in (each[max(each)] for each in by_name.values()):
        kind = tuple(str(at(found[0].value, ("spec", *path))) for path in (["group"], ["names", "kind"]))
        yield from found if kind in used else found[:1]
