import itertools
from collections.abc import Iterator
from typing import Any

from admission import rules
from admission._core import Request
from api_types import Resource
from api_types._internal import at, same
from api_types.v1alpha1 import Workflow
from fault import Fault, Invalid


class Validate(rules.Validate):
    """Checks the constraints of every kind, by calling `obj.validate()`.

    It also refuses a Workflow whose new contract could not be applied, such as one with a dangling `$ref`.
    """

    def validate(self, request: Request[Resource]) -> None:
        faults = list(_new_contract_faults(request)) if isinstance(request.object, Workflow) else []
        try:
            faults[:0] = super().validate(request) or ()
        except Fault as fault:
            if not faults:
                raise
            faults.insert(0, fault)
        if faults:
            raise Fault.combine(faults)


def _new_contract_faults(request: Request[Any]) -> Iterator[Fault]:
    """This is no constraint of the kind, so that a stored schema can pass.

    Otherwise a bad one in the spec and its copy in the status would each block the write that mends the other.
    """
    for path in itertools.product(("spec", "status"), ("contract",), ("input", "output")):
        given, stored = (at(each, path) for each in (request.object, request.old))
        if given is None or same(given, stored):
            continue
        from api_types.v1alpha1._json_schema import Schema

        try:
            schema = Schema(given)
        except Invalid:
            continue  # the kind's own constraint reports it
        faults, formats = schema.inspect(path)
        yield from faults
        if formats and path[-1] == "input":
            where = f", here or elsewhere ({len(formats)} in all)" if len(formats) > 1 else ""
            request.warn(f"format is not checked{where}; add a pattern to enforce it", field=formats[0])
