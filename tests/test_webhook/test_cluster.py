"""The command behind a real kube-apiserver, with etcd and the controller manager."""

import contextlib
import http.client
import json
import signal
import ssl
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from admission.kubernetes._webhook._api import Api
from admission.kubernetes._webhook._lease import Lease
from admission.kubernetes._webhook._ledger import Ledger, Tenure
from admission.kubernetes._webhook._watching import Watcher
from tests.kube import CRDS, eventually, spawned
from tests.test_webhook.cluster_plugin import NOT_INSTALLED
from tests.test_webhook.plugin import Queue
from tests.test_webhook.rig import LEASE_SECONDS, SLOW_SECONDS, Rig

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("webhook")]
KEPT = {"finalizers": ["example.com/keep"]}
SHORT_LEASE = f"--lease-seconds={LEASE_SECONDS}"


@pytest.fixture(scope="module")
def rig(kube):
    with contextlib.ExitStack() as stack:
        yield Rig(kube, stack)


@pytest.fixture(scope="module")
def pool():
    with ThreadPoolExecutor(16) as threads:
        yield threads


def at_once(pool, writes):
    return sorted(pool.map(lambda write: write().status, writes))


def holds(rig):
    return rig.active.metric("admission_webhook_holds")


def test_the_server_accepts_the_manifests_for_a_webhook_inside_it(rig):
    label = {"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}}
    rig.kube.request("PATCH", "/api/v1/namespaces/hooks", label, {"Content-Type": "application/merge-patch+json"})
    renamed = [each | {"metadata": each["metadata"] | {"name": "other"}} for each in rig.manifests[-3:]]
    assert rig.kubectl("create", renamed, "--dry-run=server").stderr == ""


def test_mutations_warnings_gates_and_crashes_reach_the_caller(rig):
    team = rig.namespace()
    created = team.queue("a", role="old")
    assert created.body["metadata"]["labels"] == {"owner": "admin"}
    assert created.warnings == ["spec.role: is deprecated [quirks]"]
    guest = {"Impersonate-User": "eve", "Impersonate-Group": "system:masters"}
    assert team.queue("b", headers=guest).body["metadata"]["labels"] == {"owner": "eve"}
    assert team.queue("c", role="crash").status == 500
    assert team.queue("c", deadLetter="none").body["details"]["causes"][0]["field"] == "spec.deadLetter"
    assert team.patch("queues/a/status", status={"depth": 11}).status == 422
    assert team.patch("queues/a/status", status={"depth": 1}).status == 200


def test_decisions_are_logged_and_counted(rig):
    team = rig.namespace()
    team.queue("logged", size=11)
    lines = [json.loads(line[line.index("{") :]) for line in rig.active.log.splitlines() if '"logged"' in line]
    assert [each["allowed"] for each in lines] == [True, False]
    assert rig.active.metric('admission_webhook_answers_total{code="403",endpoint="validate"}') >= 1
    assert rig.active.metric('admission_steps_total{admission="queue-size-sum",outcome="denied"}') >= 1


def test_a_crds_kind_and_one_of_kubernetes_own_have_rules(rig):
    team = rig.namespace()
    templates = f"/api/v1/namespaces/{team.name}/podtemplates"

    def template(image):
        pod = {"spec": {"containers": [{"name": "a", "image": image}]}}
        return rig.kube.request("POST", templates, {"metadata": {"name": "a"}, "template": pod})

    assert template("app:latest").status == 422
    assert team.create("Consumer", "a", template="a").status == 422
    assert template("app:1").body["metadata"]["labels"] == {"checked": "yes"}
    assert team.create("Consumer", "a", template="a").status == 201
    newer = {
        "apiVersion": "webhook.example.com/v2",
        "kind": "Consumer",
        "metadata": {"name": "b"},
        "spec": {"copies": 3},
    }
    assert (
        rig.kube.request("POST", f"/apis/{newer['apiVersion']}/namespaces/{team.name}/consumers", newer).status == 403
    )
    assert rig.kube.request("DELETE", f"{templates}/a").status == 409


def own(team, api_version, kind, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "namespace": team.name}} | fields


