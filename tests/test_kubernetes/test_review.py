"""`Cluster.review` on the objects of a CRD."""

import copy

import pytest
from hypothesis import given, strategies as st

from admission.kubernetes import Cluster
from fault import Internal
from tests.test_kubernetes.crds import (
    ANYTHING,
    EMBEDDED,
    INT_OR_STRING,
    INTEGER,
    NUMBER,
    STRING,
    crd,
    crd_of,
    list_of,
    map_of,
    record,
    ruled,
    version,
    widget,
)

SMALL = INTEGER | {"maximum": 1}
BELOW_TWO = ruled(INTEGER, "self < 2")
PORTS = list_of(record("name", name=STRING, port=SMALL), "map", "name")
POD = {"apiVersion": "v1", "kind": "Pod"}


def found(faults):
    return [(each.field, each.code) for each in faults]


def review_of(schema, new, *old):
    return Cluster([crd(record(a=schema))]).review(*(widget({"a": each}) for each in (new, *old)))


@pytest.mark.parametrize(
    ("schema", "written", "returned"),
    [
        (record(b=INTEGER | {"default": 1}), {}, {"b": 1}),
        (record(b=INTEGER | {"default": 1}), {"b": None}, {"b": 1}),
        (record(b=INTEGER | {"default": 1, "nullable": True}), {"b": None}, {"b": None}),
        (record(b=INTEGER), {"b": None}, {}),
        (record(b=record(c=INTEGER | {"default": 1})), {}, {}),
        (record(b=record(c=INTEGER | {"default": 1}) | {"default": {}}), {}, {"b": {"c": 1}}),
        (list_of(INTEGER | {"default": 7}), [1, None], [1, 7]),
        (map_of(INTEGER | {"default": 7}), {"k": None}, {"k": 7}),
        (ANYTHING, {"b": [{"c": None}]}, {"b": [{"c": None}]}),
        (INT_OR_STRING, "50%", "50%"),
        (INTEGER, 2.0, 2),
        (NUMBER | {"multipleOf": 0.1}, 0.3, 0.3),
        (STRING | {"pattern": r"^(?i)\p{Lu}[[:alpha:]]\z"}, "éa", "éa"),
        (STRING | {"format": "made-up"}, "?", "?"),
        (EMBEDDED, POD | {"metadata": {"name": "A b", "labels": {}}}, POD | {"metadata": {"name": "A b"}}),
    ],
)
def test_a_valid_value_is_returned_pruned_and_with_its_defaults(schema, written, returned):
    review = review_of(schema, written)
    assert found(review.denials) == []
    assert repr(review.object.to_dict()["spec"]) == repr({"a": returned})


