"""What holds without a cluster: the main behaviours, and what a real server cannot be asked."""

import json

import attrs
import pytest

from admission import Identity, pipeline_for
from admission.control_plane import ControlPlane
from admission.kubernetes import Cluster
from admission.stores import open_store
from api_types import Resource, secret
from fault import Forbidden, Internal, Invalid
from tests.live_policies import binding, open_crd, policy, rule

BOATS = open_crd("example.com", "Boat", versions=("v1", "v2"))
SMALL = {"expression": "object.spec.n < 5", "message": "too big"}
LIMITED = policy("p", "object.spec.n < int(params.data.max)", paramKind={"apiVersion": "v1", "kind": "ConfigMap"})


def thing(kind, name="a", api_version="v1", labels=None, namespace=None, **content):
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def boat(namespace=None, version="v1", **spec):
    return thing("Boat", api_version=f"example.com/{version}", namespace=namespace, spec=spec)


def cluster_with(the_policy, *actions, others=(), **spec):
    return Cluster([BOATS, the_policy, binding("p", *actions, **spec), *others])


def messages(faults):
    return [each.message for each in faults]


def test_every_failure_is_reported_in_order_under_the_policys_name():
    computed = {"expression": "false", "messageExpression": "'n is ' + string(object.spec.n)", "reason": "Forbidden"}
    denials = cluster_with(policy("p", SMALL, "true", computed, " object.spec.n == 1 ")).review(boat(n=7)).denials
    assert messages(denials) == ["too big", "n is 7", "failed expression: object.spec.n == 1"]
    assert [type(each) for each in denials] == [Invalid, Forbidden, Invalid]
    assert {(each.admission, each.code) for each in denials} == {("p", "policy-denied")}


def test_a_policy_acts_only_through_a_binding():
    assert Cluster([BOATS, policy("p", "false"), binding("another")]).admissions == ()


@pytest.mark.parametrize(("action", "warnings"), [("Warn", 1), ("Audit", 0)])
def test_only_deny_refuses(action, warnings):
    review = cluster_with(policy("p", SMALL, SMALL), action).review(boat(n=7))
    assert review.allowed
    expected = "Validation failed for ValidatingAdmissionPolicy 'p' with binding 'p': too big"
    assert messages(review.warnings) == [expected] * warnings


@pytest.mark.parametrize(("failure_policy", "codes"), [("Fail", ["rule-error"]), ("Ignore", [])])
@pytest.mark.parametrize("expression", ["object.spec.gone == 1", "authorizer.path('/').check('get').allowed()"])
def test_an_error_follows_the_failure_policy(expression, failure_policy, codes):
    review = cluster_with(policy("p", expression, failurePolicy=failure_policy)).review(boat())
    assert [each.code for each in review.denials] == codes


@pytest.mark.parametrize("failure_policy", ["Fail", "Ignore"])
def test_a_limit_of_ours_is_never_a_pass(failure_policy):
    squared = policy("p", "object.spec.l.all(a, object.spec.l.all(b, true))", failurePolicy=failure_policy)
    [denial] = cluster_with(squared).review(boat(l=[0] * 200)).denials
    assert isinstance(denial, Internal)
    assert denial.code == "rule-too-costly"


def test_a_variable_is_evaluated_only_if_it_is_reached():
    variables = [
        {"name": "broken", "expression": "1 / object.spec.n"},
        {"name": "ok", "expression": "variables.broken == 1"},
    ]
    cluster = cluster_with(policy("p", "!has(object.spec.n) || variables.ok", variables=variables))
    assert cluster.review(boat()).allowed
    assert cluster.review(boat(n=1)).allowed
    assert "division by zero" in cluster.review(boat(n=0)).denials[0].message


def test_params_come_from_the_namespace_of_the_write():
    limits = [thing("ConfigMap", data={"max": "2"}), thing("ConfigMap", namespace="big", data={"max": "9"})]
    cluster = cluster_with(LIMITED, "Warn", others=limits, paramRef={"name": "a", "parameterNotFoundAction": "Deny"})
    assert cluster.review(boat(n=5)).warnings
    assert not cluster.review(boat("big", n=5)).warnings
    assert [each.code for each in cluster.review(boat("bare", n=5)).denials] == ["policy-misconfigured"]


def test_a_namespace_that_is_not_given_has_only_its_name():
    shown = {"expression": "false", "messageExpression": "'%s'.format([namespaceObject.metadata.labels])"}
    cluster = cluster_with(policy("p", shown), others=[thing("Namespace", "known", labels={"a": "b"})])
    assert messages(cluster.review(boat("known")).denials) == ['{"a":"b", "kubernetes.io/metadata.name":"known"}']
    assert messages(cluster.review(boat("other")).denials) == ['{"kubernetes.io/metadata.name":"other"}']


def test_a_namespace_is_selected_by_its_own_labels():
    selector = {"namespaceSelector": {"matchLabels": {"tier": "prod"}}}
    cluster = cluster_with(policy("p", "false"), matchResources=selector)
    assert cluster.review(thing("Namespace")).allowed
    assert not cluster.review(thing("Namespace", labels={"tier": "prod"})).allowed


