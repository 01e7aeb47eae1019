import contextlib
import logging
import secrets
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import fault
from admission._storage import having_waited
from admission.stores import lock_postgres, open_store
from admission.stores._format import POSTGRES, upgrade
from tests.objects import make
from tests.postgres import free_port, pooling, running_postgres
from tests.test_stores.kinds import KINDS, SEATS, Seat, Task, Zone, connection_to, names, plane_on, run_script, task


def test_a_write_waits_only_for_its_own_namespace_and_the_cluster_scope(postgres_url):
    with open_store(postgres_url, KINDS) as replica, open_store(postgres_url, KINDS, lock_timeout=0.05) as store:
        plane = plane_on(store)
        with replica.transaction({"busy"}), store.transaction({"also-busy"}):
            plane.create(task("a", namespace="free"))
            for blocked in ([task("a", namespace="busy")], [make(Zone, "z")], [task("b"), task("b", namespace="free")]):
                with pytest.raises(fault.Unavailable, match="held the lock"):
                    plane.apply(blocked)
        plane.create(make(Zone, "z"))


def test_a_crowd_waiting_for_one_namespace_leaves_connections_for_the_others(postgres_url):
    with open_store(postgres_url, KINDS) as store, ThreadPoolExecutor(24) as threads:
        plane = plane_on(store)
        with store.transaction({"team"}):
            crowd = [threads.submit(plane.create, task(f"t{number}")) for number in range(24)]
            plane.create(task("a", namespace="free"))
            assert not any(each.done() for each in crowd)
        assert len([each.result() for each in crowd]) == store.count(Task, "team")


def waiting_for_locks(connection):
    statement = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
    return connection.execute(statement).fetchone()[0]


def test_writers_that_wait_for_another_replica_leave_connections_for_reads_and_free_namespaces(postgres_url):
    busy = [f"n{number}" for number in range(30)]
    with (
        open_store(postgres_url, KINDS, lock_timeout=60) as store,
        ThreadPoolExecutor(len(busy)) as threads,
        connection_to(postgres_url) as watcher,
    ):
        plane = plane_on(store)
        with psycopg.connect(postgres_url) as replica:
            for namespace in busy:
                lock_postgres(lambda statement: replica.execute(statement).fetchone()[0], [namespace])
            crowd = [threads.submit(plane.create, task("a", namespace=namespace)) for namespace in busy]
            while len(store._queues) < len(busy) or waiting_for_locks(watcher) < 4:
                time.sleep(0.01)
            plane.create(task("a", namespace="free"))
            assert store.count(Task, None) == 1
            assert not any(each.done() for each in crowd)
        assert len([each.result() for each in crowd]) == store.count(Task, None) - 1


def test_writes_in_progress_leave_connections_for_reads(postgres_url):
    with open_store(postgres_url, KINDS, lock_timeout=0.2) as store, contextlib.ExitStack() as writes:
        with pytest.raises(fault.Unavailable, match="held the lock"):
            for number in range(30):
                writes.enter_context(store.transaction({f"n{number}"}))
        assert number == 16
        assert store.list(Task, None) == []


def test_each_lock_gets_only_what_is_left_of_the_timeout(postgres_url):
    def left(sql):
        return int(sql.query("SELECT setting FROM pg_settings WHERE name = 'lock_timeout'")[0][0]) / 1000

    def write():
        with having_waited(100), store._locked({"team"}) as sql:
            return left(sql)

    with (
        open_store(postgres_url, KINDS) as replica,
        open_store(postgres_url, KINDS, lock_timeout=200) as store,
        connection_to(postgres_url) as watcher,
        ThreadPoolExecutor(1) as thread,
    ):
        with replica.transaction({None}):
            second_wait = thread.submit(write)
            while not waiting_for_locks(watcher):
                time.sleep(0.01)
            time.sleep(0.2)
        assert 0 < second_wait.result() <= 200 - 100 - 0.2


def test_a_transaction_that_the_server_ends_for_idling_is_unavailable(postgres_url):
    open_store(postgres_url, KINDS).close()
    with open_store(f"{postgres_url}?options=-cidle_in_transaction_session_timeout%3D500", KINDS) as store:
        with pytest.raises(fault.Unavailable), store.transaction({"team"}) as transaction:
            transaction.put(task("a"))
            with connection_to(postgres_url) as watcher:
                while watcher.execute("SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction'").rowcount:
                    time.sleep(0.05)
        plane_on(store).create(task("b"))
        assert names(store.list(Task, None)) == ["b"]


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_any_text_is_kept_whatever_the_encoding(postgres, encoding, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "SQL_ASCII")
    url = postgres.database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    with open_store(url, KINDS) as store:
        created = plane_on(store).create(task("a", note="café 雪"))
    with open_store(url, KINDS) as store:
        assert store.list(Task, None) == [created]


@pytest.mark.parametrize("template", ["{server}/{database}?user={role}", "{server}?dbname={database}&user={role}"])
def test_a_parameter_may_hold_an_at_sign(postgres_url, template):
    role, (server, _, database) = f"{secrets.token_hex(4)}@127.0.0.1", postgres_url.rpartition("/")
    run_script(postgres_url, f'CREATE ROLE "{role}" LOGIN SUPERUSER')
    url = template.format(server=server.replace("postgres@", ""), database=database, role=role)
    with open_store(url, KINDS) as store:
        assert store._sql.query("SELECT current_user") == [(role,)]


