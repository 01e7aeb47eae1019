import json
import random
import shutil
import subprocess

import attrs
import pytest

from admission import Pipeline
from admission._yaml import kubectl_scalar
from admission.files import load
from api_types import secret
from tests.needs import need
from tests.objects import kind
from tests.test_files.manifests import PROVIDER_KEY, accepted, check, collections, manifest, only, save

SAMPLES = """
    y N yes NO On off yEs true True ~ null 0644 08 09.5 00 -0 0_8 0o17 0O17 -0o17 0x1F 0X1f -0x1F 0x_1F 0b11 0b-11
    1_000 1_ _1 +_1 1_0.5 .5 .5_0 ._5 1. 1e3 1.10 1e999 1e21 1e39 1e-7 0.0001 100000.0 1000000.0 3.14159265358979
    -0.0 1:10 2024-01-31 2024-01-31T09:00:00Z 9223372036854775807 9223372036854775808 18446744073709551616
    0xFFFFFFFFFFFFFFFFF 0777777777777777777777777 -9223372036854775809 .inf -.INF .nan 0x1p3 1.2.3 100m 1Gi
"""


def read_by_kubectl(spec):
    program = need(shutil.which("kubectl"), "kubectl is not on the PATH")
    command = [program, "label", "--local", "--kubeconfig", "/dev/null", "-f", "-", "-o", "json", "a=b"]
    done = subprocess.run(command, input=manifest(spec=spec), capture_output=True, text=True, timeout=60)
    return json.loads(done.stdout)["spec"] if done.returncode == 0 else None


@pytest.mark.parametrize("key", [False, True], ids=["values", "keys"])
def test_a_bare_scalar_is_read_as_the_real_kubectl_reads_it(key):
    dice = random.Random(1)
    made = ("".join(dice.choices("00011789_.+-exobE", k=dice.randint(2, 7))) for _ in range(4000))
    line = "\n  - {}: 1" if key else "\n  - k: {}"
    ours = {}
    for text in (*SAMPLES.split(), *made):
        try:
            ours[text] = kubectl_scalar(text, key=key)
        except ValueError:
            assert read_by_kubectl(line.format(text)) is None, text
    for (text, value), item in zip(ours.items(), read_by_kubectl("".join(map(line.format, ours))), strict=True):
        theirs = next(iter(item)) if key else item["k"]
        assert (float(theirs) if isinstance(value, float) else theirs) == value, text
        assert isinstance(theirs, bool) == isinstance(value, bool), text


@pytest.mark.parametrize(
    ("text", "field", "column", "cause"),
    [
        ("v: NO", "spec.v", 6, "a boolean to kubectl"),
        ("v: [a, off]", "spec.v[1]", 10, "a boolean to kubectl"),
        ("v: 1_000", "spec.v", 6, "a number to kubectl"),
        ("v: 18446744073709551615", "spec.v", 6, "too large"),
        ("ON: 1", "spec.ON", 3, "renames it"),
        ("1.10: 1", 'spec["1.10"]', 3, "renames it"),
        ("null: 1", "spec.null", 3, "refuses"),
        ("<<: {v: no}", "spec.v", 11, "a boolean to kubectl"),
    ],
)
def test_what_kubectl_reads_otherwise_is_accepted_with_a_warning(text, field, column, cause):
    report = check(manifest("Note", spec=f"\n  {text}"))
    (found,) = report.findings
    assert accepted(report)
    assert (found.code, found.name, found.field) == ("ambiguous-scalar", "a", field)
    assert (found.line, found.column) == (5, column)
    assert cause in found.message


@pytest.mark.parametrize("text", ["'NO'", "!!str NO", "0o644", "007", "1.0", "1:10", "2030-01-31", "{80: a, true: b}"])
def test_what_both_read_alike_gets_no_warning(text):
    assert not check(manifest("Note", spec=f"\n  v: {text}")).findings


def test_the_warning_names_the_item_of_a_list_and_never_the_value():
    item = manifest("Note", "b", "{pin: 12_34}").replace("\n", "\n  ")
    (found,) = check(f"kind: List\nitems:\n- {item}").findings
    assert (found.name, found.field) == ("b", "spec.pin")
    assert "34" not in found.message


def test_an_error_or_a_collection_gets_no_such_warning():
    assert only(check(manifest(spec="{image: 0644}"))).code == "wrong-type"
    assert not check(collections(provider_keys=[PROVIDER_KEY.replace("pk", "NO")])).findings


@pytest.mark.parametrize("text", ["0400", "-0400", "+0017", "!!int 0400"])
def test_a_leading_zero_is_an_error_that_names_both_readings(text):
    spec = f"\n  v: {text}"
    found = only(check(manifest("Note", spec=spec)))
    assert (found.code, found.field, found.line) == ("leading-zero", "spec.v", 5)
    assert f"is {int(text.split()[-1])} in YAML 1.2, but octal for {read_by_kubectl(spec)['v']} to" in found.message


def test_the_readings_of_a_secret_number_are_not_shown():
    card = kind("Card", attrs.make_class("Spec", {"pin": attrs.field(type=int, repr=secret)}, frozen=True))
    text = "apiVersion: example.com/v1\nkind: Card\nmetadata: {name: a}\nspec: {pin: 0400}"
    found = only(load(save("a.yaml", text), [card], Pipeline([])))
    assert found.code == "leading-zero"
    assert "400" not in found.message and "256" not in found.message
