from admission._core import ChecksConstraints, Operation, Request, Validating
from api_types import Resource


class Validate(Validating, ChecksConstraints):
    """Refuses what `obj.validate()` finds. It suits every kind: a pipeline without it checks no constraint."""

    name = "validate"
    operations = (Operation.CREATE, Operation.UPDATE, Operation.UPDATE_STATUS)

    def validate(self, request: Request[Resource]) -> None:
        request.object.validate()
