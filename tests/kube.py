"""A throwaway kube-apiserver and its etcd, on loopback."""

import contextlib
import http.client
import json
import os
import secrets
import shutil
import ssl
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from tests.needs import need
from tests.postgres import free_port

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Answer(NamedTuple):
    status: int
    body: Any
    warnings: list[str]


class Kube:
    """Its caller is `admin`, with the uid `admin`, in the group `system:masters`."""

    def __init__(self, folder):
        self.port, self.token, self.certificate = free_port(), secrets.token_hex(16), f"{folder}/cert.pem"
        self.folder, self.key, self.processes = folder, f"{folder}/key.pem", []
        certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=kube -addext subjectAltName=IP:127.0.0.1"
        openssl = [program("openssl"), *certify.split(), "-keyout", "key.pem", "-out", "cert.pem"]
        subprocess.run(openssl, cwd=folder, check=True, capture_output=True)
        self._tls, self._connections = ssl.create_default_context(cafile=self.certificate), {}

    @property
    def _connection(self):
        """One for each thread. It is opened again after a pause, since the server closes an idle one."""
        connection, used = self._connections.get(threading.get_ident(), (None, 0))
        connection = connection or http.client.HTTPSConnection("127.0.0.1", self.port, context=self._tls, timeout=60)
        if time.monotonic() - used > 70:
            connection.close()
        self._connections[threading.get_ident()] = connection, time.monotonic()
        return connection

    def request(self, method, path, body=None, headers=()):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json", **dict(headers)}
        try:
            self._connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            response = self._connection.getresponse()
            text = response.read().decode()
        except BaseException:
            self._connection.close()  # the next request opens another
            raise
        warnings = [json.loads(each.removeprefix("299 - ")) for each in response.headers.get_all("Warning", ())]
        is_json = "json" in response.getheader("Content-Type", "")
        return Answer(response.status, json.loads(text) if is_json else text, warnings)

    def wait_for(self, path):
        eventually(lambda: self.request("GET", path).status == 200, f"{path} never answered")

    def install(self, *definitions):
        """Create CRDs, and wait out the five seconds in which the server delays each create of a new kind."""
        for definition in definitions:
            answer = self.request("POST", CRDS, definition)
            assert answer.status == 201, answer.body
        for spec in (definition["spec"] for definition in definitions):
            version = next(each["name"] for each in spec["versions"] if each["served"])
            self.wait_for(f"/apis/{spec['group']}/{version}/{spec['names']['plural']}")
        time.sleep(5.5)

    def kubeconfig(self, port=None, token=None):
        """The path of a new one. `port` is that of something in front of the server."""
        cluster = {"server": f"https://127.0.0.1:{port or self.port}", "certificate-authority": self.certificate}
        config = {
            "current-context": "it",
            "clusters": [{"name": "it", "cluster": cluster}],
            "users": [{"name": "it", "user": {"token": token or self.token}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        }
        (path := Path(self.folder, f"kubeconfig-{secrets.token_hex(4)}")).write_text(json.dumps(config))
        return str(path)

    def controller_manager(self):
        """A context manager that runs the namespace controller and the garbage collector."""
        options = "--secure-port=0 --leader-elect=false --controllers=namespace,garbagecollector --kube-api-qps=500"
        command = [program("kube-controller-manager"), f"--kubeconfig={self.kubeconfig()}", *options.split()]
        return spawned(command, self.folder)

    def close(self):
        for each, _ in self._connections.values():
            each.close()


def program(name):
    return need(shutil.which(name), f"{name} is not on the PATH; conda-forge has it")


def eventually(holds, complaint):
    for _ in range(600):
        with contextlib.suppress(OSError):
            if holds():
                return
        time.sleep(0.1)
    raise TimeoutError(complaint)


@contextlib.contextmanager
def spawned(command, folder, **environment):
    with Path(folder, f"{Path(command[0]).name}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def running_kube():
    with tempfile.TemporaryDirectory(prefix="kube-") as folder, contextlib.closing(Kube(folder)) as kube:
        Path(folder, "tokens.csv").write_text(f"{kube.token},admin,admin,system:masters\n")
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        etcd = f"""--listen-client-urls={clients} --advertise-client-urls={clients} --listen-peer-urls={peers}
            --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"""
        api = f"""--etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --secure-port={kube.port} --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
            --tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=tokens.csv
            --authorization-mode=RBAC --service-account-issuer=https://127.0.0.1:{kube.port}
            --service-account-key-file=key.pem --service-account-signing-key-file=key.pem"""
        with (
            spawned([program("etcd"), *etcd.split()], folder) as database,
            spawned([program("kube-apiserver"), *api.split()], folder) as server,
        ):
            kube.processes = [database, server]
            kube.wait_for("/readyz")
            kube.wait_for("/api/v1/namespaces/default")
            yield kube
