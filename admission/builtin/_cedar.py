import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from admission._core import Request, Validating
from admission.rules import Statement, excess, parse_schema, statements
from api_types.v1alpha1 import Policy
from fault import Fault, Invalid
from fault._wording import printable

DEFAULT_SCHEMA = """
entity Function { namespace: String, resourceGroup: String, kvBindings: Set<KVTable> };
entity KVStore { namespace: String, resourceGroup: String };
entity KVTable in [KVStore] { namespace: String, resourceGroup: String, owner?: Function };
action "kv::read", "kv::write" appliesTo { principal: Function, resource: KVTable };
"""
_MOST_REPORTED = 20
_MOST_PROBED = 256 << 10  # characters


class PolicyValidity(Validating):
    """Checks that `spec.cedar` parses, has a statement and no template, and is valid under `schema`.

    It warns about a statement, or an action in one, that can never apply. `schema` is in Cedar's own syntax or in its
    JSON form, and a broken one raises ValueError.
    """

    name = "policy-validity"
    kinds = (Policy,)

    def __init__(self, schema: str | Mapping[str, Any] = DEFAULT_SCHEMA) -> None:
        self._schema = schema if isinstance(schema, str) else json.dumps(schema)
        if self._schema != DEFAULT_SCHEMA:  # for the default, loading Cedar waits until there is a Policy
            parse_schema(self._schema)

    def validate(self, request: Request[Policy]) -> Iterator[Fault]:
        text = request.object.spec.cedar
        if problem := excess(text):
            yield Invalid(problem, code="policy-too-complex", field="spec.cedar")
            return
        schema = parse_schema(self._schema)
        problems = _problems(text, schema)
        for problem in problems:
            yield Invalid(printable(problem), code="invalid-policy", field="spec.cedar")
        for warning in () if problems else itertools.islice(_never_applying(text, schema), _MOST_REPORTED):
            request.warn(printable(warning), field="spec.cedar")


def _problems(text: str, schema: Any) -> list[str]:
    import cedarpy

    try:
        policies = cedarpy.PolicySet.from_str(text)
    except ValueError as error:
        located = itertools.islice(filter(None, map(_syntax_error, statements(text))), _MOST_REPORTED)
        return list(located) or [f"is not valid Cedar: {error}"]
    if policies.templates():
        return ["holds a template; put entities in place of ?principal and ?resource"]
    if not len(policies):
        return ["must hold at least one permit or forbid statement"]
    found: dict[str, set[str]] = {}
    for each in cedarpy.validate_policies(text, schema).errors:
        found.setdefault(each.policy_id, set()).add(each.error.removeprefix(f"for policy `{each.policy_id}`, "))
    places = {f"policy{index}": f"{each.place}: " for index, each in enumerate(statements(text) if found else ())}
    return [places.get(name, "") + problem for name in places | found for problem in sorted(found.get(name, ()))]


def _syntax_error(statement: Statement) -> str | None:
    from cedarpy import PolicySet

    try:
        PolicySet.from_str(statement.text)
    except ValueError as error:
        return f"{statement.place} is not valid Cedar: {error}"
    return None


def _never_applying(text: str, schema: Any) -> Iterator[str]:
    """Cedar's validator skips what follows a condition that is false for every request that the schema allows.

    So a valid statement never applies if a type error that is added at its end goes unnoticed.
    """
    from cedarpy import validate_policies

    probed = 0
    for statement in statements(text):
        for action, narrowed in statement.by_action():
            if (probed := probed + len(narrowed)) > _MOST_PROBED:
                return
            errors = validate_policies(narrowed.removesuffix(";") + ' when { 1 < "" };', schema).errors
            if all("unable to find an applicable action" in each.error for each in errors):
                part = f" to {action}" if action else ""
                yield f"{statement.place} can never apply{part}: no request that the schema allows meets it"
