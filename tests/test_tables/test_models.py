"""Models of every shape as kinds."""

import array
import dataclasses
import enum
import uuid
from decimal import Decimal

import pytest
import sqlalchemy as sa
import sqlmodel
from sqlalchemy import delete, insert, update
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

from admission import Mode, Operation, Request, Rollout, pipeline_for, rules
from admission.sqlalchemy import guard, kind_of
from admission.testing import assert_denied, stored
from fault import Conflict, Fault, Forbidden, Invalid
from tests.test_tables import dns, naive


@dataclasses.dataclass(frozen=True)
class Code:
    text: str


class CodeType(sa.TypeDecorator):
    impl, cache_ok = sa.String, True

    def process_bind_param(self, value, dialect):
        return value and value.text

    def process_result_value(self, value, dialect):
        return value and Code(value)


class Tier(enum.Enum):
    FREE, PAID = "free", "paid"


class Base(DeclarativeBase):
    pass


membership = sa.Table(
    "membership",
    Base.metadata,
    sa.Column("person_id", sa.ForeignKey("person.id")),
    sa.Column("team_code", sa.ForeignKey("team.code")),
)


class Team(Base):
    __tablename__ = "team"
    code: Mapped[Code] = mapped_column(CodeType, primary_key=True)
    tenant: Mapped[uuid.UUID | None]
    tier: Mapped[Tier | None]
    budget: Mapped[Decimal | None] = mapped_column(sa.Numeric(6, 2))
    settings: Mapped[dict | None] = mapped_column(sa.JSON)
    key: Mapped[bytes | None] = mapped_column("api_key")
    people: Mapped[list["Person"]] = relationship(secondary=membership)


class Person(Base):
    __tablename__ = "person"
    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[uuid.UUID | None]
    role: Mapped[str]
    name: Mapped[str] = mapped_column(default="")
    __mapper_args__ = {"polymorphic_on": "role", "polymorphic_identity": "person"}  # noqa: RUF012


class Engineer(Person):
    __tablename__ = "engineer"
    person_id: Mapped[int] = mapped_column(sa.ForeignKey("person.id"), primary_key=True)
    language: Mapped[str] = mapped_column(default="")
    __mapper_args__ = {"polymorphic_identity": "engineer"}  # noqa: RUF012


class Manager(Person):
    __mapper_args__ = {"polymorphic_identity": "manager"}  # noqa: RUF012


class Desk(Base):
    __tablename__ = "desk"
    id: Mapped[int] = mapped_column(primary_key=True)
    owner_id: Mapped[int] = mapped_column(sa.ForeignKey("person.id"))
    owner: Mapped[Person] = relationship()
    phone: Mapped[int] = mapped_column(sa.Computed("100 + owner_id", persisted=True))
    __mapper_args__ = {"eager_defaults": True}  # noqa: RUF012


Teams = kind_of(Team, namespace="tenant", secret=["key"])
People, Engineers, Managers = (kind_of(each, namespace="tenant", label="name") for each in (Person, Engineer, Manager))
Memberships = kind_of(membership, namespace="person.tenant")
ONE, OTHER = uuid.UUID(int=1), uuid.UUID(int=2)


@pytest.fixture
def session(engine):
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        yield session


def listening(kinds, seen):
    note = rules.validator(*kinds, name="note", operations=[Operation.CREATE, Operation.UPDATE, Operation.DELETE])
    return pipeline_for(kinds, [note(lambda request: seen.append(f"{request.operation} {request.gvk.kind}"))])


@pytest.mark.parametrize("kind", [People, Engineers])
def test_a_write_to_either_table_of_a_subclass_is_one_write_of_the_row(engine, session, kind):
    with guard(engine, listening([kind], seen := [])):
        session.add(engineer := Engineer())
        session.flush()
        for attribute in ("language", "name"):
            setattr(engineer, attribute, "x")
            session.flush()
        session.execute(update(Engineer).values(language="y"))
        session.execute(update(Engineer), [{"id": 1, "person_id": 1, "name": "z", "language": "z"}])
        session.delete(engineer)
        session.flush()
        session.execute(insert(Engineer), [{"name": "a", "language": "b"}])
    assert seen == [f"{each} {kind.kind}" for each in ("create", *["update"] * 4, "delete", "create")]


def test_a_mutator_of_a_subclass_fills_a_required_column_of_its_parents_table(engine, session):
    with guard(engine, pipeline_for([Engineers], [rules.Defaults(Engineers, {"spec": {"role": "engineer"}})])):
        session.add(engineer := Engineer(role=None))
        session.commit()
    assert engineer.role == "engineer"


