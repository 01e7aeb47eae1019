import pytest
from sqlalchemy import create_engine

from admission import ControlPlane, Pipeline, Request, builtin
from admission.stores import open_store
from admission.testing import assert_allowed, assert_denied, stored
from api_types.v1alpha1 import KINDS, Bucket, KVStore
from docs.examples.probers import FolderBlobs, SqlKeys, entries
from fault import Conflict, Internal
from tests.objects import make

NAMES = ["team/a/raw2/x", "team/a/deep/er/x", "team/a/raw", "team/abc/x", "team/50%/x", "team/x_y/x", "team/é/x"]
ANSWERS = {
    "": True,
    "team/a/": True,
    "team/a/ra": True,
    "team/a/raw2/": True,
    "team/a/raw2/x": True,
    "team/a/deep/": True,
    "team/50%/": True,
    "team/x_y/": True,
    "team/é/": True,
    "team/a/raw/": False,
    "team/ab/": False,
    "team/a_c/": False,
    "team/%/": False,
    "team/*/": False,
    "TEAM/a/": False,
    "team/abc/../a/": False,
    "team/' OR ''='": False,
    "/": False,
    "zzz": False,
}


@pytest.fixture
def engine(database_url):
    engine = create_engine(database_url.replace("postgresql://", "postgresql+psycopg://"))
    entries.create(engine)
    yield engine
    engine.dispose()


def add_keys(engine, *keys):
    with engine.begin() as connection:
        connection.execute(entries.insert(), [{"key": key.encode(), "value": b""} for key in keys])


def add_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def plane_with(obj, **probers):
    plane = ControlPlane(open_store("memory:", KINDS), Pipeline(builtin.admissions(**probers)))
    plane.create(obj)
    return plane


def bucket(*prefixes):
    return make(Bucket, "media", prefixes=[{"name": name} for name in prefixes])


def test_a_prefix_of_keys_is_plain_text(engine):
    add_keys(engine, *NAMES)
    assert {prefix: SqlKeys(engine).has_any(prefix) for prefix in ANSWERS} == ANSWERS


def test_a_prefix_of_files_is_plain_text(tmp_path):
    add_files(tmp_path, *NAMES)
    assert {prefix: FolderBlobs(tmp_path).has_any(prefix) for prefix in ANSWERS} == ANSWERS


def test_a_kv_store_can_be_deleted_once_its_own_keys_are_gone(engine):
    plane = plane_with(make(KVStore, "raw"), kv_prober=SqlKeys(engine))
    add_keys(engine, "team/raw/users/1", "team/raw2/users/1", "team/raw-old/users/1", "other/raw/users/1")
    with pytest.raises(Conflict, match="still holds keys"):
        plane.delete(KVStore, "team", "raw")
    with engine.begin() as connection:
        connection.execute(entries.delete().where(entries.c.key == b"team/raw/users/1"))
    plane.delete(KVStore, "team", "raw")
    assert plane.list(KVStore) == []


def test_wildcards_in_a_stored_name_match_only_themselves(engine):
    rule = builtin.KVStoreDeletionProtection(SqlKeys(engine))
    add_keys(engine, "team/abc/1", "team/x_%/1")
    assert_allowed(rule, Request.delete(make(KVStore, "a_%"), store=stored()))
    assert_denied(rule, Request.delete(make(KVStore, "x_%"), store=stored()), code="holds-data")


def test_a_missing_table_does_not_pass_for_empty(engine):
    plane = plane_with(make(KVStore, "raw"), kv_prober=SqlKeys(engine))
    entries.drop(engine)
    with pytest.raises(Internal, match="the prober failed"):
        plane.delete(KVStore, "team", "raw")


def test_only_a_prefix_that_holds_files_is_protected(tmp_path):
    plane = plane_with(bucket("raw", "raw2"), blob_prober=FolderBlobs(tmp_path))
    add_files(tmp_path, "team/media/raw2/2020/.hidden")
    (tmp_path / "team/media/raw/empty").mkdir(parents=True)
    plane.update(bucket("raw2"))
    with pytest.raises(Conflict, match='"raw2" still holds objects'):
        plane.delete(Bucket, "team", "media")
    (tmp_path / "team/media/raw2/2020/.hidden").unlink()
    plane.delete(Bucket, "team", "media")
    assert plane.list(Bucket) == []


def test_a_link_is_followed_to_the_prefix_and_is_an_object_below_it(tmp_path):
    for folder in ("root", "disk/full", "disk/empty"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "root/team").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/full/loop").symlink_to(tmp_path / "disk/full")
    prober = FolderBlobs(tmp_path / "root")
    assert (prober.has_any("team/full/"), prober.has_any("team/empty/")) == (True, False)


def test_a_missing_root_does_not_pass_for_empty(tmp_path):
    plane = plane_with(bucket("raw"), blob_prober=FolderBlobs(tmp_path / "unmounted"))
    with pytest.raises(Internal, match="the prober failed"):
        plane.delete(Bucket, "team", "media")
