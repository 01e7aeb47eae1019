import itertools
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.test_server.process import (
    MERGE,
    PLATFORM,
    TABLE,
    at,
    bearer,
    eventually,
    named,
    refusal,
    serving,
    summary,
    version_of,
    watching,
)
from tests.test_server.test_file_mode import FILE, save

NAMESPACES = "/api/v1/namespaces"
HURRIED = """
from pathlib import Path
from admission.server import Tokens, _streams, _watching
_streams._CHECK_SECONDS, _watching._BOOKMARK_SECONDS = 0.3, 0.1
authorize = Tokens.authorize
Tokens.authorize = lambda *arguments: authorize(*arguments) and not Path("revoked").exists()
kinds = admissions = ()
"""


@pytest.fixture(scope="module")
def hurried(tmp_path_factory):
    """Its timers are short and its limits low, and the file `revoked` takes every permission away."""
    (folder := tmp_path_factory.mktemp("hurried")).joinpath("hurried.py").write_text(HURRIED)
    with serving(folder, "--plugin=hurried.py", "--store=memory:", "--log-size=40", "--max-watches=2") as server:
        yield server
        assert "Traceback" not in server.log


def take(events, count):
    return [summary(each) for each in itertools.islice(events, count)]


def now(client, path):
    return version_of(client.get(path).json())


def open_by_hand(server, path):
    """A watch whose client reads the headers and no more."""
    plain = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=30)
    connection = server.tls.wrap_socket(plain, server_hostname="127.0.0.1")
    connection.sendall(
        f"GET {path}?watch=1 HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {server.token}\r\n\r\n".encode()
    )
    assert connection.recv(12) == b"HTTP/1.1 200"
    return connection


def flood(server, path):
    """More than the buffers of a connection hold."""
    for number in range(6):
        server.admin.post(path, json=named(f"large-{number}", {"data": {"A": "x" * (2 << 20)}}))


def test_a_watch_gives_each_change_after_a_list_in_order(each_server):
    admin, path = each_server.admin, at("functions", "watched")
    admin.post(path, json=named("before"))
    with watching(admin, path, resourceVersion=now(admin, path)) as events:
        written = [admin.post(path, json=named("a")).json()]
        admin.post(at("functions", "unwatched"), json=named("a"))
        admin.post(path, json=named("dry"), params={"dryRun": "All"})
        admin.patch(f"{path}/a", json={}, headers=MERGE)
        written.append(
            admin.patch(f"{path}/a/status", json={"status": {"observedGeneration": 1}}, headers=MERGE).json()
        )
        admin.delete(f"{path}/a")
        seen = [*itertools.islice(events, 3)]
    assert [*map(summary, seen)] == [("ADDED", "a"), ("MODIFIED", "a"), ("DELETED", "a")]
    assert [each["object"] for each in seen[:2]] == written
    with watching(admin, path, resourceVersion=version_of(written[0])) as events:
        assert [*itertools.islice(events, 2)] == seen[1:]


def test_an_object_comes_and_goes_with_the_selector(server):
    admin, path = server.admin, at("functions", "selected")
    with watching(admin, path, labelSelector="on", fieldSelector="metadata.name=a") as events:
        admin.post(path, json=named("b", labels={"on": ""}))
        admin.post(path, json=named("a"))
        for value in ("yes", None):
            last = admin.patch(f"{path}/a", json={"metadata": {"labels": {"on": value}}}, headers=MERGE).json()
        came, went = next(events), next(events)
    assert [summary(came), summary(went)] == [("ADDED", "a"), ("DELETED", "a")]
    assert (went["object"]["metadata"]["labels"], version_of(went["object"])) == ({"on": "yes"}, version_of(last))


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ({}, ["ADDED", "ADDED"]),
        ({"resourceVersion": "0", "allowWatchBookmarks": "true"}, ["ADDED", "ADDED"]),
        ({"sendInitialEvents": "true", "resourceVersion": "1"}, ["ADDED", "ADDED"]),
        ({"sendInitialEvents": "true", "allowWatchBookmarks": "true"}, ["ADDED", "ADDED", "BOOKMARK"]),
        ({"sendInitialEvents": "false"}, []),
    ],
)
def test_a_watch_starts_with_what_exists_oldest_first(server, query, first):
    admin, path = server.admin, at("functions", "initial")
    admin.delete(path)
    last = [admin.post(path, json=named(name)).json() for name in "ba"][-1]
    match = {"resourceVersionMatch": "NotOlderThan"} if "sendInitialEvents" in query else {}
    with watching(admin, path, **query, **match) as events:
        admin.delete(f"{path}/a")
        *seen, change = itertools.islice(events, len(first) + 1)
    assert [*map(summary, seen)] == [*zip(first, ["b", "a", None], strict=False)]
    assert summary(change) == ("DELETED", "a")
    for bookmark in seen[2:]:
        annotations = {"k8s.io/initial-events-end": "true"}
        assert bookmark["object"]["metadata"] == {"resourceVersion": version_of(last), "annotations": annotations}


def test_a_watch_ends_at_its_timeout_with_a_bookmark_and_a_future_version_is_gone(server):
    path = at("functions", "timed")

    def all_events(query):
        with watching(server.admin, path, timeoutSeconds=1, **query) as events:
            return [*events]

    start = now(server.admin, path)
    latest = version_of(server.admin.post(at("configmaps", "timed"), json=named("other")).json())
    server.admin.post(path, json=named("dry"), params={"dryRun": "All"})
    queries = {"resourceVersion": start, "allowWatchBookmarks": "true"}, {"resourceVersion": f"{start}0"}, {}
    with ThreadPoolExecutor() as pool:
        marked, [refused], silent = pool.map(all_events, queries)
    bookmark = {"apiVersion": "funcd.io/v1alpha1", "kind": "Function", "metadata": {"resourceVersion": latest}}
    assert marked == [{"type": "BOOKMARK", "object": bookmark}]
    assert (refused["type"], refused["object"]["code"], silent) == ("ERROR", 410, [])


