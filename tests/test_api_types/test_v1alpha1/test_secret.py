import base64

import jsonschema
import pytest

from api_types import json_schema
from api_types.v1alpha1 import Secret
from tests.objects import document

PLAIN = b"example " * 20


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [1, 64, 76, 1000])
def test_line_breaks_in_base64_are_dropped(width, end):
    line = base64.b64encode(PLAIN).decode()
    wrapped = "".join(line[start : start + width] + end for start in range(0, len(line), width))
    given = document(Secret, "mail", data={"KEY": wrapped})
    secret = Secret.from_dict(given)
    secret.validate()
    assert secret.spec.data == {"KEY": line}
    jsonschema.validate(given, json_schema(Secret))
