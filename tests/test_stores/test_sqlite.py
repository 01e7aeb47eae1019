import contextlib
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import fault
from admission.stores import open_store
from tests.test_stores.kinds import KINDS, Task, connection_to, names, plane_on, task

NOBODY = 65534


@pytest.fixture
def file(tmp_path):
    return tmp_path / "state.db"


@pytest.fixture
def ordinary_folder():
    """A folder, with this process acting as a user whom permissions bind."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if os.geteuid() == 0:
            open_store(f"sqlite:///{folder}/imports.db", KINDS).close()  # that user may be unable to read the source
            shutil.chown(folder, NOBODY)
            os.seteuid(NOBODY)
            stack.callback(os.seteuid, 0)
        yield folder


def test_a_new_file_is_for_its_owner_only_and_commits_durably(file):
    with open_store(f"sqlite:///{file}", KINDS) as store, store._locked({None}) as sql:
        assert {stat.S_IMODE(each.stat().st_mode) for each in file.parent.iterdir()} == {0o600}
        assert sql.query("PRAGMA synchronous") == [(2,)]


def test_a_path_is_taken_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    open_store("sqlite:///a b?mode=memory#%41é.db", KINDS).close()
    assert [each.name for each in tmp_path.iterdir()] == ["a b?mode=memory#%41é.db"]


@pytest.mark.parametrize("parameters", ["?timeout=5", "?mode=ro&uri=true", "?nolock", "?"])
def test_parameters_are_refused_and_make_no_file(file, parameters):
    with pytest.raises(ValueError, match="takes no parameters"):
        open_store(f"sqlite:///{file}{parameters}", KINDS)
    assert list(file.parent.iterdir()) == []


@pytest.mark.parametrize("suffix", ["", "-wal", "-shm"])
@pytest.mark.parametrize("replaced", [False, True])
def test_a_removed_or_replaced_file_is_unavailable_until_it_is_back(file, suffix, replaced):
    with open_store(f"sqlite:///{file}", KINDS) as store:
        plane, lost = plane_on(store), Path(f"{file}{suffix}")
        plane.create(task("a"))
        aside = lost.rename(file.with_name("aside"))
        if replaced:
            lost.touch()
        for use in (lambda: plane.create(task("b")), lambda: store.list(Task, None)):
            with pytest.raises(fault.Unavailable, match="removed or replaced"):
                use()
        aside.replace(lost)
        plane.create(task("c"))
        assert names(store.list(Task, None)) == ["a", "c"]


def test_a_write_during_which_the_file_is_removed_is_not_acknowledged(file):
    with (
        open_store(f"sqlite:///{file}", KINDS) as store,
        pytest.raises(fault.Unavailable, match="removed or replaced"),
        store.transaction({"team"}) as transaction,
    ):
        transaction.put(task("a"))
        file.unlink()


def test_a_file_that_is_no_database_is_refused_untouched(file):
    file.write_text(text := "apiVersion: example.com/v1\n" * 100)
    with pytest.raises(fault.Internal, match="not a database"):
        open_store(f"sqlite:///{file}", KINDS)
    assert file.read_text() == text
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(("path", "read_only"), [("missing/state.db", False), ("", False), ("state.db", True)])
def test_a_path_that_cannot_be_opened_is_unavailable(tmp_path, path, read_only):
    with pytest.raises(fault.Unavailable, match="open"):
        open_store(f"sqlite:///{tmp_path}/{path}", KINDS, read_only=read_only)
    assert list(tmp_path.iterdir()) == []


def test_a_lock_held_by_another_program_is_unavailable_until_it_goes(file):
    with open_store(url := f"sqlite:///{file}", KINDS, lock_timeout=0.05) as store:
        with connection_to(url) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(fault.Unavailable, match="held the lock"):
                plane_on(store).create(task("a"))
            open_store(url, KINDS, lock_timeout=0.05).close()
        plane_on(store).create(task("a"))


def test_a_read_only_file_is_unavailable_until_it_is_writable_again(ordinary_folder):
    file = ordinary_folder / "state.db"
    with open_store(url := f"sqlite:///{file}", KINDS) as store:
        plane_on(store).create(task("a"))
    file.chmod(0o400)
    with open_store(url, KINDS) as store:
        with pytest.raises(fault.Unavailable, match="readonly"):
            plane_on(store).create(task("b"))
        assert names(store.list(Task, None)) == ["a"]
        file.chmod(0o600)
        plane_on(store).create(task("b"))
        assert names(store.list(Task, None)) == ["a", "b"]


FULL_DISK = """
import resource, sys
import fault
from admission.stores import open_store
from tests.test_stores.kinds import KINDS, Task, names, plane_on, task

store = open_store(sys.argv[1], KINDS)
plane, large = plane_on(store), [task(f"t{number}", "a", extra="x" * 100_000) for number in range(int(sys.argv[2]))]
plane.create(task("a"))
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
try:
    plane.apply(large)
except fault.Unavailable:
    print(names(store.list(Task, None)), store.count(Task, None), [*store.referrers(Task, None, "spec.links[]", "a")])
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
plane.apply(large)
print(store.count(Task, None))
"""


@pytest.mark.parametrize("objects", [5, 40], ids=["at the commit", "before the commit"])
def test_a_full_disk_is_unavailable_with_nothing_half_written(file, objects):
    command = [sys.executable, "-B", "-c", FULL_DISK, f"sqlite:///{file}", str(objects)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=60)
    assert (done.stdout, done.stderr) == (f"['a'] 1 []\n{objects + 1}\n", "")


def test_a_transaction_whose_failure_was_caught_does_not_commit(file):
    with open_store(f"sqlite:///{file}", KINDS) as store:
        with pytest.raises(fault.Unavailable), store.transaction({"team"}) as transaction:
            transaction.with_stubs._sql.query("PRAGMA max_page_count = 20")
            transaction.put(task("large", "a", extra="x" * 500_000))
            with pytest.raises(fault.Unavailable, match="full"):
                transaction.count(Task, "team")
            transaction.put(task("small"))
        assert (store.list(Task, None), [*store.referrers(Task, None, "spec.links[]", "a")]) == ([], [])


def test_a_folder_that_cannot_be_written_is_named_as_the_cause(ordinary_folder):
    (folder := ordinary_folder / "backup").mkdir()
    open_store(url := f"sqlite:///{folder}/state.db", KINDS).close()
    folder.chmod(0o500)
    with pytest.raises(fault.Unavailable, match="its folder must be writable"):
        open_store(url, KINDS, read_only=True)
