"""Objects as they are shown to a caller who may not read secrets."""

import base64
import contextlib
import json
from collections.abc import Iterator
from typing import Any

from api_types._internal import EMPTY, LAST_APPLIED, R, kind_info, provenance, with_metadata

# kubectl's and kopf's copies of the spec may also hold secrets that the object no longer has.
_COPIES = (LAST_APPLIED, "/last-handled-configuration")
_MOST_SEARCHED = 20_000_000  # characters; past that, no annotation is shown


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


def _spellings(secret: str) -> set[str]:
    """As it is and, if it is base64, decoded; each also as it would stand in JSON."""
    plain = {secret}
    with contextlib.suppress(ValueError):
        plain.add(base64.b64decode(secret, validate=True).decode().strip() or secret)
    return plain | {json.dumps(each, ensure_ascii=ascii)[1:-1] for each in plain for ascii in (True, False)}


def _removed(whole: Any, shown: Any) -> Iterator[str]:
    """The values of `whole` that `shown` lacks."""
    if isinstance(whole, dict):
        for key, value in whole.items():
            yield from _removed(value, shown.get(key) if shown else None)
    elif isinstance(whole, list):
        for index, value in enumerate(whole):
            yield from _removed(value, shown[index] if shown else None)
    elif shown is None and whole not in (None, ""):
        yield str(whole)
