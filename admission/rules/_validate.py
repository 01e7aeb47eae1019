from admission._core import Operation, Request, Validating
from api_types import Resource


class Validate(Validating):
    """Refuses what `obj.validate()` finds. It suits every kind: a pipeline without it checks no constraint."""

    name = "validate"
    operations = (Operation.CREATE, Operation.UPDATE, Operation.UPDATE_STATUS)

    def validate(self, request: Request[Resource]) -> None:
        request.object.validate()
