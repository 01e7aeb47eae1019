import json
import signal
from concurrent.futures import ThreadPoolExecutor

from tests.test_server.process import MERGE, PLUGIN, at, eventually, failed_start, linking, named, refusal, serving

FILE = "--resources=managed.json"


def save(folder, **documents):
    items = [{"apiVersion": "funcd.io/v1alpha1", "kind": kind} | each for kind, each in documents.items()]
    (folder / "managed.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def reload(server, logged):
    before = server.log.count(logged)
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.log.count(logged) > before)
    return server.admin.get("/status").json()


def test_a_bad_file_stops_start_up_with_the_whole_report(tmp_path):
    save(tmp_path, Function=linking("a", "ghost"), ConfigMap=named("b", {"dta": {}}))
    result = failed_start(tmp_path, FILE)
    assert (result.returncode, result.stdout) == (1, "")
    assert all(each in result.stderr for each in ("managed.json:1:", "ghost", "dta"))


def test_every_write_is_409_and_only_a_known_caller_learns_the_path(tmp_path):
    save(tmp_path, Function=named("f"))
    one = at("functions") + "/f"
    writes = [("POST", at("functions")), ("DELETE", one), ("DELETE", f"{one}?dryRun=All"), ("DELETE", f"{one}-gone")]
    writes += [(method, path) for method in ("PUT", "PATCH") for path in (one, f"{one}/status")]
    with serving(tmp_path, FILE) as server:
        for method, path in writes:
            for body in (b"{}", b"{", b" " * (4 << 20)):
                response = server.admin.request(method, path, content=body, headers=MERGE)
                assert (refusal(response), "managed.json" in response.text) == (409, True)
            response = server.anonymous.request(method, path)
            assert (refusal(response), "managed" in response.text) == (401, False)
        assert server.admin.get(one).status_code == 200


def test_sighup_swaps_in_a_good_file_and_keeps_the_last_after_a_bad_one(tmp_path):
    save(tmp_path, Function=named("f", {"image": "${IMAGE}"}))
    (tmp_path / ".env").write_text("IMAGE=one\n")
    with serving(tmp_path, FILE, "--interpolate") as server:
        first = server.admin.get("/status").json()
        assert first == {**first, "mode": "file", "revision": 1, "counts": {"functions": 1}, "lastFailure": None}

        save(tmp_path, Function=linking("f", "ghost"), Secret=named("s", {"data": {"A": "hunter2!"}}))
        failed = reload(server, "WARNING admission.server the reload failed")
        assert failed | {"lastFailure": None} == first
        assert all("ghost" in text and "hunter2" not in text for text in (str(failed["lastFailure"]), server.log))
        (tmp_path / "managed.json").unlink()
        assert reload(server, "the reload failed")["revision"] == 1
        assert server.admin.get(at("functions") + "/f").json()["spec"]["image"] == "one"

        save(tmp_path, Function=named("f", {"image": "${IMAGE}"}))
        (tmp_path / ".env").write_text("IMAGE=two\n")
        second = reload(server, "reloaded")
        assert (second["revision"], second["lastFailure"], second["hash"] == first["hash"]) == (2, None, False)
        assert server.admin.get(at("functions") + "/f").json()["spec"]["image"] == "two"
        metrics = server.admin.get(server.metrics_url).text
        assert all(f'reloads_total{{outcome="{each}' in metrics for each in ('success"} 1.0', 'failure"} 2.0'))


def test_a_slow_reload_stalls_nothing(tmp_path):
    save(tmp_path, ConfigMap=named("old"))
    with serving(tmp_path, FILE, f"--plugin={PLUGIN}") as server, ThreadPoolExecutor(1) as pool:
        save(tmp_path, ConfigMap=named("new", labels={"do": "wait"}))
        reloaded = pool.submit(reload, server, "reloaded")
        eventually((tmp_path / "waiting").exists)
        for path in ("/healthz", "/readyz", "/status", at("configmaps") + "/old"):
            assert server.admin.get(path).status_code == 200
        (tmp_path / "go").touch()
        assert reloaded.result()["revision"] == 2


def test_sigterm_does_not_wait_for_a_hung_reload(tmp_path):
    save(tmp_path, ConfigMap=named("old"))
    with serving(tmp_path, FILE, f"--plugin={PLUGIN}") as server:
        save(tmp_path, ConfigMap=named("new", labels={"do": "wait"}))
        server.process.send_signal(signal.SIGHUP)
        eventually((tmp_path / "waiting").exists)
        server.process.terminate()
        assert server.process.wait(20) == 0


def test_a_sighup_during_start_up_is_kept_for_later(tmp_path):
    save(tmp_path, ConfigMap=named("c"))
    plugin = "import os, signal\nos.kill(os.getpid(), signal.SIGHUP)\nkinds = admissions = ()\n"
    (tmp_path / "early.py").write_text(plugin)
    with serving(tmp_path, FILE, "--plugin=early.py") as server:
        eventually(lambda: server.admin.get("/status").json()["revision"] == 2)
