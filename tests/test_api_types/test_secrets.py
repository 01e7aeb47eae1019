import attrs
import pydantic
import pytest

from api_types import secret
from api_types._shape._values import differences
from api_types.v1alpha1 import Secret, WorkflowRun
from fault import Fault
from tests.objects import kind, make
from tests.test_api_types.kinds import Widget, kind_with

HIDDEN = "aHVudGVy"


def chain(error):
    yield error
    for other in (error.__cause__, error.__context__, *getattr(error, "causes", ()), *getattr(error, "exceptions", ())):
        if other is not None:
            yield from chain(other)


def guarded(**options):
    return kind_with(str, attrs.field(repr=secret, **options))


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        (Secret, {"data": {"A": HIDDEN + "!"}}),
        (Secret, {"data": {"1": HIDDEN}}),
        (Secret, {"data": {"A": [HIDDEN]}}),
        (Secret, {"data": {"A": HIDDEN + "\ud800"}}),
        (Secret, {"data": HIDDEN}),
        (Secret, {"date": {"A": HIDDEN}}),
        (Secret, {"type": HIDDEN}),
        (WorkflowRun, {"input": HIDDEN}),
        (WorkflowRun, {"workflow": "a", "input": [HIDDEN.encode()]}),
        (WorkflowRun, {"workflow": "a", "input": HIDDEN, "replay": {"run": "a", "from": "a"}}),
        (Widget, {"logins": {"red": {"user": "a", "password": HIDDEN}}}),
        (guarded(validator=attrs.validators.matches_re("a")), {"value": HIDDEN}),
        (guarded(converter=int), {"value": HIDDEN}),
    ],
)
def test_no_fault_or_anything_chained_to_it_holds_a_secret(kind, spec):
    with pytest.raises(Fault) as caught:
        make(kind, "a", **spec).validate()
    assert HIDDEN not in repr([(error, str(error), vars(error)) for error in chain(caught.value)])
    assert HIDDEN not in repr((caught.value.to_problem(), caught.value.to_status()))


@pytest.mark.parametrize(
    "obj",
    [
        make(Secret, "a", data={"A": HIDDEN}),
        make(WorkflowRun, "a", workflow="a", input={"a": HIDDEN}),
        make(Widget, "a", logins={"red": {"user": "a", "password": HIDDEN}}),
    ],
)
def test_repr_hides_what_the_document_holds(obj):
    assert HIDDEN in repr(obj.to_dict())
    assert HIDDEN not in f"{obj} {obj!r} {obj.spec!r}"


def test_a_document_without_secrets_lacks_those_fields_and_no_others():
    assert make(Secret, "a", data={"A": HIDDEN}).to_dict(secrets=False)["spec"] == {"type": "Opaque"}
    widget = make(Widget, "a", logins={"red": {"user": "a", "password": HIDDEN}}, extra=[{"password": 1}])
    assert widget.to_dict(secrets=False) == widget.patch({"spec": {"logins": {"red": {"password": None}}}}).to_dict()


def test_differences_do_not_look_inside_a_hidden_field():
    old, new = (make(WorkflowRun, "a", workflow="a", input={key: 1}) for key in ("a", HIDDEN))
    assert list(differences(old, new)) == [("spec", "input")]


@pytest.mark.parametrize("data", [{"A": "aHVudGVyMg=="}, {}], ids=["current", "removed"])
def test_a_document_without_secrets_also_lacks_kubectls_copy_of_them(data):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": "aHVudGVyMg==", "other": "kept"}
    obj = make(Secret, "s", data=data, metadata={"annotations": annotations})
    assert obj.to_dict(secrets=False)["metadata"]["annotations"] == {"other": "kept"}


def test_a_secret_that_is_too_long_does_not_tell_its_length():
    class Spec(pydantic.BaseModel):
        token: pydantic.SecretStr = pydantic.Field(max_length=10)

    with pytest.raises(Fault) as refusal:
        make(kind("Login", Spec), "a", token="x" * 21).validate()
    assert refusal.value.message == "must have a length of at most 10"
