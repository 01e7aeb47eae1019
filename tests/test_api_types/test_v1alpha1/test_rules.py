import pytest

from api_types._json._paths import parse
from api_types.v1alpha1 import (
    KINDS,
    Bucket,
    ConfigMap,
    Function,
    KVStore,
    Namespace,
    Policy,
    Secret,
    Site,
    Workflow,
    WorkflowRun,
)
from tests.objects import document
from tests.test_api_types.kinds import faults

MINUTE = 60_000_000_000
HOUR = 60 * MINUTE
ABSENT = object()


def workload():
    return {
        "kv": [{"alias": "a", "store": "a", "table": "a"}],
        "blob": [{"alias": "a", "bucket": "a", "prefix": "a"}],
        "catalogs": [{"alias": "a", "catalog": "a"}],
        "config": ["a"],
        "secrets": ["a"],
    }


def sample(kind):
    """A valid document with one item in every list."""
    spec = {
        Function: workload() | {"links": [{"alias": "a", "target": "a"}]},
        KVStore: {"tables": [{"name": "a"}]},
        Bucket: {"prefixes": [{"name": "a"}]},
        Policy: {"cedar": "a"},
        WorkflowRun: {"workflow": "a", "replay": {"run": "a", "from": "a"}},
        Site: {
            "image": "a",
            "prefix": "own",
            "bucket": {"name": "a", "prefixes": [{"name": "a"}]},
            "ingress": {"rules": [{"path": "/r", "prefix": "a"}]},
        },
        Workflow: {
            "steps": [
                {"name": "call", "function": workload() | {"ref": "a"}},
                {"name": "child", "workflow": {"ref": "a"}, "when": {"condition": "a"}},
            ],
            "kv": [{"name": "a", "tables": [{"name": "a"}]}],
        },
    }.get(kind, {})
    status = {"conditions": [{"type": "Ready", "status": "True"}]} if kind in WITH_STATUS else None
    return document(kind, "a", status=status, **spec)


def refused(kind, path, value):
    """The fields that are at fault once the sample has `value` at `path`."""
    holder = source = sample(kind)
    *parents, last = parse(path)
    for key in parents:
        holder = holder[key] if isinstance(key, int) else holder.setdefault(key, {})
    if value is ABSENT:
        del holder[last]
    else:
        holder[last] = value(holder[last]) if callable(value) else value
    return [field for field, _ in faults(lambda: kind.from_dict(source).validate())]


def fields(kind, names, under="spec"):
    return [(kind, f"{under}.{name}") for name in names.split()]


def between(low, high):
    return [low, high], [low - 1, high + 1, True, str(low)]


def one_of(*options):
    return options, ["", "other", options[0].swapcase(), True]


WITH_STATUS = (Function, KVStore, Site, Workflow, WorkflowRun)
STEP = "spec.steps[0].function"
BINDINGS = "kv[0].alias kv[0].store kv[0].table blob[0].alias blob[0].bucket blob[0].prefix "
BINDINGS += "catalogs[0].alias catalogs[0].catalog"
CONDITIONS = [(kind, "status.conditions[0]") for kind in WITH_STATUS]

