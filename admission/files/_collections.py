"""The collection layout: one document with `_format_version`, and a list of flat entries for each kind."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from admission.files._entry import Entry, Spelling
from admission.files._manifests import BUNDLED_ADVICE, BUNDLED_GROUPS, derived_uid
from admission.files._variables import Variables
from api_types import Resource, Sugar
from api_types._internal import DEFAULT_NAMESPACE, Kinds, Mismatch, Path, must_be, string
from fault import Fault, Internal
from fault._wording import closest, hint, quote

VERSION_KEY, VERSION = "_format_version", "1"


def is_collections(document: Any) -> bool:
    return isinstance(document, dict) and VERSION_KEY in document


def collections(top: Entry, document: dict[str, Any], kinds: Kinds) -> Iterator[tuple[str, type[Resource], list[Any]]]:
    """Each list with its key and its kind. `top` stands for the document, and is told what is wrong with it."""
    if (version := document[VERSION_KEY]) != VERSION:
        top.refuse((VERSION_KEY,), "unknown-format", f"must be {quote(VERSION)}, in quotes")
        if version != int(VERSION):
            return
    for key, entries in document.items():
        if key == VERSION_KEY:
            continue
        if key not in kinds.collections:
            has_bundled = any(kind.gvk.group in BUNDLED_GROUPS for kind in kinds)
            advice = hint(key, kinds.collections) + ("" if has_bundled else BUNDLED_ADVICE)
            top.refuse((key,), "unknown-field", f"unknown collection{advice}")
        elif isinstance(entries, list | None):
            yield key, kinds.collections[key], entries or []
        else:
            top.refuse((key,), "wrong-type", must_be(entries, "array"))


def identify(entry: Entry, kind: type[Resource], flat: Any) -> None:
    assert kind.collection
    fields = flat if isinstance(flat, dict) else {}
    key = next((key for key in kind.collection.identity if key in fields), kind.collection.identity[0])
    entry.spelling, entry.kind = Spelling(key), kind.kind
    entry.namespace = DEFAULT_NAMESPACE if kind.namespaced else None
    entry.name = fields[key] if isinstance(fields.get(key), str) else None


@attrs.frozen
class Context:
    """A SugarContext."""

    entry: Mapping[str, Any]
    _variables: Variables
    _named: dict[str, tuple[type[Resource], str]]
    _read: list[str] = attrs.field(factory=list, init=False)

    def uid_of(self, kind: type[Resource], name: str) -> str:
        self._named[uid := derived_uid(kind, DEFAULT_NAMESPACE, name)] = kind, name
        return uid

    def variable(self, name: str) -> str | None:
        if value := self._variables.get(name):
            self._read.append(value)
        return value

    def convert(self, sugar: Sugar, text: str) -> Any:
        """What sugar makes from a variable, such as its hash, is as secret as the variable."""
        self._read.clear()
        value = sugar.convert(text, self) if sugar.convert else text
        if self._read and value and isinstance(value, str):
            self._variables.derive(value, self._read[0])
        return value


def as_manifest(entry: Entry, kind: type[Resource], context: Context) -> dict[str, Any]:
    """The manifest that a flat entry stands for. One with no usable name gets a stand-in, so that the rest is read."""
    assert kind.collection and entry.spelling
    spec, identity = dict(context.entry), entry.spelling.identity
    if "id" in spec:
        entry.refuse(("id",), "unknown-field", f"must be left out: the id follows from {identity}")
        del spec["id"]
    name = _take_name(entry, kind.collection.identity, spec)
    spelled = {sugar.field: sugar.key for sugar in kind.collection.sugar if _desugar(entry, sugar, spec, context)}
    entry.spelling = Spelling(identity, spelled)
    metadata = {"name": name, "uid": derived_uid(kind, entry.namespace, name)}
    return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, "spec": spec}


def _take_name(entry: Entry, keys: tuple[str, ...], spec: dict[str, Any]) -> str:
    given = {key: spec.pop(key) for key in keys if key in spec}
    if not given:
        if misspelt := closest(keys[0], spec):
            del spec[misspelt]
            entry.refuse((misspelt,), "unknown-field", f"unknown field; did you mean {quote(keys[0])}?")
            entry.mark_broken(keys[:1])
        else:
            entry.refuse(keys[:1], "required", f"is required{''.join(f', or else {key}' for key in keys[1:])}")
        return "?"
    key, *others = given
    for other in others:
        entry.refuse((other,), "at-most-one", f"is another spelling of {key}; keep one")
    if given[key] == "":
        entry.refuse((key,), "wrong-length", "must not be empty")
    return _text(entry, (key,), given[key]) or "?"


def _desugar(entry: Entry, sugar: Sugar, spec: dict[str, Any], context: Context) -> bool:
    """Whether the entry gives the field by its sugar."""
    if sugar.key not in spec:
        return False
    value = spec.pop(sugar.key)
    if sugar.field in spec:
        entry.refuse((sugar.key,), "at-most-one", f"stands for {sugar.field}, which is given too; keep one")
        entry.mark_broken((sugar.field,))
        return False
    if not entry.is_broken((sugar.key,)) and (text := _text(entry, (sugar.key,), value)) is not None:
        try:
            spec[sugar.field] = context.convert(sugar, text)
        except Fault as fault:
            entry.refuse((sugar.key,), fault.code, fault.message)
        except Exception as error:
            raise Internal(f"the sugar {sugar.key} crashed", code="admission-crashed") from error
    return True


def _text(entry: Entry, path: Path, value: Any) -> str | None:
    try:
        return string(value)
    except Mismatch as found:
        entry.refuse(path, found.problems[0].code, found.problems[0].message)
        return None


def with_sugar_in_mind(kind: type[Resource], path: Path, code: str, message: str) -> str:
    """A message about a missing field, naming the sugar that would do as well."""
    sugars = kind.collection.sugar if kind.collection and code == "required" else ()
    return message + "".join(f", or else {s.key}" for s in sugars if path == (s.field,) and s.key != s.field)
