import contextlib
import http.client
import itertools
import json
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.test_server.process import PLUGIN, at, bearer, eventually, failed_start, named, refusal, serving


def is_closed(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(server.url).port)) != 0


def test_a_slow_admission_stalls_no_probe_or_read_and_sigterm_finishes_it(tmp_path):
    with serving(tmp_path, f"--plugin={PLUGIN}") as server, ThreadPoolExecutor(1) as pool:
        slow = pool.submit(server.admin.post, at("configmaps"), json=named("slow", labels={"do": "wait"}))
        eventually((tmp_path / "waiting").exists)
        for path in ("/healthz", "/readyz", at("configmaps")):
            assert server.admin.get(path).status_code == 200
        idle = http.client.HTTPSConnection(server.url.removeprefix("https://"), context=server.tls)
        idle.request("GET", "/healthz")
        idle.getresponse().read()

        server.process.terminate()
        eventually(lambda: is_closed(server))
        assert not slow.done()
        (tmp_path / "go").touch()
        assert slow.result().status_code == 201
        assert server.process.wait(20) == 0  # a client that keeps its connection does not use up the grace period
        assert "Traceback" not in server.log
        idle.close()


SHORT_GRACE = "from admission.cli import _process\n_process._GRACE_SECONDS = 0.5\nkinds = admissions = ()\n"


def test_a_hung_rule_ends_with_the_grace_period_and_its_caller_gets_a_503(tmp_path):
    (tmp_path / "short.py").write_text(SHORT_GRACE)
    with serving(tmp_path, f"--plugin={PLUGIN}", "--plugin=short.py") as server, ThreadPoolExecutor(1) as pool:
        hung = pool.submit(server.admin.post, at("configmaps"), json=named("hung", labels={"do": "wait"}))
        eventually((tmp_path / "waiting").exists)
        server.process.terminate()
        assert server.process.wait(20) == 0
        assert refusal(hung.result()) == 503
        assert "Traceback" not in server.log


def test_a_plugins_thread_does_not_outlive_the_grace_period(tmp_path):
    thread = "import threading\nthreading.Thread(target=threading.Event().wait).start()\n"
    (tmp_path / "short.py").write_text(SHORT_GRACE + thread)
    with serving(tmp_path, "--plugin=short.py") as server:
        server.process.terminate()
        assert server.process.wait(20) == 0


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])
def test_no_signal_during_shutdown_kills(tmp_path, number):
    with serving(tmp_path) as server:
        server.process.terminate()
        while server.process.poll() is None:
            server.process.send_signal(number)
            time.sleep(0.002)
        assert server.process.returncode == 0
        assert "Traceback" not in server.log


def test_sigterm_lets_a_slow_client_read_a_large_answer_to_its_end(tmp_path):
    with serving(tmp_path) as server:
        for number in range(8):
            server.admin.post(at("configmaps"), json=named(f"c{number}", {"data": {"A": "x" * (2 << 20)}}))
        with server.admin.stream("GET", at("configmaps")) as response:
            server.process.terminate()
            eventually(lambda: is_closed(server))
            with pytest.raises(subprocess.TimeoutExpired):
                server.process.wait(0.5)
            assert len(json.loads(response.read())["items"]) == 8
        assert server.process.wait(20) == 0


def test_sigkill_loses_nothing_acknowledged_and_the_credentials_are_reused(tmp_path):
    acknowledged, numbers = [], itertools.count()

    def write(server):
        with contextlib.suppress(httpx.TransportError), server.client(bearer(server.token)) as client:
            while (number := next(numbers)) < 5000:
                acknowledged.append(client.post(at("configmaps"), json=named(f"c{number}")).json()["metadata"]["uid"])

    with serving(tmp_path) as first:
        writers = [threading.Thread(target=write, args=[first]) for _ in range(4)]
        for writer in writers:
            writer.start()
        eventually(lambda: len(acknowledged) > 100)
        first.process.kill()
        for writer in writers:
            writer.join()
        assert f"export KUBECONFIG={first.kubeconfig}" in first.log
        assert first.token not in first.log
    with serving(tmp_path) as second, httpx.Client(verify=first.tls, trust_env=False) as client:
        second.process.send_signal(signal.SIGHUP)
        eventually(lambda: "no files to reload" in second.log)
        stored = client.get(second.url + at("configmaps"), headers=bearer(first.token)).json()["items"]
        assert second.admin.get("/status").json() == {"mode": "store"}
    assert set(acknowledged) <= {each["metadata"]["uid"] for each in stored}
    private = [second.kubeconfig, *second.kubeconfig.parent.glob("*.token"), *second.kubeconfig.parent.glob("*.pem")]
    assert [file.stat().st_mode & 0o777 for file in private] == [0o600] * 3


def test_the_greeting_asks_for_a_token_if_the_kubeconfig_has_none(tmp_path):
    (tmp_path / "tokens.yaml").write_text(f"[{{token: {'3f9a' * 16}, subject: ann, role: writer}}]")
    with serving(tmp_path, "--token-file=tokens.yaml") as server:
        assert "kubectl apply -f FILE_OR_FOLDER --token " in server.log


def test_plain_http_still_needs_a_token(tmp_path):
    with serving(tmp_path, "--no-tls") as server:
        assert server.url.startswith("http://")
        assert [client.get("/apis").status_code for client in (server.admin, server.anonymous)] == [200, 401]


def test_a_given_certificate_is_served(server, tmp_path):
    [pem] = server.kubeconfig.parent.glob("*.pem")
    with serving(tmp_path, f"--tls-cert={pem}", f"--tls-key={pem}") as other:
        assert server.anonymous.get(f"{other.url}/healthz").text == "ok"


@pytest.mark.parametrize(
    ("arguments", "content", "says"),
    [
        (["--resources=file", "--store=memory:"], "", "exclude each other"),
        (["--resources=missing"], "", "missing"),
        (["--store=sqlite:///no/such/folder/state.db"], "", "no/such/folder"),
        (["--tls-cert=file"], "", "go together"),
        (["--tls-cert=file", "--tls-key=missing"], "", "missing"),
        (["--tls-cert=file", "--tls-key=file"], "hunter2", "PEM"),
        (["--token-file=file"], "[{token: hunter2, subject: a, role: owner}]", "role"),
        (["--token-file=file"], "[{token: hunter2, subject: a, role: reader, namespace: [a]}]", "namespaces"),
        (["--token-file=file"], "[]", "no token"),
        (["--port={busy}"], "", "cannot listen"),
    ],
)
def test_a_mistake_at_start_up_is_named_and_exits_2(tmp_path, arguments, content, says):
    (tmp_path / "file").write_text(content)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = failed_start(tmp_path, *(each.format(busy=busy.getsockname()[1]) for each in arguments))
    assert (result.returncode, says in result.stderr) == (2, True), result.stderr
    assert not any(each in result.stderr for each in ("Traceback", "hunter2"))
