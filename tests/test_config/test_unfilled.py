"""Settings that a template left blank or did not fill in, and variables that only look like settings."""

import json
from pathlib import Path

import pytest

from tests.test_cli.commands import run
from tests.test_config.folders import printed, refusal, values, write


@pytest.mark.parametrize(
    ("flag", "blank"),
    [("--plugin", " "), ("--plugin", ","), *((flag, "") for flag in ("--dir", "--frozen", "--exclude", "--namespace"))],
)
def test_a_blank_flag_is_refused(flag, blank):
    assert f"{flag} needs a value" in refusal("graph", flag, blank)


@pytest.mark.parametrize(("name", "blank"), [("PLUGINS", ""), ("PLUGINS", " "), ("RESOURCES", ""), ("MAX_BUCKETS", "")])
def test_a_blank_value_that_hides_another_is_a_warning(name, blank, monkeypatch):
    monkeypatch.setenv(f"ADMISSION_{name}", blank)
    assert run("config", "show").stderr == ""
    write("admission.env", f"ADMISSION_{name}=3")
    assert "is empty, so the value in admission.env is not used" in run("config", "show").stderr


@pytest.mark.parametrize("placeholder", ["${STAGE}", "$(STAGE)"])
def test_a_placeholder_is_a_warning_that_does_not_quote_the_value(placeholder):
    write(".env", f"ADMISSION_TOKEN_FILE={placeholder}.yaml")
    said = run("config", "show").stderr
    assert "ADMISSION_TOKEN_FILE (from .env) seems to hold a placeholder" in said and "STAGE" not in said


@pytest.mark.parametrize(
    "options",
    [
        {"namespaces": [""]},
        {"namespaces": [None]},
        {"namespaces": ["${NS}"]},
        {"namespaces": ["$NS"]},
        {"labels": "env=${ENV}"},
        {"labels": {"env": "${ENV}"}},
        {"exempt_subjects": [""]},
        {"exempt_groups": ["${ADMINS}"]},
    ],
)
def test_a_rollout_that_was_not_filled_in_is_refused(options):
    assert "ADMISSION_ROLLOUTS" in refusal("rules", "--rollout", json.dumps({"bucket-quota": options}))


def test_the_variables_of_a_kubernetes_service_are_no_settings(monkeypatch):
    before = values()
    for name in ("PORT", "METRICS_PORT", "WEBHOOK_PORT", "PORT_443_TCP"):
        monkeypatch.setenv(f"ADMISSION_{name}", "tcp://10.0.0.1:443")
    for name in ("SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTPS", "PORT_443_TCP_PORT", "METRICS_SERVICE_HOST"):
        monkeypatch.setenv(f"ADMISSION_{name}", "443")
    assert values() == before
    assert run("config", "show").stderr == ""


@pytest.mark.parametrize(
    ("name", "value", "step"),
    [
        ("ADMISSION_STORE", "", "is empty; give it a URL"),
        ("ADMISSION_STORE", "sqlite:///${STAGE}.db", "write the path itself"),
        *((f"ADMISSION_{each}", "memory:", "mean ADMISSION_STORE?") for each in ("STOR", "STORE_URL", "DATABASE_URL")),
        *((each, "memory:", "mean ADMISSION_STORE?") for each in ("ADMISION_STORE", "admission_store")),
        ("ADMISSION_PLUGIN", "rules.py", "mean ADMISSION_PLUGINS?"),
        ("ADMISSION_PROFIL", "staging", "mean ADMISSION_PROFILE?"),
    ],
)
def test_a_slip_starts_no_store(name, value, step, monkeypatch):
    monkeypatch.setenv(name, value)
    assert step in refusal("migrate")
    assert not [*Path().iterdir()]


def test_an_empty_store_does_not_stop_a_command_that_uses_none(monkeypatch):
    monkeypatch.setenv("ADMISSION_STORE", "")
    printed("rules")


def test_a_frozen_file_without_the_stores_password_does_not_fall_back_to_sqlite():
    write("frozen.env", printed("config", "freeze", "--store", "postgresql://me:hush@db/a"))
    assert "ADMISSION_STORE (from frozen.env) is empty" in refusal("migrate", "--frozen", "frozen.env")
    printed("migrate", "--frozen", "frozen.env", "--store", "memory:")
