"""The generic rules show neither the keys nor the amounts of a secret."""

import attrs
import pytest
import sqlalchemy as sa

from admission import Request, pipeline_for, rules
from admission.sqlalchemy import kind_of
from admission.testing import stored
from api_types import secret
from tests.objects import kind, make

TOKENS = {"swordfish": 4711, "marlin": 815}
OTHER = {"swordfish": 1, "marlin": 2}


def as_kind(is_secret):
    tokens = attrs.field(type=dict[str, int], repr=secret if is_secret else True)
    cls = kind("Vault", attrs.make_class("Spec", {"tokens": tokens}, frozen=True))
    return cls, lambda name, tokens: make(cls, name, tokens=tokens)


def as_table(is_secret):
    class Base(sa.orm.DeclarativeBase): ...

    class Vault(Base):
        __tablename__ = "vault"
        name = sa.Column(sa.String, primary_key=True)
        tokens = sa.Column(sa.JSON)

    cls = kind_of(Vault, secret=["tokens"] if is_secret else [])
    return cls, lambda name, tokens: cls.of(Vault(name=name, tokens=tokens))


def denials(declare, rule, is_secret):
    cls, vault = declare(is_secret)
    old = vault("own", OTHER)
    request = Request.update(vault("own", TOKENS), old, store=stored(old, vault("another", TOKENS)))
    return pipeline_for([cls], [rule(cls)]).review(request).denials


@pytest.mark.parametrize("declare", [as_kind, as_table])
@pytest.mark.parametrize(
    ("rule", "shown"),
    [
        (lambda cls: rules.Immutable(cls, "spec.tokens[]"), "swordfish"),
        (lambda cls: rules.MaxSize(cls, "spec.tokens[]", 1), "swordfish"),
        (lambda cls: rules.Unique(cls, "spec.tokens[]"), "swordfish"),
        (lambda cls: rules.Quota(cls, 1, per="spec.tokens[]"), "swordfish"),
        (lambda cls: rules.Cel(cls, "self < 9", path="spec.tokens[]"), "swordfish"),
        (lambda cls: rules.Sum(cls, "spec.tokens.swordfish", 9), "4710"),
    ],
)
def test_an_error_names_a_secret_field_and_nothing_in_it(declare, rule, shown):
    assert shown in " ".join(map(str, denials(declare, rule, is_secret=False)))
    found = denials(declare, rule, is_secret=True)
    assert {(each.status < 500, each.field.split(".")[1]) for each in found} == {(True, "tokens")}
    assert shown not in " ".join(map(str, found))