@pytest.mark.parametrize(
    ("schema", "written", "field", "code"),
    [
        (record("b", b=INTEGER), {"b": None}, "spec.a.b", "required"),
        (record(b=INTEGER), {"c": 1}, "spec.a.c", "unknown-field"),
        (record(b=record(c=INTEGER)) | ANYTHING, {"z": 1, "b": {"z": 1}}, "spec.a.b.z", "unknown-field"),
        (record(b=INTEGER), [{"b": 1}], "spec.a", "wrong-type"),
        (INTEGER, True, "spec.a", "wrong-type"),
        (INTEGER, 1 << 63, "spec.a", "wrong-type"),
        (INT_OR_STRING, 1.5, "spec.a", "wrong-type"),
        (list_of(INTEGER), [None], "spec.a[0]", "wrong-type"),
        (STRING | {"nullable": True, "enum": ["a"]}, None, "spec.a", "not-an-option"),
        (STRING | {"pattern": r"^\w+$"}, "a\n", "spec.a", "wrong-format"),
        (STRING | {"format": "date-time"}, "2024-01-02T03:04:05", "spec.a", "wrong-format"),
        (STRING | {"minLength": 2}, "é", "spec.a", "wrong-length"),
        (NUMBER | {"minimum": 0, "exclusiveMinimum": True}, 0, "spec.a", "out-of-range"),
        (NUMBER | {"multipleOf": 0.1}, 3, "spec.a", "out-of-range"),
        (list_of(INTEGER, "set"), [1, 2, 1, 1], "spec.a[2]", "duplicate"),
        (PORTS, [{"name": "a"}, {"name": "a", "port": 1}], "spec.a[1]", "duplicate"),
        (STRING | {"oneOf": [{"pattern": "a"}, {"pattern": "b"}]}, "ab", "spec.a", "exactly-one"),
        (STRING | {"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}, "a", "spec.a", "wrong-format"),
        (STRING | {"not": {"enum": ["a"]}}, "a", "spec.a", "not-an-option"),
        (EMBEDDED, {"apiVersion": "v1"}, "spec.a.kind", "required"),
        (EMBEDDED, POD | {"metadata": {"name": "a/b"}}, "spec.a.metadata.name", "wrong-format"),
        (map_of(BELOW_TWO), {"x.y": 2}, 'spec.a["x.y"]', "rule-failed"),
        (ruled(record(b=INTEGER), {"rule": "false", "fieldPath": ".b"}), {}, "spec.a.b", "rule-failed"),
        (ruled(INTEGER, {"rule": "false", "reason": "FieldValueForbidden"}), 1, "spec.a", "forbidden"),
        (ruled(record(b=INTEGER), "self.b > 0"), {}, "spec.a", "rule-error"),
        (ANYTHING, {"b": float("nan")}, "spec.a.b", "out-of-range"),
        (ANYTHING, {1: 2}, "spec.a.1", "invalid-key"),
    ],
)
def test_an_invalid_value_is_refused_at_its_place(schema, written, field, code):
    assert found(review_of(schema, written).denials) == [(field, code)]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "failed rule: self == 'a'"),
        ({"message": "must be a"}, "must be a"),
        ({"message": "must be a", "messageExpression": "'got ' + self"}, "got b"),
        ({"message": "must be a", "messageExpression": "' '"}, "must be a"),
        ({"message": "must be a", "messageExpression": "string(1 / (size(self) - 1))"}, "must be a"),
    ],
)
def test_a_rule_speaks_in_its_own_words(entry, message):
    [denial] = review_of(ruled(STRING, {"rule": " self == 'a' "} | entry), "b").denials
    assert denial.message == message


def test_every_error_comes_at_once_but_a_rule_waits_for_the_values_that_it_could_read():
    schema = record(b=ruled(record(c=INTEGER), "self.c > 0"), d=BELOW_TWO, e=SMALL)
    review = review_of(schema, {"b": {"c": "text"}, "d": 2, "e": 2, "z": 1})
    assert found(review.denials) == [
        ("spec.a.z", "unknown-field"),
        ("spec.a.b.c", "wrong-type"),
        ("spec.a.e", "out-of-range"),
        ("spec.a.d", "rule-failed"),
    ]


def test_no_message_of_ours_quotes_a_value():
    keywords = [{"pattern": "^a"}, {"enum": ["a"]}, {"format": "uuid"}, {"maxLength": 1}]
    schema = record(**{f"k{index}": STRING | each for index, each in enumerate(keywords)}, n=INTEGER)
    review = review_of(schema, dict.fromkeys(schema["properties"], "swordfish"))
    assert len(review.denials) == 5
    assert "swordfish" not in str(review.denials) + repr(review.object) + repr(review.object.spec.a)


