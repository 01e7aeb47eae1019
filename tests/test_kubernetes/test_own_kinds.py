"""Deployment, Service and the rest, with no cluster."""

import copy
import json
import random
import subprocess
import sys

import pytest
import yaml

from admission import Request, pipeline_for, rules
from admission.kubernetes import Cluster, own_kinds
from admission.kubernetes._own._constraints import constraints_in
from admission.kubernetes._own._defaults import DEFAULTS
from admission.kubernetes._own._definitions import _releases
from admission.kubernetes._own._schemas import Schemas, _amended, _steps
from admission.testing import stored
from api_types import Reference, json_schema
from fault import Internal, Invalid
from tests.test_cli.commands import run
from tests.test_kubernetes.test_own_kinds_against_the_server import OBJECTS, REMOVED, edited, edits
from tests.test_webhook.simulation import Simulation

CLUSTER = Cluster([])
Deployment = CLUSTER.kind("apps/v1", "Deployment")
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: "web:1"}
      volumes: [{name: data}]
"""
POD, CONTAINER = ("spec", "template", "spec"), ("spec", "template", "spec", "containers", 0)
ODD = [REMOVED, None, "", "x", 0, 1.5, 1e300, float("nan"), True, [], [[]], [{}], {}, {"a": None}, {1: 2}, "\ud800"]


def web(path=("spec", "paused"), value=None):
    return edited(yaml.safe_load(WEB), path, value)


def of(kind):
    return copy.deepcopy(next(each for each in OBJECTS if each["kind"] == kind))


@pytest.mark.parametrize(
    ("path", "value", "field", "words"),
    [
        (("spec", "replica"), 2, "spec.replica", 'did you mean "replicas"'),
        (("spec", "replicas"), "2", "spec.replicas", "must be an integer"),
        (("spec", "replicas"), 1 << 31, "spec.replicas", "32 bits"),
        (("metadata", "name"), "Web", "metadata.name", "DNS name"),
        (("spec", "selector", "matchLabels", "app"), "db", "matchLabels.app", "labels of the template"),
        ((*POD, "containers"), [], "spec.containers", "is required"),
        ((*POD, "initContainers"), [{"name": "web", "image": "a"}], "[0].name", "same name as containers[0]"),
        ((*CONTAINER, "image"), "", "[0].image", "is required"),
        ((*CONTAINER, "imagePullPolicy"), "always", "imagePullPolicy", '"Always"'),
        ((*CONTAINER, "ports"), [{"containerPort": 70_000}], "containerPort", "at most 65535"),
        ((*CONTAINER, "volumeMounts"), [{"name": "dat", "mountPath": "/"}], "[0].name", 'did you mean "data"'),
        ((*CONTAINER, "resources"), {"limits": {"cpu": 1}, "requests": {"cpu": "1001m"}}, "requests.cpu", "at most"),
        ((*CONTAINER, "resources"), {"limits": {"memory": "1GB"}}, "limits.memory", "must be a quantity"),
        ((*CONTAINER, "resources"), {"limits": {"cpu": "x"}, "requests": {"cpu": 1}}, "limits.cpu", "a quantity"),
        ((*CONTAINER, "resources"), {"limits": {"memroy": 1}}, "limits.memroy", 'did you mean "memory"'),
    ],
)
def test_a_mistake_is_one_error_that_says_what_to_do(path, value, field, words):
    [denial] = CLUSTER.review(web(path, value)).denials
    assert denial.field.endswith(field)
    assert words in denial.message


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        *((1, "1"), (0.5, "500m"), ("1000m", "1"), (" 2 ", "2"), ("0Gi", "0"), (2000, "2k"), (1e-5, "1m")),
        *(("1024Mi", "1Gi"), ("1.5Gi", "1536Mi"), ("0.5Ki", "512"), ("12e6", "12e6"), ("1E", "1E"), ("1Ei", "1Ei")),
        ("1e999999999", "1e999999999"),
    ],
)
def test_a_quantity_is_a_canonical_string(written, seen):
    obj = Deployment.from_dict(web((*CONTAINER, "resources"), {"limits": {"cpu": written}}))
    assert obj.spec.template.spec.containers[0].resources.limits == {"cpu": seen}


@pytest.mark.parametrize(
    ("key", "value", "is_kept"),
    [("hostNetwork", False, False), ("tolerations", [], False), ("affinity", None, False), ("hostUsers", False, True)],
)
def test_an_empty_value_is_dropped_only_where_the_server_omits_it(key, value, is_kept):
    assert (key in Deployment.from_dict(web((*POD, key), value)).spec.template.spec) == is_kept


def test_a_field_that_the_server_cannot_omit_is_null():
    role = CLUSTER.review(edited(of("ClusterRole"), ("rules",), REMOVED)).object
    assert role.to_dict()["rules"] is None


def test_no_value_of_any_type_crashes_a_check_and_the_form_is_stable():
    cases, chance = [(document, path) for document in OBJECTS for path, _ in edits(document)], random.Random(0)
    for document, path in chance.sample(cases, 800):
        review = CLUSTER.review(edited(document, path, value := chance.choice(ODD)))
        assert not any(isinstance(each, Internal) for each in review.denials), (path, value)
        if review.allowed:
            assert review.object.from_dict(review.object.to_dict()) == review.object


def test_every_path_in_the_tables_is_in_the_schemas():
    version, line = [*_releases().items()][-1]
    schemas, constraints = Schemas(json.loads(line)["types"], {}), constraints_in(version)
    for name, paths in (*DEFAULTS.items(), *constraints.items()):
        for path in (path for each in paths for path in each.split(" ")):
            assert "marked" in repr(_amended(schemas.of_type(name), _steps(path), {"marked": True})), (name, path)


@pytest.mark.parametrize("version", _releases())
def test_every_version_allows_the_valid_objects(version):
    cluster = Cluster([], kubernetes_version=version)
    assert [each for document in OBJECTS for each in cluster.review(document).denials] == []


def test_every_kind_has_a_json_schema():
    assert all("metadata" in json.dumps(json_schema(kind)) for kind in own_kinds())


def test_the_version_chooses_the_fields():
    document = web((*POD, "hostnameOverride"), "web")
    assert Cluster([], kubernetes_version="v1.34.2-eks-1").review(document).allowed
    assert not Cluster([], kubernetes_version="1.32").review(document).allowed
    with pytest.raises(ValueError, match=r"from 1\.32 to"):
        Cluster([], kubernetes_version="1.20")


def test_a_misspelt_path_or_attribute_is_an_error():
    with pytest.raises(ValueError, match="replicas"):
        rules.Immutable(Deployment, "spec.replica")
    with pytest.raises(AttributeError, match="replicas"):
        _ = Deployment.from_dict(web()).spec.replica


def test_no_default_goes_in_string_data_where_it_would_overwrite_the_secrets_own_value():
    with pytest.raises(ValueError, match="stringData"):
        rules.Defaults(secret := CLUSTER.kind("v1", "Secret"), {"stringData": {"password": "default"}})
    obj = secret.from_dict(of("Secret"))
    assert rules.Defaults(secret, {"data": {"password": "Yg=="}}).fill(obj) == obj
    assert obj.patch({"stringData": {"password": "b"}}).to_dict()["data"]["password"] == "Yg=="


def test_an_empty_string_references_nothing():
    cluster = Cluster([], references={"PersistentVolumeClaim": [Reference("spec.storageClassName", to="StorageClass")]})
    claim = cluster.kind("v1", "PersistentVolumeClaim").from_dict(of("PersistentVolumeClaim"))
    pipeline = pipeline_for(cluster.kinds)
    assert pipeline.review(Request.create(claim, store=stored())).allowed
    named = claim.patch({"spec": {"storageClassName": "fast"}})
    assert not pipeline.review(Request.create(named, store=stored())).allowed


def test_in_the_webhook_a_newer_field_is_seen_kept_and_can_be_set():
    @rules.mutator(Deployment)
    def copy_it(request):
        return request.object.patch({"spec": {"newest": request.object.spec.newer}})

    patch, _ = Simulation([Deployment], [copy_it]).mutate(web(("spec", "newer"), 1))
    assert patch == [{"op": "add", "path": "/spec/newest", "value": 1}]


def test_a_patch_of_a_stored_object_is_refused_only_for_the_unknown_fields_that_it_adds():
    old, pipeline = Deployment.from_dict(web(("spec", "newer"), 1), stored=True), pipeline_for([Deployment])
    assert pipeline.review(Request.update(old.patch({"spec": {"replicas": 2}}), old)).allowed
    [denial] = pipeline.review(Request.update(old.patch({"spec": {"replica": 2}}), old)).denials
    assert denial.field == "spec.replica"
    with pytest.raises(Invalid):
        Deployment.from_dict(web()).patch({"spec": {"replica": 2}})


@pytest.mark.parametrize(
    ("before", "after", "options", "status", "words"),
    [
        ("", "", [], 0, "ok: 1 resource"),
        ("selector", "replica: 2\n  selector", [], 1, ":5:3: Deployment web: spec.replica: unknown field"),
        ('"web:1"', '""', ["--skip-unknown"], 1, ":10:"),
        ("apps/v1", "extensions/v1beta1", ["--skip-unknown"], 1, "use apps/v1"),
        ("", "", ["--kubernetes-version=1.32"], 0, "ok: 1 resource"),
        ("", "", ["--kubernetes-version=1.9"], 2, "must be from 1.32"),
    ],
)
def test_validate_knows_them_with_no_flag(tmp_path, monkeypatch, before, after, options, status, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "web.yaml").write_text(text := WEB.replace(before, after), encoding="utf-16")
    for result in (run("validate", *options, "."), run("validate", *options, "-", stdin=text)):
        assert (result.exit_code, words in result.output) == (status, True), result.output


JOB = """\
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, labels: {}, annotations: {}}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}
"""


@pytest.mark.parametrize(
    ("plain", "in_old", "in_new", "status"),
    [
        ("", "", "", 1),
        *(
            ("annotations: {}", "annotations: {}", f"annotations: {{{mark}}}", status)
            for mark, status in {
                "helm.sh/hook: 'pre-install,pre-upgrade'": 0,
                "helm.sh/hook-weight: '1'": 1,
                "argocd.argoproj.io/hook: PreSync": 0,
                "argocd.argoproj.io/sync-options: 'Force=true,Replace=true'": 0,
                "argocd.argoproj.io/sync-options: Prune=false": 1,
                "kustomize.toolkit.fluxcd.io/force: Enabled": 0,
                "kustomize.toolkit.fluxcd.io/force: disabled": 1,
                "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent": 0,
                "kapp.k14s.io/update-strategy: fallback-on-replace": 0,
            }.items()
        ),
        ("labels: {}", "labels: {}", "labels: {kustomize.toolkit.fluxcd.io/force: enabled}", 0),
        ("  template:", "  ttlSecondsAfterFinished: 0\n  template:", "  template:", 0),
        ("Never", "Always", "Never", 0),
    ],
)
def test_a_job_may_change_only_if_no_cluster_would_update_it(tmp_path, monkeypatch, plain, in_old, in_new, status):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.yaml").write_text(JOB.replace(plain, in_old))
    (tmp_path / "new.yaml").write_text(JOB.replace(plain, in_new).replace("a:1", "a:2"))
    result = run("validate", "new.yaml", "--against", "old.yaml")
    assert (result.exit_code, "[0].image: is immutable" in result.output) == (status, bool(status)), result.output


def test_no_old_value_of_any_type_crashes_an_update():
    cases, chance = [(document, path) for document in OBJECTS for path, _ in edits(document)], random.Random(0)
    for document, path in chance.sample(cases, 500):
        odd = edited(document, path, value := chance.choice(ODD))
        for review in (CLUSTER.review(document, odd), CLUSTER.review(odd, document)):
            assert not any(isinstance(each, Internal) for each in review.denials), (path, value)


def test_a_run_without_them_does_not_load_them(tmp_path):
    (tmp_path / "a.yaml").write_text("{apiVersion: funcd.io/v1alpha1, kind: KVStore, metadata: {name: a}}")
    command = [sys.executable, "-X", "importtime", "-m", "admission", "validate", "a.yaml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 resource checked" in done.stdout
    assert "admission._cel" not in done.stderr
