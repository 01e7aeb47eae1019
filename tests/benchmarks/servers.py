"""Throwaway servers on loopback: ours, and kube-apiserver on etcd."""

import contextlib
import re
import secrets
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.load import Endpoint, request
from tests.benchmarks.workload import ADMISSION, program
from tests.kube import eventually, running_kube, spawned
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

    def cpu_seconds(self):
        """Of every thread, living or ended. Linux has a clock for each process, whose number follows from its id."""
        return sum(time.clock_gettime(~process.pid << 3 | 2) for process in self.processes)


@contextlib.contextmanager
def ours(store="", *arguments):
    """As it runs with no configuration: every bundled rule, the metrics and the decision log."""
    with tempfile.TemporaryDirectory() as folder:
        endpoint = Endpoint(free_port(), secrets.token_hex(16), f"{folder}/.admission/ca.crt")
        command = [ADMISSION, "serve", f"--port={endpoint.port}", "--metrics-port=0", *arguments]
        settings = {"ADMISSION_STORE": store} if store else {}
        with spawned(command, folder, ADMISSION_TOKEN=endpoint.token, **settings) as process:
            eventually(lambda: request(endpoint, "GET", "/readyz") == 200, "the server never became ready")
            yield Server(endpoint, [process])


@contextlib.contextmanager
def kube_apiserver():
    """With Function as a custom resource, and no rule of its own for it."""
    program("etcd"), program("kube-apiserver")
    with running_kube() as kube:
        kube.install(DEFINITION)
        yield Server(Endpoint(kube.port, kube.token, kube.certificate), kube.processes)
