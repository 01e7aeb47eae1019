"""`admission validate` on repositories as they are: with definitions, Kustomize and Helm among the manifests."""

import http.server
import json
import shutil
import threading
from pathlib import Path

import pytest
import yaml

from admission.kubernetes import Cluster
from api_types._internal import Kinds
from tests.needs import need
from tests.test_cli.commands import run
from tests.test_kubernetes.crds import INTEGER, STRING, crd, record, widget

SIZED = crd(record(size=INTEGER | {"maximum": 5}))
LOOSE = crd(record(size=INTEGER))
IN_PROD = {"matchResources": {"namespaceSelector": {"matchLabels": {"env": "prod"}}}}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def kustomize():
    need(shutil.which("kustomize") or shutil.which("kubectl"), "neither kustomize nor kubectl is on the PATH")


def write(name, *documents):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    texts = (each if isinstance(each, str) else yaml.safe_dump(each, sort_keys=False) for each in documents)
    Path(name).write_text("---\n".join(texts))


def core(kind, name, data=None, **metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}} | ({"data": data} if data else {})


def shop(env):
    return core("Namespace", "shop", labels={"env": env})


def policy(expression="false", binding=IN_PROD, **spec):
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "p"}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["serviceaccounts"]}
    spec |= {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
    binding = {"policyName": "p", "validationActions": ["Deny"], **binding}
    return (
        head | {"kind": "ValidatingAdmissionPolicy", "spec": spec},
        head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    )


ACCOUNT = core("ServiceAccount", "a", namespace="shop")
WITH_PARAMS = policy(
    "params.data.open == 'y1'",
    {"paramRef": {"name": "limits", "parameterNotFoundAction": "Allow"}},
    paramKind={"apiVersion": "v1", "kind": "ConfigMap"},
)


def verdict(*arguments, stdin=None):
    result = run("validate", "--format=json", *arguments, stdin=stdin)
    return result.exit_code, [(each["file"], each["code"]) for each in json.loads(result.stdout)["findings"]]


def test_a_crd_in_a_pipe_is_used_for_the_objects_beside_it():
    text = yaml.safe_dump_all([widget({"size": 6}), SIZED])
    assert verdict("-", stdin=text) == (1, [("-", "out-of-range")])


@pytest.mark.parametrize(("kind", "status"), [("Gadget", 0), ("Widgt", 1), ("widget", 1)])
def test_a_checked_crd_does_not_claim_the_other_kinds_of_its_group(kind, status):
    write("a.yaml", SIZED, widget({}, kind=kind))
    assert verdict("--skip-unknown", "a.yaml")[0] == status


def test_a_broken_crd_among_the_files_is_an_error_like_any_other():
    write("a.yaml", SIZED | {"spec": SIZED["spec"] | {"scope": "Nowhere"}})
    assert verdict("a.yaml") == (1, [("a.yaml", "not-an-option")])


@pytest.mark.parametrize(
    ("beside", "expected"),
    [([shop("prod")], (1, ["policy-denied"])), ([shop("staging")], (0, [])), ([], (2, ["unknown-namespace"]))],
)
def test_a_selector_sees_a_checked_namespace_and_guesses_at_no_other(beside, expected):
    write("policy.yaml", *policy())
    write("a.yaml", core("ServiceAccount", "a"), *beside)
    status, found = verdict("--policies=policy.yaml", "--namespace=shop", "a.yaml")
    assert (status, [code for _, code in found]) == expected


@pytest.mark.parametrize(
    ("expression", "labels", "status"),
    [
        ("true", {"env": "prod"}, 0),
        ("false", {"kubernetes.io/metadata.name": "shop"}, 1),
        ("false", {"kubernetes.io/metadata.name": "other", "env": "prod"}, 0),
    ],
)
def test_an_undeclared_namespace_is_no_obstacle_where_its_labels_change_nothing(expression, labels, status):
    write("policy.yaml", *policy(expression, {"matchResources": {"namespaceSelector": {"matchLabels": labels}}}))
    write("a.yaml", ACCOUNT)
    assert verdict("--policies=policy.yaml", "a.yaml")[0] == status


def test_a_cluster_warns_of_an_undeclared_namespace_and_refuses_to_choose_between_two():
    review = Cluster(policy()).review(ACCOUNT)
    assert (review.denials, 'no Namespace "shop" is declared' in review.warnings[0].message) == ((), True)
    assert [each.code for each in Cluster([*policy(), shop("prod"), shop("dev")]).review(ACCOUNT).denials] == [
        "defined-twice"
    ]


def test_a_checked_param_is_in_the_default_namespace():
    write("policy.yaml", *WITH_PARAMS)
    write("a.yaml", ACCOUNT, core("ConfigMap", "limits", {"open": "n1"}))
    assert verdict("--policies=policy.yaml", "a.yaml") == (0, [])
    assert verdict("--policies=policy.yaml", "--namespace=shop", "a.yaml") == (1, [("a.yaml", "policy-denied")])


def test_the_checked_namespace_is_used_where_the_policies_hold_several():
    write("policy.yaml", *policy())
    write("prod.yaml", shop("prod"), ACCOUNT)
    write("staging.yaml", shop("staging"), ACCOUNT)
    write("neither.yaml", ACCOUNT)
    found = [verdict("--policies=.", f"{name}.yaml")[1] for name in ("prod", "staging", "neither")]
    assert found == [[("prod.yaml", "policy-denied")], [], [("neither.yaml", "defined-twice")]]


@pytest.mark.parametrize(
    ("trusted", "loosened", "obj"),
    [
        ([SIZED, *policy()], LOOSE, widget({"size": 6})),
        ([shop("prod"), *policy()], shop("dev"), ACCOUNT),
        (
            [core("ConfigMap", "limits", {"open": "n1"}, namespace="shop"), *WITH_PARAMS],
            core("ConfigMap", "limits", {"open": "y1"}, namespace="shop"),
            ACCOUNT,
        ),
    ],
)
@pytest.mark.parametrize("as_a_patch", [False, True])
def test_the_checked_files_cannot_loosen_what_the_base_defines(trusted, loosened, obj, as_a_patch, kustomize):
    write(".base/rules/all.yaml", *trusted)
    write(".base/rules/kustomization.yaml", {"resources": ["all.yaml"]})
    write("deploy/a.yaml", obj)
    write("deploy/loose.yaml", loosened)
    if as_a_patch:
        listed = {"resources": ["a.yaml", "../.base/rules"], "patches": [{"path": "loose.yaml"}]}
        write("deploy/kustomization.yaml", listed)
    result = run("validate", "--kustomize", "--crds=.base", "--policies=.base", "deploy")
    assert (result.exit_code != 0, "keep one" in result.output) == (True, True)


@pytest.mark.parametrize(
    ("known", "written", "is_real"),
    [
        ("rbac.authorization.k8s.io", "authorization.openshift.io", True),
        ("monitoring.coreos.com", "azmonitoring.coreos.com", True),
        ("eks.aws.upbound.io", "ecs.aws.upbound.io", True),
        ("eks.aws.upbound.io", "eks.aws.m.upbound.io", True),
        ("gateway.networking.k8s.io", "gateway.networking.x-k8s.io", True),
        ("networking.k8s.io", "networking.gke.io", True),
        ("monitoring.coreos.com", "monitoring.coreos", False),
        ("monitoring.coreos.com", "monitorng.coreos.com", False),
        ("monitoring.coreos.com", "monitoring.coreso.com", False),
        ("cert-manager.io", "certmanager.io", False),
        ("networking.k8s.io", "networking.k8.io", False),
        ("networking.k8s.io", "networking", False),
    ],
)
def test_a_real_group_is_no_misspelling_of_another(known, written, is_real):
    definition = json.loads(json.dumps(crd(STRING)).replace("example.com", known))
    definition["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
    assert Kinds(Cluster([definition]).kinds).is_foreign(f"{written}/v1", "Widget") == is_real


def overlays(root=".", **sizes):
    write(f"{root}/crd.yaml", SIZED)
    write(f"{root}/base/kustomization.yaml", {"resources": ["a.yaml"]})
    write(f"{root}/base/a.yaml", widget({"size": sizes.pop("base", 1)}))
    for name, size in sizes.items():
        patches = [{"path": "patch.yaml"}] if size else []
        write(f"{root}/{name}/kustomization.yaml", {"resources": ["../base"], "patches": patches})
        if size:
            write(f"{root}/{name}/patch.yaml", widget({"size": size}))


def test_patches_and_charts_are_skipped_and_named():
    overlays(prod=6)
    write("chart/Chart.yaml", {"apiVersion": "v2", "name": "chart"})
    write("chart/values.yaml", {"size": 1})
    write("chart/templates/a/b.yaml", "{{ if .Values.size }}\napiVersion: v1\nkind: Namespace\n")
    write("policy.yaml", *policy())
    report = json.loads(run("validate", "--policies=.", "--format=json", ".").stdout)
    assert (report["ok"], report["checked"], len(report["skippedFiles"])) == (True, 4, 6)
    assert "note: skipped prod/patch.yaml: " in run("validate", ".").output
    assert verdict("chart/templates") == (2, [("chart/templates", "nothing-checked")])


def test_an_object_is_a_duplicate_only_within_one_kustomization():
    write("policy.yaml", *policy())
    for name in ("prod", "staging"):
        write(f"{name}/kustomization.yaml", {"resources": ["a.yaml"]})
        write(f"{name}/a.yaml", shop(name), ACCOUNT)
    assert verdict("--policies=.", ".") == (1, [("prod/a.yaml", "policy-denied")])
    write("staging/more/b.yaml", ACCOUNT)
    assert verdict(".") == (1, [("staging/more/b.yaml", "defined-twice")])


def test_an_error_in_a_build_stands_at_the_source_or_the_patch_and_is_told_once(kustomize):
    overlays(base=7, dev=None, prod=6, staging=None, test=2)
    assert run("validate", "--kustomize", ".").output.splitlines() == [
        "base/a.yaml:6:9: Widget a: spec.size: must be at most 5 (in the build of dev, staging) [validate]",
        "prod/patch.yaml:6:9: Widget a: spec.size: must be at most 5 (in the build of prod) [validate]",
        "refused: 5 resources checked, 2 errors",
    ]


def test_rules_see_a_build_as_kustomize_gives_it(kustomize):
    write("policy.yaml", *policy("!has(object.metadata.annotations) && object.metadata.name == 'x-a'", {}))
    write("app/Kustomization", {"resources": ["a.yaml"], "namePrefix": "x-"})
    write("app/a.yaml", ACCOUNT)
    assert verdict("--kustomize", "--policies=policy.yaml", "app") == (0, [])


def test_each_cluster_gets_the_nearest_release_of_a_crd(kustomize):
    for name, definition in (("prod", SIZED), ("staging", LOOSE)):
        write(f"{name}/system/kustomization.yaml", {"resources": ["crd.yaml"]})
        write(f"{name}/system/crd.yaml", definition)
        write(f"{name}/a.yaml", widget({"size": 6}))
    assert verdict("--kustomize", ".") == (1, [("prod/a.yaml", "out-of-range")])


def test_a_build_is_compared_with_the_same_build_of_the_previous_revision(kustomize):
    rule = {"x-kubernetes-validations": [{"rule": "self >= oldSelf"}]}
    overlays(".base", prod=4, staging=2)
    overlays(prod=3, staging=3)
    write("crd.yaml", crd(record(size=INTEGER | rule)))
    assert verdict("--kustomize", ".", "--against=.base") == (1, [("prod/patch.yaml", "rule-failed")])


def test_the_objects_of_a_removed_kustomization_are_checked_as_deletes(kustomize):
    write("policy.yaml", *policy("request.operation != 'DELETE'", {}))
    write(".base/app/kustomization.yaml", {"resources": ["a.yaml"]})
    write(".base/app/a.yaml", ACCOUNT)
    assert verdict("--kustomize", "--policies=.", ".", "--against=.base") == (
        1,
        [(".base/app/a.yaml", "policy-denied")],
    )


@pytest.mark.parametrize(
    "text",
    [
        "resources: [missing.yaml]",
        "resources: [../other]",
        "resource: [a.yaml]",
        "resources: [a.yaml",
        "resources: [a.yaml]\npatches: [{patch: 'stringData: {key: hunter2}'}]",
        "helmCharts: [{name: chart}]",
        "secretGenerator: [{name: a, files: [../secret]}]",
    ],
)
def test_a_kustomization_that_does_not_build_is_an_error(text, kustomize):
    write("app/kustomization.yaml", text)
    write("app/a.yaml", ACCOUNT)
    write("other/kustomization.yaml", {"resources": ["../app"]})
    write("secret", "hunter2")
    result = run("validate", "--kustomize", "--format=json", "app")
    assert {each["code"] for each in json.loads(result.stdout)["findings"]} == {"build-failed"}
    assert (result.exit_code, "hunter2" in result.output) == (1, False)


@pytest.fixture
def remote():
    """The URL of a server on loopback, which must not be asked for anything."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/a/b"
        server.shutdown()
    assert asked == []


@pytest.mark.parametrize(
    "text",
    [
        "resources: [URL]",
        "Bases: ['git::URL']",
        "components: [URL]",
        "patches: [{path: URL}]",
        "openapi: {path: URL}",
        "configMapGenerator: [{name: a, files: ['key=URL']}]",
        "transformers: [plugin.yaml]",
        "transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: \"URL\"}']",
        "transformers: [../plugins]",
    ],
)
def test_nothing_is_fetched_and_what_needs_it_is_not_checked(text, remote):
    plugin = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "a"}, "path": remote}
    write("base/kustomization.yaml", text.replace("URL", remote))
    write("base/plugin.yaml", plugin)
    write("plugins/kustomization.yaml", {"resources": ["plugin.yaml"]})
    write("plugins/plugin.yaml", plugin)
    write("app/kustomization.yaml", {"resources": ["../base"]})
    write("app/unlisted.yaml", ACCOUNT)
    assert verdict("--kustomize", "app") == (2, [("base/kustomization.yaml", "not-checked")])


def test_without_a_program_the_command_names_those_that_would_do(monkeypatch):
    overlays()
    monkeypatch.setenv("PATH", "")
    result = run("validate", "--kustomize", ".")
    assert (result.exit_code, "needs kustomize or kubectl on the PATH" in result.output) == (2, True)


def test_a_kustomization_that_waits_for_helm_is_a_part_of_its_chart():
    write("chart/Chart.yaml", {"apiVersion": "v2", "name": "chart"})
    write("chart/kustomization.yaml", {"resources": ["rendered.yaml"]})
    write("a.yaml", ACCOUNT)
    assert "skipped chart/Chart.yaml, chart/kustomization.yaml: a Helm" in run("validate", "--kustomize", ".").stdout


@pytest.mark.parametrize("options", [[], ["--kustomize"]])
def test_only_a_secret_that_sops_has_encrypted_is_skipped_and_named(kustomize, options):
    sealed = "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"
    secret, config = (core(kind, "a", {"key": sealed}) | {"sops": {"mac": sealed}} for kind in ("Secret", "ConfigMap"))
    write("kustomization.yaml", {"resources": ["a.yaml"]})
    write("a.yaml", secret, ACCOUNT)
    result = run("validate", "--skip-unknown", *options, ".")
    assert (result.exit_code, "encrypted with SOPS" in result.output, "1 resource" in result.output) == (0, True, True)
    assert ("a.yaml", "unknown-field") in verdict(*options, ".")[1]
    write("a.yaml", secret, config)
    assert verdict("--skip-unknown", *options, ".") == (1, [("a.yaml", "unknown-field")])