@pytest.mark.parametrize(
    ("variable", "parameters", "name"),
    [(None, "", "admission"), ("billing", "", "billing"), ("billing", "?application_name=url", "url")],
)
def test_the_environment_outranks_the_defaults(postgres_url, monkeypatch, variable, parameters, name):
    monkeypatch.delenv("PGAPPNAME", raising=False)
    if variable:
        monkeypatch.setenv("PGAPPNAME", variable)
    with open_store(postgres_url + parameters, KINDS) as store:
        assert store._sql.query("SHOW application_name") == [(name,)]


def test_a_pooler_in_transaction_mode_keeps_the_rules_and_passes_on_no_setting(postgres, postgres_url):
    with pooling(postgres, postgres_url) as url, open_store(url, KINDS) as one, open_store(url, KINDS) as two:
        planes = [plane_on(one), plane_on(two)]
        with ThreadPoolExecutor(8) as threads:
            seats = [make(Seat, f"s{number}", namespace=f"n{number // 10}") for number in range(100)]
            writes = [threads.submit(planes[number % 2].create, seat) for number, seat in enumerate(seats)]
        assert {type(each.exception()) for each in writes} == {type(None), fault.Forbidden}
        assert [one.count(Seat, f"n{number}") for number in range(10)] == [SEATS] * 10
        with connection_to(url) as other_program:
            assert {other_program.execute("SHOW enable_seqscan").fetchone() for _ in range(4)} == {("on",)}


@pytest.fixture
def public_store(postgres_url):
    with open_store(postgres_url, KINDS) as store:
        plane_on(store).create(task("of-public"))
        yield store


@pytest.mark.parametrize(
    ("schema", "path"), [("tenant", "tenant,public"), ("tenant", "$user,Tenant,public"), ('"A,b"', '"A,b",public')]
)
def test_the_first_schema_of_the_search_path_gets_a_store_of_its_own(postgres_url, public_store, schema, path):
    run_script(postgres_url, f"CREATE SCHEMA {schema}")
    url = f"{postgres_url}?options=-csearch_path%3D{path}"
    with pytest.warns(RuntimeWarning, match='not the store in "public"'):
        with pytest.raises(fault.Unavailable, match="empty"):
            open_store(url, KINDS, read_only=True)
        with open_store(url, KINDS) as store:
            plane_on(store).create(task("of-tenant"))
    with open_store(url, KINDS) as store:
        assert names(store.list(Task, None)) == ["of-tenant"]
    assert names(public_store.list(Task, None)) == ["of-public"]


@pytest.mark.parametrize(("path", "says"), [("tenant,public", '"tenant"'), ("", "a schema")])
def test_a_missing_first_schema_is_refused(postgres_url, public_store, path, says):
    with pytest.raises(fault.Unavailable, match=says):
        open_store(f"{postgres_url}?options=-csearch_path%3D{path}", KINDS)


def test_a_new_schema_named_after_the_user_does_not_hide_the_store(postgres_url, public_store):
    run_script(postgres_url, "CREATE SCHEMA postgres")
    with open_store(postgres_url, KINDS) as store:
        assert names(store.list(Task, None)) == ["of-public"]


def test_a_set_over_more_namespaces_than_the_server_has_locks_takes_one(postgres_url):
    namespaces = {f"n{number}" for number in range(20_000)}
    with (
        open_store(postgres_url, KINDS) as store,
        store.transaction(namespaces),
        connection_to(postgres_url) as connection,
    ):
        held = connection.execute(
            "SELECT mode FROM pg_locks JOIN pg_database d ON d.oid = database"
            " WHERE locktype = 'advisory' AND datname = current_database()"
        )
        assert held.fetchall() == [("ExclusiveLock",)]


def test_the_servers_own_defaults_change_neither_isolation_nor_plans(postgres_url):
    database = postgres_url.rpartition("/")[2]
    run_script(postgres_url, f"ALTER DATABASE {database} SET default_transaction_isolation = 'repeatable read'")
    run_script(postgres_url, f"ALTER DATABASE {database} SET jit = on")
    with open_store(postgres_url, KINDS) as store, store._locked({"team"}) as sql:
        assert sql.query("SHOW transaction_isolation") == [("read committed",)]
        assert "JIT" not in str(sql.query("EXPLAIN SELECT format FROM admission_meta"))


