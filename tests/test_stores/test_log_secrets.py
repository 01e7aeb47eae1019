"""A secret leaves the change log when it is replaced or deleted."""

import json
import random
import uuid

import attrs
import pytest

from admission import ControlPlane, pipeline_for
from admission.stores import open_store
from admission.stores._log_secrets import FORGET
from api_types import secret
from tests.objects import kind, make
from tests.releases import Processes, label
from tests.test_stores.kinds import connection_to


@attrs.frozen(kw_only=True)
class LoginSpec:
    user: str = ""
    password: str = attrs.field(repr=secret)


Login = kind("Login", LoginSpec)
APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def logged(url):
    with connection_to(url) as connection:
        return str(connection.execute("SELECT * FROM admission_log").fetchall())


def events(plane, kind, after):
    return [*plane.watch(kind, after=after, timeout=0)]


def test_the_log_holds_just_the_current_secrets_and_every_event(any_url):
    chance, current, written = random.Random(23), {}, []
    with open_store(any_url, [Login]) as store:
        plane = ControlPlane(store, pipeline_for([Login]))
        start = plane.list(Login).version
        for turn in range(40):
            name, action = chance.choice("ab"), chance.choice(["rotate", "label", "delete"])
            if name not in current or action == "rotate":
                current[name] = f"secret-{turn}-"
                copy = {"annotations": {APPLIED: json.dumps({"password": current[name]})}}
                plane.apply([make(Login, name, user=name, password=current[name], metadata=copy)])
            elif action == "label":
                plane.patch(Login, "team", name, label(str(turn)))
            else:
                plane.delete(Login, "team", name)
                del current[name]
            written.append(name)
            seen, _ = store.change_log.read([Login], int(start), 100)
            assert [each.object.spec.user for each in seen] == written
            assert seen[-1].object.spec.password == current.get(name, "")
            objects = [obj.to_dict() for each in seen for obj in (each.object, each.previous) if obj is not None]
            text = str(objects) + ("" if any_url == "memory:" else logged(any_url))
            assert {f"secret-{each}-" for each in range(40) if f"secret-{each}-" in text} == {*current.values()}


def test_a_secret_that_is_replaced_within_one_transaction_is_never_logged(any_url):
    with open_store(any_url, [Login]) as store:
        start = store.change_log.version()
        with store.transaction({"team"}) as transaction:
            for password in ("first", "second"):
                transaction.put(make(Login, "a", password=password))
        assert [each.object.spec.password for each in store.change_log.read([Login], start, 9)[0]] == ["", "second"]


def test_an_open_watch_that_lags_gets_no_replaced_secret(any_url):
    with open_store(any_url, [Login]) as store:
        plane = ControlPlane(store, pipeline_for([Login]))
        start = plane.list(Login).version
        plane.create(make(Login, "other", password="x"))
        quick, slow = (plane.watch(Login, after=start, timeout=10) for _ in range(2))
        next(quick), next(slow)
        for password in ("first", "second"):
            plane.apply([make(Login, "a", password=password)])
            assert next(quick).object.spec.password == password
        assert [next(slow).object.spec.password for _ in range(2)] == ["", "second"]
        quick.close(), slow.close()


def test_an_event_whose_secret_cannot_be_empty_keeps_its_metadata(any_url):
    key = kind("Key", attrs.make_class("Spec", {"id": attrs.field(type=uuid.UUID, repr=secret)}, frozen=True))
    with open_store(any_url, [key]) as store:
        plane = ControlPlane(store, pipeline_for([key]))
        start = plane.list(key).version
        *_, [last] = [plane.apply([make(key, "a", id=str(uuid.uuid4()))]) for _ in range(2)]
        seen = [(each.object.metadata.name, each.object.spec) for each in events(plane, key, start)]
        assert seen == [("a", None), ("a", last.spec)]


def test_removing_secrets_reads_only_the_entries_that_still_have_them(database_url):
    open_store(database_url, [Login]).close()
    explain = "EXPLAIN QUERY PLAN" if database_url.startswith("sqlite") else "EXPLAIN"
    with connection_to(database_url) as connection:
        plan = connection.execute(f"{explain} {FORGET}".replace("?", "'a'")).fetchall()
    assert "admission_log_secrets" in str(plan)


def test_the_memory_log_forgets_the_events_that_it_has_pruned():
    plane = ControlPlane(open_store("memory:", [Login], log_size=2), pipeline_for([Login]))
    plane.create(make(Login, "a", password="first"))
    start = [plane.patch(Login, "team", "a", label(each)) for each in "xyz"][-2].metadata.resource_version
    plane.delete(Login, "team", "a")
    assert [each.object.spec.password for each in events(plane, Login, start)] == ["", ""]


@pytest.mark.parametrize("remove", ["delete", "drop"])
def test_a_class_that_lacks_the_secret_field_removes_it_from_the_log_too(database_url, remove):
    older = kind("Login", {"user": (str, "")})
    with Processes(database_url) as start:
        start(Login).create(make(Login, "a", password="swordfish"))
        start(older).patch(older, "team", "a", label())
        if remove == "delete":
            start(older).delete(older, "team", "a")
        else:
            start.store(older).migrate(drop_unknown=True)
    assert "swordfish" not in logged(database_url)


def test_migrate_removes_the_old_values_of_a_field_that_has_become_secret(database_url):
    plain = kind("Login", {"user": (str, ""), "password": str})
    with Processes(database_url) as start:
        for password in ("swordfish", "second"):
            start(plain).apply([make(plain, "a", password=password)])
        start.store(Login).migrate()
    assert "swordfish" not in logged(database_url)
