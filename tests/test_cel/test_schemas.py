"""A schema types the values, as in a CRD."""

import pytest

from admission._cel import CompileError, EvaluationError, Scope

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def record(**properties):
    return {"type": "object", "properties": properties}


def formatted(name):
    return TEXT | {"format": name}


def listing(items, list_type="atomic", *keys):
    return {"type": "array", "items": items, "x-kubernetes-list-type": list_type, "x-kubernetes-list-map-keys": keys}


SET, PORTS = listing(INTEGER, "set"), listing(record(name=TEXT, port=INTEGER), "map", "name")
WEB, API = {"name": "web", "port": 80}, {"name": "api", "port": 81}
OPEN = record(a=INTEGER) | {"x-kubernetes-preserve-unknown-fields": True}
RESOURCE = record(spec=INTEGER) | {"x-kubernetes-embedded-resource": True}


def evaluate(schema, text, value, old=None, **options):
    scope = Scope({"self": schema, "oldSelf": schema}, **options)
    return scope.compile(text).evaluate({"self": value, "oldSelf": old})


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "number"}, "self + 0.5 == 1.5", 1),
        (
            record(at=formatted("date-time")),
            "self.at == timestamp('2030-01-01T00:00:00Z')",
            {"at": "2030-01-01T01:00:00+01:00"},
        ),
        (listing(formatted("date")), "self.all(day, day.getFullYear() == 1969)", ["1969-12-31"]),
        (listing(formatted("duration")), "self == [duration('48h'), duration('-1.5s')]", ["2 days", "-1.5s"]),
        (formatted("byte"), r"self == b'a\x00b'", "YQBi"),
        (listing({"x-kubernetes-int-or-string": True}), "type(self[0]) == int && self[1] == '5%'", [1, "5%"]),
        (record(a=INTEGER), "!has(self.a)", {"a": None}),
        (
            {"type": "object", "additionalProperties": INTEGER | {"nullable": True}},
            "has(self.a) && self['b-c'] == 1",
            {"a": None, "b-c": 1},
        ),
        (
            record(**{"a-b.c/d__e": INTEGER}),
            "self.a__dash__b__dot__c__slash__d__underscores__e == 1",
            {"a-b.c/d__e": 1},
        ),
        (
            record(namespace=TEXT),
            "self.namespace == self.__namespace__ && [self][0].__namespace__ == 'a'",
            {"namespace": "a"},
        ),
        (RESOURCE, "self.kind == 'A' && self.metadata.name == 'a'", {"kind": "A", "metadata": {"name": "a"}}),
        (SET, "self == [2, 1] && [2, 1] != self && self != [1, 3]", [1, 2]),
        (SET, "self + [2, 3] == [1, 2, 3]", [1, 2]),
    ],
)
def test_a_value_has_the_type_of_its_schema(schema, text, value):
    assert evaluate(schema, text, value) is True


@pytest.mark.parametrize(
    ("schema", "new", "old", "is_same"),
    [
        (PORTS, [WEB, API], [API, WEB], True),
        (PORTS, [WEB], [WEB | {"port": 1}], False),
        (record(ports=PORTS), {"ports": [WEB, API]}, {"ports": [API, WEB]}, True),
        (listing(INTEGER), [1, 2], [2, 1], False),
        (OPEN, {"a": 1, "unknown": 1}, {"a": 1, "unknown": 2}, False),
        (record(a=INTEGER), {"a": None}, {}, True),
    ],
)
def test_equality_ignores_only_the_order_of_sets_and_map_lists(schema, new, old, is_same):
    assert evaluate(schema, "self == oldSelf", new, old) is is_same


def test_adding_map_lists_replaces_the_item_with_the_same_key():
    assert evaluate(PORTS, "(oldSelf + self).map(each, each.port) == [1, 81]", [WEB | {"port": 1}], [WEB, API])


@pytest.mark.parametrize(("old", "expected"), [(None, True), ({}, True), ({"a": 1}, True), ({"a": 3}, False)])
def test_an_optional_variable_is_empty_without_a_value(old, expected):
    text = "oldSelf.?a.orValue(0) <= self.a && (!oldSelf.hasValue() || oldSelf.value() != self)"
    assert evaluate(record(a=INTEGER), text, {"a": 2}, old, optional=["oldSelf"]) is expected


def test_a_value_of_the_wrong_type_is_an_error_only_when_it_is_read():
    schema, value = record(a=INTEGER, b=INTEGER), {"a": 1.0, "b": 1}
    assert evaluate(schema, "has(self.a) && (self.b == 1 || self.a == 1)", value)
    assert evaluate(listing(schema), "size(self) == 1 && self.all(each, each.b == 1)", [value])
    for text in ("self.a != 2", "self.?a.orValue(1) != 2", "[self].all(each, each.a != 2)"):
        with pytest.raises(EvaluationError, match=r"^invalid data, expected int, got float64$"):
            evaluate(schema, text, value)


@pytest.mark.parametrize(
    ("schema", "text", "words"),
    [
        (OPEN, "has(self.unknown)", "undefined field 'unknown'"),
        (PORTS, "self.all(each, each.prot > 0)", "undefined field 'prot'"),
        (RESOURCE, "has(self.metadata.labels)", "undefined field 'labels'"),
        (record(a={"x-kubernetes-preserve-unknown-fields": True}), "has(self.a)", "undefined field 'a'"),
        (INTEGER, "self == 1.0", "no matching overload"),
        (record(a=TEXT), "self.a", "must evaluate to bool but got string"),
    ],
)
def test_an_expression_that_contradicts_the_schema_is_refused(schema, text, words):
    with pytest.raises(CompileError, match=words):
        Scope({"self": schema}).compile(text)


@pytest.mark.parametrize("schema", [record(b=TEXT), SET, {"x-kubernetes-int-or-string": True}])
def test_a_value_of_another_shape_is_there_but_is_an_error_to_read(schema):
    assert evaluate(record(a=schema), "has(self.a)", {"a": 1.5})
    with pytest.raises(EvaluationError, match=r"^invalid data, expected"):
        evaluate(record(a=schema), "self.a == oldSelf.a", {"a": 1.5}, {"a": 1.5})


def test_a_null_item_is_an_error_to_read_unless_it_is_nullable():
    assert evaluate(listing(TEXT | {"nullable": True}), "self.all(each, each != 'a')", [None])
    with pytest.raises(EvaluationError, match="got null for schema with nullable=false"):
        evaluate(listing(TEXT), "self.all(each, each != 'a')", [None])


def test_an_expression_tells_which_variables_it_reads():
    scope = Scope({"self": None, "oldSelf": None})
    assert scope.compile("has(oldSelf.a)").reads == {"oldSelf"}
    assert scope.compile("self.oldSelf == 'oldSelf' && [1].all(oldSelf, oldSelf == 1)").reads == {"self"}
