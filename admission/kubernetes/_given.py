"""What `--crds` and `--policies` give, and how the definitions among the checked files add to it."""

import functools
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from admission._yaml import files_in
from admission.kubernetes._kustomization import real
from admission.kubernetes._layout import PATCH, Layout
from admission.kubernetes._sources import CRD, POLICY_KINDS, Source, Sources, Texts, read_kinds
from api_types._internal import at


class Given:
    """The CRDs in some paths, and in others the policies and all that they read. Raises OSError and Invalid on use."""

    def __init__(
        self, crds: Sequence[str], policies: Sequence[str], exclude: Sequence[str] = (), texts: Texts | None = None
    ) -> None:
        self._paths, self._exclude, self._texts = (crds, policies), exclude, texts or Texts()
        self._compiled: dict[int, object] = {}

    @functools.cached_property
    def _files(self) -> tuple[list[str], list[str]]:
        crds, policies = (files_in(each, self._exclude) for each in self._paths)
        return crds, policies

    @functools.cached_property
    def _layout(self) -> Layout:
        return Layout([*self._files[0], *self._files[1]])

    @functools.cached_property
    def _policies(self) -> list[Source]:
        """One in a template that does not parse is an error, since to skip it would switch it off."""
        files = [file for file in self._files[1] if self._layout.why_no_objects(file) != PATCH]
        return [each for each in read_kinds(files, POLICY_KINDS, self._texts) if each.is_a(*POLICY_KINDS)]

    @functools.cached_property
    def kinds_that_count(self) -> set[str]:
        """Those of the definitions: CRDs, and what the policies read."""
        params = (at(each.value, ("spec", "paramKind", "kind")) for each in self._policies)
        read = {"Namespace", *(each for each in params if isinstance(each, str))} if self._policies else set()
        return {CRD, *read} - {*POLICY_KINDS}

    @functools.cached_property
    def _definitions(self) -> list[Source]:
        crds, others = ([file for file in files if self._is_plain(file)] for files in self._files)
        read = self.kinds_that_count - {CRD}
        return [*read_kinds(crds, [CRD], self._texts), *read_kinds(others if read else (), read, self._texts)]

    def _is_plain(self, file: str) -> bool:
        why = self._layout.why_no_objects(file)
        return why is None or (why != PATCH and not self._texts.may_mention(file, ["{{"]))

    def alone(self, lazy: bool = False) -> Sources:
        return Sources([*self._policies, *self._definitions], lazy)

    def beside(
        self,
        own: Sequence[Source],
        others: Sequence[Source],
        checked: Collection[Path],
        used: Collection[tuple[str, ...]],
        folder: Path | None,
        namespace: str,
    ) -> Sources:
        """With the definitions of a batch in `folder`, and those of `others` for what it does not define.

        `checked` has the files of both, and `used` the group and kind of each object in the batch. A checked definition
        replaces a given one only if it is given too, so the files under check can never loosen a trusted rule.
        """
        own, others = [*map(self._marked, own)], [*map(self._marked, others)]
        defined = {each.key(namespace) for each in own}
        chosen = {each.key(namespace) for each in own if not each.is_incidental}
        given = [each for each in self._definitions if each.path not in checked and each.key(namespace) not in chosen]
        lent = [each for each in others if each.key(namespace) not in defined]
        crds = _nearest([each for each in lent if each.is_a(CRD)], used, folder)
        sources = Sources([*self._policies, *given, *own, *crds, *(each for each in lent if not each.is_a(CRD))], True)
        sources.namespace, sources.is_complete, sources.compiled = namespace, True, self._compiled
        return sources

    @functools.cached_property
    def _real(self) -> list[set[Path]]:
        return [{*map(real, files)} for files in self._files]

    def _marked(self, source: Source) -> Source:
        return source._replace(is_incidental=source.path not in self._real[0 if source.is_a(CRD) else 1])


def _nearest(crds: Sequence[Source], used: Collection[tuple[str, ...]], folder: Path | None) -> Iterator[Source]:
    """Each cluster of a repository may have its own release of a CRD. That matters only to a batch that uses it."""
    by_name: dict[str, dict[int, list[Source]]] = {}
    for each in crds:
        shared = len(os.path.commonprefix([each.path.parts, folder.parts])) if folder else 0
        by_name.setdefault(each.name, {}).setdefault(shared, []).append(each)
    for found in (each[max(each)] for each in by_name.values()):
        kind = tuple(str(at(found[0].value, ("spec", *path))) for path in (["group"], ["names", "kind"]))
        yield from found if kind in used else found[:1]