REQUIRED_LABELS = [
    *((kind, "metadata.name") for kind in KINDS),
    *fields(Function, f"links[0].alias links[0].target {BINDINGS}"),
    *fields(KVStore, "tables[0].name"),
    *fields(Bucket, "prefixes[0].name"),
    *fields(WorkflowRun, "workflow replay.run replay.from"),
    *fields(Site, "bucket.name bucket.prefixes[0].name ingress.rules[0].prefix prefix"),
    *fields(Workflow, "steps[0].name steps[1].workflow.ref kv[0].name kv[0].tables[0].name"),
    *fields(Workflow, BINDINGS, STEP),
]
OTHER_LABELS = [
    *fields(Function, "namespace resourceGroup", "metadata"),
    *fields(Function, "runtime pooling.worker config[0] secrets[0]"),
    *fields(KVStore, "tables[0].owner"),
    *fields(Bucket, "prefixes[0].owner"),
    *fields(Site, "bucket.prefixes[0].owner ingress.rules[0].bucket"),
    *fields(Workflow, "pooling.worker"),
    *fields(Workflow, "ref pooling.worker config[0] secrets[0]", STEP),
]
OTHER_REQUIRED = [
    *fields(Policy, "cedar"),
    *fields(Site, "image bucket ingress ingress.rules[0].path"),
    *fields(Workflow, "steps steps[1].when.condition kv[0].tables"),
    *((kind, f"{path}.{key}") for kind, path in CONDITIONS for key in ("type", "status")),
]
RULES = [
    (
        REQUIRED_LABELS + OTHER_LABELS,
        ["0", "b-1", "b" * 63],
        ["", "b" * 64, "-b", "b-", "B", "b_c", "b.c", "b\n", "é", 1],
    ),
    (fields(Function, "handler"), ["_", "a.B_1."], ["", "1a", ".a", "a-b", "a\n"]),
    (fields(Function, "image"), ["", "any thing"], [1]),
    (
        fields(Function, "imageDigest"),
        ["sha256:" + "f0" * 32],
        ["sha256:" + end for end in ("f" * 63, "f" * 65, "g" * 64)],
    ),
    (fields(Function, "replicas scaling.minReplicas scaling.maxReplicas"), *between(0, 15)),
    (fields(Function, "scaling.idleTimeout") + fields(Workflow, "timeout", STEP), *between(0, 24 * HOUR)),
    (fields(Function, "links[0].timeout"), *between(0, 5 * MINUTE)),
    (
        fields(Function, "scaling"),
        [{"minReplicas": 2, "maxReplicas": most} for most in (None, 0, 2, 3)],
        [{"minReplicas": 2, "maxReplicas": 1}],
    ),
    (fields(KVStore, "maxValueBytes maxKeyBytes") + fields(Bucket, "maxObjectBytes"), [0, 1 << 62], [-1]),
    (fields(Policy, "cedar"), ["\n a\n"], ["", " \t\n"]),
    (fields(ConfigMap, "data.A"), ["", "a b"], [1, True, None]),
    (fields(Secret, "data.A"), ["", "YQ==", "YWI=", "+/9a"], ["YQ", "YQ=", "YW I=", "YQ==YQ==", "-_9a", None]),
    (fields(Secret, "type"), *one_of("Opaque")),
    (fields(Namespace, "defaultExposure"), *one_of("implicit", "explicit")),
    (fields(Namespace, "edgeDefaults.auth.mode") + fields(Site, "ingress.auth.mode"), *one_of("authenticated", "open")),
    (
        fields(WorkflowRun, "paused cancel replay.allowDrift") + fields(Site, "spa ingress.public"),
        [True, None],
        [0, "true"],
    ),
    (fields(Site, "image"), ["a"], [""]),
    (fields(Site, "index"), ["", "a/b.html"], ["/", "/a"]),
    (fields(Site, "bucket.deletion"), ["retain"], ["delete"]),
    (fields(Site, "bucket.prefixes[0].name"), ["other"], ["own"]),
    (fields(Site, "ingress.path"), ["/", "/a", "/a/b"], ["", "a", "/a/", "//"]),
    (fields(Site, "ingress.rules[0].path"), ["/a", "/a/", "/site/b"], ["", "a", "/", "/site/a"]),
    (
        fields(Site, "ingress"),
        [{}, {"public": True, "auth": {"mode": "open"}}, {"auth": {"mode": "authenticated"}}],
        [{"public": True, "auth": {"mode": "authenticated"}}],
    ),
    (fields(Workflow, "steps"), [[{"name": "a", "builtin": {"pass": ""}}]], [[]]),
    (fields(Workflow, "steps[0].join"), *one_of("all", "any")),
    (fields(Workflow, "steps[0].params"), [None, 1, "a", [{"a": None}]], [float("nan")]),
    (fields(Workflow, "retry.maxAttempts", STEP), *between(1, 100)),
    (fields(Workflow, "retry.backoff", STEP), *between(0, HOUR)),
    (fields(Workflow, "pooling.mode steps[0].function.pooling.mode"), *one_of("shared", "isolated")),
    (fields(Workflow, "pooling.minReplicas steps[0].function.pooling.minReplicas"), *between(0, 15)),
    (fields(Workflow, "kv[0].deletion"), *one_of("retain", "delete")),
    (fields(Workflow, "kv[0].tables[0].owner"), ["call"], ["nobody"]),
    (fields(Workflow, "timeout"), *between(0, 7 * 24 * HOUR)),
    (
        fields(Workflow, "steps[0].function"),
        [{"image": "a"}, {"ref": "a", "image": None}],
        [{}, {"image": "a", "ref": "a"}],
    ),
    ([(kind, f"{path}.status") for kind, path in CONDITIONS], *one_of("True", "False", "Unknown")),
    ([(kind, f"{path}.lastTransitionTime") for kind, path in CONDITIONS], ["2030-01-31T09:00:00Z"], ["2030-01-31"]),
    (fields(Function, "labels.a annotations.a tags.a", "metadata"), ["", "any thing"], [1, None]),
]


