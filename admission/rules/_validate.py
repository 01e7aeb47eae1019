from collections.abc import Iterable

from admission._core import ChecksConstraints, Operation, Request, Validating
from api_types import Resource
from api_types._internal import kind_info
from fault import Fault


class Validate(Validating, ChecksConstraints):
    """Checks the constraints of every kind, by calling `obj.validate()`. A pipeline without it checks none.

    It also warns about a label that Kubernetes would refuse.
    """

    name = "validate"
    operations = (Operation.CREATE, Operation.UPDATE, Operation.UPDATE_STATUS)

    def validate(self, request: Request[Resource]) -> Iterable[Fault] | None:
        of_status = request.operation is Operation.UPDATE_STATUS
        return kind_info(type(request.object)).check_write(request.object, request.old, of_status, request.warn)
