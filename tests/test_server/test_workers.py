import contextlib
import http.client
import os
import re
import signal
from pathlib import Path

import httpx
import pytest

from tests.test_server.process import at, bearer, eventually, failed_start, named, serving
from tests.test_server.test_process import is_closed

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="it looks for the workers in /proc")


def workers_of(server):
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(each) for each in children if "spawn_main" in Path(f"/proc/{each}/cmdline").read_text()]


def has_ended(pid):
    return not Path(f"/proc/{pid}").exists() or ") Z " in Path(f"/proc/{pid}/stat").read_text()


def test_workers_share_the_port_and_the_metrics_and_stop_together(tmp_path, postgres_url):
    with serving(tmp_path, "--workers=2", ADMISSION_STORE=postgres_url) as server:
        [worker] = workers_of(server)
        written = int(re.search(r"wchar: (\d+)", Path(f"/proc/{worker}/io").read_text())[1])
        for number in range(24):
            with server.client(bearer(server.token)) as client:
                assert client.post(at("functions"), json=named(f"f{number}")).status_code == 201
        assert int(re.search(r"wchar: (\d+)", Path(f"/proc/{worker}/io").read_text())[1]) > written
        assert 'kind="Function",operation="create"} 24.0' in server.admin.get(server.metrics_url).text
        port = server.url.rpartition(":")[2]
        assert (
            "cannot listen"
            in failed_start(tmp_path, "--workers=2", f"--port={port}", ADMISSION_STORE=postgres_url).stderr
        )
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert has_ended(worker)


@pytest.mark.parametrize("victim", ["worker", "first"])
def test_no_process_outlives_another(tmp_path, postgres_url, victim):
    with serving(tmp_path, "--workers=2", ADMISSION_STORE=postgres_url) as server:
        [worker] = workers_of(server)
        os.kill(worker if victim == "worker" else server.process.pid, signal.SIGKILL)
        assert server.process.wait(60) != 0
        eventually(lambda: has_ended(worker))


def test_a_worker_that_hangs_fails_the_scrape_until_it_goes_on(tmp_path, postgres_url):
    with serving(tmp_path, "--workers=2", ADMISSION_STORE=postgres_url) as server:
        [worker] = workers_of(server)
        os.kill(worker, signal.SIGSTOP)
        try:
            assert server.admin.get(server.metrics_url).status_code == 503
        finally:
            os.kill(worker, signal.SIGCONT)
        assert server.admin.get(server.metrics_url).status_code == 200


def test_a_worker_that_cannot_start_says_why_with_no_traceback(tmp_path, postgres_url):
    plugin = "import multiprocessing\nkinds = []\nif multiprocessing.parent_process():\n    import no_such_module\n"
    (tmp_path / "plugin.py").write_text(plugin)
    result = failed_start(tmp_path, "--workers=2", "--plugin=plugin.py", ADMISSION_STORE=postgres_url)
    assert result.returncode == 2
    cause, verdict = result.stderr.splitlines()
    assert "plugin.py" in cause
    assert verdict == "Error: a worker could not start"


def test_workers_need_postgres(tmp_path):
    assert "more than one worker needs PostgreSQL" in failed_start(tmp_path, "--workers=2").stderr


def test_sigterm_stops_the_workers_while_the_first_process_still_has_a_request(tmp_path, postgres_url):
    with serving(tmp_path, "--workers=2", ADMISSION_STORE=postgres_url) as server, contextlib.ExitStack() as uploads:
        address = ("127.0.0.1", httpx.URL(server.url).port)
        for _ in range(16):  # some reach each process
            upload = http.client.HTTPSConnection(*address, context=server.tls)
            uploads.callback(upload.close)
            headers = {**server.admin.headers, "content-type": "application/json", "content-length": "99"}
            upload.request("POST", at("functions"), b"{", headers)
        server.process.terminate()
        eventually(lambda: is_closed(server))
        assert server.process.poll() is None