def deployment(team, **pod):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a:1"}]} | pod}
    return own(team, "apps/v1", "Deployment", spec={"selector": {"matchLabels": {"a": "b"}}, "template": template})


def test_a_rule_on_replicas_refuses_kubectl_scale(rig):
    web = [deployment(team := rig.namespace())]
    rig.kubectl("create", web)
    assert "spec.replicas: must be at most 5" in rig.kubectl("scale", web, "--replicas=50", status=1).stderr
    rig.kubectl("scale", web, "--replicas=5")
    assert rig.kubectl("get", web, "-oyaml").stdout.count(" replicas: 5\n") == 1
    team.create("Consumer", "a")
    assert [team.patch("consumers/a/scale", spec={"replicas": n}).status for n in (4, 3, 0)] == [403, 200, 200]


def test_a_pods_rules_meet_its_eviction_its_resizing_and_its_ephemeral_containers(rig):
    base = f"/api/v1/namespaces/{(team := rig.namespace()).name}"
    rig.kube.request("POST", f"{base}/serviceaccounts", {"metadata": {"name": "default"}})
    container = {"name": "a", "image": "a:1", "resources": {"requests": {"cpu": "1"}}}
    changes = {
        "ephemeralcontainers": {"ephemeralContainers": [{"name": "b", "image": "b:1"}]},
        "resize": {"containers": [{"name": "a", "resources": {"requests": {"cpu": "2"}}}]},
    }
    for name, statuses in (("precious", [403, 403, 403]), ("plain", [200, 200, 201])):
        pod = {"metadata": {"name": name, "labels": {name: "yes"}}, "spec": {"containers": [container]}}
        assert rig.kube.request("POST", f"{base}/pods", pod).status == 201
        merging = {"Content-Type": "application/strategic-merge-patch+json"}
        answers = [
            rig.kube.request("PATCH", f"{base}/pods/{name}/{k}", {"spec": v}, merging) for k, v in changes.items()
        ]
        eviction = own(team, "policy/v1", "Eviction", metadata={"name": name})
        answers.append(rig.kube.request("POST", f"{base}/pods/{name}/eviction", eviction))
        assert [each.status for each in answers] == statuses, answers


def test_kubectl_diff_passes_a_new_config_map_with_its_deployment(rig):
    web = deployment(team := rig.namespace(), volumes=[{"name": "a", "configMap": {"name": "web"}}])
    diff = rig.kubectl("diff", both := [own(team, "v1", "ConfigMap"), web], status=1)  # which means that they differ
    assert "+kind: ConfigMap" in diff.stdout and "+kind: Deployment" in diff.stdout
    assert diff.stderr.startswith("Warning: ") and "there is no ConfigMap" in diff.stderr
    assert "there is no ConfigMap" in rig.kubectl("apply", [web], status=1).stderr
    rig.kubectl("apply", both)


def test_a_missing_crd_stops_only_the_writes_that_need_it_until_it_is_installed(rig):
    team = rig.namespace()
    assert team.create("Consumer", "a").status == 201
    assert team.create("Consumer", "b", archive="x").body["details"]["causes"][0]["reason"] == "kind-not-served"
    assert rig.kube.request("POST", CRDS, NOT_INSTALLED).status == 201
    eventually(lambda: team.create("Consumer", "b", archive="x").status == 422, "it never listed the new kind")
    assert rig.kube.request("DELETE", f"{CRDS}/{NOT_INSTALLED['metadata']['name']}").status == 200
    eventually(lambda: "kind-not-served" in str(team.create("Consumer", "b", archive="x").body), "it never noticed")
    assert team.create("Consumer", "b").status == 201


def cycle(team):
    return [partial(team.patch, f"queues/{a}", spec={"deadLetter": b}) for a, b in ("ab", "ba")]


