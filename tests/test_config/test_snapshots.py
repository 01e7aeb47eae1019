from pathlib import Path

import pytest
from hypothesis import example, given, settings, strategies as st

from admission.config._config import configure
from tests.test_cli.commands import run
from tests.test_config.folders import printed, refusal, shown, values, write


@pytest.fixture
def folder(monkeypatch):
    write("admission.env", "ADMISSION_MAX_BUCKETS=1\nADMISSION_RESOURCES=files\nADMISSION_PLUGINS=a.py, b")
    write("env.d/big.env", 'ADMISSION_MAX_BUCKETS=2\nADMISSION_ROLLOUTS={"a": {"ratchet": true}}')
    write(".env", "ADMISSION_PROFILE=big\nADMISSION_NAME=mine\nADMISSION_TOKEN=swordfish\nKEY=swordfish")
    monkeypatch.setenv("ADMISSION_HOST", "here")


def snapshot(*options):
    lines = printed("config", "snapshot", *options).splitlines()
    return dict(line.removeprefix("ADMISSION_").split("=", 1) for line in lines)


def test_a_snapshot_leaves_this_machine_out_unless_it_is_current(folder):
    snapshots = snapshot(), snapshot("big"), snapshot("--current")
    assert [(each["MAX_BUCKETS"], each["NAME"], each["HOST"]) for each in snapshots] == [
        ("1", "my-env-2", "127.0.0.1"),
        ("2", "my-env-2", "127.0.0.1"),
        ("2", "mine", "here"),
    ]
    assert snapshots[2]["PORT"] == str(values()["PORT"]) != snapshots[0]["PORT"]
    assert "either" in refusal("config", "snapshot", "big", "--current")
    assert "the profiles are big" in refusal("config", "freeze", "small")


def test_left_out_names_what_no_snapshot_carries(folder):
    assert printed("config", "left-out") == "ADMISSION_TOKEN\nKEY\n"


def test_a_frozen_file_gives_the_same_values_in_another_folder(folder, monkeypatch):
    here, frozen = values(), printed("config", "freeze", "--current")
    write("../other/frozen.env", frozen)
    write("../other/admission.env", "ADMISSION_MAX_KV_STORES=7")
    write("../other/.env", "ADMISSION_TLS_KEY=key")
    monkeypatch.chdir("../other")
    monkeypatch.delenv("ADMISSION_HOST")
    assert values("--frozen", "frozen.env") == here | {"TOKEN": None}
    assert printed("--frozen", "frozen.env", "config", "freeze") == frozen

    monkeypatch.setenv("ADMISSION_NAME", "renamed")
    settings = shown("--frozen", "frozen.env")
    assert (settings["NAME"], settings["PORT"]) == (("renamed", "environment"), (here["PORT"], "frozen.env"))
    assert configure(Path(), Path("frozen.env"), {"ADMISSION_NAME": "renamed"}, {}, pytest.fail).has_default_store
    assert "has no effect" in run("config", "show", "--frozen", "frozen.env", "--profile", "small").stderr


def test_a_missing_folder_or_a_missing_or_empty_frozen_file_is_an_error():
    write("empty.env", "")
    assert "empty.env holds no settings" in refusal("config", "show", "--frozen", "empty.env")
    assert "gone is not a folder" in refusal("config", "show", "--dir", "gone")
    assert "gone.env: No such file" in refusal("config", "show", "--frozen", "gone.env")


@settings(max_examples=80)
@given(st.lists(st.text(" \t'\"#$\\\n\r={}~nu0é\x85\u2028\x1b[m", min_size=1), min_size=2, max_size=2))
@example(["a\\", 'b"'])
@example(["${HOME}", " # a"])
@example(["\x1b[0m", "~nobody-by-this-name"])
def test_any_value_survives_snapshot_and_freeze(texts):
    for command in ("snapshot", "freeze"):
        write("out.env", printed("config", command, "--current", f"--resources={texts[0]}", f"--tls-key={texts[1]}"))
        settings = values("--frozen", "out.env")
        assert [settings["RESOURCES"], settings["TLS_KEY"]] == texts


@pytest.mark.parametrize(
    "line",
    [
        "ADMISSION_TOKEN=swordfish",
        "ADMISSION_TOKEN=swordfish é",
        'ADMISSION_TOKEN="swordfish',
        "ADMISSION_TOKEN swordfish",
        "ADMISSION_TOKN=swordfish",
        "ADMISSION_STORE=mysql://me:swordfish@db",
        *(
            f"ADMISSION_STORE=postgresql://{rest}"
            for rest in (
                *(f"me:{password}@/db?host=/no-such-folder" for password in ("swordfish", "%zzswordfish")),
                *(f"/db?host=/no-such-folder&{key}=swordfish" for key in ("password", "sslpassword", "p%61ssword")),
            )
        ),
    ],
)
@pytest.mark.parametrize("file", ["admission.env", ".env"])
def test_no_command_prints_a_secret(file, line):
    write(file, line)
    for command in (
        *("config show", "config show --format json", "config left-out", "config snapshot", "config freeze"),
        *("config snapshot --current", "config freeze --current", "audit --lock-timeout 0.1"),
    ):
        assert "swordfish" not in run(*command.split()).output


@pytest.mark.parametrize(
    ("rest", "secret"),
    [("me://a@db", True), ("me:a/b?c@db", True), ("me:a@b@db", True), ("me@db:5432/a?sslmode=require", False)],
)
def test_a_store_is_secret_only_with_a_password(rest, secret):
    write(".env", f"ADMISSION_STORE=postgresql://{rest}")
    assert (values()["STORE"] == "********", "STORE" not in snapshot("--current")) == (secret, secret)
    assert ("left out" in run("config", "freeze", "--current").stderr) == secret
