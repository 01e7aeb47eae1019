"""A create through kube-apiserver, with our webhook, one that only says yes, and the same rules in kopf.

Each has kinds of its own in one server, and is called twice for a create, to mutate and to validate.
"""

import contextlib
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from admission import pipeline_for
from admission.kubernetes import Installation
from tests.benchmarks.results import Result
from tests.benchmarks.webhooks.ours import plugin_for
from tests.kube import eventually, running_kube, spawned
from tests.postgres import free_port

SIDES, ROUNDS, EACH_ROUND = ("ours", "yes", "kopf"), 12, 25
FOLDER = Path(__file__).with_name("webhooks")
CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/{}s"


class Side:
    def __init__(self, kube, name):
        self.kube, self.name, self.port = kube, name, free_port()
        kinds, admissions = plugin_for(f"{name}.example.com")
        authority = Path(kube.certificate).read_bytes()
        installation = Installation(
            name=name, namespace=name, url=f"https://127.0.0.1:{self.port}", authority=authority
        )
        *self.definitions, mutating, validating = installation.manifests(pipeline_for(kinds, admissions), kinds, print)
        self.configurations = {CONFIGURATIONS.format(each["kind"].lower()): each for each in (mutating, validating)}

    def path(self, plural):
        return f"/apis/{self.name}.example.com/v1/namespaces/default/{plural}"

    def create(self, kind, name, query="", **spec):
        body = {"apiVersion": f"{self.name}.example.com/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        return self.kube.request("POST", self.path(f"{kind.lower()}s{query}"), body)

    def queue(self, name):
        answer = self.create("Queue", name, broker="main", deadLetter=None if name == "q0" else "q0")
        assert answer.status == 201, answer.body
        return answer.body

    def checks(self):
        """Whether it is called and has seen the objects."""
        good, bad = (
            self.create("Queue", "probe", "?dryRun=All", broker=each, deadLetter="q0") for each in ("main", "x")
        )
        return good.status == 201 and bool(bad.warnings or bad.status == 422)

    @contextlib.contextmanager
    def running(self):
        kube = self.kube
        Path(folder := f"{kube.folder}/{self.name}").mkdir(exist_ok=True)
        commands = {
            "ours": ["-m", "admission", "webhook", "--no-builtin", "--metrics-port=0", f"--plugin={FOLDER}/ours.py"],
            "yes": [f"{FOLDER}/says_yes.py"],
            "kopf": ["-m", "kopf", "run", "--standalone", "--all-namespaces", "--quiet", f"{FOLDER}/in_kopf.py"],
        }
        settings = {
            "ADMISSION_PORT": str(self.port),
            "ADMISSION_TLS_CERT": kube.certificate,
            "ADMISSION_TLS_KEY": kube.key,
        }
        with spawned(
            [sys.executable, *commands[self.name]], folder, KUBECONFIG=kube.kubeconfig(), **settings
        ) as process:
            for path, configuration in self.configurations.items():
                assert kube.request("POST", path, configuration).status == 201
            eventually(lambda: self.checks() or time.sleep(0.4), f"{self.name} never checked a write")
            yield
            for path in self.configurations:
                kube.request("DELETE", f"{path}/{self.name}")
            process.terminate()
            process.wait(60)

    def milliseconds(self):
        names, times = [f"timed-{index}" for index in range(EACH_ROUND)], []
        for name in names:
            started = time.perf_counter()
            created = self.queue(name)
            times.append((time.perf_counter() - started) * 1000)
            assert self.name == "yes" or created["metadata"]["labels"] == {"owner": "admin"}
        for name in names:
            assert self.kube.request("DELETE", self.path(f"queues/{name}")).status == 200
        return times


def run():
    with running_kube() as kube, ThreadPoolExecutor(8) as pool:
        sides, stored = [Side(kube, name) for name in SIDES], 0
        kube.install(*(each for side in sides for each in side.definitions))
        for side in sides:
            side.create("Broker", "main", url="amqp://main")
        for count in (100, 10_000):
            with contextlib.ExitStack() as stack:
                for side in sides:
                    [*pool.map(side.queue, (f"q{index}" for index in range(stored, count)))]
                for side in sides:
                    stack.enter_context(side.running())
                rounds = [[side.milliseconds() for side in sides] for _ in range(ROUNDS + 1)][1:]
            time.sleep(1)  # until the server has dropped the configurations
            ours, yes, kopf = (
                statistics.median(t for times in side for t in times) for side in zip(*rounds, strict=True)
            )
            work, stored = f"a create with the webhook, among {count:,} objects", count
            yield Result(work, ours, yes, "a webhook that says yes", "ms", at_most=1.25)
            yield Result(work, ours, kopf, "kopf with the same rules", "ms", at_most=1)
