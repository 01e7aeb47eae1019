"""The webhook as processes between a real API server and whatever may go wrong."""

import base64
import contextlib
import http.server
import itertools
import json
import os
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

import yaml

from tests.kube import eventually, program
from tests.postgres import free_port
from tests.test_webhook import plugin
from tests.test_webhook.cluster_plugin import DEFINITION

COMMAND = [sys.executable, "-m", "admission", "webhook"]
PLUGIN = ["--no-builtin", "--plugin", str(Path(__file__).with_name("cluster_plugin.py"))]
HOLD_SECONDS, LEASE_SECONDS, SLOW_SECONDS = 5, 3, 1.5
_ROOT, _NUMBERS = Path(__file__).parents[2], itertools.count()


@contextlib.contextmanager
def serving(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to another loopback port, as a Service does. With no `target`, it refuses them."""

    def __init__(self, target=None):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.target, self._sockets = self.server_address[1], target, set()

    def lead_to(self, target):
        if target == self.target:
            return
        self.target, cut = target, [*self._sockets]
        for each in cut:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        time.sleep(0.2 if cut else 0)  # or the API server may send its next call on one of those

    def finish_request(self, near, address):
        if self.target:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
                self._sockets |= {near, far}
                threading.Thread(target=self._copy, args=(far, near), daemon=True).start()
                self._copy(near, far)
                self._sockets -= {near, far}

    @staticmethod
    def _copy(source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class _Sibling(http.server.BaseHTTPRequestHandler):
    """Another webhook, for objects with the label `sibling`. It refuses them, or is slow."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        is_slow = request["object"]["metadata"]["labels"]["sibling"] == "slow"
        time.sleep(SLOW_SECONDS if is_slow else 0)
        response = {"uid": request["uid"], "allowed": is_slow, "status": {"code": 418}}
        body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


class Replica:
    def __init__(self, rig, *options):
        self.port, self.metrics_port, self._kube = free_port(), free_port(), rig.kube
        self._log = Path(rig.kube.folder, f"webhook-{self.port}.log")
        settings = [f"--port={self.port}", f"--metrics-port={self.metrics_port}", f"--kubeconfig={rig.kubeconfig}"]
        settings += [f"--tls-cert={rig.kube.certificate}", f"--tls-key={rig.kube.key}", "--lease=hooks/queues"]
        settings += [f"--hold-seconds={HOLD_SECONDS}", "--path-token-file=path-token", *options]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *PLUGIN, *settings], stdout=log, stderr=log, **_surroundings(rig.kube)
            )

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path, port=None, tls=None):
        tls = tls or ssl.create_default_context(cafile=self._kube.certificate)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
        try:
            with opener.open(f"https://127.0.0.1:{port or self.metrics_port}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def is_ready(self):
        assert self.process.poll() is None, self.log
        return self.get("/readyz")[0] == 200

    def metric(self, name):
        return next(float(line.split()[-1]) for line in self.get("/metrics")[1].splitlines() if line.startswith(name))

    def kill(self):
        self.process.kill()
        self.process.wait()


def _surroundings(kube):
    return {"cwd": kube.folder, "env": os.environ | {"PYTHONPATH": str(_ROOT)}}


class Rig:
    """The webhook has only the rights that its manifests give it, and both of its connections can be cut."""

    def __init__(self, kube, stack):
        self.kube, self._stack, self.active = kube, stack, None
        self.service, self.uplink = (stack.enter_context(serving(Relay(to))) for to in (None, kube.port))
        self.manifests = self._printed("--namespace=hooks")
        secret = next(each for each in self.manifests if each["kind"] == "Secret")
        Path(kube.folder, "path-token").write_text(secret["stringData"]["token"] + "\n")
        self.kubectl("apply", [DEFINITION, *(each for each in self.manifests if "Webhook" not in each["kind"])])
        settled = time.monotonic() + 5.5  # until then, the server delays each create of a new kind
        account = "/api/v1/namespaces/hooks/serviceaccounts/queues/token"
        self.kubeconfig = kube.kubeconfig(self.uplink.port, kube.request("POST", account, {}).body["status"]["token"])
        self.activate(self.start())
        url = f"--url=https://127.0.0.1:{self.service.port}"
        outside = self._printed(url, f"--ca-file={kube.certificate}", "--path-token-file=path-token")
        configurations = [*(each for each in outside if "WebhookConfiguration" in each["kind"]), self._sibling()]
        self.kubectl("apply", configurations)
        stack.callback(self.kubectl, "delete", configurations)
        time.sleep(max(1, settled - time.monotonic()))

    def start(self, *options):
        self._stack.callback((replica := Replica(self, *options)).kill)
        return replica

    def activate(self, replica):
        eventually(replica.is_ready, "the webhook never got ready")
        self.active = replica
        self.service.lead_to(replica.port)

    def settle(self):
        eventually(lambda: self.active.metric("admission_webhook_holds") == 0, "some holds never went")

    def namespace(self, *queues):
        """A new one, with a Broker and these Queues."""
        name = f"hooked-{next(_NUMBERS)}"
        assert self.kube.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}}).status == 201
        namespace = Namespace(self.kube, name)
        for answer in (namespace.create("Broker", "main"), *map(namespace.queue, queues)):
            assert answer.status == 201, answer.body
        return namespace

    def kubectl(self, verb, documents, *options, status=0):
        command = [
            program("kubectl"),
            f"--kubeconfig={self.kube.kubeconfig()}",
            f"--cache-dir={self.kube.folder}/cache",
        ]
        done = subprocess.run(
            [*command, verb, "-f-", *options], input=yaml.dump_all(documents), text=True, capture_output=True
        )
        assert done.returncode == status, done.stderr
        return done

    def _printed(self, *options):
        command = [*COMMAND, "manifests", *PLUGIN, "--name=queues", *options]
        return [*yaml.safe_load_all(subprocess.check_output(command, **_surroundings(self.kube)))]

    def _sibling(self):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Sibling)
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(self.kube.certificate, self.kube.key)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        self._stack.enter_context(serving(server))
        authority = base64.b64encode(Path(self.kube.certificate).read_bytes()).decode()
        rule = {
            "apiGroups": [plugin.Queue.gvk.group],
            "apiVersions": ["*"],
            "resources": ["queues"],
            "operations": ["CREATE"],
        }
        webhook = {
            "name": "sibling.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_address[1]}", "caBundle": authority},
            "objectSelector": {"matchExpressions": [{"key": "sibling", "operator": "Exists"}]},
            "rules": [rule],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        return head | {"metadata": {"name": "sibling"}, "webhooks": [webhook]}


class Namespace:
    def __init__(self, kube, name):
        self._kube, self.name, self._base = kube, name, f"/apis/{plugin.API_VERSION}/namespaces/{name}"

    def create(self, kind, name, metadata=None, query="", headers=(), **spec):
        metadata = ({"name": name} if name else {}) | (metadata or {})
        body = {"apiVersion": plugin.API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}
        return self._kube.request("POST", f"{self._base}/{kind.lower()}s{query}", body, headers)

    def queue(self, name, **fields):
        return self.create("Queue", name, **{"broker": "main"} | fields)

    def patch(self, path, **patch):
        return self._kube.request(
            "PATCH", f"{self._base}/{path}", patch, {"Content-Type": "application/merge-patch+json"}
        )

    def request(self, method, path, body=None):
        return self._kube.request(method, f"{self._base}/{path}", body)

    def queues(self):
        return {each["metadata"]["name"]: each for each in self.request("GET", "queues").body["items"]}
