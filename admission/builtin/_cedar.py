import json
from collections.abc import Iterator, Mapping
from typing import Any

from admission._core import Request, Validating
from admission.rules import excess, parse_schema
from api_types.v1alpha1 import Policy
from fault import Fault, Invalid
from fault._wording import printable

DEFAULT_SCHEMA = """
entity Function { namespace: String, resourceGroup: String, kvBindings: Set<KVTable> };
entity KVStore { namespace: String, resourceGroup: String };
entity KVTable in [KVStore] { namespace: String, resourceGroup: String, owner?: Function };
action "kv::read", "kv::write" appliesTo { principal: Function, resource: KVTable };
"""


class PolicyValidity(Validating):
    """`spec.cedar` parses, has a statement and no template, and passes Cedar's validator against `schema`.

    `schema` is in Cedar's own syntax or its JSON form. A broken one raises ValueError.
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
        for problem in _problems(text, parse_schema(self._schema)):
            yield Invalid(printable(problem), code="invalid-policy", field="spec.cedar")


def _problems(text: str, schema: Any) -> list[str]:
    import cedarpy

    try:
        policies = cedarpy.PolicySet.from_str(text)
    except ValueError as error:
        return [f"is not valid Cedar: {error}"]
    if policies.templates():
        return ["holds a template; put entities in place of ?principal and ?resource"]
    if not len(policies):
        return ["must hold at least one permit or forbid statement"]
    return sorted({error.error for error in cedarpy.validate_policies(text, schema).errors})
