import attrs
import pytest

from admission import Mode, Operation, Pipeline, Request, Rollout, builtin, rules
from admission.testing import assert_allowed, assert_denied, assert_skipped
from api_types import Metadata, Resource
from api_types.v1alpha1 import Bucket, Function, KVStore, Namespace, Policy, Site, Workflow, WorkflowRun
from fault import Conflict, Forbidden, Internal, Invalid, NotFound
from tests.objects import ListOnly, function, make

PIPELINE = Pipeline(builtin.admissions())


class Prober:
    def __init__(self, *keys):
        self.keys = keys

    def has_any(self, prefix):
        return any(key.startswith(prefix) for key in self.keys)


def kv(*tables):
    return make(KVStore, "data", tables=[{"name": name} for name in tables])


def bucket(*prefixes):
    return make(Bucket, "data", prefixes=[{"name": name} for name in prefixes])


def bound(field, holder, item, **parts):
    keys = {"kv": ("store", "table"), "blob": ("bucket", "prefix")}[field]
    return make(Function, "user", **{field: [{"alias": "a", keys[0]: holder, keys[1]: item}]}, **parts)


def test_there_are_twelve_in_order_and_each_is_a_public_class():
    assert [(each.name, type(each)) for each in builtin.admissions()] == [
        ("default-resource-group", builtin.DefaultResourceGroup),
        ("validate", builtin.Validate),
        ("link-validity", builtin.LinkValidity),
        ("link-deletion-protection", builtin.LinkDeletionProtection),
        ("kvstore-quota", builtin.KVStoreQuota),
        ("kvstore-deletion-protection", builtin.KVStoreDeletionProtection),
        ("bucket-quota", builtin.BucketQuota),
        ("bucket-deletion-protection", builtin.BucketDeletionProtection),
        ("site-prefix-immutable", builtin.SitePrefixImmutable),
        ("policy-validity", builtin.PolicyValidity),
        ("workflowrun-payload", builtin.WorkflowRunPayload),
        ("workflowrun-contract", builtin.WorkflowRunContract),
    ]


@pytest.mark.parametrize(
    ("admission", "kind", "operations"),
    [
        (builtin.LinkValidity(), Function, {"create", "update"}),
        (builtin.LinkDeletionProtection(), Function, {"delete"}),
        (builtin.KVStoreQuota(1), KVStore, {"create"}),
        (builtin.KVStoreDeletionProtection(), KVStore, {"delete", "update"}),
        (builtin.BucketQuota(1), Bucket, {"create"}),
        (builtin.BucketDeletionProtection(), Bucket, {"delete", "update"}),
        (builtin.SitePrefixImmutable(), Site, {"update"}),
        (builtin.PolicyValidity(), Policy, {"create", "update"}),
        (builtin.WorkflowRunPayload(1), WorkflowRun, {"create", "update"}),
        (builtin.WorkflowRunContract(), WorkflowRun, {"create", "update"}),
    ],
)
def test_each_handles_its_own_kind_and_operations(admission, kind, operations):
    kinds = (Bucket, Function, KVStore, Namespace, Policy, Site, Workflow, WorkflowRun)
    handled = {(each, operation) for each in kinds for operation in Operation if admission.handles(each.gvk, operation)}
    assert handled == {(kind, operation) for operation in operations}


@pytest.mark.parametrize(("old", "new", "group"), [(None, None, "default"), ("a", None, "a"), ("a", "b", "b")])
def test_a_missing_resource_group_keeps_its_old_value_or_is_default(old, new, group):
    old, new = (function("f", metadata={"resourceGroup": each}) for each in (old, new))
    assert PIPELINE.admit(Request.update(new, old)).metadata.resource_group == group


def test_only_namespaced_kinds_get_a_resource_group():
    assert PIPELINE.admit(Request.create(function("f"))).metadata.resource_group == "default"
    assert_skipped(PIPELINE, Request.create(make(Namespace, "team")), by="default-resource-group")


@pytest.mark.parametrize("operation", [Operation.CREATE, Operation.UPDATE, Operation.UPDATE_STATUS])
def test_validate_reports_every_broken_constraint(operation):
    obj = function("Bad_Name", replicas=99)
    review = PIPELINE.review(Request(operation, Function.gvk, obj, None if operation == "create" else obj))
    assert {(f.admission, f.field) for f in review.denials} == {
        ("validate", "metadata.name"),
        ("validate", "spec.replicas"),
    }


@pytest.mark.parametrize("rule", [builtin.Validate(), rules.Validate()])
@pytest.mark.parametrize("returned", [next, list, iter])
def test_an_error_that_a_kind_returns_from_validate_refuses_the_write(rule, returned):
    @attrs.frozen(kw_only=True)
    class Careless(Resource):
        api_version = "example.com/v1"

        def validate(self):
            return returned(iter([Invalid("no")]))

    request = Request.create(Careless(metadata=Metadata(name="a"), spec={}))
    assert [each.message for each in Pipeline([rule]).review(request).denials] == ["no"]


