"""Documents to sealed models.

As with any class, only a value of the wrong shape fails to decode. What else the model refuses is kept with the result,
for `validate` to report. So rollouts apply to it, and a stored object still reads after its model has tightened.
"""

import json
from typing import Any

from pydantic_core import ValidationError

from api_types._codec._hooks import free_json
from api_types._codec._problems import Mismatch, Problem, crashed
from api_types._codec._pydantic._encode import EncodePlain
from api_types._codec._pydantic._errors import faults_of
from api_types._codec._pydantic._sealing import seal
from api_types._codec._pydantic._validators import DecodePlain, Leniency, Reading, validator_for
from api_types._json import parse
from api_types._shape import Model
from fault import Fault, Internal

_dumps = json.JSONEncoder(allow_nan=False, ensure_ascii=False, check_circular=False).encode


def decode_model(model: Model, strict: bool, decode_plain: DecodePlain, encode_plain: EncodePlain, value: Any) -> Any:
    try:
        text = _dumps(value).encode()
    except (TypeError, ValueError):
        text = _dumps(free_json(value)).encode()  # it raises, and says where
    faults: dict[object, Fault] = {}
    for leniency in Leniency:
        validator = validator_for(model.cls, Reading(strict, leniency, decode_plain))
        try:
            instance = validator.validate_json(text)
        except ValidationError as error:
            known = {fault.field for fault in faults.values()} - {None}
            found = (fault for fault in faults_of(error, model) if fault.field not in known)
            faults |= {(fault.field, fault.message): fault for fault in found}
            if leniency is Leniency.NONE:  # a validator may crash for want of a refused field; if not, it will again
                faults = _verdicts(faults) or faults
        except Exception as error:
            faults.setdefault(None, error if isinstance(error, Fault) else crashed(model.cls, error))
        else:
            return seal(instance, tuple(faults.values()), encode_plain)
    if not (faults_of_type := _verdicts(faults).values()):
        raise next(iter(faults.values()))
    raise Mismatch(*(Problem(parse(fault.field or ""), fault.code, fault.message) for fault in faults_of_type))


def _verdicts(faults: dict[object, Fault]) -> dict[object, Fault]:
    return {key: fault for key, fault in faults.items() if not isinstance(fault, Internal)}
