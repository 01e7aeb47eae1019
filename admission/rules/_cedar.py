"""A gate that asks Cedar."""

import functools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from admission._core import Gate, Operation, Request
from admission._storage import is_stub
from admission.rules._cedar_guard import excess
from admission.rules._cedar_statements import statements
from admission.rules._options import Message, operations_for
from api_types import Resource
from fault import Fault, Forbidden, Internal
from fault._wording import printable, quote, some

_LONGS = range(-(1 << 63), 1 << 63)
_DECIMAL = re.compile(r"-?[0-9]{1,14}\.[0-9]{1,4}")
_ESCAPES = ("__entity", "__extn", "__expr")  # with these keys, a caller's data would pass for an entity
_POLICY = re.compile(r"error while evaluating policy `(policy[0-9]+)`")
_QUOTES_NO_VALUE = re.compile(
    r": ((?:record|`\w+::\"[^`]*\"`) does not have the attribute `\w+`|type error: expected \w+)"
)


class Cedar(Gate):
    """A gate that allows what Cedar `policies` permit, for `kinds` or by default for every kind.

    The principal is `User::"<subject>"`, a member of each `Group::"<group>"`. The action is `Action::"<operation>"`.
    The resource is `<Kind>::"<namespace>/<name>"`, in `Namespace::"<namespace>"`. The context has `object` and `old`
    where they exist, without secret fields. `entities` gives more entities, in Cedar's JSON form.

    A policy that is broken, or invalid under `schema`, raises ValueError. One that fails to evaluate refuses the write.
    """

    def __init__(
        self,
        policies: str,
        *,
        kinds: Collection[type[Resource]] = (),
        entities: Callable[[Request[Any]], Iterable[Mapping[str, Any]]] | None = None,
        schema: str | Mapping[str, Any] | None = None,
        name: str = "cedar",
        operations: Collection[Operation] | None = None,
        message: str | None = None,
    ) -> None:
        import cedarpy

        self.name, self.kinds, self._entities = name, kinds or (Resource,), entities
        self.operations, self._message = operations_for(name, operations, Gate.operations), Message(name, message)
        self._schema = schema and parse_schema(schema if isinstance(schema, str) else json.dumps(schema))
        if problem := excess(policies := policies.removeprefix("\ufeff")):
            raise ValueError(f"the Cedar policies of {name} {problem}")
        try:
            self._policies = cedarpy.PolicySet.from_str(policies)
        except ValueError as error:
            raise ValueError(f"the Cedar policies of {name} do not parse: {error}") from None
        if self._policies.templates() or not len(self._policies):
            raise ValueError(f"the Cedar policies of {name} need a permit or forbid statement, and no template")
        if self._schema and (errors := cedarpy.validate_policies(policies, self._schema).errors):
            raise ValueError(f"the Cedar policies of {name} break the schema: {some([each.error for each in errors])}")
        texts = [*statements(policies)]
        heads = "".join(each.without_conditions() for each in texts)  # a long condition is too deep for JSON
        self._statements = json.loads(cedarpy.policies_to_json_str(heads))["staticPolicies"]
        permits = (each.text for n, each in enumerate(texts) if self._statements[f"policy{n}"]["effect"] == "permit")
        self._permits = cedarpy.PolicySet.from_str("".join(permits))
        self._reads_context = "context" in policies

    def check(self, request: Request[Any]) -> Iterator[Fault]:
        import cedarpy

        principal, action = _uid("User", request.identity.subject), _uid("Action", request.operation.value)
        kind = "ActionResource" if request.gvk.kind == "Action" else request.gvk.kind  # Cedar reserves that type
        resource = _uid(kind, "/".join(filter(None, (request.namespace, request.name))))
        objects = {"object": request.object, "old": request.old} if self._reads_context else {}
        context = {
            key: _value(obj.to_dict(secrets=False, stored=True))
            for key, obj in objects.items()
            if obj is not None and not is_stub(obj)
        }
        question = {"principal": principal, "action": action, "resource": resource, "context": context}
        entities: Any = json.dumps(self._all_entities(request, principal, resource))
        if self._schema:
            entities = cedarpy.Entities.from_json_str(entities, self._schema)
        answer = cedarpy.is_authorized(question, self._policies, entities)
        if request.old is not None and not answer.allowed:
            # Which forbid applies would tell a caller whom nothing permits what is stored.
            without_forbids = cedarpy.is_authorized(question, self._permits, entities)
            answer = answer if without_forbids.allowed or without_forbids.diagnostics.errors else without_forbids
        errors = answer.diagnostics.errors
        broken = [match[1] for error in errors if (match := _POLICY.match(error))]
        if answer.decision is cedarpy.Decision.Deny and (forbidding := answer.diagnostics.reasons):
            usual = f"forbidden by policy {some(sorted(map(self._name, forbidding)))}"
            yield Forbidden(self._message.format(usual), code="policy-denied")
        elif answer.decision is cedarpy.Decision.Deny and all(
            self._statements[each]["effect"] == "forbid" for each in broken
        ):
            usual = f"no policy permits {quote(request.identity.subject)} to do this"
            yield Forbidden(self._message.format(usual), code="policy-denied")
        elif errors or not answer.allowed:
            reason = f": {printable(match[1])}" if errors and (match := _QUOTES_NO_VALUE.search(errors[0])) else ""
            what = f"policy {self._name(broken[0])} failed" if broken else "Cedar refused the request or its entities"
            yield Internal(f"{what}{reason}", code="policy-failed")

    def _name(self, policy: str) -> str:
        return quote(self._statements[policy].get("annotations", {}).get("id") or policy)

    def _all_entities(self, request: Request[Any], principal: Any, resource: Any) -> list[Any]:
        """Where the user gives the principal or the resource too, the two are merged."""
        own = [
            {"uid": principal, "parents": [_uid("Group", group) for group in request.identity.groups]},
            {"uid": resource, "parents": [_uid("Namespace", request.namespace)] if request.namespace else []},
        ]
        merged: dict[object, Any] = {}
        for entity in (*own, *(self._entities(request) if self._entities else ())):
            uid = entity["uid"].get("__entity", entity["uid"])
            known = merged.get(key := (uid["type"], uid["id"]), {"attrs": {}, "parents": []})
            merged[key] = {**known, **entity, "parents": [*known["parents"], *entity.get("parents", ())]}
        return [*merged.values()]


@functools.lru_cache(maxsize=8)
def parse_schema(text: str) -> Any:
    from cedarpy import Schema

    try:
        return Schema.from_json_str(text) if text.lstrip().startswith("{") else Schema.from_str(text)
    except ValueError as error:
        raise ValueError(f"the Cedar schema is broken: {error}") from None


def _uid(entity_type: str, name: str) -> dict[str, str]:
    return {"type": entity_type, "id": name}


def _value(value: Any) -> Any:
    """Cedar has no null and no float. A number that it cannot hold becomes text, so that comparing it is an error."""
    if isinstance(value, dict):
        return {key: _value(each) for key, each in value.items() if each is not None and key not in _ESCAPES}
    if isinstance(value, list):
        return [_value(each) for each in value if each is not None]
    if isinstance(value, float):
        text = f"{Decimal(repr(value)):f}"
        return {"__extn": {"fn": "decimal", "arg": text}} if _DECIMAL.fullmatch(text) else text
    return str(value) if isinstance(value, int) and value not in _LONGS else value
