"""Rows that something other than the library has changed."""

import traceback

import pytest

import fault
from admission.stores import open_store
from tests.test_stores.kinds import KINDS, Task, plane_on, run_script, task

DAMAGE = [
    "UPDATE admission_objects SET document = substr(document, 1, 40)",
    *(f"UPDATE admission_objects SET document = '{text}'" for text in ("", "[]", "null", "{}", '{"metadata": 1}')),
    "DELETE FROM admission_meta",
    "INSERT INTO admission_meta SELECT 2, declarations FROM admission_meta",
    "UPDATE admission_meta SET format = -1",
    *(
        f"UPDATE admission_meta SET declarations = '{text}'"
        for text in ("{", "[]", '{"a/B": {}}', '{"a/B": {"references": [{}]}}')
    ),
]


def read_after(damage, url):
    with open_store(url, KINDS) as store:
        plane_on(store).create(task("a", note="hunter2"))
    run_script(url, damage)
    with pytest.raises(fault.Internal, match="damaged") as failure, open_store(url, KINDS) as store:
        store.list(Task, None)
    return failure.value


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_a_fault_that_says_so(database_url, damage):
    assert read_after(damage, database_url).code == "store-failed"


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE admission_meta SET format = 'one'",
        "UPDATE admission_objects SET document = 7",
        "UPDATE admission_objects SET document = substr(document, instr(document, 'note')) || CAST(x'ff' AS TEXT)",
    ],
)
def test_what_only_sqlite_lets_into_a_column_is_damage_too_and_is_not_quoted(tmp_path, damage):
    failure = read_after(damage, f"sqlite:///{tmp_path}/state.db")
    assert "hunter2" not in "".join(traceback.format_exception(failure))


def test_the_name_of_a_kind_is_text_whatever_its_column_holds(tmp_path):
    with open_store(url := f"sqlite:///{tmp_path}/state.db", KINDS) as store:
        run_script(url, "INSERT INTO admission_counts VALUES (x'41', x'', 1)")
        assert store.unloaded_kinds() == ["A"]