def test_an_event_is_a_table_for_one_who_asks(server):
    created = server.admin.post(path := at("functions", "tabled"), json=named("a")).json()
    with watching(server.admin, path, TABLE) as events:
        table = next(events)["object"]
    assert (table["kind"], table["rows"][0]["cells"][0], version_of(table)) == ("Table", "a", version_of(created))


def test_a_version_that_is_too_old_is_one_error_event(hurried):
    start = now(hurried.admin, path := at("functions", "old"))
    for number in range(41):
        hurried.admin.post(path, json=named(f"f{number}"))
    with watching(hurried.admin, path, resourceVersion=start) as events:
        [event] = events
    assert (event["type"], event["object"]["reason"], event["object"]["code"]) == ("ERROR", "Expired", 410)


def test_bookmarks_keep_a_quiet_watch_within_reach_of_the_log(hurried):
    with watching(hurried.admin, path := at("functions", "quiet"), allowWatchBookmarks="true") as events:
        latest = version_of(hurried.admin.post(at("configmaps", "quiet"), json=named("other")).json())
        assert any(version_of(each["object"]) == latest for each in itertools.islice(events, 100))
        hurried.admin.post(path, json=named("a"))
        assert next(summary(each) for each in events if each["type"] != "BOOKMARK") == ("ADDED", "a")


def test_a_watch_ends_when_its_caller_may_no_longer_list(hurried):
    with watching(hurried.admin, at("functions", "revoked")) as events:
        (hurried.folder / "revoked").touch()
        try:
            assert [*events] == []
        finally:
            (hurried.folder / "revoked").unlink()


def has_room(server):
    with server.admin.stream("GET", at("functions", "room"), params={"watch": 1}) as response:
        return response.status_code == 200


def test_watches_are_limited_and_one_that_is_closed_makes_room(hurried):
    with watching(hurried.admin, at("functions", "room")):
        eventually(lambda: has_room(hurried))
        with watching(hurried.admin, NAMESPACES):
            refused = hurried.admin.get(at("functions", "room"), params={"watch": 1})
            assert (refusal(refused), refused.headers["Retry-After"]) == (429, "1")
            assert hurried.admin.get(at("functions", "room")).status_code == 200
        eventually(lambda: has_room(hurried))


def test_a_client_that_stops_reading_is_dropped_and_holds_up_nobody(hurried):
    path = at("configmaps", "stalled")
    with (
        open_by_hand(hurried, path) as stalled,
        watching(hurried.admin, path, fieldSelector="metadata.name=a") as events,
    ):
        flood(hurried, path)
        hurried.admin.post(path, json=named("a"))
        assert take(events, 1) == [("ADDED", "a")]
        eventually(lambda: has_room(hurried))
        received = 0
        while chunk := stalled.recv(1 << 20):
            received += len(chunk)
        assert received < 6 * (2 << 20)
    assert "without completing" not in hurried.log


def test_watchers_hold_no_thread_and_end_cleanly_at_shutdown(tmp_path):
    with serving(tmp_path, "--store=memory:") as server:
        idle = [open_by_hand(server, at("functions")) for _ in range(60)]
        assert len([*Path(f"/proc/{server.process.pid}/task").glob("*")]) < 30
        with open_by_hand(server, at("configmaps")), watching(server.admin, at("functions")) as events:
            flood(server, at("configmaps"))
            server.process.terminate()
            assert [*events] == []
            assert server.process.wait(20) == 0
        assert "ERROR" not in server.log and "unfinished" not in server.log
        for each in idle:
            each.close()


def test_in_file_mode_a_reload_gives_events(tmp_path):
    save(tmp_path, Function=named("f"), ConfigMap=named("c"))
    with serving(tmp_path, FILE) as server:
        kept, path = server.admin.get(at("configmaps")).json()["items"], f"{PLATFORM}/functions"
        with watching(server.admin, path, resourceVersion=now(server.admin, path)) as events:
            save(tmp_path, Function=named("g"), ConfigMap=named("c"))
            server.process.send_signal(signal.SIGHUP)
            assert take(events, 2) == [("ADDED", "g"), ("DELETED", "f")]
        assert server.admin.get(at("configmaps")).json()["items"] == kept
        assert refusal(server.admin.delete(at("functions"))) == 409


def test_namespaces_are_listed_and_announced_to_those_who_may_list_in_them(server):
    team = bearer("team-token")
    server.admin.post(at("functions", "listed"), json=named("a"))
    listed = server.admin.get(NAMESPACES).json()
    assert {"default", "listed"} <= {each["metadata"]["name"] for each in listed["items"]}
    assert "listed" not in server.admin.get(NAMESPACES, headers=team).text
    with (
        watching(server.admin, NAMESPACES, resourceVersion=version_of(listed), allowWatchBookmarks="true") as events,
        watching(server.admin, NAMESPACES, team) as own,
    ):
        for namespace in ("listed", "announced", "team"):
            server.admin.post(at("configmaps", namespace), json=named("first"))
        assert take(events, 1) == [("ADDED", "announced")]
        assert take(own, 1) == [("ADDED", "team")]
    with watching(server.admin, NAMESPACES, timeoutSeconds=1, fieldSelector="metadata.name=listed") as events:
        assert take(events, 2) == [("ADDED", "listed")]
    with watching(server.admin, NAMESPACES, resourceVersion=version_of(listed)) as after_a_gap:
        assert ("ADDED", "announced") in take(after_a_gap, len(server.admin.get(NAMESPACES).json()["items"]))
