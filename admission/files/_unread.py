import functools
import re
from typing import Any

from admission.files._manifests import derived_uid
from api_types._internal import DEFAULT_NAMESPACE, Kinds, Path


class Unread:
    """The names that stand in what could not be read. That nothing has such a name may only follow from that."""

    def __init__(self, kinds: Kinds) -> None:
        self._kinds = kinds
        self._names: set[str] = set()
        self._texts: set[str] = set()
        self._keys = {"name", *(key for kind in kinds if kind.collection for key in kind.collection.identity)}

    def may_hide_a_name(self, path: Path) -> bool:
        return bool(path) and path[-1] in ("metadata", *self._keys)

    def add_text(self, text: str) -> None:
        if text in self._texts:  # many documents may share one
            return
        self._texts.add(text)
        keys = "|".join(map(re.escape, self._keys))
        for match in re.finditer(rf"""(?:{keys})["']?[ \t]*+:?[ \t]*+["']?(([^\s"',}}]+)[^\n"',}}#]{{0,200}})""", text):
            self._names.update((match[1].rstrip(), match[2]))

    def add_words(self, value: Any) -> None:
        pending, seen = [value], set()
        while pending:
            if isinstance(item := pending.pop(), dict | list) and id(item) not in seen:
                seen.add(id(item))
                pending += item.values() if isinstance(item, dict) else item
            elif isinstance(item, str | int | float):
                self._names.add(str(item).lower() if isinstance(item, bool) else str(item))

    def __contains__(self, name_or_id: object) -> bool:
        """Ask only once all is read."""
        return name_or_id in self._names or name_or_id in self._ids

    @functools.cached_property
    def _ids(self) -> set[str]:
        kinds = self._kinds.collections.values()
        return {derived_uid(kind, DEFAULT_NAMESPACE, name) for kind in kinds for name in self._names}
