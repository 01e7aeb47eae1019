import pytest

from fault._wording import hint, quote, some


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("é", '"é"'),
        ('a"\n', r'"a\"\n"'),
        ("\x1b[2J", r'"\u001b[2J"'),
        ("\u202e\x85\ud800", r'"\u202e\x85\ud800"'),
        (True, "true"),
    ],
)
def test_a_quoted_value_is_one_printable_line(value, shown):
    assert quote(value) == shown


@pytest.mark.parametrize(
    ("word", "known", "advice"),
    [
        ("replcas", ["replicas", "image"], '; did you mean "replicas"?'),
        ("MAX_LENGTH", ["maxLength"], '; did you mean "maxLength"?'),
        ("zzz", ["b", "a"], "; known: a, b"),
        ("zzz", [], ""),
    ],
)
def test_a_hint_is_a_guess_or_else_the_known_words(word, known, advice):
    assert hint(word, known) == advice


def test_a_long_list_of_names_ends_in_a_count():
    assert some("abcde") == "a, b, c, d, e"
    assert some("abcdefg") == "a, b, c, d, e and 2 more"
    assert some("abc", 2, complete=False) == "a, b and at least 1 more"
