"""Throwaway servers on loopback: ours, and kube-apiserver on etcd."""

import contextlib
import os
import re
import secrets
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.load import PATH, Endpoint, request
from tests.benchmarks.workload import ADMISSION, program
from tests.postgres import free_port

TEXT = {"type": "string"}
LINK = {"type": "object", "required": ["alias", "target"], "properties": {"alias": TEXT, "target": TEXT}}
SPEC = {"runtime": TEXT, "handler": TEXT, "image": TEXT, "links": {"type": "array", "items": LINK}}
SCHEMA = {"type": "object", "properties": {"spec": {"type": "object", "properties": SPEC}}}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "functions.funcd.io"},
    "spec": {
        "group": "funcd.io",
        "scope": "Namespaced",
        "names": {"kind": "Function", "plural": "functions"},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": SCHEMA}}],
    },
}


class Server(NamedTuple):
    endpoint: Endpoint
    processes: list[subprocess.Popen]

    def peak_mebibytes(self):
        statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in self.processes)
        return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) / 1024


@contextlib.contextmanager
def spawned(command, folder, **environment):
    with Path(folder, f"{Path(command[0]).name}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_for(endpoint, path):
    for _ in range(600):
        with contextlib.suppress(OSError):
            if request(endpoint, "GET", path) == 200:
                return
        time.sleep(0.1)
    raise TimeoutError(f"{path} never answered")


@contextlib.contextmanager
def ours(store=""):
    """As it runs with no configuration: every built-in admission, the metrics and the decision log."""
    with tempfile.TemporaryDirectory() as folder:
        endpoint = Endpoint(free_port(), secrets.token_hex(16), f"{folder}/.admission/ca.crt")
        command = [ADMISSION, "serve", f"--port={endpoint.port}", "--metrics-port=0"]
        with spawned(command, folder, ADMISSION_TOKEN=endpoint.token, ADMISSION_STORE=store) as process:
            wait_for(endpoint, "/readyz")
            yield Server(endpoint, [process])


@contextlib.contextmanager
def kube_apiserver():
    """With Function as a custom resource, and no admission of its own for it."""
    with tempfile.TemporaryDirectory() as folder:
        endpoint = Endpoint(free_port(), secrets.token_hex(16), f"{folder}/cert.pem")
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=kube -addext subjectAltName=IP:127.0.0.1"
        openssl = [program("openssl"), *certify.split(), "-keyout", "key.pem", "-out", "cert.pem"]
        subprocess.run(openssl, cwd=folder, check=True, capture_output=True)
        Path(folder, "tokens.csv").write_text(f"{endpoint.token},admin,admin,system:masters\n")
        etcd = f"""--listen-client-urls={clients} --advertise-client-urls={clients} --listen-peer-urls={peers}
            --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"""
        api = f"""--etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --secure-port={endpoint.port} --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
            --tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=tokens.csv
            --authorization-mode=RBAC --service-account-issuer=https://127.0.0.1:{endpoint.port}
            --service-account-key-file=key.pem --service-account-signing-key-file=key.pem"""
        with (
            spawned([program("etcd"), *etcd.split()], folder) as database,
            spawned([program("kube-apiserver"), *api.split()], folder) as server,
        ):
            wait_for(endpoint, "/readyz")
            wait_for(endpoint, "/api/v1/namespaces/default")
            assert (
                request(endpoint, "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", DEFINITION) == 201
            )
            wait_for(endpoint, PATH.format("default"))
            time.sleep(6)  # for five seconds after a definition is made, it delays each create on purpose
            yield Server(endpoint, [database, server])
