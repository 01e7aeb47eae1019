"""The keywords of a JSON Schema that only check a value, as a CRD may hold them inside `anyOf` and the like."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from admission.kubernetes._export_patterns import as_re2
from api_types._internal import Schema

_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}
_ANNOTATIONS = ("description", "title", "default", "examples", "deprecated", "then", "else")


class Check(NamedTuple):
    """Its keywords pass every value that the original does. Only an exact check can be negated."""

    keywords: Schema
    is_exact: bool = True


_ALWAYS, _NEVER, _UNSAID = Check({}), Check({"not": {}}), Check({}, is_exact=False)


def checks_of(schema: Schema | bool, node: Schema) -> Check:
    """What `schema` demands of a value that fits the structural `node`."""
    if isinstance(schema, bool):
        return _ALWAYS if schema else _NEVER
    found = _all([_keyword(keyword, value, schema, node) for keyword, value in schema.items()])
    if not node.get("nullable"):
        return found
    # The server checks null against `enum` alone, which it always fails.
    return Check({"allOf": [found.keywords]} if "enum" in found.keywords else found.keywords, is_exact=False)


def any_of(checks: Iterable[Check]) -> Check:
    possible = [each for each in checks if each.keywords != _NEVER.keywords]
    branches, exact = [each.keywords for each in possible], all(each.is_exact for each in possible)
    if len(branches) <= 1 or not all(branches):
        return Check(min(branches, key=len, default=_NEVER.keywords), exact)
    if all(each.keys() == {"enum"} for each in branches):
        return Check({"enum": [*{repr(value): value for each in branches for value in each["enum"]}.values()]}, exact)
    return Check({"anyOf": [*{repr(each): each for each in branches}.values()]}, exact)


def _all(checks: list[Check]) -> Check:
    merged: Schema = {}
    for each in checks:
        if each.keywords == _NEVER.keywords:
            return _NEVER
        if merged.keys() & each.keywords.keys():
            merged["allOf"] = [*merged.get("allOf", ()), each.keywords]
        else:
            merged |= each.keywords
    return Check(merged, all(each.is_exact for each in checks))


def _not(check: Check) -> Check:
    if not check.is_exact:
        return _UNSAID
    return _ALWAYS if check == _NEVER else Check({"not": check.keywords})


def _keyword(keyword: str, value: Any, schema: Schema, node: Schema) -> Check:
    own, members = node.get("type"), node.get("properties", {})
    match keyword:
        case "type":
            return _type({value} if isinstance(value, str) else set(value), own)
        case "enum" | "const":
            values = [each for each in (value if keyword == "enum" else [value]) if each is not None]
            return Check({"enum": values}) if values else _NEVER
        case "pattern" if own in ("string", None) and (pattern := as_re2(value)):
            return Check({"pattern": pattern}, is_exact=False)
        case "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" if own in ("integer", "number", None):
            return _bound(keyword, value, own == "integer")
        case "multipleOf" if own == "integer" and isinstance(value, int) and 0 < value < 1 << 53:
            return Check({keyword: value})  # the server's test of any other number is not exact
        case "required" if own in ("object", None):
            return Check({keyword: [*value]} if value else {})
        case "properties" if own in ("object", None):
            return _properties({key: each for key, each in value.items() if key in members}, members, value)
        case "additionalProperties" if value is False and "patternProperties" not in schema:
            others = dict.fromkeys((key for key in members if key not in schema.get("properties", ())), False)
            return Check(_properties(others, members, others).keywords, is_exact=False)
        case "items" if "items" in node and "prefixItems" not in schema:
            item = checks_of(value, node["items"])
            return Check({"items": item.keywords} if item.keywords else {}, item.is_exact)
        case "allOf" | "anyOf" | "oneOf":
            return _combined(keyword, [checks_of(each, node) for each in value])
        case "not":
            return _not(checks_of(value, node))
        case "if":
            test, then, otherwise = (checks_of(schema.get(each, True), node) for each in ("if", "then", "else"))
            return _all([any_of([_not(test), then]), any_of([test, otherwise])])
    if keyword[:3] in ("min", "max") and keyword[3:] in (_SIZES.values() if own is None else [_SIZES.get(own)]):
        return Check({keyword: value})
    return _ALWAYS if keyword in _ANNOTATIONS else _UNSAID


def _type(allowed: set[str], own: str | None) -> Check:
    """Only the node may name a type, so this is settled here."""
    if own is None:
        return _NEVER if allowed == {"null"} else _UNSAID
    if own in allowed or (own == "integer" and "number" in allowed):
        return _ALWAYS
    return _UNSAID if own == "number" and "integer" in allowed else _NEVER


def _combined(keyword: str, checks: list[Check]) -> Check:
    if keyword == "allOf":
        return _all(checks)
    if keyword == "oneOf" and all(each.is_exact for each in checks):
        return Check({"oneOf": [each.keywords for each in checks]})
    either = any_of(checks)
    return Check(either.keywords, either.is_exact and keyword == "anyOf")


def _properties(known: Schema, members: Schema, given: Schema) -> Check:
    checks = {key: checks_of(each, members[key]) for key, each in known.items()}
    said = {key: each.keywords for key, each in checks.items() if each.keywords}
    exact = len(known) == len(given) and all(each.is_exact for each in checks.values())
    return Check({"properties": said} if said else {}, exact)


def _bound(keyword: str, limit: Any, is_integer: bool) -> Check:
    """The server holds a bound as a float, and cuts off its fraction to compare it with an integer."""
    if not isinstance(limit, int | float) or not abs(limit) < 1 << 63 or float(limit) != limit:
        return _UNSAID
    side = keyword.removeprefix("exclusive").lower()
    if limit == int(limit):
        return Check({side: int(limit)} | ({} if side == keyword else {keyword: True}))
    if is_integer:
        return Check({side: math.ceil(limit) if side == "minimum" else math.floor(limit)})
    is_cut_inwards = (limit > 0) == (side == "maximum")
    return Check({side: limit} | ({} if side == keyword or is_cut_inwards else {keyword: True}), is_exact=False)
