"""Settings that a template left blank or did not fill in, and variables that only look like settings."""

import json

import pytest

from tests.test_cli.commands import run
from tests.test_config.folders import refusal, values, write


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
    write(".env", f"ADMISSION_STORE=sqlite:///{placeholder}.db")
    said = run("config", "show").stderr
    assert "ADMISSION_STORE (from .env) seems to hold a placeholder" in said and "STAGE" not in said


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
