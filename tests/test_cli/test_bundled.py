"""When the bundled kinds load, and what tells a user who misses them."""

import json
import subprocess
import sys

import pytest

from admission.files import BUNDLED_GROUPS
from api_types import gateway, v1alpha1
from tests.test_cli.commands import run
from tests.test_files.manifests import PROVIDER_KEY, collections, manifest, save

OWN = "--plugin=tests.tenant_plugin"
IMPORTS = "from admission import rules\nfrom api_types.v1alpha1 import *\nfrom tests.tenant_plugin import Plan\n"
QUOTA = "admissions = [rules.Quota(Function, 1)]\n"


@pytest.mark.parametrize(
    ("plugin", "options", "loaded"),
    [
        (QUOTA, (), True),
        ("kinds = [Function]", (), True),
        ("kinds = [Plan]", (), False),
        ("kinds = [Plan]", ("--builtin",), True),
        ("kinds = []", ("--crds=.",), False),
        ("kinds = [Plan, ConfigMap]", ("--no-builtin",), False),
    ],
)
def test_they_load_if_nothing_else_brings_kinds_or_on_request(plugin, options, loaded):
    listed = json.loads(run("rules", "--format=json", "--plugin", save("p.py", IMPORTS + plugin), *options).stdout)
    assert ("Bucket" in {each["kind"] for each in listed["rules"]}) == loaded


@pytest.mark.parametrize("plugin", [f"{QUOTA}kinds = [Plan]", "kinds = [Plan, Function]"])
def test_a_plugin_that_counts_on_them_is_told_of_the_flag(plugin):
    result = run("rules", "--plugin", save("p.py", IMPORTS + plugin))
    assert (result.exit_code, "add --builtin" in result.stderr) == (2, True)


@pytest.mark.parametrize("text", [manifest(), collections(provider_keys=[PROVIDER_KEY])])
def test_a_file_or_a_store_that_has_them_is_told_of_the_flag(text):
    assert "add --builtin" in run("validate", OWN, save("a.yaml", text)).stderr
    assert run("apply", "a.yaml").exit_code == 0
    assert "add --builtin" in run("audit", OWN).stderr


def test_their_groups_are_known_without_them():
    assert {kind.gvk.group for kind in (*v1alpha1.KINDS, *gateway.KINDS)} == set(BUNDLED_GROUPS)


def test_they_are_not_imported_beside_a_plugins_kinds():
    save(
        "p.py",
        "from api_types import Resource\nimport attrs\n@attrs.frozen(kw_only=True)\nclass Note(Resource):\n"
        " api_version = 'example.com/v1'\n spec: dict[str, str]\nkinds = [Note]",
    )
    code = "from admission.cli import main; main(['rules', '--plugin=p.py'], standalone_mode=False)"
    code += "; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "Note" in loaded and {"admission.builtin", "api_types.v1alpha1", "api_types.gateway"}.isdisjoint(loaded)


@pytest.mark.parametrize("command", ["validate", "apply", "serve", "webhook", "webhook manifests", "config show"])
def test_their_flags_come_last_in_the_help(command):
    rest, theirs = run(*command.split(), "--help").stdout.split("Options for the bundled kinds:")
    assert all(flag in theirs and flag not in rest for flag in ("--builtin", "--max-buckets", "--kv-prober"))
    assert "--plugin" in rest