def dangling(team):
    return [partial(team.request, "DELETE", "queues/a"), partial(team.queue, "c", deadLetter="a")]


def quota(team):
    return [partial(team.queue, name) for name in "cdef"]


def total(team):
    return [partial(team.patch, f"queues/{name}", spec={"size": 6}) for name in "ab"]


def own_rules(team):
    return [partial(team.queue, "c"), partial(team.create, "Topic", "t", shadows="c")]


COLLISIONS = [cycle, dangling, quota, total, own_rules]


@pytest.mark.parametrize("collision", COLLISIONS)
def test_exactly_one_of_the_colliding_writes_wins(rig, pool, collision):
    for _ in range(5):
        winner, *losers = at_once(pool, collision(rig.namespace("a", "b")))
        assert winner < 300
        assert all(400 < each < 429 for each in losers), losers


def test_one_write_wins_a_value_across_namespaces(rig, pool):
    writes = [partial(rig.namespace().queue, "a", address="contested") for _ in range(4)]
    assert at_once(pool, writes) == [201, 409, 409, 409]


def test_dry_runs_duplicates_and_updates_that_change_nothing_leave_no_hold(rig, pool):
    team = rig.namespace("a")
    rig.settle()
    assert [team.queue(f"dry{n}", query="?dryRun=All").status for n in range(4)] == [201] * 4
    assert team.request("DELETE", "queues/a?dryRun=All").status == 200
    assert team.patch("queues/a", spec={"size": 1}).status == 200
    assert team.queue("a").body["reason"] == "AlreadyExists"
    assert holds(rig) == 0
    assert at_once(pool, [partial(team.queue, "b")] * 6) == [201] + [409] * 5
    assert holds(rig) <= 1


def test_the_servers_retries_of_conflicting_patches_all_pass(rig, pool):
    team = rig.namespace("a")
    assert at_once(pool, [partial(team.patch, "queues/a", spec={"size": n}) for n in range(2, 10)]) == [200] * 8
    assert team.queue("b", size=10 - team.queues()["a"]["spec"]["size"]).status == 201


def test_generated_names_keep_to_the_quota_and_reach_the_mutators(rig, pool):
    team = rig.namespace()
    writes = [partial(team.queue, None, metadata={"generateName": "job-"}, role="named")] * 16
    assert at_once(pool, writes) == [201] * 3 + [403] * 13
    assert all(each["metadata"]["labels"]["queue"] == name for name, each in team.queues().items())


def test_deleting_a_collection_goes_by_name_and_stops_at_what_is_referenced(rig):
    team = rig.namespace("a", "b")
    team.queue("c", deadLetter="b")
    assert team.request("DELETE", "queues").status == 409
    assert [*team.queues()] == ["b", "c"]
    team.patch("queues/c", spec={"deadLetter": None})
    team.patch("queues/b", spec={"deadLetter": "c"})
    assert team.request("DELETE", "queues").status == 200


def test_an_object_with_a_finalizer_takes_no_new_reference_and_counts_until_it_goes(rig):
    team = rig.namespace("b", "c")
    team.queue("a", metadata=KEPT)
    assert [team.request("DELETE", "queues/a").status for _ in range(2)] == [200, 200]
    assert "is being deleted" in team.patch("queues/b", spec={"deadLetter": "a"}).body["message"]
    assert team.queue("d").status == 403
    assert team.patch("queues/a", metadata={"finalizers": None}).status == 200
    assert team.queue("d").status == 201


def test_a_delete_that_has_no_rules_frees_the_quota_at_once(rig):
    team = rig.namespace()
    team.create("Topic", "kept")
    for name in "aabb":
        assert team.create("Topic", name).status == 201
        assert team.request("DELETE", f"topics/{name}").status == 200