def test_values_that_are_arrays_are_compared_by_their_items():
    old, new, twin = (Teams.of(Team(code=Code("a"), settings=array.array("i", [each]))) for each in (1, 2, 1))
    pipeline = pipeline_for([Teams], [rules.Immutable(Teams, "spec.settings")])
    assert [pipeline.review(Request.update(each, old)).allowed for each in (new, twin)] == [False, True]
    assert new.to_dict()["spec"]["settings"] == [2]


def test_a_subclass_that_shares_its_table_has_only_its_own_rows(engine, session):
    with guard(engine, pipeline_for([Managers], [rules.Quota(Managers, 1)])):
        session.add_all([Manager(), Person(), Engineer()])
        session.commit()
        with pytest.raises(Forbidden):
            session.execute(update(Person).values(role="manager"))


def test_a_many_to_many_table_without_a_key_is_a_kind(engine, session):
    quota = rules.Quota(Memberships, 2, per="spec.team_code")
    with guard(engine, pipeline_for([Teams, People, Memberships], [quota])):
        people = [Person(tenant=each) for each in (ONE, ONE, ONE, OTHER)]
        session.add_all([team := Team(code=Code("a,b"), tenant=ONE, people=people[:2]), *people])
        session.commit()
        team.people = people[1:3]
        session.commit()
        for members, code in ((people[:3], "quota-exceeded"), (people[3:], "reference-not-found")):
            with pytest.raises(Fault) as refusal:
                team.people = members
                session.flush()
            assert refusal.value.code == code
            session.rollback()


def test_the_rule_that_keeps_foreign_keys_in_their_tenant_takes_a_rollout(engine, session):
    heard, rollouts = [], {"same-tenant": Rollout(Mode.WARN)}
    with guard(engine, pipeline_for([Teams, People, Memberships], rollouts=rollouts, observers=[heard.append])):
        session.add(Team(code=Code("a"), tenant=ONE, people=[Person(tenant=OTHER)]))
        session.commit()
    assert [each.object.kind for each in heard if each.warnings and each.committed] == ["membership"]


def test_the_generic_rules_take_columns_of_any_type(engine, session):
    generic = [
        rules.Defaults(Teams, {"spec": {"tier": Tier.FREE, "budget": Decimal("1.5"), "settings": {"open": True}}}),
        rules.Unique(Teams, ("spec.tier", "spec.key")),
        rules.Sum(Teams, "spec.budget", 4),
    ]
    with guard(engine, pipeline_for([Teams], generic)):
        session.add(team := Team(code=Code("a"), key=b"\xff", settings={"size": 1}))
        session.flush()
        assert (team.tier, team.budget, team.settings) == (Tier.FREE, Decimal("1.5"), {"size": 1, "open": True})
        for values, fault in (({"key": b"\xff"}, Conflict), ({"budget": 3}, Forbidden)):
            with pytest.raises(fault) as refusal, session.begin_nested():
                session.add(Team(code=Code("b"), **values))
            assert not {"spec", "namespace"} & {*refusal.value.message.replace(".", " ").split()}


def test_validators_see_a_mutators_value_as_the_database_rounds_it(engine, session):
    trim = rules.mutator(Teams, name="trim")(lambda request: request.object.patch({"spec": {"budget": "0.999"}}))
    below = rules.validator(Teams, name="below")(lambda request: [Invalid("no")] * (request.object.spec.budget >= 1))
    with guard(engine, pipeline_for([Teams], [trim, below])), pytest.raises(Invalid):
        session.execute(insert(Team), {"code": Code("a")})


def test_sqlmodel(engine):
    class Hero(sqlmodel.SQLModel, registry=sa.orm.registry()):
        pass

    class Villain(Hero, table=True):
        id: int | None = sqlmodel.Field(default=None, primary_key=True)
        name: str

    Villain.metadata.create_all(engine)
    Villains = kind_of(Villain)
    with (
        guard(engine, pipeline_for([Villains], [rules.Unique(Villains, "spec.name")])),
        sqlmodel.Session(engine) as own,
    ):
        own.add_all([Villain(name="a"), Villain(name="a")])
        with pytest.raises(Conflict):
            own.commit()


def test_a_row_that_is_made_from_an_instance_has_the_defaults_of_its_columns():
    class Own(DeclarativeBase):
        pass

    class Plan(Own):
        __tablename__ = "plan"
        id: Mapped[int] = mapped_column(primary_key=True)
        tier: Mapped[Tier] = mapped_column(default=Tier.FREE)
        seats: Mapped[int] = mapped_column(default=1)
        limits: Mapped[dict] = mapped_column(sa.JSON, default=dict)

    spec = kind_of(Plan).of(Plan(seats=0)).spec
    assert (spec.id, spec.tier, spec.seats, spec.limits) == (None, Tier.FREE, 0, {})


