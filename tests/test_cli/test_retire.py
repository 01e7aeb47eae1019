"""A command that writes has every rule that has guarded the store."""

import pytest

from admission import ControlPlane, pipeline_for, rules
from admission.stores import open_store
from api_types.v1alpha1 import KINDS, Function
from tests.objects import function
from tests.test_cli.commands import run
from tests.test_files.manifests import manifest


@pytest.fixture
def guarded(database_url):
    with open_store(database_url, KINDS) as store:
        ControlPlane(store, pipeline_for(KINDS, [rules.Quota(Function, 0, name="frozen")]))
        yield store


@pytest.mark.parametrize("command", [("apply", "-"), ("apply", "-", "--dry-run"), ("serve", "--port", "0")])
def test_it_does_not_start_without_one(guarded, database_url, command):
    result = run(*command, "--store", database_url, stdin=manifest())
    assert result.exit_code == 2
    assert "not loaded: frozen; load their plugin, or drop each for good with --retire" in result.stderr
    assert guarded.list(Function, None) == []


def test_a_rule_is_retired_once_and_not_by_a_dry_run(guarded, database_url):
    def status(*options):
        return run("apply", "-", "--store", database_url, *options, stdin=manifest()).exit_code

    assert [status("--retire=frozen", "--dry-run"), status(), status("--retire=frozen"), status()] == [0, 2, 0, 0]


def test_a_python_program_without_the_rule_still_writes_and_takes_nothing_back(guarded):
    ControlPlane(guarded, pipeline_for(KINDS)).create(function("a"))
    assert guarded.recorded_rules(Function) == {"frozen"}