@pytest.mark.parametrize(
    ("schema", "old", "new", "allowed"),
    [
        (ruled(INTEGER, "self >= oldSelf"), 2, 1, False),
        (ruled(INTEGER, "self >= oldSelf"), None, 1, True),
        (ruled(INTEGER, "self != oldSelf"), 1, 1, False),
        (ruled(INTEGER, {"rule": "oldSelf.hasValue()", "optionalOldSelf": True}), None, 1, False),
        (record(b=ruled(INTEGER | {"default": 1}, "self == oldSelf")), {"b": 2}, {}, False),
        (SMALL, 5, 5, True),
        (SMALL, 5, 6, False),
        (record(b=SMALL, c=INTEGER), {"b": 5}, {"b": 5, "c": 1}, True),
        (record("b", b=INTEGER, c=INTEGER), {"c": 1}, {"c": 2}, False),
        (PORTS, [{"name": "a", "port": 5}], [{"name": "b"}, {"name": "a", "port": 5}], True),
        (list_of(SMALL), [5], [5], True),
        (list_of(SMALL), [5], [5, 1], False),
        (list_of(INTEGER, "set"), [1, 1], [2, 2], True),
        (ruled(record(b=INTEGER) | ANYTHING, "self.b < 2"), {"b": 5, "z": 1}, {"b": 5, "z": 1}, False),
        (ruled(record(b=INTEGER), "self.b > 0"), {}, {}, False),
        (record(b=INTEGER), {"z": 1}, {"z": 1}, False),
    ],
)
def test_an_update_meets_transition_rules_and_is_forgiven_what_it_leaves_alone(schema, old, new, allowed):
    assert review_of(schema, new, old).allowed is allowed


def test_a_forgiven_rule_is_a_warning():
    review = review_of(BELOW_TWO, 5, 5)
    assert review.allowed
    assert [(each.field, each.message) for each in review.warnings] == [("spec.a", "failed rule: self < 2")]


@pytest.mark.parametrize(
    ("metadata", "errors"),
    [
        ({"name": "a.b", "creationTimestamp": None, "labels": {"a": None}, "managedFields": [], "namespace": ""}, []),
        ({"generateName": "a-"}, []),
        ({}, [("metadata.name", "required")]),
        ({"nmae": "a"}, [("metadata.nmae", "unknown-field")]),
        ({"name": "A"}, [("metadata.name", "wrong-format")]),
        ({"name": "a", "tags": {}}, [("metadata.tags", "unknown-field")]),
        ({"name": "a", "labels": {"a": 1}}, [("metadata.labels.a", "wrong-type")]),
        ({"name": "a", "labels": {"a": "b c"}}, [("metadata.labels", "wrong-format")]),
        ({"name": "a", "annotations": {"a/b/c": ""}}, [("metadata.annotations", "invalid-key")]),
        ({"name": "a", "annotations": {"a": "b" * (256 << 10)}}, [("metadata.annotations", "wrong-length")]),
        ({"name": "a", "finalizers": ["a b"]}, [("metadata.finalizers", "wrong-format")]),
    ],
)
def test_metadata_is_checked_as_kubernetes_checks_it(metadata, errors):
    review = Cluster([crd(record())]).review(widget({}) | {"metadata": metadata})
    assert (found(review.denials), review.warnings) == (errors, ())


def test_the_namespace_of_a_cluster_scoped_object_is_cleared():
    review = Cluster([crd(record(), scope="Cluster")]).review(widget({}, metadata={"name": "a", "namespace": "b"}))
    assert review.allowed
    assert review.object.metadata.namespace is None


STATUS = record(count=ruled(SMALL, "self >= oldSelf"), phase=STRING | {"default": "New"}) | {"default": {}}


@pytest.mark.parametrize(
    ("subresources", "status"), [({"status": {}}, {"phase": "New"}), ({}, {"count": 1, "phase": "New"})]
)
def test_a_create_keeps_its_status_only_without_the_subresource(subresources, status):
    cluster = Cluster([crd_of(version("v1", record(spec=SMALL, status=STATUS), subresources=subresources))])
    assert cluster.review(widget(1, status={"count": 1})).object.to_dict()["status"] == status


def test_a_write_of_the_status_changes_and_checks_nothing_else():
    cluster = Cluster([crd_of(version("v1", record(spec=SMALL, status=STATUS), subresources={"status": {}}))])
    old = widget(1, status={"count": 0})
    review = cluster.review(widget(9, status={"count": 1}), old, subresource="status")
    assert review.allowed
    assert (review.object.spec, review.object.status.count) == (1, 1)
    lowered = cluster.review(widget(1, status={"count": -1}), old, subresource="status")
    assert found(lowered.denials) == [("status.count", "rule-failed")]
    assert cluster.review(widget(1, status={"count": -1}), old).object.status.count == 0


