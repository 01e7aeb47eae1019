"""Random policies and writes, put to a real kube-apiserver and to us. SEED and SCALE give more of them."""

import copy
import os
import random

import pytest

from admission import Identity
from admission.kubernetes import Cluster
from fault import Invalid
from tests.live_policies import binding, in_force, open_crd, policy, rule, would_install

pytestmark = pytest.mark.slow

SEED, SCALE = os.environ.get("SEED", "0"), int(os.environ.get("SCALE", "1"))
GROUP = "policies.example.com"
CRDS = [open_crd(GROUP, "Boat", versions=("v1", "v2")), open_crd(GROUP, "Lake", "Cluster")]
ADMIN = Identity("admin", ["system:masters", "system:authenticated"], uid="admin")
NAMESPACES = {"harbour": {"tier": "a"}, "dock": {"tier": "b", "old": ""}, "yard": {}}
LABELS = [{}, {"tier": "a"}, {"tier": "b"}, {"tier": "a", "old": ""}]
SELECTORS = [
    *[{}] * 6,
    {"matchLabels": {"tier": "a"}},
    {"matchLabels": {"kubernetes.io/metadata.name": "yard"}},
    {"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["a"]}]},
    {"matchExpressions": [{"key": "old", "operator": "In", "values": [""]}]},
    {"matchExpressions": [{"key": "tier", "operator": "Exists"}, {"key": "old", "operator": "DoesNotExist"}]},
]
TESTS = [
    "true",
    "object.spec.n < 2",
    "object == null || !has(object.spec.n) || object.spec.n > 0",
    "oldObject == null || object.?spec == oldObject.?spec",
    "request.operation != 'DELETE' && !has(request.subResource)",
    "request.namespace == 'harbour'",
    "request.kind == request.requestKind",
    "namespaceObject == null || 'tier' in namespaceObject.metadata.labels",
    "'system:masters' in request.userInfo.groups && request.userInfo.uid == 'admin' && !has(request.userInfo.extra)",
]
MESSAGES = [
    "",
    "' '",
    "'two\\nlines'",
    "'n is ' + string(object.spec.n)",
    "object.apiVersion + ' ' + request.resource.version + ' ' + request.requestResource.version",
    "'%s'.format([[request.operation, request.name, request.?namespace.orValue(''), request.options.kind]])",
    "namespaceObject.metadata.name + ' ' + namespaceObject.status.phase",
    "'%s'.format([[object.?status.orValue(0), oldObject.?status.orValue(0), object.metadata.generation]])",
]


def thing(kind, name, namespace=None, labels=(), api_version=f"{GROUP}/v1", **content):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | ({"labels": labels} if labels else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


STORED = [
    *(thing("Namespace", name, labels=labels, api_version="v1") for name, labels in NAMESPACES.items()),
    *(thing("Lake", name, labels=LABELS[n], spec={"n": n}) for n, name in enumerate("abc")),
    *(
        thing("Boat", name, where, LABELS[n], spec={"n": n})
        for where in ("harbour", "dock")
        for n, name in enumerate("ab")
    ),
]


def path_of(document):
    root = "/api/v1" if document["apiVersion"] == "v1" else f"/apis/{document['apiVersion']}"
    namespace = document["metadata"].get("namespace")
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{document['kind'].lower()}s"


def some(rng, **choices):
    """One choice for each key, which is left out where that is None."""
    return {key: value for key, each in choices.items() if (value := rng.choice(each)) is not None}


def random_match(rng, rule_counts):
    def rules(counts):
        choices = {
            "apiVersions": [None, None, ["v1"], ["v2"]],
            "operations": [None, None, None, ["CREATE"], ["UPDATE", "DELETE"]],
            "resources": [None, ["*/*"], ["*/*"], ["boats"], ["boats/*", "lakes"], ["*/status"]],
            "scope": [None, None, None, "Cluster", "Namespaced"],
            "resourceNames": [None, None, None, None, ["a", "new"]],
        }
        return [rule(GROUP) | some(rng, **choices) for _ in range(rng.choice(counts))]

    others = some(rng, namespaceSelector=SELECTORS, objectSelector=SELECTORS, matchPolicy=[None, None, "Exact"])
    return {"resourceRules": rules(rule_counts), "excludeResourceRules": rules([0, 0, 0, 0, 1]), **others}


def random_policy(rng, name):
    """With its bindings."""
    kind = rng.choice([None, None, "Boat", "Lake"])
    tests = TESTS + ["params == null || params.spec.n != object.spec.n", "params.metadata.name == 'a'"] * 3 * bool(kind)
    reasons = [None, "Forbidden", "RequestEntityTooLarge"]
    validations = [
        some(rng, expression=[*tests, "variables.b"], message=[None, f" check {at} "], reason=reasons)
        | {"messageExpression": rng.choice(MESSAGES)}
        for at in range(rng.randint(1, 3))
    ]
    yield policy(
        name,
        *validations,
        matchConstraints=random_match(rng, [1, 2]),
        matchConditions=[{"name": f"c{at}", "expression": rng.choice(tests)} for at in range(rng.choice([0, 0, 1, 2]))],
        variables=[{"name": "a", "expression": rng.choice(tests)}, {"name": "b", "expression": "!variables.a"}],
        **some(
            rng,
            failurePolicy=[None, "Ignore"],
            paramKind=[kind and {"apiVersion": f"{GROUP}/v1", "kind": kind}],
            auditAnnotations=[None, None, None, [{"key": "n", "valueExpression": "string(object.spec.n)"}]],
        ),
    )
    for number in range(rng.choice([1, 1, 2])):
        ref = rng.choice([{"name": rng.choice("abz")}, {"selector": rng.choice(SELECTORS)}])
        ref |= some(rng, parameterNotFoundAction=["Allow", "Deny"], namespace=[None, None, None, "dock"])
        spec = some(rng, paramRef=[None, ref, ref, ref], matchResources=[None, None, random_match(rng, [0, 1])])
        actions = rng.choice([["Deny"], ["Deny", "Audit"], ["Warn"], ["Audit"]])
        yield binding(name, *actions, name=f"{name}-{number}", **spec)


def random_write(rng, kube):
    """The server's answer, and the arguments of `review`."""
    stored, version = rng.choice(STORED[len(NAMESPACES) :]), f"{GROUP}/{rng.choice(['v1', 'v2'])}"
    stored = stored | {"apiVersion": version} if stored["kind"] == "Boat" else stored
    path, spec, labels = (
        f"{path_of(stored)}/{stored['metadata']['name']}",
        rng.choice([{}, {"n": 0}, {"n": 2}]),
        rng.choice(LABELS),
    )
    match operation := rng.choice(["create", "create", "update", "status", "delete"]):
        case "create":
            namespace = rng.choice([*NAMESPACES]) if stored["kind"] == "Boat" else None
            new = thing(stored["kind"], "new", namespace, labels, stored["apiVersion"], spec=spec)
            return kube.request("POST", f"{path_of(new)}?dryRun=All", new), (new, None, ADMIN, None)
        case "delete":
            return kube.request("DELETE", f"{path}?dryRun=All"), (None, kube.request("GET", path).body, ADMIN, None)
    old, subresource = kube.request("GET", path).body, "status" if operation == "status" else None
    new = old | {"metadata": old["metadata"] | {"labels": labels}, "spec": spec, "status": {"ready": True}}
    answer = kube.request("PUT", f"{path}{'/status' if subresource else ''}?dryRun=All", new)
    return answer, (new, old, ADMIN, subresource)


def gist(message):
    """Errors are worded a little differently."""
    return "an error" if " resulted in error: " in message else message


def warning_gists(messages):
    return {(names, gist(message)) for names, _, message in (each.partition(": ") for each in messages)}


def test_random_policies_give_the_servers_answers(kube):
    kube.install(*CRDS)
    for document in STORED:
        assert kube.request("POST", path_of(document), document).status == 201
    rng, outcomes = random.Random(SEED), set()
    for _ in range(6 * SCALE):
        documents = [each for number in range(3) for each in random_policy(rng, f"policy-{number}")]
        cluster = Cluster([*CRDS, *STORED, *documents])
        with in_force(kube, documents):
            for _ in range(40):
                answer, arguments = random_write(rng, kube)
                review, case = cluster.review(*arguments), (documents, arguments, answer)
                assert review.allowed == (answer.status < 300), case
                assert warning_gists(each.message for each in review.warnings) == warning_gists(answer.warnings), case
                if not review.allowed:
                    names, _, message = answer.body["message"].partition(" denied request: ")
                    ours = {(each.admission, each.status, gist(each.message)) for each in review.denials}
                    assert (names.split("'")[1], answer.status, gist(message)) in ours, case
                outcomes.add((review.allowed, bool(review.warnings)))
    assert len(outcomes) >= 3


ODD_VALUES = [
    *(None, "", " ", "*", "a", "A b", "a/b", "a/b/c", "..", "in", "a\nb", "a\n", "true", "'a'", "null", "x" * 64, 1),
    *(
        [],
        {},
        ["*", "a"],
        ["a", "*"],
        ["a", "a"],
        [""],
        ["a/*", "a/b"],
        ["*/b", "a/b"],
        ["*/*", "a/b"],
        ["Warn", "Deny"],
    ),
    *("variables.a", "params.a == 1", "authorizer.path('/').check('get').reason()", "request.name", "Exists", "In"),
]


def places(value):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in members:
        yield value, key
        yield from places(each)


def test_a_damaged_definition_is_refused_just_when_the_server_refuses_it(kube):
    rng, differences = random.Random(SEED), []
    for _ in range(300 * SCALE):
        document = copy.deepcopy(rng.choice([*random_policy(rng, "damaged")][:2]))
        parent, key = rng.choice([*places(document["spec"])])
        parent[key] = rng.choice(
            [*ODD_VALUES, *[[parent[key][0]] * 2] * 9] if parent[key] and isinstance(parent[key], list) else ODD_VALUES
        )
        if (parent[key] is None and isinstance(parent, list)) or key == "variables":
            continue  # only we refuse a null item, or two variables with one name
        answer = would_install(kube, document)
        try:
            Cluster([document])
            ours = None
        except Invalid as fault:
            ours = str(fault)
        if bool(ours) != (answer.status != 201):
            differences.append(f"{key} = {parent[key]!r}: {ours or answer.body['message']}")
    assert not differences, "\n".join(sorted({*differences}))
