import sys
from datetime import datetime
from typing import Annotated, Any, Literal

import attrs
import pytest
from annotated_types import MaxLen

from api_types import Distinct, ExactlyOne, Length, Metadata, Pattern, Range, Reference, Resource
from api_types._model._kinds import Kinds
from fault import Invalid
from tests.test_api_types.kinds import Colour, Login, Node, Widget, WidgetSpec, kind_of, kind_with


@attrs.define
class Mutable:
    size: int


@pytest.mark.parametrize(
    ("annotation", "reason"),
    [
        (set[str], "set is not a supported"),
        (list[bytes], "bytes is not a supported"),
        (dict[int, str], "keys of a map must be strings"),
        (Mutable, "Mutable must be declared with @attrs.frozen"),
        (Literal["a", 1], "only strings, only integers"),
        (str | datetime, "must differ in JSON type"),
        (Annotated[str, Range(0, 1)], "Range does not apply"),
        (Annotated[datetime, Pattern("a")], "Pattern does not apply"),
        (Annotated[Colour, Length(1)], "Length does not apply"),
        (Annotated[int, MaxLen(1)], "Length does not apply"),
        (Annotated[Node, Length(1)], "Length does not apply"),
        (Annotated[list[str], Distinct], r"write Distinct\(...\)"),
    ],
)
def test_an_unsupported_type_names_its_field(annotation, reason):
    with pytest.raises(TypeError, match=rf"ThingSpec\.value: .*{reason}"):
        Kinds([kind_with(annotation)])


def spec_with(**members):
    return attrs.frozen(type("Odd", (), {"__annotations__": {"a": Any, "b": Any}, "a": None, "b": None} | members))


def referring(*path, **options):
    return kind_of(WidgetSpec, references=(Reference(*path, **{"to": Widget} | options),))


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: Node, "Node.* is not a kind"),
        (lambda: type("Bare", (Resource,), {"api_version": "a/v1"}), "Bare must be declared with @attrs.frozen"),
        (lambda: kind_of(Node, __annotations__={"api_version": str}), "Thing must set api_version.*no annotation"),
        (lambda: kind_of(Node, __annotations__={"data": str}), "Thing may have only .* move data to spec"),
        (lambda: kind_of(Node, __attrs_post_init__=lambda self: None), r"Thing must put its own rules in check\(\)"),
        (lambda: kind_of(Node, validate=lambda self: (yield)), r"Thing must put its own rules in check\(\)"),
        (lambda: kind_with("Missing"), "ThingSpec has an annotation that cannot be resolved.*Missing"),
        (lambda: kind_with(Node | Login), r"Node \| Login needs a tag"),
        (lambda: kind_with(int, attrs.field(init=False)), "ThingSpec.value: .*argument of __init__"),
        (lambda: kind_with(Annotated[list[Node], Distinct("nme")]), 'Thing has no field.*did you mean "name"'),
        (lambda: kind_of(spec_with(b=attrs.field(default=None, metadata={"key": "a"}))), "two fields of Odd"),
        (lambda: kind_of(spec_with(constraints=(ExactlyOne("a", "c"),))), 'Thing has no field "c"'),
        (lambda: kind_of(spec_with(constraints=(ExactlyOne("a", "b"),), b=())), "Odd.b .*default must be None"),
        (lambda: kind_of(spec_with(constraints=ExactlyOne("a", "b"))), "Odd.constraints must be a tuple"),
        (lambda: kind_of(Node, references=Reference("spec.name", to="Thing")), "Thing.references must be a tuple"),
        (lambda: kind_of(Node, versions=("v1", "v2")), "Thing.versions must be a tuple of Version"),
        (lambda: kind_of(Node, columns=["id", "name"]), "columns of Thing must map each heading to a path"),
        (lambda: kind_of(Node, indexes="spec.name"), "Thing.indexes must be a tuple"),
        (lambda: kind_of(Node, indexes=("spec.nme",)), 'Thing has no field "spec.nme"'),
        (lambda: referring("spec.txt"), 'Thing has no field "spec.txt"; did you mean "text"'),
        (lambda: referring("spec.maxCount"), "Thing spec.maxCount must lead to a string"),
        (lambda: referring("spec.names"), r"Thing spec.names .*add \[\]"),
        (lambda: referring("spec.text", when={"color": "red"}), 'Thing has no field "spec.color"'),
        (lambda: referring("spec.text", item=("part", "spec.names[]")), 'Thing has no field "spec.part"'),
        (lambda: kind_of(Node, "Widget"), "two kinds of example.com are called Widget"),
        (lambda: kind_of(Node, plural="widgets"), "two kinds of example.com are called widgets"),
    ],
)
def test_a_mistake_in_a_declaration_names_the_offender(declare, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Kinds([Widget, declare()])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (referring("spec.text", to="Widgit"), 'Thing spec.text points to unknown kind "Widgit"; did you mean "Widget"'),
        (referring("spec.text", item=("tier", "spec.parts[]")), r'Widget has no field "spec.parts\[\]"'),
        (
            kind_of(Node, namespaced=False, references=(Reference("spec.name", to=Widget),)),
            "Thing spec.name cannot tell which namespace",
        ),
    ],
)
def test_a_reference_that_cannot_work_names_its_path(source, message):
    with pytest.raises(ValueError, match=message):
        Kinds([Widget, source]).target(source, source.references[0])


@pytest.mark.parametrize(
    ("api_version", "name", "message"),
    [
        ("example.com/v1", "widget", 'did you mean "Widget"'),
        ("example.com/v2", "Widget", "Widget has apiVersion example.com/v1"),
        ("other.io/v1", "Thing", "is its plugin loaded"),
    ],
)
def test_an_unknown_kind_gets_a_suggestion(api_version, name, message):
    assert Kinds([Widget, Widget]).find("example.com/v1", "Widget") is Widget
    with pytest.raises(Invalid, match=message):
        Kinds([Widget]).find(api_version, name)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the type statement is new in Python 3.12")
def test_a_type_statement_may_name_a_type_but_not_itself():
    aliases = {}
    exec("type Names = list[str]\ntype Tree = list[Tree] | int", aliases)
    Kinds([kind_with(aliases["Names"])])
    with pytest.raises(TypeError, match=r"ThingSpec\.value: only a class may contain itself"):
        Kinds([kind_with(aliases["Tree"])])


def undecorated():
    class Note(Resource):
        api_version = "example.com/v1"
        spec: dict[str, str]
        status: str | None = None

    return Note


def test_the_decorator_that_the_error_advises_gives_a_kind_that_can_be_built():
    with pytest.raises(TypeError) as caught:
        Kinds([undecorated()])
    note = eval(str(caught.value).partition("@")[2])(undecorated())
    assert note(metadata=Metadata(name="a"), spec={"k": "v"}).spec == {"k": "v"}


def test_a_kind_without_slots_can_be_built():
    note = attrs.frozen(kw_only=True, slots=False)(undecorated())
    built = note(metadata=Metadata(name="a"), spec={"k": "v"}, status="ready")
    assert (built.spec, built.status) == ({"k": "v"}, "ready")
    assert attrs.evolve(built, status=None) == note(metadata=Metadata(name="a"), spec={"k": "v"})
