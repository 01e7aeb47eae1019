"""`admission serve` as a real process on loopback, and clients for it."""

import contextlib
import functools
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import yaml

from tests.needs import need

ROOT = Path(__file__).resolve().parents[2]
PLUGIN = Path(__file__).with_name("plugin.py")
CLUSTERS = Path(__file__).with_name("clusters.py")
JSON_PATCH = {"Content-Type": "application/json-patch+json"}
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"}
PLATFORM, GATEWAY = "/apis/funcd.io/v1alpha1", "/apis/ai-gateway.local/v1"
MERGE = {"Content-Type": "application/merge-patch+json"}
SERVE = (sys.executable, "-m", "admission", "serve", "--port=0", "--metrics-port=0")


def at(plural, namespace="default"):
    return f"{PLATFORM}/namespaces/{namespace}/{plural}"


def clusters(namespace="default", version="v3"):
    return f"/apis/db.example.com/{version}/namespaces/{namespace}/clusters"


@contextlib.contextmanager
def watching(client, path, headers=None, **query):
    """An iterator of the events."""
    with client.stream("GET", path, params={"watch": "true", **query}, headers=headers) as response:
        assert (response.status_code, response.headers["Content-Type"]) == (200, "application/json"), response.read()
        yield map(json.loads, response.iter_lines())


def summary(event):
    return event["type"], event["object"]["metadata"].get("name")


def version_of(document):
    return document["metadata"]["resourceVersion"]


def named(name, spec=None, **metadata):
    return {"metadata": {"name": name, **metadata}, "spec": spec or {}}


def linking(name, target):
    return named(name, {"links": [{"alias": "it", "target": target}]})


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def refusal(response):
    """The code of a response, which must be a Status."""
    status = response.json()
    assert (status["kind"], status["code"]) == ("Status", response.status_code), response.text
    return response.status_code


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def environment(**extra):
    kept = {name: value for name, value in os.environ.items() if not re.match(r"ADMISSION_|\w+_PROXY$", name.upper())}
    return kept | {"PYTHONPATH": str(ROOT)} | extra


def failed_start(folder, *arguments, **variables):
    return subprocess.run(
        [*SERVE, *arguments], cwd=folder, env=environment(**variables), capture_output=True, text=True, timeout=60
    )


@functools.cache
def kubectl_program():
    program = shutil.which("kubectl")
    version = program and subprocess.run([program, "version", "--client"], capture_output=True, text=True).stdout
    need(version and "Client Version: v1.34." in version, "kubectl 1.34 is not first on the PATH")
    return program


def kubectl(kubeconfig, *arguments, stdin=None, status=0):
    """What it printed."""
    result = subprocess.run(
        [kubectl_program(), f"--kubeconfig={kubeconfig}", f"--cache-dir={kubeconfig.parent}/cache", *arguments],
        input=stdin or "",
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


class Server:
    def __init__(self, folder, process, output):
        self.folder, self.process, self._output = folder, process, output
        eventually(lambda: "Metrics at" in self.log or process.poll() is not None)
        assert process.poll() is None, self.log
        self.url, self.metrics_url = re.findall(r" at (https?://[^\s,]+)", self.log)[:2]
        self.kubeconfig = folder / ".admission/kubeconfig"
        self.token = yaml.safe_load(self.kubeconfig.read_text())["users"][0]["user"].get("token")
        self.authority = folder / ".admission/ca.crt"
        self.tls = ssl.create_default_context(cafile=self.authority if self.authority.exists() else None)
        self.admin, self.anonymous = self.client(bearer(self.token)), self.client({})

    @property
    def log(self):
        return self._output.read_text()

    def client(self, headers):
        return httpx.Client(base_url=self.url, headers=headers, verify=self.tls, trust_env=False, timeout=60)

    def kubectl(self, *arguments, **options):
        return kubectl(self.kubeconfig, *arguments, **options)


@contextlib.contextmanager
def serving(folder, *arguments, **variables):
    with tempfile.NamedTemporaryFile() as output:
        process = subprocess.Popen(
            [*SERVE, *arguments], cwd=folder, env=environment(**variables), stdout=output, stderr=output
        )
        try:
            server = Server(folder, process, Path(output.name))
            with server.admin, server.anonymous:
                yield server
        finally:
            process.kill()
            process.wait()
