"""What each file of a repository is to Kustomize and Helm."""

import functools
import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from admission._yaml import STDIN
from admission.kubernetes._kustomization import Kustomization, kustomization_in, real

PATCH = "a kustomization reads these as patches or data; --kustomize checks the result"
KUSTOMIZATION = "a kustomization is built only with --kustomize"
CHART = "a Helm chart is not rendered; pipe helm template to admission validate -"
_OF_A_CHART = ("Chart.yaml", "requirements.yaml", "values*")


class Layout:
    """It looks above the files too, since they may be a part of a kustomization or a chart. Raises OSError."""

    def __init__(self, files: Sequence[str]) -> None:
        self._kustomization_in = functools.cache(kustomization_in)
        self._is_chart = functools.cache(lambda folder: os.path.isfile(folder / "Chart.yaml"))  # noqa: PTH113
        self._lineage = functools.cache(lambda name: (folder := real(name), *folder.parents))
        folders = dict.fromkeys(os.path.dirname(file) for file in files if file != STDIN)  # noqa: PTH120
        above = dict.fromkeys(folder for name in folders for folder in self._lineage(name))
        self._templates = {each for each in above if each.name == "templates" and self._is_chart(each.parent)}
        found = [*filter(None, map(self._kustomization_in, above))]
        self._files = {each.file for each in found}
        self._inputs = {path for each in found for path in each.inputs}
        self._inputs -= {path for each in found for path in each.resources}

    def _folders(self, file: str) -> Sequence[Path]:
        """Its own, and then those above."""
        return () if file == STDIN else self._lineage(os.path.dirname(file))  # noqa: PTH120

    def why_no_objects(self, file: str) -> str | None:
        if not (folders := self._folders(file)):
            return None
        name = os.path.basename(file)  # noqa: PTH119 - pathlib would take a tenth of the time to check a small file
        is_of_a_chart = self._is_chart(folders[0]) and any(fnmatchcase(name, each) for each in _OF_A_CHART)
        if is_of_a_chart or not self._templates.isdisjoint(folders):
            return CHART
        if self._files and folders[0] / name in self._files:
            own = self._kustomization_in(folders[0])
            is_post_renderer = own is not None and own.lacks_a_file and self._is_chart(folders[0])
            return CHART if is_post_renderer else KUSTOMIZATION
        return PATCH if self._inputs and real(file) in self._inputs else None

    def nearest(self, file: str) -> Kustomization | None:
        """The kustomization in whose folder the file lies."""
        return next(filter(None, map(self._kustomization_in, self._folders(file))), None) if self._files else None

    def with_bases(self, top: Kustomization) -> list[Kustomization]:
        """It and all that it includes, each once."""
        found = [top]
        for each in found:
            found += [base for base in dict.fromkeys(self._bases(each)) if base not in found]
        return found

    def _bases(self, kustomization: Kustomization) -> Iterator[Kustomization]:
        return filter(None, map(self._kustomization_in, kustomization.bases))

    def tops(self, kustomizations: Sequence[Kustomization]) -> list[Kustomization]:
        """Those that no other includes, and one of each circle. A component is no whole, so it is never one."""
        wholes = [each for each in kustomizations if not each.is_component]
        included = {base for each in wholes for base in self.with_bases(each)[1:]}
        tops, reached = [], set[Kustomization]()
        for each in sorted(wholes, key=included.__contains__):
            if each not in reached:
                tops.append(each)
                reached.update(self.with_bases(each))
        return tops