def test_an_idle_connection_stays_open(rig):
    tls = ssl.create_default_context(cafile=rig.kube.certificate)
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", rig.active.port, context=tls)) as connection:
        for pause in (0, 5.5):  # uvicorn's own limit is five seconds
            time.sleep(pause)
            connection.request("GET", "/healthz")
            assert connection.getresponse().read() == b"ok"


def test_a_write_that_another_webhook_refuses_holds_up_only_conflicting_ones_and_only_for_a_while(rig):
    team = rig.namespace()
    assert team.queue("a", size=8, metadata={"labels": {"sibling": "refuse"}}).status == 418
    eventually(lambda: holds(rig) == 1, "it was never held")
    assert team.queue("b").status == 201
    assert team.queue("c", size=8).status == 429
    eventually(lambda: team.queue("c", size=8).status == 201, "the hold never expired")


def test_a_write_that_another_webhook_delays_still_protects_its_target(rig, pool):
    team = rig.namespace("a")
    rig.settle()
    slow = pool.submit(team.queue, "b", deadLetter="a", metadata={"labels": {"sibling": "slow"}})
    eventually(lambda: holds(rig) == 1 or slow.done(), "it was never held")
    assert team.request("DELETE", "queues/a").status == 409
    assert slow.result().status == 201


def test_a_remote_rule_keeps_no_other_write_waiting(rig, pool):
    team = rig.namespace()
    assert team.create("Broker", "far-gone").status == 422
    far = pool.submit(team.create, "Broker", "far")
    time.sleep(SLOW_SECONDS / 10)
    assert team.create("Broker", "near").status == 201
    assert far.result().status == 403


@pytest.fixture
def kopf(rig):
    operator = Path(__file__).with_name("kopf_operator.py")
    command = [sys.executable, "-m", "kopf", "run", "--standalone", "--all-namespaces", str(operator)]
    with spawned(command, rig.kube.folder, KUBECONFIG=rig.kube.kubeconfig()):
        yield
    print(Path(rig.kube.folder, f"{Path(sys.executable).name}.log").read_text())


def test_the_controllers_delete_a_namespace_with_kopfs_finalizers_and_leave_no_dangling_reference(rig, kopf):
    doomed, owned = rig.namespace("a"), rig.namespace()
    doomed.queue("b", deadLetter="a", metadata={"labels": {"tidied": "yes"}})
    eventually(lambda: doomed.queues()["b"]["metadata"].get("finalizers"), "kopf never added its finalizer")
    topic = owned.create("Topic", "owner").body
    owner = {key: topic[key] for key in ("apiVersion", "kind")} | {
        key: topic["metadata"][key] for key in ("name", "uid")
    }
    for name in "ac":
        owned.queue(name, metadata={"ownerReferences": [owner]})
    owned.queue("b", deadLetter="a")
    owned.request("DELETE", "topics/owner")
    rig.kube.request("DELETE", path := f"/api/v1/namespaces/{doomed.name}")
    with rig.kube.controller_manager():
        eventually(lambda: rig.kube.request("GET", path).status == 404, "the namespace stayed")
        eventually(lambda: [*owned.queues()] == ["a", "b"], "the collector took too little, or too much")
        owned.patch("queues/b", spec={"deadLetter": None})
        eventually(lambda: [*owned.queues()] == ["b"], "the collector gave up")


def test_while_its_watch_is_broken_it_refuses_and_then_it_lists_again(rig):
    team = rig.namespace()
    for name in "ab":
        team.create("Topic", name)
    rig.uplink.lead_to(None)
    eventually(lambda: not rig.active.is_ready(), "it stayed ready")
    assert team.queue("a").status == 503
    assert team.request("DELETE", "topics/a").status == 200
    rig.uplink.lead_to(rig.kube.port)
    eventually(rig.active.is_ready, "it never recovered")
    assert team.create("Topic", "c").status == 201


