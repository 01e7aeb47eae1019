"""`admission webhook manifests`, and how the command refuses to start."""

import base64
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from admission import Rollout, pipeline_for, rules
from admission.cli import main
from admission.kubernetes import Cluster, Installation
from api_types import Resource
from tests.kube import program

PLUGIN = ["--no-builtin", "--plugin", "tests.test_webhook.cluster_plugin"]


@pytest.fixture(autouse=True)
def nowhere(monkeypatch, tmp_path):
    """With no cluster to find."""
    monkeypatch.chdir(tmp_path)
    for variable in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(variable, raising=False)


def run(*arguments):
    return CliRunner().invoke(main, ["webhook", *arguments])


def printed(*options):
    result = run("manifests", *PLUGIN, *options)
    assert result.exit_code == 0, result.output
    return [*yaml.safe_load_all(result.stdout)]


def sent_to(configuration):
    rules = (rule for webhook in configuration["webhooks"] for rule in webhook["rules"])
    return {rule["resources"][0]: " ".join(rule["operations"]) for rule in rules}


def test_only_the_kinds_and_operations_that_have_rules_are_sent():
    *_, mutating, validating = printed()
    assert sent_to(mutating) == {"queues": "CREATE", "podtemplates": "CREATE UPDATE"}
    assert sent_to(validating) == {
        "brokers": "CREATE UPDATE DELETE",
        "queues": "CREATE UPDATE DELETE",
        "queues/status": "UPDATE",
        "topics": "CREATE UPDATE",
        "consumers": "CREATE UPDATE",
        "consumers/scale": "UPDATE",
        "archives": "DELETE",
        "podtemplates": "CREATE DELETE",
        "configmaps": "DELETE",
        "deployments": "CREATE UPDATE",
        "deployments/scale": "UPDATE",
        "pods": "UPDATE DELETE",
        "pods/ephemeralcontainers": "UPDATE",
        "pods/resize": "UPDATE",
        "pods/eviction": "CREATE",
    }


def test_every_webhook_fails_closed_and_only_kubernetes_own_kinds_have_namespaces_spared():
    custom, own = printed()[-1]["webhooks"]
    assert custom["failurePolicy"] == own["failurePolicy"] == "Fail"
    assert not custom.keys() & {"namespaceSelector", "objectSelector"}
    assert own["namespaceSelector"]["matchExpressions"][0]["values"] == [
        "kube-system",
        "admission-webhook",
        "kube-node-lease",
    ]


@pytest.mark.parametrize("is_asked", [False, True])
def test_nodes_and_their_leases_are_spared_unless_a_rule_asks_for_them(is_asked):
    kinds = Node, _ = [Cluster([]).kind(*each) for each in (("v1", "Node"), ("coordination.k8s.io/v1", "Lease"))]
    admissions = [rules.validator(Resource, name="any")(lambda request: None), *[rules.Quota(Node, 9)] * is_asked]
    rollouts = {"any": Rollout(namespaces=["kube-node-lease"])} if is_asked else {}
    pipeline, warnings = pipeline_for(kinds, admissions, rollouts=rollouts), []
    *_, validating = Installation(name="a", namespace="a").manifests(pipeline, kinds, warnings.append)
    assert sent_to(validating) == {"leases": "CREATE UPDATE"} | ({"nodes": "CREATE"} if is_asked else {})
    assert ("kube-node-lease" in str(validating)) is not is_asked
    assert "Nodes are not sent for any" in warnings[0]


def test_the_pod_and_the_api_server_share_a_new_token_unless_one_is_given(tmp_path):
    def parts(*options):
        found = {each["kind"]: each for each in printed(*options)}
        token, pod = found["Secret"]["stringData"]["token"], found["Deployment"]["spec"]["template"]
        for type_, endpoint in (("Mutating", "mutate"), ("Validating", "validate")):
            paths = {
                each["clientConfig"]["service"]["path"] for each in found[f"{type_}WebhookConfiguration"]["webhooks"]
            }
            assert paths == {f"/{token}/{endpoint}"}
        [container], secret = pod["spec"]["containers"], found["Secret"]["metadata"]["name"]
        [volume] = (each["name"] for each in pod["spec"]["volumes"] if each["secret"]["secretName"] == secret)
        [folder] = (each["mountPath"] for each in container["volumeMounts"] if each["name"] == volume)
        assert f"--path-token-file={folder}/token" in container["args"]
        assert token not in str(pod)
        return token, pod

    (token, pod), (other, restarted) = parts(), parts()
    assert token != other and pod != restarted
    (tmp_path / "token").write_text(f"{token}\r\n", encoding="utf-8-sig")
    assert parts("--path-token-file=token") == (token, pod)


