import itertools
import re
import zlib
from pathlib import Path

import pytest
from click.testing import CliRunner

from admission.cli import main
from admission.config._config import configure
from admission.config._settings import SETTINGS, attribute, flag_of, name_of_folder
from tests.test_cli.commands import run
from tests.test_config.folders import printed, refusal, shown, values, write

FILES = ["admission.env", "env.d/p.env", ".env"]
LAYERS = [*FILES, "environment", "flag"]
SAMPLES = {
    "NAME": "n{}",
    "URL": "sqlite:///s{}.db",
    "SECONDS": "{}.5",
    "PATH": "f{}",
    "MODULE_OR_FILE": "m{}",
    "NAME=MODE": "a{}=warn",
    "N": "1{}",
    "MODULE:NAME": "m:p{}",
    "HOST": "h{}",
    "PORT": "100{}",
    "TOKEN": "t{}",
    "VERSION": "1.3{}",
}


def sample(variable, number):
    """Sample 1 differs from sample 0."""
    label = SETTINGS[variable].type.label
    choices = {"BOOLEAN": ("true", "false"), "LEVEL": ("debug", "error")}
    return choices[label][number] if label in choices else SAMPLES[label].format(number)


@pytest.mark.parametrize(
    "variable", [each for each in SETTINGS if each not in ("ADMISSION_PROFILE", "ADMISSION_PORTABLE")]
)
def test_each_layer_beats_all_below_it(variable):
    for top, winner in itertools.product(range(len(LAYERS)), (0, 1)):
        given = {layer: {variable: sample(variable, winner ^ (at < top))} for at, layer in enumerate(LAYERS[: top + 1])}
        for file in FILES:
            write(file, "".join(f"{name}={text}\n" for name, text in given.get(file, {}).items()))
        environment = {"ADMISSION_PROFILE": "p"} | given.get("environment", {})
        config = configure(Path(), None, environment, given.get("flag", {}), pytest.fail)
        assert config.resolved[variable].source == LAYERS[top]
        assert getattr(config.settings, attribute(variable)) == SETTINGS[variable].type.parse(sample(variable, winner))


@pytest.mark.parametrize("variable", list(filter(flag_of, SETTINGS)))
def test_a_flag_beats_the_environment(variable, monkeypatch):
    write("env.d/n0.env", "")
    monkeypatch.setenv(variable, sample(variable, 1))
    flag = [flag_of(variable)] + [sample(variable, 0)] * (SETTINGS[variable].type.label != "BOOLEAN")
    by_flag, source = shown(*flag)[name := variable.removeprefix("ADMISSION_")]
    monkeypatch.setenv(variable, sample(variable, 0))
    assert (source, shown()[name]) == ("flag", (by_flag, "environment"))


def test_the_strongest_layer_chooses_the_profile(monkeypatch):
    for name in "abcd":
        write(f"env.d/{name}.env", f"ADMISSION_PROFILE={name}\nADMISSION_HOST={name}")
    write("admission.env", "ADMISSION_PROFILE=a")
    assert values()["HOST"] == "a"
    write(".env", "ADMISSION_PROFILE=b")
    assert values()["HOST"] == "b"
    monkeypatch.setenv("ADMISSION_PROFILE", "c")
    assert [values(*each)["HOST"] for each in ([], ["--profile", "d"], ["--profile", ""])] == ["c", "d", "127.0.0.1"]


def test_portable_skips_the_local_file_and_the_caller_decides(monkeypatch):
    write(".env", "ADMISSION_HOST=local")
    write("admission.env", "ADMISSION_PORTABLE=1")
    assert values()["HOST"] == "127.0.0.1"
    monkeypatch.setenv("ADMISSION_PORTABLE", "0")
    assert (values()["HOST"], values("--portable")["HOST"]) == ("local", "127.0.0.1")


def test_an_empty_value_gives_the_default_back():
    write("admission.env", "ADMISSION_MAX_BUCKETS=3\nADMISSION_RESOURCES=a")
    write(".env", "ADMISSION_MAX_BUCKETS=\nADMISSION_RESOURCES=")
    assert (shown()["MAX_BUCKETS"], shown()["RESOURCES"]) == ((100, "default"), (None, "default"))


def test_the_folder_gives_the_name_the_ports_and_the_store():
    port, settings = 20000 + zlib.crc32(b"my-env-2") % 1000 * 10, shown()
    assert [settings[name] for name in ("NAME", "PORT", "METRICS_PORT", "STORE")] == [
        (each, "derived") for each in ("my-env-2", port, port + 1, "sqlite:///.admission/my-env-2.db")
    ]
    assert values("--name", "other")["PORT"] != port
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("folder", ["", "日本", "--", "a" * 62 + " b", ".hidden", "a\udcff"])
def test_any_folder_gives_a_dns_label(folder):
    assert SETTINGS["ADMISSION_NAME"].type.parse(name_of_folder(folder))


def test_profiles_are_the_env_files_of_env_d():
    assert printed("config", "profiles") == "default\n"
    for name in ("b.env", "a.env", "c.env.example", ".d.env"):
        write(f"env.d/{name}", "")
    assert printed("config", "profiles") == "a\nb\n"
    write(".env", "ADMISSION_PROFILE=c")
    assert 'ADMISSION_PROFILE (from .env) names unknown profile "c"; the profiles are a, b' in refusal("config", "show")