def test_the_caller_is_in_the_request():
    shown = {"expression": "false", "messageExpression": "request.userInfo.uid + request.userInfo.extra['k'][0]"}
    review = cluster_with(policy("p", shown)).review(boat(), identity=Identity("ann", uid="7", extra={"k": ["v"]}))
    assert messages(review.denials) == ["7v"]


def test_identities_with_extras_are_still_values():
    assert len({Identity("a", extra={"k": ["v"]}), Identity("a", extra={"k": ("v",)}), Identity("a")}) == 2


@pytest.mark.parametrize(
    ("subresource", "is_allowed"), [(None, True), ("status", True), ("ephemeralcontainers", False)]
)
def test_a_rule_for_a_subresource_is_for_that_alone(subresource, is_allowed):
    cluster = cluster_with(policy("p", "false", rules=[rule("", "pods/ephemeralcontainers")]))
    pod = thing("Pod", spec={"containers": [{"name": "a", "image": "a"}]})
    assert cluster.review(pod, old=pod, subresource=subresource).allowed is is_allowed


def test_a_conversion_that_needs_a_cluster_is_an_error():
    cluster = cluster_with(policy("p", "true", rules=[rule("autoscaling", apiVersions=["v1"])]))
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "a"}, "maxReplicas": 1}
    [denial] = cluster.review(thing("HorizontalPodAutoscaler", api_version="autoscaling/v2", spec=spec)).denials
    assert "only a cluster can convert" in denial.message


def test_a_missing_key_in_one_of_kubernetes_own_kinds_hints_at_its_default():
    cluster = cluster_with(policy("p", "object.spec.clusterIP != 'None'"))
    assert "default" in cluster.review(thing("Service", spec={"ports": [{"port": 80}]})).denials[0].message
    assert "default" not in cluster.review(boat()).denials[0].message


@attrs.frozen(kw_only=True)
class SafeSpec:
    code: str = attrs.field(repr=secret)
    size: int = 1


@attrs.frozen(kw_only=True)
class Safe(Resource):
    api_version = "example.com/v1"
    spec: SafeSpec


def create_safe(*validations, resource="safes"):
    cluster = Cluster([policy("p", *validations, rules=[rule("example.com", resource)]), binding("p")])
    plane = ControlPlane(open_store("memory:", [Safe]), pipeline_for([Safe], cluster.admissions))
    return plane.create(
        Safe.from_dict(thing("Safe", api_version="example.com/v1", namespace="a", spec={"code": "s3cret"}))
    )


def test_a_policy_guards_a_kind_that_is_written_in_python():
    assert create_safe("false", resource="boats").spec.size == 1
    with pytest.raises(Invalid, match="failed expression"):
        create_safe("size(object.spec.code) > 6")


@pytest.mark.parametrize(
    "validation",
    [{"expression": "false", "messageExpression": "'' + object.spec.code"}, "{'a': true}[object.spec.code]"],
)
def test_no_message_holds_a_secret(validation):
    with pytest.raises(Invalid) as raised:
        create_safe(validation)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("document", "field", "words"),
    [
        (policy("p", "true", "1 +"), "spec.validations[1].expression", "Syntax error"),
        (policy("p", "params.a == 1"), "spec.validations[0].expression", "undeclared reference"),
        (policy("p", "request.uid == ''"), "spec.validations[0].expression", "undefined field 'uid'"),
        (policy("p", "variables.a == 1"), "spec.validations[0].expression", "undeclared reference"),
        (policy("p", "true", validation=[]), "spec.validation", 'did you mean "validations"'),
        (policy("p", SMALL | {"message": "a\nb"}), "spec.validations[0].message", "one line"),
        (policy("p"), "spec.validations", "must not be empty"),
        (policy("P", "true"), "metadata.name", "RFC 1123"),
        (policy("p", "true") | {"apiVersion": "admissionregistration.k8s.io/v1beta1"}, "apiVersion", "must be"),
        (binding("p", "Deny", "Warn"), "spec.validationActions", "both Deny and Warn"),
        (binding("p", paramRef={"name": "a"}), "spec.paramRef.parameterNotFoundAction", "is required"),
    ],
)
def test_a_bad_definition_is_refused_with_its_field(document, field, words):
    with pytest.raises(Invalid) as raised:
        Cluster([document])
    assert raised.value.field == field
    assert words in raised.value.message


def test_two_variables_cannot_have_one_name():
    with pytest.raises(Invalid) as raised:
        Cluster([policy("p", "variables.a", variables=[{"name": "a", "expression": "true"}] * 2)])
    assert raised.value.code == "duplicate"


def test_an_error_names_the_file_of_its_policy_though_another_has_the_same_name(tmp_path):
    for name, expression in (("broken", "1 +"), ("sound", "true")):
        (tmp_path / f"{name}.json").write_text(json.dumps(policy("p", expression)))
    with pytest.raises(Invalid) as raised:
        Cluster.read(tmp_path)
    assert "broken.json" in raised.value.resource


def test_a_policy_may_be_given_twice_only_if_it_is_the_same():
    assert len(cluster_with(policy("p", "true"), others=[policy("p", "true")]).admissions) == 1
    with pytest.raises(Invalid, match="another ValidatingAdmissionPolicy has this name"):
        cluster_with(policy("p", "true"), others=[policy("p", "false")])