def test_the_guides_command_names_the_image_and_the_plugin_as_the_dockerfile_has_them():
    docs = Path(__file__).parents[2] / "docs"
    guide, dockerfile = ((docs / each).read_text() for each in ("guides/guard-a-cluster.md", "examples/dns/Dockerfile"))
    plugin, image = re.search(r"manifests --plugin (\S+) --image (\S+)", guide).groups()
    assert f"COPY {plugin} {plugin}\n" in dockerfile
    assert f"-t {image} " in dockerfile


def in_a_pod(arguments):
    Path("token").write_text("a" * 32)
    return run(*(re.sub("(?<=--path-token-file=).*", "token", each) for each in arguments))


def test_the_pod_runs_with_the_same_rules_and_flags_that_the_command_takes():
    deployment = next(each for each in printed("--rollout=quirks=warn") if each["kind"] == "Deployment")
    arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
    assert {"--no-builtin", "--plugin=tests.test_webhook.cluster_plugin", "--rollout=quirks=warn"} <= {*arguments}
    assert "this is no pod" in in_a_pod(arguments).stderr


def test_the_pod_also_gets_what_the_environment_and_a_frozen_file_chose(tmp_path, monkeypatch):
    (tmp_path / "prod.env").write_text("ADMISSION_MAX_BUCKETS=1\n")
    for name, value in {"ROLLOUTS": "quirks=warn", "PORTABLE": "1", "TOKEN": "a-secret", "PLUGINS": "unused"}.items():
        monkeypatch.setenv(f"ADMISSION_{name}", value)
    deployment = next(each for each in printed("--frozen=prod.env") if each["kind"] == "Deployment")
    arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
    assert {"--frozen=prod.env", "--rollout=quirks=warn", "--portable"} <= {*arguments}
    assert not any("a-secret" in each or "unused" in each for each in arguments)
    assert "this is no pod" in in_a_pod(arguments).stderr


def test_for_a_webhook_outside_there_are_only_crds_and_configurations_and_never_a_key(tmp_path):
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=hook -keyout - -out -"
    pem = subprocess.run([program("openssl"), *certify.split()], capture_output=True, check=True).stdout
    (tmp_path / "both.pem").write_bytes(pem)
    *definitions, _, validating = printed("--url=https://127.0.0.1:8443/hooks/", "--ca-file=both.pem")
    assert [each["spec"]["names"]["kind"] for each in definitions] == ["Broker", "Queue", "Topic"]
    client = validating["webhooks"][0]["clientConfig"]
    assert client["url"] == "https://127.0.0.1:8443/hooks/validate"
    assert base64.b64decode(client["caBundle"]) == pem[pem.index(b"-----BEGIN CERTIFICATE") :]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["manifests", "--url=http://127.0.0.1"], "the URL must be like"),
        (["manifests", "--url="], "the URL must be like"),
        (["manifests", "--url=https://[1"], "IPv6"),
        (["manifests", "--name=Hook"], "must be a DNS label"),
        (["manifests", "--namespace="], "must be a DNS label"),
        (["manifests", "--ca-file=text"], "text must hold certificates in PEM"),
        (["--rollout=quirks=off", "manifests"], "put the options after manifests"),
        (["--lease=other", "manifests"], "put the options after manifests"),
        ([], "this is no pod, so give a kubeconfig"),
        (["--kubeconfig=text"], "text is not a usable kubeconfig"),
        (["--hold-seconds=nan"], "must last"),
        (["--host=0.0.0.0"], "give --path-token-file"),
        (["--path-token-file=text"], "the path token must be"),
        (["manifests", "--path-token-file=text"], "the path token must be"),
        (["--client-ca=text", "--no-tls"], "--client-ca needs TLS"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, arguments, message):
    (tmp_path / "text").write_text("words")
    result = run(*arguments, *PLUGIN)
    assert result.exit_code == 2
    assert message in result.stderr
