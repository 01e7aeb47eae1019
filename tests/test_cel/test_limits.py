"""No expression runs without a bound, and one that meets it has no value."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from admission._cel import CannotEvaluate, CompileError, EvaluationError, Scope, _meter

VALUES = {"x": {"few": [*range(10)], "many": [*range(5000)], "text": "a" * 100_000}}


def evaluate(text, scope=None):
    return (scope or Scope({"x": None})).compile(text).evaluate(VALUES)


@pytest.mark.parametrize(
    "text",
    [
        "x.many.all(a, x.many.all(b, true))",
        "[x.text]" + ".map(a, a + a)" * 12 + ".size() == 1",
        "[x.many]" + ".map(a, [a, a, a, a])" * 10 + ".size() == 1",
        "[x.text]" + ".map(a, {1: a, 2: a, 3: a})" * 10 + ".size() == 1",
        "[x.text]" + ".map(a, [optional.of(a), optional.of(a)])" * 12 + ".size() == 1",
        "x.many.map(a, x.text).size() == 1",
        "x.many.transformMap(a, b, x.text).size() == 1",
        "x.text.replace('a', x.text) == ''",
        "x.text.split('').join(x.text) == ''",
        "x.text.matches(x.text)",
        "x.many.all(a, x.text.matches('^a+$'))",
        "'%.999999999f'.format([1.0]) == ''",
        "quantity('1e999999999').add(1).isInteger()",
    ],
    ids=lambda text: text[:50],
)
def test_a_limit_is_not_absorbed_like_an_error(text):
    tracemalloc.start()
    try:
        with pytest.raises(CannotEvaluate):
            evaluate(f"({text}) || {'false' if 'optional' in text else 'true'}")
        assert tracemalloc.get_traced_memory()[1] < 200 << 20
    finally:
        tracemalloc.stop()


def test_variables_cannot_double_a_value_without_end():
    scope = Scope({"x": None})
    scope.define("v0", "x.text")
    for number in range(60):
        scope.define(f"v{number + 1}", f"variables.v{number} + variables.v{number}")
    with pytest.raises(CannotEvaluate, match="too much data"):
        evaluate("variables.v60.contains('b')", scope)


def test_a_slow_loop_is_stopped_by_the_clock(monkeypatch):
    monkeypatch.setattr(_meter, "SECONDS", -1)
    with pytest.raises(CannotEvaluate, match="seconds"):
        evaluate("x.few.all(a, a in x.many)")


def test_a_long_list_is_mapped_and_filtered_in_order():
    expression = Scope({"x": None, "y": None}).compile("x.filter(a, a % 3 == 0).map(a, a * 2) == y")
    assert expression.evaluate({"x": [*range(7000)], "y": [*range(0, 14000, 6)]})


def test_a_pattern_that_backtracks_elsewhere_is_quick():
    assert evaluate("!(x.text + 'b').matches('^(a+)+$')")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(" * 5000 + "true" + ")" * 5000, "nested more deeply"),
        ("true && " * 20_000 + "true", "at most 100,000 characters"),
        ("'\ud800' == ''", "valid Unicode"),
        ("google.protobuf.Duration{} == duration('0s')", "not supported"),
    ],
    ids=["deep", "long", "surrogate", "message"],
)
def test_an_expression_past_what_is_supported_is_refused(text, words):
    with pytest.raises(CompileError, match=words):
        evaluate(text)


def test_a_key_that_the_engine_would_cut_short_is_not_guessed_at():
    with pytest.raises(CannotEvaluate, match="NUL"):
        Scope({"x": None}).compile("'a' in x").evaluate({"x": {"a\0b": 1}})


def test_text_in_the_data_cannot_pass_for_another_error():
    with pytest.raises(EvaluationError) as raised:
        Scope({"x": None}).compile("x[x.key] == 1").evaluate({"x": {"key": "<<fine>>"}})
    assert str(raised.value) == "no such key: <<fine>>"


def test_one_threads_limit_leaves_the_others_alone():
    expression = Scope({"x": None}).compile("x.replace('a', x).size() == 1")

    def outcome(length):
        try:
            return expression.evaluate({"x": "a" * length})
        except CannotEvaluate:
            return None

    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(outcome, [1, 10_000, 2] * 200)] == [True, None, False] * 200