@pytest.mark.parametrize(
    ("kind", "path", "good", "bad"), [(*place, good, bad) for places, good, bad in RULES for place in places]
)
def test_a_rule_holds_at_its_boundaries(kind, path, good, bad):
    for value in good:
        assert refused(kind, path, value) == [], value
    for value in bad:
        assert set(refused(kind, path, value)) == {path}, value


@pytest.mark.parametrize(("kind", "path"), REQUIRED_LABELS + OTHER_REQUIRED)
def test_a_required_field_is_neither_absent_nor_null(kind, path):
    assert refused(kind, path, ABSENT) == refused(kind, path, None) == [path]


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        *fields(Function, "links[1].alias kv[1].alias blob[1].alias catalogs[1].alias"),
        *fields(KVStore, "tables[1].name"),
        *fields(Bucket, "prefixes[1].name"),
        *fields(Site, "bucket.prefixes[1].name ingress.rules[1].path"),
        *fields(Workflow, "steps[1].name kv[1].name"),
        *fields(Workflow, "kv[1].alias blob[1].alias catalogs[1].alias", STEP),
    ],
)
def test_a_repeat_is_blamed_on_the_later_item(kind, path):
    assert refused(kind, path.rpartition("[")[0], lambda items: items[:1] * 2) == [path]


@pytest.mark.parametrize(
    ("kind", "path", "value", "blamed"),
    [
        (Function, "spec", None, []),
        (Function, "spec.links", lambda links: [*links, {"alias": "b", "target": "a"}], []),
        (Function, "metadata", {"generateName": "a-"}, []),
        (Function, "metadata", {"generateName": "-a"}, ["metadata.generateName"]),
        *(
            (kind, "spec.data", {"_a1": "", "1a": "", "a-b": ""}, ["spec.data.1a", "spec.data.a-b"])
            for kind in (ConfigMap, Secret)
        ),
        (WorkflowRun, "spec.input", None, []),
        (WorkflowRun, "spec.input", False, ["spec"]),
        (Site, "spec.ingress.path", "/r", ["spec.ingress.rules[0].path"]),
        (Site, "spec.ingress", {"host": "a", "rules": [{"path": "/site/a", "prefix": "a"}]}, []),
        (Site, "spec.ingress", {"path": "/b", "rules": [{"path": "/site/a", "prefix": "a"}]}, []),
        (Workflow, "spec.steps[0].function", None, ["spec.steps[0]"]),
        (Workflow, "spec.steps[0].builtin", {"wait": "1s"}, ["spec.steps[0]"]),
        (Workflow, "spec.steps[0]", {"name": "a", "builtin": {}}, ["spec.steps[0].builtin"]),
        (Workflow, "spec.steps[0]", {"name": "a", "builtin": {"wait": "", "pass": ""}}, ["spec.steps[0].builtin"]),
        *((kind, "status", {}, [] if kind in WITH_STATUS else ["status"]) for kind in KINDS),
    ],
)
def test_a_rule_across_fields_blames_the_right_place(kind, path, value, blamed):
    assert refused(kind, path, value) == blamed
