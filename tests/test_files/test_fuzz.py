"""Seeded damage to sound files ends in findings, never in an exception or a crashed admission."""

import json
import os
import random
import re

import pytest

from tests.examples import EXAMPLES
from tests.test_files.manifests import (
    check,
    judge,
    manifest,
    save,
    stream,
)

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "120"))
VARIABLES = {"OPENAI_API_KEY": "sk-zq1", "SUPPORT_BOT_KEY": "sk-zq2"}
VALUES = ["null", "[]", "{}", "[[]]", "{a: {}}", "1", "true", "''", "1e999", "-1", "${OPENAI_API_KEY}", "${X", "*a"]
VALUES += ["&a x", '"\\0"', '"\\ud800"', "!!binary x", "List", "[1, null]", "9" * 5000]
PIECES = [*":-[]{},&*!|>'\"%#\t\n\0é", "---\n", "<<: ", "? ", "id: 1\n", "_format_version: '1'\n", "items:", "name"]
CEDAR = 'permit ( principal , action == Action :: "kv::read" , resource ) when { principal . namespace == "a" } ;'
CEDAR_PIECES = [*'()[]{}!-."\\\n\0é', "//", "if true then ", "&& true ", "+ 1 ", ".a", "has ", "like ", "?principal"]


def damaged(text, chance):
    words = re.split(r"(\s+)", text)
    for _ in range(chance.randint(1, 3)):
        index = chance.randrange(len(words))
        words[index] = chance.choice([chance.choice(each) for each in (VALUES, VALUES, PIECES, words)] + [""])
    return "".join(words)


def assert_only_findings(report):
    assert all(each.file and each.code not in ("admission-crashed", "store-failed") for each in report.findings)
    assert all(review.allowed for review in report.reviews) or report.findings
    assert "sk-zq" not in "".join(each.message for each in report.findings)


@pytest.mark.parametrize("folder", ["app", "gateway"])
def test_damaged_files_alone_and_as_either_revision(folder):
    sound = stream(*(file.read_text() for file in sorted((EXAMPLES / folder).iterdir())))
    chance, verdicts = random.Random(folder), set()
    save("sound.yaml", sound)
    for _ in range(ROUNDS):
        save("a.yaml", damaged(sound, chance))
        new, old = chance.choice([("a.yaml", None), ("a.yaml", "sound.yaml"), ("sound.yaml", "a.yaml")])
        assert_only_findings(report := judge(new, against=old, variables=VARIABLES))
        verdicts.add(report.ok)
    assert verdicts == {True, False}


def test_damaged_cedar():
    chance, codes = random.Random(1), set()
    for _ in range(ROUNDS):
        words = CEDAR.split()
        for _ in range(chance.randint(1, 3)):
            words.insert(chance.randrange(len(words)), chance.choice(CEDAR_PIECES) * chance.choice([1, 1, 30, 3000]))
        assert_only_findings(report := check(manifest("Policy", spec=json.dumps({"cedar": " ".join(words)}))))
        codes.update(each.code for each in report.findings)
    assert codes == {"invalid-policy", "policy-too-complex"}
