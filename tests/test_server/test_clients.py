"""The Python clients of Kubernetes, unchanged."""

import itertools
import sys
import time

import pytest

from tests.kube import spawned
from tests.test_server.process import eventually, named

GROUP, VERSION = "db.example.com", "v3"
pytestmark = pytest.mark.slow

OPERATOR = """
import kopf

@kopf.on.startup()
def configure(settings, **_):
    settings.posting.enabled = False

@kopf.on.create("db.example.com", "caches")
def provision(name, **_):
    return {"host": f"{name}.cache.internal"}

@kopf.on.delete("db.example.com", "caches")
def clean(name, **_):
    open(f"cleaned-{name}", "w").close()
"""


def test_kopf_serves_a_namespace_that_was_empty_when_it_started(server, tmp_path):
    (tmp_path / "handlers.py").write_text(OPERATOR)
    command = [sys.executable, "-m", "kopf", "run", "handlers.py", "--standalone", "--debug", "-n", "operated-*"]
    namespaces = (f"operated-{number}" for number in itertools.count())

    def provisioned():
        """kopf overlooks a namespace that appears before its watch has begun, so each attempt takes a new one."""
        server.admin.post(f"/apis/{GROUP}/{VERSION}/namespaces/{next(namespaces)}/caches", json=named("a"))
        time.sleep(0.5)
        caches = server.admin.get(f"/apis/{GROUP}/{VERSION}/caches").json()["items"]
        return next((each for each in caches if "provision" in each.get("status", {})), None)

    with spawned(command, tmp_path, KUBECONFIG=str(server.kubeconfig), NO_PROXY="127.0.0.1"):
        [log] = tmp_path.glob("*.log")
        eventually(lambda: "Starting the watch-stream for namespaces" in log.read_text())
        cache = eventually(provisioned)
        assert cache["status"] == {"provision": {"host": "a.cache.internal"}}
        server.kubectl("delete", "cache", "a", "-n", cache["metadata"]["namespace"])
        assert (tmp_path / "cleaned-a").exists()


def test_the_official_client_reads_what_the_server_tells_of_itself(server):
    from kubernetes import client, config

    with config.new_client_from_config(str(server.kubeconfig)) as api:
        assert client.VersionApi(api).get_code().git_version.startswith("v")
        assert client.CoreApi(api).get_api_versions().versions == ["v1"]
        assert "default" in [each.metadata.name for each in client.CoreV1Api(api).list_namespace().items]


@pytest.mark.filterwarnings("ignore:Kubernetes version")
def test_kr8s_gets_by_name_and_removes_a_label(server):
    import kr8s

    api = kr8s.api(kubeconfig=str(server.kubeconfig))
    kind = kr8s.objects.new_class("Cluster", f"{GROUP}/{VERSION}", asyncio=False)
    kind(named("a", namespace="kr8s", labels={"a": "b", "c": "d"}), api=api).create()
    (found := kind.get("a", namespace="kr8s", api=api)).remove_label("a")
    assert dict(found.labels) == {"c": "d"}