def test_links_must_exist_but_bindings_and_owners_may_dangle():
    store = ListOnly(function("a"), function("b", namespace="far"))
    assert_denied(PIPELINE, Request.create(function("f", "a", "b"), store=store), field="spec.links[1].target")
    for obj in (
        bound("kv", "x", "y"),
        bound("blob", "x", "y"),
        make(KVStore, "s", tables=[{"name": "t", "owner": "x"}]),
    ):
        assert_allowed(PIPELINE, Request.create(obj, store=store))


def test_a_diamond_is_no_cycle_and_incoming_links_replace_stored_ones():
    top, left, right, end = function("top", "left"), function("left", "end"), function("right", "end"), function("end")
    store = ListOnly(function("entry", "top"), top, left, right, end)
    assert_allowed(PIPELINE, Request.update(function("top", "left", "right"), top, store=store))
    assert_denied(PIPELINE, Request.update(function("end", "top"), end, store=store), match="end -> top -> left -> end")
    assert_denied(PIPELINE, Request.delete(end, store=store), by="link-deletion-protection", match="left.*right")
    a = function("a", "b")
    store = ListOnly(a, function("b", "a"), end)
    assert_allowed(PIPELINE, Request.update(function("a", "end"), a, store=store))


@pytest.mark.parametrize(("kind", "option"), [(KVStore, "max_kv_stores"), (Bucket, "max_buckets")])
def test_a_namespace_holds_100_unless_told_otherwise(kind, option):
    objects = [make(kind, f"s{n}") for n in range(100)]
    assert_allowed(PIPELINE, Request.create(make(kind, "new"), store=ListOnly(*objects[1:])))
    full = Request.create(make(kind, "new"), store=ListOnly(*objects))
    assert type(assert_denied(PIPELINE, full, match="100")) is Forbidden
    for limit in (101, 0):
        assert_allowed(builtin.admissions(**{option: limit}), full)


@pytest.mark.parametrize(
    ("old", "new", "user", "key", "words"),
    [
        (kv("a"), None, bound("kv", "data", "undeclared"), "", "team/user"),
        (kv("a"), None, bound("kv", "data", "a", namespace="far"), "far/data/a/k", None),
        (kv("a"), None, bound("blob", "data", "a"), "team/data2/a/k", None),
        (kv("a"), None, None, "team/data/a/k", "holds keys"),
        (kv("a", "b"), kv("b"), bound("kv", "data", "a"), "", 'table "a" .*team/user'),
        (kv("a", "b"), kv("b"), bound("kv", "data", "b"), "team/data/a/k", None),
        (kv("a", "b"), kv("b"), bound("kv", "other", "a"), "", None),
        (bucket("raw"), None, bound("blob", "data", "raw"), "", "team/user"),
        (bucket("a", "raw"), None, None, "team/data/raw/k", '"raw" still holds'),
        (bucket("raw"), None, bound("kv", "data", "raw"), "team/data/raw2/k", None),
        (bucket("raw"), bucket(), bound("blob", "data", "raw"), "", 'prefix "raw" .*team/user'),
        (bucket("raw", "raw2"), bucket("raw2"), None, "team/data/raw/k", '"raw" still holds'),
        (bucket("raw", "raw2"), bucket("raw2"), None, "team/data/raw2/k", None),
    ],
)
def test_what_is_bound_or_holds_data_is_protected(old, new, user, key, words):
    store = ListOnly(old, user)
    request = Request.update(new, old, store=store) if new else Request.delete(old, store=store)
    probing = builtin.admissions(kv_prober=Prober(key), blob_prober=Prober(key))
    if words:
        assert type(assert_denied(probing, request, match=words)) is Conflict
    else:
        assert_allowed(probing, request)
    assert PIPELINE.review(request).allowed == (not words or "holds" in words)


@pytest.mark.parametrize("answer", [OSError("hunter2"), NotFound("hunter2"), None])
@pytest.mark.parametrize("old", [kv("a"), bucket("a")])
def test_a_failing_prober_refuses_the_write_unless_its_rule_only_warns(old, answer):
    class Broken:
        def has_any(self, prefix):
            if answer:
                raise answer

    admissions = builtin.admissions(kv_prober=Broken(), blob_prober=Broken())
    request = Request.delete(old, store=ListOnly())
    [fault] = Pipeline(admissions).review(request).denials
    assert (type(fault), fault.code) == (Internal, "prober-failed")
    assert isinstance(fault.__cause__, type(answer) if answer else TypeError)
    assert "hunter2" not in str(fault)
    review = Pipeline(admissions, rollouts={fault.admission: Rollout(Mode.WARN)}).review(request)
    assert (review.allowed, [warning.code for warning in review.warnings]) == (True, ["prober-failed"])


def test_a_site_keeps_its_prefix():
    old = make(Site, "www", image="a", prefix="one", bucket={"name": "web"}, ingress={})
    assert_allowed(PIPELINE, Request.update(old.patch({"spec": {"image": "b"}}), old))
    moved = Request.update(old.patch({"spec": {"prefix": "two"}}), old)
    assert type(assert_denied(PIPELINE, moved, field="spec.prefix", match="orphan")) is Invalid