BAD = [
    *(("NAME", "My Env"), ("STORE", "state.db"), ("LOCK_TIMEOUT", "nan"), ("INTERPOLATE", "maybe"), ("HOST", "a b")),
    *(("ROLLOUTS", "a=soft"), ("ROLLOUTS", "a"), ("ROLLOUTS", '{"a": {"ratchet": "false"}}'), ("ROLLOUTS", '{"a": 1}')),
    *(("ROLLOUTS", '{"a": {"labels": 1}}'), ("ROLLOUTS", '{"a":' * 5000), ("MAX_BUCKETS", "1,000"), ("PORT", "65536")),
    *(("KV_PROBER", "probers.py"), ("TOKEN", "a b"), ("LOG_LEVEL", "loud"), ("PORTABLE", "2")),
]


@pytest.mark.parametrize(("name", "text"), BAD, ids=lambda each: each[:20])
def test_a_bad_value_names_the_setting_and_the_layer(name, text, monkeypatch):
    write("env.d/p.env", "")
    for file in FILES:
        write(file, f"ADMISSION_{name}={text}")
        assert f"ADMISSION_{name} (from {file})" in refusal("config", "show", "--profile", "p")
        write(file, "")
    monkeypatch.setenv(f"ADMISSION_{name}", text)
    assert f"ADMISSION_{name} (from environment)" in refusal("validate", "-")


def test_a_value_that_is_not_text_is_refused():
    write(".env", "ADMISSION_RESOURCES=a\0b")
    assert "ADMISSION_RESOURCES (from .env) must be UTF-8" in refusal("validate")
    assert "(from flag) must be UTF-8" in refusal("config", "snapshot", "--resources", "a\udcff")


def test_a_conflict_names_both_settings():
    write("admission.env", "ADMISSION_PORT=1\nADMISSION_RESOURCES=a")
    both = "ADMISSION_{} (from admission.env) and ADMISSION_{} (from flag)"
    assert both.format("PORT", "METRICS_PORT") in refusal("config", "show", "--metrics-port", "1")
    assert both.format("RESOURCES", "STORE") in refusal("serve", "--store", "memory:")


@pytest.mark.parametrize("name", ["ADMISSION_PROT", "admission_port"])
@pytest.mark.parametrize(("file", "status"), list(zip(FILES, (2, 2, 0), strict=True)))
def test_an_unknown_setting_is_an_error_only_in_a_committed_file(name, file, status):
    write("env.d/p.env", "")
    write(file, f"{name}=1")
    result = run("config", "show", "--profile", "p")
    assert result.exit_code == status
    assert f"{name} (from {file}) is not a setting; did you mean ADMISSION_PORT?" in result.stderr


def test_what_has_no_effect_gets_a_warning(monkeypatch):
    write("admission.env", "ADMISION_PORT=1")
    write(".env", "MINE=1")
    monkeypatch.setenv("ADMISSION_PROT", "1")
    result = run("config", "show")
    assert (result.exit_code, re.findall(r"warning: (\w+)", result.stderr)) == (0, ["ADMISSION_PROT", "ADMISION_PORT"])


CLEAN = "ADMISSION_PORT=1\nADMISSION_RESOURCES=my café\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "  \n\n", " # why\n", "\n# A=1\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        *(re.sub("=(.*)", form, CLEAN) for form in (r'="\1"', r"='\1' # why", r" = \1")),
        *(CLEAN.replace("ADM", start) for start in ("export ADM", "\tADM")),
        CLEAN.strip(),
    ],
)
@pytest.mark.parametrize("file", ["admission.env", ".env"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(file, saved):
    write(file, saved)
    settings = values()
    assert (settings["PORT"], settings["RESOURCES"]) == (1, "my café")


@pytest.mark.parametrize(
    "line",
    [
        *(b"ADMISSION_PORT: 1", b"set ADMISSION_PORT=1", b"ADMISSION_PORT", b'ADMISSION_HOST="a', b"A=caf\xe9"),
        b'MINE="open\nADMISSION_PORT=1\nOTHER="b"',
    ],
)
def test_a_setting_that_cannot_be_read_is_never_passed_over(line):
    write(".env", b"A=1\n\n" + line)
    assert ".env, line 3: " in refusal("config", "show")


def test_a_local_line_that_is_not_ours_only_warns():
    write(".env", "source swordfish\nADMISSION_PORT=1")
    assert run("config", "show").stderr == "warning: .env, line 1: not written as NAME=value\n"
    assert values()["PORT"] == 1


def test_a_virtual_environment_called_env_is_no_layer_but_a_broken_link_is_an_error():
    Path(".env").mkdir()
    assert values()["HOST"] == "127.0.0.1"
    Path("admission.env").symlink_to("gone")
    assert "admission.env: No such file" in refusal("config", "show")


@pytest.mark.parametrize("flag", ["--plugin", "--store"])
def test_an_empty_flag_is_refused_since_it_is_probably_an_unset_variable(flag):
    result = CliRunner().invoke(main, ["config", "show", flag, ""])
    assert (result.exit_code, f"{flag} needs a value" in result.output) == (2, True)
