import pytest

from admission import Identity
from admission.server import Access, Token, Tokens
from tests.test_server.process import failed_start


def read(tmp_path, rest):
    (tmp_path / "tokens.yaml").write_text(f"- subject: ci\n  role: writer\n  {rest}\n")
    return Tokens.read(tmp_path / "tokens.yaml")


@pytest.mark.parametrize("value", ["", "\n    # - staging", "null", "~", '""', "\n    -", '[""]'])
def test_blank_namespaces_are_refused_with_their_line(tmp_path, value):
    with pytest.raises(ValueError, match=r"tokens.yaml:[45].*namespaces"):
        read(tmp_path, f"token: hunter2\n  namespaces: {value}")


@pytest.mark.parametrize(
    ("line", "reached"),
    [("", ["a", "b", None]), ("namespaces: []", []), ("namespaces: [b]", ["b"])],
)
def test_only_a_missing_key_reaches_every_namespace(tmp_path, line, reached):
    tokens = Tokens(read(tmp_path, f"token: hunter2\n  {line}"))
    asked = ["a", "b", None]
    assert [each for each in asked if tokens.authorize(Identity("ci"), Access("get", None, each))] == reached


@pytest.mark.parametrize(
    "token",
    [
        *("${CI_TOKEN}", "ci-${TOKEN}", "${TOKEN:-x}", "$CI_TOKEN", "$token", "$(TOKEN)", '"$TOKEN"', "$env:TOKEN"),
        *("${{secrets.TOKEN}}", "{{.Values.token}}", "%TOKEN%", "<your-token>", "null", "None", "undefined"),
    ],
)
def test_a_placeholder_is_no_token(tmp_path, token):
    with pytest.raises(ValueError, match=r"tokens.yaml:3.*placeholder"):
        read(tmp_path, f"token: '{token}'")
    with pytest.raises(ValueError, match="placeholder"):
        Tokens([Token(token=token, subject="ci", role="writer")])


@pytest.mark.parametrize("token", ["$2b$12$Kq9x", "$aB3xYz9", "a$B{c}%d<e>", "nullable", "1gV2lrb-_LiK"])
def test_a_token_may_hold_punctuation(tmp_path, token):
    assert read(tmp_path, f"token: '{token}'") == (Token(token=token, subject="ci", role="writer"),)


def test_a_placeholder_for_the_admins_token_stops_start_up(tmp_path):
    (tmp_path / ".env").write_text("ADMISSION_TOKEN=${VAULT_TOKEN}\n")
    (tmp_path / "tokens.yaml").write_text("[{token: hunter2, subject: a, role: reader}]")
    result = failed_start(tmp_path, "--token-file=tokens.yaml")
    assert result.returncode == 2
    assert "ADMISSION_TOKEN (from .env)" in result.stderr
    assert "placeholder" in result.stderr
