"""Translated patterns, run by RE2, against the engines that they were written for."""

import os
import random
import re

import pytest
import re2
from pydantic_core import SchemaValidator, core_schema

from admission.kubernetes._export_patterns import as_re2
from api_types import Pattern

CHARACTERS = "aabK1_- .\n]{}\\é٣\u2003\u212a\u0301\x1c"
EXACT = [
    *(
        "a",
        "b",
        "k",
        "é",
        " ",
        "-",
        "]",
        ".",
        r"\.",
        r"\\",
        r"\n",
        r"\{",
        r"\x61",
        r"\u00e9",
        r"\w",
        r"\W",
        r"\d",
        r"\S",
    ),
    *(r"\s", "[a-c]", "[^a]", r"[\w.-]", r"[^\W\d]", "[]a]", r"[\]\\]", r"[\s\S]", "[_-]"),
]
GROUPS = ["(%s)", "(?:%s)", "(?i:%s)", "(?s:%s)", "(%s|)", "(?:a|%s)"]
REPEATS = ["", "", "", "*", "+", "?", "*?", "{2}", "{1,2}", "{1,}"]
PATTERNS = int(os.environ.get("EXPORT_TEST_SIZE", 60)) * 5


def written(chance, atoms, groups, repeats, depth=2):
    def part():
        nests = depth and chance.random() < 0.3
        inner = chance.choice(groups) % written(chance, atoms, groups, repeats, depth - 1) if nests else None
        return (inner or chance.choice(atoms)) + chance.choice(repeats)

    return "".join(part() for _ in range(chance.randint(1, 2)))


def texts(chance):
    return ["".join(chance.choices(CHARACTERS, k=chance.randrange(4))) for _ in range(60)]


def in_python(pattern):
    return Pattern(pattern).schema("string")["pattern"], lambda text: bool(re.fullmatch(pattern, text))


def in_rust(pattern):
    return f"^{pattern}$", SchemaValidator(core_schema.str_schema(pattern=f"^{pattern}$")).isinstance_python


@pytest.mark.parametrize(
    ("engine", "own"), [(in_python, ["{x", "}", r"[[]"]), (in_rust, [r"\pL", r"\P{Ll}", "[[:^alpha:]]", "[a-z&&[^b]]"])]
)
@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_a_translation_matches_the_same_texts(engine, own):
    chance = random.Random(0)
    for _ in range(PATTERNS):
        pattern, matches = engine(written(chance, EXACT + own, GROUPS, REPEATS))
        translated = re2.compile(as_re2(pattern))
        assert [text for text in texts(chance) if bool(translated.search(text)) != matches(text)] == [], pattern


def test_what_re2_lacks_is_loosened():
    chance = random.Random(0)
    atoms = [*EXACT[:9], r"(?:\b)", r"(?:\B)", "(?:$)", "(?m:^)", "(?<!a)", r"(?a:\w)"]
    for _ in range(PATTERNS):
        source = written(chance, atoms, [*GROUPS, "(?=%s)", "(?!%s)", "(?>%s)"], [*REPEATS, "*+", "{,40}", "{0,2000}"])
        pattern, matches = in_python(source)
        translated = re2.compile(as_re2(pattern))
        assert [text for text in texts(chance) if matches(text) and not translated.search(text)] == [], pattern


@pytest.mark.parametrize("pattern", [r"(a)\1", "(?P<a>a)(?P=a)", "(?x) a", "(a", "a)", "*", "[a", r"\p{Nothing}"])
def test_a_pattern_that_cannot_be_translated_is_left_out(pattern):
    assert as_re2(pattern) is None
