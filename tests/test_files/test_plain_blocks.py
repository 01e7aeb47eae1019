"""The short cut for plain documents gives what libyaml's events give, or gives up."""

import random
from collections import Counter
from unittest import mock

import pytest
import yaml

from admission._yaml import _builder, documents_in
from admission._yaml._plain_blocks import plain_mapping

KEYS = ["a", "b", "name", "x.y/z", "a-b", "k_1"]
ODD_KEYS = ["on", "null", "1", "<<", '"a"', "a b", "? a", "é"]
VALUES = [
    "v",
    "two words",
    "a:1",
    "http://h/p",
    "/x",
    "0",
    "12",
    "true",
    "null",
    '"a # b"',
    "'it'",
    '""',
    "[]",
    "{}",
    "a=b",
    "256Mi",
    "1.5Gi",
    "010m",
    "50%",
]
ODD_VALUES = [
    "no",
    "True",
    "~",
    "007",
    "1.0",
    "1e3",
    "-1",
    "a: b",
    "a:",
    "a#b",
    '"a"#b',
    '"\\n"',
    "''''",
    "&x v",
    "*x",
    "|",
    "[a]",
    "!!str 1",
    "-",
    "- v",
    "\tv",
    "12 a",
    "1m: a",
    "0b1",
    "é",
    "...",
    "#",
]


def lines_of(dice, indent, depth):
    for key in dice.sample(KEYS, dice.randint(1, 3)):
        shape = dice.choice(["value", "value", "nothing", "mapping", "list"][: 5 if depth < 3 else 3])
        value = f" {dice.choice(VALUES)}" if shape == "value" else ""
        yield f"{' ' * indent}{key}:{value}{dice.choice(['', '', ' ', ' # c'])}"
        if shape == "mapping":
            yield from lines_of(dice, indent + dice.randint(1, 4), depth + 1)
        at = indent + dice.choice([0, 2])
        for _ in range(dice.randint(1, 2) if shape == "list" else 0):
            first, *rest = lines_of(dice, at + 2, depth + 1) if dice.random() < 0.6 else [dice.choice(VALUES)]
            yield from (f"{' ' * at}- {first.lstrip()}", *rest)


def damaged(dice, lines):
    place, odd = dice.randrange(len(lines)), dice.choice(ODD_VALUES)
    line = lines[place]
    lines[place] = dice.choice(
        [
            f" {line}",
            line.removeprefix(" "),
            line.removeprefix("  "),
            f"{line}\n{line}",
            f"{line}\n{' ' * dice.randrange(6)}{dice.choice([*VALUES, odd, '', '# c', '- v', '- ', '- a: v', 'z: v'])}",
            f"{line.partition(':')[0]}: {odd}",
            line.replace("a", dice.choice(ODD_KEYS), 1),
            line.replace(": ", ":", 1),
            line.replace("- ", "-  ", 1),
            line.replace("- ", "  ", 1),
            f"{line}\r",
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_it_agrees_with_the_events(seed):
    dice, taken = random.Random(seed), Counter()
    for _ in range(3000):
        lines = [*lines_of(dice, 0, 0)]
        for _ in range(mistakes := dice.choice([0, 1, 1, 2])):
            damaged(dice, lines)
        text = dice.choice(["", "---\n"]) + "\n".join(lines) + dice.choice(["", "\n"])
        taken[bool(mistakes), (quick := plain_mapping(text)) is not None] += 1
        if quick is not None:
            with mock.patch.object(_builder, "plain_mapping", lambda text: None):
                [document] = documents_in(text)
            assert repr(document[2:]) == repr((quick, [], [], False)), text
            assert yaml.load(text, yaml.CSafeLoader) == quick, text
    assert not taken[False, False]
    assert min(taken[True, True], taken[True, False]) > 200
