import pytest

from admission._cel import CompileError, EvaluationError, Scope
from tests.test_cel.expressions import ERRORS, REFUSED, SPEC, TRUE

SCOPE = Scope({"object": None, "oldObject": None, "request": None}, strict=True)


@pytest.mark.parametrize("text", TRUE)
def test_an_expression_is_true(text):
    assert SCOPE.compile(text).evaluate({"object": {"spec": SPEC}}) is True


@pytest.mark.parametrize(("text", "words"), ERRORS.items())
def test_an_error_has_the_words_of_kubernetes(text, words):
    expression = SCOPE.compile(text)
    with pytest.raises(EvaluationError) as raised:
        expression.evaluate({"object": {"spec": SPEC}})
    assert str(raised.value).startswith(words)


@pytest.mark.parametrize(("text", "words"), REFUSED.items())
def test_a_mistake_is_named_when_compiling(text, words):
    with pytest.raises(CompileError) as raised:
        SCOPE.compile(text)
    assert words in str(raised.value)
    assert "\n" not in str(raised.value)
