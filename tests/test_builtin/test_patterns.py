"""The regular expressions of a contract."""

import re

import pytest

from tests.test_builtin.test_contracts import nested, written
from tests.test_builtin.test_runs import denials
from tests.test_core.kinds import codes


def check(pattern, good, bad):
    assert not denials({"pattern": pattern}, good)
    assert codes(denials({"pattern": pattern}, bad)) == ["contract-mismatch"]
    names = {"patternProperties": {pattern: True}, "additionalProperties": False}
    assert len(denials(names, {good: 1, bad: 1})) == 1


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ("^[A-Z]{3}$", "EUR", "EUR\n"),
        (r"^\d+$", "42", "\u0664\u0662"),
        (r"^[\w-.]+$", "a-b.c", "é"),
        (r"^[^\W_]$", "s", "_"),
        (r"\bb", "éb", "ab"),
        (r"^\s$", "\ufeff", "\x1c"),
        (r"^[\S]$", "\x85", "\u2003"),
        ("^.$", "😀", "\r"),
        (r"^\p{Letter}[\P{L}]$", "é1", "éé"),
        (r"^\cJ\u{1F600}\ud83d\ude00$", "\n😀😀", "cJ"),
        (r"^(?<x>a|b)\k<x>$", "aa", "ab"),
        (r"^(a)?b\1$", "b", "ab"),
        ("^[^]$", "\n", "ab"),
        ("a[]|b", "b", "a"),
        ("(?<=^a+)b", "aab", "cab"),
        (r"^(\w+\s?)*$", "a few words", "a sentence of everyday length that has a mark at the end of it!"),
    ],
)
def test_a_pattern_means_what_ecma_262_says(pattern, good, bad):
    check(pattern, good, bad)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^(?=.*\d)(?!.*x).{4,}$", "abc1", "abx1"),
        (r"\A(?P<x>a|b)(?P=x)\Z", "bb", "ba"),
        ("(?i)^straße$", "STRAßE", "STRASSE"),
        (r"(?i)^(?:a)(?-i:b)[^\W_]$", "AbK", "ABK"),
        ("(?s)^a.b$", "a\nb", "ab"),
        ("(?m)^b$", "a\nb\nc", "abc"),
        ("(?x) ^ a [ ] b # (note\n $", "a b", "ab"),
        ("^a(?#note)+$", "aa", "b"),
        ("^a{,2}$", "aa", "aaa"),
        ("^a{e}{}$", "a{e}{}", "b"),
        ("^[]a][^]][][]$", "]b[", "]]["),
        ("^[[:alpha:]]$", "a]", "b"),
        ("^[a&&b|~]$", "&", "c"),
        (r"^\N{DIGIT ONE}\101\U00000042\-\_[\b]$", "1AB-_\b", "1"),
        ("^(?>a*)b++$", "abb", "a"),
        ("^(<)?a(?(1)>)$", "<a>", "<a"),
        ("^.{0,1000000}$", "a", "\n\n"),
    ],
)
def test_a_pattern_in_the_syntax_of_python_keeps_its_meaning(pattern, good, bad):
    assert re.search(pattern, good)
    assert not re.search(pattern, bad)
    check(pattern, good, bad)


@pytest.mark.parametrize(
    "pattern",
    ["(", ")", "[a", "\\", "*", "[z-a]", r"\q", r"\xg", r"\1", r"\p{Nope}", "(?R)", "((?#)?R)", "(*FAIL)", "a{2,1}"],
)
def test_a_broken_pattern_is_refused_when_written(pattern):
    [fault] = written({"pattern": pattern}).denials
    assert (fault.code, fault.field) == ("invalid-schema", "status.contract.input.pattern")


@pytest.mark.parametrize(
    "pattern", ["((a{999}){999}){999}", "a" * 100_001, r"\s" * 40_000, nested(51, "({})".format, "a")], ids=range(4)
)
def test_a_pattern_that_is_too_large_to_compile_is_refused_when_written(pattern):
    [fault] = written({"pattern": pattern}).denials
    assert "too complex" in fault.message


def test_a_long_literal_is_searched_for_within_the_budget():
    check("a" * 5000 + "b?", "b" * 100 + "a" * 5000, "b" * 10_000)