def test_only_the_stored_versions_default_status_is_returned():
    versions = (
        version(name, record(status=each), subresources={"status": {}})
        for name, each in (("v1", record()), ("v2", STATUS))
    )
    document = widget(None, api_version="example.com/v2", metadata={"name": "a", "resourceVersion": "1"})
    del document["spec"]
    assert "status" not in Cluster([crd_of(*versions)]).review(document, document).object.to_dict()


VERSIONS = [
    version("v1", record(spec=record(a=INTEGER, stored=INTEGER | {"default": 1}))),
    version("v2", record(spec=record(a=SMALL, extra=SMALL))),
    version("v1beta1", record(spec=record(a=INTEGER)), deprecated=True),
    version("v1alpha1", record(spec=record()), served=False),
]


def test_each_version_keeps_its_schema():
    cluster = Cluster([crd_of(*VERSIONS)])

    def review(name, **spec):
        return cluster.review(widget(spec, api_version=f"example.com/{name}"))

    assert review("v1", a=5).object.to_dict()["spec"] == {"a": 5, "stored": 1}
    assert found(review("v1", extra=1).denials) == [("spec.extra", "unknown-field")]
    assert found(review("v2", extra=5).denials) == [("spec.extra", "out-of-range")]
    returned = review("v2", a=1, extra=1).object.to_dict()
    assert (returned["apiVersion"], returned["spec"]) == ("example.com/v2", {"a": 1})
    [warning] = review("v1beta1").warnings
    assert warning.message == "example.com/v1beta1 Widget is deprecated; use example.com/v2 Widget"
    assert found(review("v1alpha1").denials) == [("apiVersion", "unknown-kind")]


def test_a_version_that_needs_a_conversion_webhook_loses_nothing():
    webhook = {"clientConfig": {"url": "https://example.com"}, "conversionReviewVersions": ["v1"]}
    cluster = Cluster([crd_of(*VERSIONS, conversion={"strategy": "Webhook", "webhook": webhook})])
    review = cluster.review(widget({"extra": 1}, api_version="example.com/v2"), widget({"a": 1}))
    assert review.allowed
    assert "only a cluster can convert" in review.warnings[0].message
    assert review.object.to_dict(stored=True)["spec"] == {"extra": 1}
    with pytest.raises(Internal, match="only a cluster can convert"):
        review.object.to_dict(api_version="example.com/v1")


def test_a_rule_that_passes_a_limit_is_no_verdict():
    schema = ruled(list_of(INTEGER) | {"maxItems": 2000}, "self.all(a, self.all(b, a + b >= 0))")
    [denial] = review_of(schema, [1] * 2000).denials
    assert (type(denial), denial.code) == (Internal, "rule-too-costly")


def test_defaults_cannot_blow_an_object_up():
    schema = list_of(record(b=STRING | {"default": "x" * 100_000})) | {"maxItems": 100_000}
    assert found(review_of(schema, [{}] * 100_000).denials) == [(None, "payload-too-large")]


def test_the_errors_of_one_object_are_bounded():
    assert len(review_of(list_of(STRING) | {"maxItems": 9999}, [1] * 9999).denials) == 1001


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.sampled_from(["v1", "Pod"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*POD, "metadata", "name", "labels", "spec", "status", "a", "b"]), inner)
    ),
    max_leaves=8,
)
MIXED = Cluster([crd(ruled(record(a=PORTS, b=map_of(EMBEDDED), name=BELOW_TWO), "has(self.a) || self == oldSelf"))])


@given(st.data())
def test_review_raises_for_no_document_and_changes_none(data):
    def document():
        replaced = data.draw(st.dictionaries(st.sampled_from(["spec", "spec", "metadata", "kind"]), JSON, max_size=1))
        return data.draw(st.sampled_from([widget({}) | replaced, replaced.get("spec")]))

    arguments = document(), document()
    before = repr(copy.deepcopy(arguments))
    review = MIXED.review(*arguments, subresource=data.draw(st.sampled_from([None, None, "status"])))
    assert "admission-crashed" not in [each.code for each in review.denials]
    assert repr(arguments) == before