def test_a_bare_table_is_counted_in_rows():
    assert (Memberships.plural, Teams.plural) == ("membership rows", "teams")


def test_a_row_is_made_from_an_instance_without_a_database_and_cannot_be_changed():
    team = Teams.of(Team(code=Code("a"), tenant=ONE, key=b"hunter2", settings={"tags": []}))
    assert pipeline_for([Teams]).admit(Request.create(team)).metadata.namespace == str(ONE)
    assert "hunter2" not in repr(team.spec)
    assert "key" not in team.to_dict(secrets=False)["spec"]
    for change in (lambda: setattr(team.spec, "tier", None), lambda: team.spec.settings["tags"].append(1)):
        with pytest.raises(TypeError):
            change()


@pytest.mark.parametrize(
    "mistake",
    [{"namespace": "people.tenant"}, {"label": "nam"}, {"secret": "key"}, {"secret": ["code"]}, {"shared": ["tier"]}],
)
def test_a_mistake_names_the_model(mistake):
    with pytest.raises((TypeError, ValueError), match="Team"):
        kind_of(Team, **mistake)


def test_a_delete_that_the_database_restricts_fails_as_it_did(engine, session):
    with guard(engine, pipeline_for([Teams, People, Memberships])):
        session.add(Team(code=Code("a"), people=[Person()]))
        session.flush()
        with pytest.raises(sa.exc.IntegrityError):
            session.execute(delete(Team))


@pytest.mark.parametrize("wire", [lambda model: pipeline_for([model]), lambda model: rules.Quota(model, 1)])
def test_a_model_in_place_of_its_kind_points_to_kind_of(wire):
    with pytest.raises(TypeError, match="kind_of"):
        wire(dns.Record)


def test_two_rows_with_one_label_are_not_both_named_by_it():
    first, second = (dns.Records.of(dns.Record(id=each, name="www"), namespace=1) for each in (1, 2))
    request = Request.create(second, store=stored(first))
    assert_denied(rules.Unique(dns.Records, "spec.name"), request, match="the value is taken")


@pytest.mark.parametrize("mode", [Mode.ENFORCE, Mode.WARN])
def test_a_mutation_is_not_located_inside_a_secret_column(mode):
    kind, named = kind_of(Team, secret=["settings"]), "spec.settings"
    drop = rules.mutator(kind, name="drop")(lambda each: each.object.patch({"spec": {"settings": {"hunter2": None}}}))
    pipeline = pipeline_for([kind], [drop], rollouts={"drop": Rollout(mode)})
    review = pipeline.review(Request.create(kind.of(Team(code=Code("a"), settings={"hunter2": "admin"}))))
    assert [each.changes for each in review.steps if each.changes] == [(named,)]
    assert [each.message for each in review.warnings] == [f"would change {named}"] * (mode is Mode.WARN)


def test_a_statement_of_the_guard_that_fails_does_not_show_its_parameters(engine, session):
    kind = kind_of(Person, secret=["name"])
    session.execute(sa.text("CREATE UNIQUE INDEX one_role ON person (role, length(name))"))
    session.execute(insert(Person), [{"name": "seven.."}, {"name": ""}])
    fill = rules.mutator(kind, name="fill")(lambda request: request.object.patch({"spec": {"name": "hunter2"}}))
    session.commit()
    with guard(engine, pipeline_for([kind], [fill])), pytest.raises(sa.exc.IntegrityError) as failure:
        session.execute(update(Person).filter_by(name="").values(tenant=ONE))
    assert "hunter2" not in str(failure.value)


def test_what_follows_from_a_mutated_column_is_not_left_stale(engine, session):
    kind = kind_of(Desk)
    move = rules.mutator(kind, name="move")(lambda request: request.object.patch({"spec": {"owner_id": 2}}))
    session.add_all([desk := Desk(owner=Person(id=1)), second := Person(id=2)])
    session.commit()
    with guard(engine, pipeline_for([kind], [move])):
        desk.owner = Person(id=3)
        session.flush()
        assert (desk.owner_id, desk.owner, desk.phone) == (2, second, 102)


@pytest.mark.parametrize(("model", "kind"), [(Engineer, Engineers), (Manager, Managers)])
def test_a_mutator_of_a_subclass_has_the_effect_of_one_run_on_the_whole_row(engine, session, model, kind):
    with guard(engine, pipeline_for([kind], [rules.mutator(kind, name="number")(naive.numbered)])):
        session.add_all(people := [model(name="a"), Person(name="b"), model(name="c", tenant=ONE), model(name="d")])
        session.commit()
    assert [each.name for each in people] == ["a-1", "b", "c-3", "d-4"]
