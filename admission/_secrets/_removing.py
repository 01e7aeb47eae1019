"""Objects without their secrets: for a caller who may not read them, and for the change log once they are replaced."""

import base64
import contextlib
import json
from collections.abc import Iterator
from typing import Any

from api_types import Resource
from api_types._internal import EMPTY, LAST_APPLIED, R, at, bare_stub, kind_info, provenance, stub_of, with_metadata
from fault import Fault

# kubectl's and kopf's copies of the spec may also hold secrets that the object no longer has.
_COPIES = (LAST_APPLIED, "/last-handled-configuration")
_MOST_SEARCHED = 20_000_000  # characters; past that, no annotation is shown


def may_hold_secrets(obj: Resource) -> bool:
    """A stored field that its class lacks may be a secret too."""
    return kind_info(type(obj)).has_hidden_fields or bool(provenance(obj).unknown)


def secrets_in(obj: Resource) -> set[str]:
    """The values that `scrubbed` removes."""
    if not may_hold_secrets(obj):
        return set()
    return {*_removed(obj.to_dict(stored=True), None if provenance(obj).unreadable else _shown(obj))}


def scrubbed(obj: R) -> R:
    """A copy whose secrets are empty or at their defaults. If its class allows neither, it is a stub with no spec."""
    if not provenance(obj).unreadable:
        shown = _shown(obj)
        blanked = _blanked(obj.to_dict(stored=True), shown) | {"metadata": shown["metadata"]}
        for document in (blanked, shown):
            with contextlib.suppress(Fault):
                return type(obj).from_dict(document, stored=True)
    metadata = without_revealing_annotations(obj).to_dict()["metadata"]
    return bare_stub(stub_of(type(obj), {"metadata": metadata}, "its secrets have been removed"))


def without_revealing_annotations(obj: R) -> R:
    """`to_dict(secrets=False)` of the result holds no secret."""
    if not ((annotations := obj.metadata.annotations) and kind_info(type(obj)).has_hidden_fields):
        return obj
    if provenance(obj).unreadable:  # so its secrets are not known
        return with_metadata(obj, annotations=EMPTY)
    removed = _removed(obj.to_dict() | {"metadata": None}, obj.to_dict(secrets=False))
    secrets = {spelling for each in removed for spelling in _spellings(each)}
    too_many = len(secrets) * sum(len(text) + 100 for text in annotations.values()) > _MOST_SEARCHED
    kept = {
        key: text
        for key, text in annotations.items()
        if not (too_many or key.endswith(_COPIES) or any(each in text for each in secrets))
    }
    return with_metadata(obj, annotations=kept)


def _shown(obj: Resource) -> dict[str, Any]:
    return without_revealing_annotations(obj).to_dict(secrets=False, stored=True)


def _spellings(secret: str) -> set[str]:
    """As it is and, if it is base64, decoded; each also as it would stand in JSON."""
    plain = {secret}
    with contextlib.suppress(ValueError):
        plain.add(base64.b64decode(secret, validate=True).decode().strip() or secret)
    return plain | {json.dumps(each, ensure_ascii=ascii)[1:-1] for each in plain for ascii in (True, False)}


def _removed(whole: Any, shown: Any) -> Iterator[str]:
    """The values of `whole` that `shown` lacks."""
    if isinstance(whole, dict | list):
        for key, value in whole.items() if isinstance(whole, dict) else enumerate(whole):
            yield from _removed(value, at(shown, (key,)))
    elif whole not in (None, "", shown):
        yield str(whole)


def _blanked(whole: Any, shown: Any) -> Any:
    """`shown`, with an empty value of the right type for each field that it lacks."""
    if isinstance(whole, dict):
        return {key: _blanked(each, shown[key]) if key in shown else type(each)() for key, each in whole.items()}
    return [*map(_blanked, whole, shown)] if isinstance(whole, list) and len(whole) == len(shown) else shown