def test_a_restart_mid_run_loses_nothing_acknowledged_and_the_next_write_works():
    with running_postgres() as server, open_store(server.database(), KINDS) as store:
        plane, acknowledged = plane_on(store), []

        def write_until_refused(namespace):
            for number in range(100_000):
                acknowledged.extend(plane.apply([task(f"{half}{number}", namespace=namespace) for half in "ab"]))

        with ThreadPoolExecutor(3) as threads:
            writers = [threads.submit(write_until_refused, f"n{number}") for number in range(3)]
            while len(acknowledged) < 40 and not any(each.done() for each in writers):
                time.sleep(0.01)
            server.stop()
        assert [type(each.exception()) for each in writers] == [fault.Unavailable] * 3
        with pytest.raises(fault.Unavailable, match="cannot be reached"):
            plane.create(task("meanwhile"))
        server.start()
        plane.create(task("after"))
        stored = store.list(Task, None)
        assert set(acknowledged) <= set(stored)
        assert store.count(Task, None) == len(stored)
        assert sum(name[0] == "b" for name in names(stored)) * 2 + 1 == len(stored)

        server.stop()
        server.start()
        plane.create(task("after-an-idle-restart"))


def test_a_connection_lost_inside_a_transaction_stores_nothing(postgres_url):
    with open_store(postgres_url, KINDS) as store:
        with pytest.raises(fault.Unavailable), store.transaction({"team"}) as transaction:
            transaction.put(task("a"))
            assert transaction.count(Task, "team") == 1
            [(backend,)] = transaction.with_stubs._sql.query("SELECT pg_backend_pid()")
            run_script(postgres_url, f"SELECT pg_terminate_backend({backend}, 5000)")
        plane_on(store).create(task("b"))
        assert names(store.list(Task, None)) == ["b"]


def test_a_server_that_only_reads_is_unavailable(postgres_url):
    open_store(postgres_url, KINDS).close()
    url = f"{postgres_url}?options=-cdefault_transaction_read_only%3Don"
    with open_store(url, KINDS) as store, pytest.raises(fault.Unavailable, match="read-only"):
        plane_on(store).create(task("a"))


def test_the_ddl_run_by_hand_gives_a_store_to_a_role_that_cannot_create(postgres_url):
    role = f"role_{secrets.token_hex(4)}"
    run_script(postgres_url, f"CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    url = postgres_url.replace("postgres@", f"{role}@")
    with pytest.raises(fault.Internal, match="permission denied"):
        open_store(url, KINDS)
    run_script(postgres_url, ";\n".join(upgrade(POSTGRES, 0)))
    run_script(postgres_url, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
    with open_store(url, KINDS) as store:
        plane_on(store).apply([task("a"), task("b", "a")])
        with pytest.raises(fault.Conflict):
            plane_on(store).delete(Task, "team", "a")


URLS = [
    "postgresql://postgres:{0}{1}@127.0.0.1:{closed}/db",
    "postgresql://postgres:{0}{1}@127.0.0.1:{port}/missing",
    "postgresql://nobody:{0}%40{1}@127.0.0.1:{port}/postgres",
    "postgresql://127.0.0.1:{port}/missing?password={0}{1}",
    "postgresql://127.0.0.1:{port}/missing?password={0}&{1}",
    "postgresql://127.0.0.1:{port}/missing?password={0}={1}",
    "postgresql://127.0.0.1:{port}/missing?password={0}@{1}",
    "postgresql://127.0.0.1:{port}?password={0}@{1}",
    "postgresql://postgres:{0}{1}@127.0.0.1:{port}/missing?sslmode=nonsense",
    "postgresql://postgres:{0}{1}@127.0.0.1:{port}/missing?connect_timeout=soon",
    "postgresql://postgres:{0}{1}@127.0.0.1:{port}/missing?nonsense=1",
    "postgresql://postgres:{0}{1}@127.0.0.1:port/missing",
    "postgresql://postgres:{0}{1}@[::1/missing",
    "postgresql://127.0.0.1:{0}{1}/missing",
    *(f"postgresql://postgres:{{0}}{odd}{{1}}@127.0.0.1:{{closed}}/db" for odd in (*"@/?#% :\0\udcff", "%00", "%ff")),
    "postgresql+psycopg://postgres:{0}{1}@127.0.0.1:{port}/postgres",
    "host=127.0.0.1 password={0}{1}",
]


@pytest.mark.parametrize("template", URLS, ids=ascii)
def test_a_password_is_in_no_message_chained_exception_or_log(postgres, template, caplog, capfd, monkeypatch):
    def connect(real=psycopg.connect, **settings):
        assert settings["host"] == "127.0.0.1", "part of the password was taken for the host"
        return real(**settings)

    monkeypatch.setattr(psycopg, "connect", connect)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    halves = f"x{secrets.token_hex(5)}", f"x{secrets.token_hex(5)}"
    with pytest.raises((ValueError, fault.Unavailable)) as refusal:
        open_store(template.format(*halves, port=postgres.port, closed=free_port()), KINDS)
    said, error = [caplog.text, *capfd.readouterr(), *traceback.format_exception(refusal.value)], refusal.value
    while error:
        said.append(repr(error))
        error = error.__cause__ or error.__context__
    assert not [text for text in said if halves[0] in text or halves[1] in text]


def test_a_store_that_works_logs_and_shows_no_password(postgres_url, caplog):
    caplog.set_level(logging.DEBUG, "psycopg")
    with open_store(postgres_url.replace("postgres@", "postgres:hunter2@"), KINDS) as store:
        plane_on(store).create(task("a"))
    assert caplog.records
    assert "hunter2" not in caplog.text + repr(store)