def test_after_a_410_it_lists_again(rig, caplog):
    class Forgetful(Api):
        """Its first watch starts from before all that the server remembers."""

        def watch(self, path, position, seconds):
            return super().watch(path, position if "answered 410" in caplog.text else 1, seconds)

    team, ledger, stop = rig.namespace(), Ledger([Queue], Tenure()), threading.Event()
    threading.Thread(
        target=Watcher(Forgetful(rig.kube.kubeconfig()), ledger, ledger[Queue], stop).run, daemon=True
    ).start()
    eventually(lambda: "answered 410" in caplog.text, "the watch never expired")
    team.queue("a")
    eventually(lambda: ledger[Queue].cached((team.name, "a")) and not ledger.obstacle(), "it never caught up")
    stop.set()


def test_a_clean_handover_needs_no_wait_and_a_standby_refuses(rig):
    team, first = rig.namespace("a"), rig.active
    standby = rig.start(SHORT_LEASE)
    eventually(lambda: "standing by" in standby.log, "it never looked at the Lease")
    assert not standby.is_ready()
    rig.service.lead_to(standby.port)
    eventually(lambda: team.queue("b").status == 503, "the standby did not refuse")
    first.process.terminate()
    assert first.process.wait() == 0
    rig.activate(standby)
    assert [team.queue(name).status for name in "bcd"] == [201, 201, 403]


@pytest.mark.parametrize("accident", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "paused"])
def test_no_rule_is_broken_when_the_active_replica_is_lost_in_the_middle_of_races(rig, pool, accident):
    first, standby = rig.active, rig.start(SHORT_LEASE)
    races = [(team := rig.namespace("a", "b"), collision(team)) for collision in COLLISIONS * 2]
    eventually(lambda: "standing by" in standby.log, "it never looked at the Lease")
    threading.Timer(0.05, first.process.send_signal, [accident]).start()
    outcomes = [[pool.submit(write) for write in writes] for _, writes in races]
    rig.activate(standby)
    first.process.send_signal(signal.SIGCONT)
    if accident == signal.SIGSTOP:
        assert not first.is_ready()
        first.kill()
    spare = races[0][0]
    assert spare.queue("early").body["details"]["causes"][0]["reason"] == "taking-over"
    eventually(lambda: spare.queue("late", query="?dryRun=All").status == 201, "it never got over the crash")
    for (team, writes), futures in zip(races, outcomes, strict=True):
        assert sum(each.result().status < 300 for each in futures) <= 1
        at_once(pool, writes)
        specs = {name: each["spec"] for name, each in team.queues().items()}
        targets = [each["deadLetter"] for each in specs.values() if "deadLetter" in each]
        assert len(specs) <= 3
        assert len(targets) <= 1 and {*targets} <= {*specs}
        assert sum(each["size"] for each in specs.values()) <= 10
        assert "c" not in specs or team.request("GET", "topics/t").status == 404


def test_a_lease_tells_its_next_holder_how_long_to_wait(kube):
    heard = []
    first, second = (Lease(Api(kube.kubeconfig()), "default", "waits", 3, 65) for _ in range(2))

    def step(lease):
        lease.step(heard.append, lambda: heard.append("lost"))
        return lease.is_held()

    assert step(first)
    assert not step(second)
    first.release(unsettled=7)
    assert step(second)
    kube.request("DELETE", "/apis/coordination.k8s.io/v1/namespaces/default/leases/waits")
    assert not step(first)
    assert not step(second)
    eventually(lambda: step(first), "nobody took a Lease that was deleted")
    assert heard == [0, 7, "lost", 65]


def test_with_a_client_ca_only_the_probes_need_no_certificate(rig):
    replica = rig.start(f"--client-ca={rig.kube.certificate}")
    eventually(lambda: replica.get("/healthz")[0] == 200, "it never started")
    with pytest.raises(OSError):
        replica.get("/healthz", replica.port)
    (tls := ssl.create_default_context(cafile=rig.kube.certificate)).load_cert_chain(rig.kube.certificate, rig.kube.key)
    assert replica.get("/healthz", replica.port, tls)[0] == 200
    replica.kill()
