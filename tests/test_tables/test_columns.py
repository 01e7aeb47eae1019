"""Columns of every type: what is stored is what was meant."""

import enum
import functools
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest
import sqlalchemy as sa
from pydantic import SecretStr
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.mutable import MutableDict
from sqlalchemy.orm import DeclarativeBase, Session

from admission import pipeline_for, rules
from admission.sqlalchemy import guard, kind_of
from fault import Conflict, Forbidden
from tests.test_tables.columns import exercise


class Tier(enum.Enum):
    FREE, PAID = "free", "paid"


class Box:
    """Its `repr` shows nothing of it."""

    __slots__ = ("content",)

    def __init__(self, content):
        self.content = content

    def __repr__(self):
        return "<Box>"

    def __eq__(self, other):
        return isinstance(other, Box) and self.content == other.content


def converting(write, read, base=sa.Text):
    class Custom(sa.TypeDecorator):
        impl, cache_ok = base, True

        def process_bind_param(self, value, dialect):
            return None if value is None else write(value)

        def process_result_value(self, value, dialect):
            return None if value is None else read(value)

    return Custom


class Wrapped(sa.TypeDecorator):
    """The database converts it both ways, as it does a geometry or an encrypted column."""

    impl, cache_ok = sa.Text, True

    def bind_expression(self, value):
        return sa.literal("~") + sa.cast(value, sa.Text)

    def column_expression(self, column):
        return sa.func.substr(column, 2)


NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
ANYWHERE = {
    "json": (sa.JSON, [{"a": None}], [1.5]),
    "enum": (sa.Enum(Tier), Tier.FREE, Tier.PAID),
    "binary": (sa.LargeBinary, b"\xff", b""),
    "numeric": (sa.Numeric(6, 2), Decimal("1.5"), Decimal("0.01")),
    "real": (sa.REAL, 0.1, 0.2),
    "uuid": (sa.Uuid, UUID(int=1), UUID(int=2)),
    "interval": (sa.Interval, timedelta(days=1, microseconds=1), timedelta(days=-1)),
    "pickled date": (sa.PickleType, date(2030, 1, 1), {1, 2}),
    "pickled object": (sa.PickleType, Box(1), Box(2)),
    "secret": (converting(SecretStr.get_secret_value, SecretStr), SecretStr("a"), SecretStr("b")),
    "utc": (
        converting(lambda each: each.replace(tzinfo=None), lambda each: each.replace(tzinfo=UTC), sa.DateTime),
        NOON,
        NOON + timedelta(1),
    ),
    "wrapped": (Wrapped, "a", "b"),
}
ON_POSTGRES = {
    "jsonb": (MutableDict.as_mutable(postgresql.JSONB), {"a": [1]}, {"a": [2]}),
    "array": (sa.ARRAY(sa.Uuid), [UUID(int=1)], [UUID(int=1), UUID(int=2)]),
    "range": (postgresql.INT4RANGE, postgresql.Range(1, 3), postgresql.Range(1, 4)),
}


class Samples:
    def __init__(self, engine, column_type):
        class Base(DeclarativeBase):
            pass

        class Sample(Base):
            __tablename__ = "sample"
            id = sa.Column(sa.Integer, primary_key=True)
            tag = sa.Column(sa.Integer, default=0)
            value = sa.Column(column_type)

        Base.metadata.create_all(engine)
        self.engine, self.model, self.kind = engine, Sample, kind_of(Sample)

    def create(self, **values):
        with Session(self.engine) as session, session.begin():
            session.add(sample := self.model(**values))
            session.flush()
            return sample.id

    def update(self, key, **values):
        with self.engine.begin() as connection:
            connection.execute(sa.update(self.model).filter_by(id=key).values(values))

    def read(self, key, name):
        with Session(self.engine) as session:
            return getattr(session.get(self.model, key), name)


@pytest.mark.parametrize(
    ("database_url", "name"),
    [*(("sqlite", each) for each in ANYWHERE), *(("postgres", each) for each in ANYWHERE | ON_POSTGRES)],
    indirect=["database_url"],
)
def test_a_value_is_stored_mutated_and_compared_as_it_was_meant(engine, name):
    column_type, one, other = (ANYWHERE | ON_POSTGRES)[name]
    samples = Samples(engine, column_type)
    exercise(functools.partial(guard, engine), samples.kind, samples, "value", one, other)


def test_a_mutable_value_that_a_mutator_has_set_still_tracks_changes(engine):
    samples = Samples(engine, MutableDict.as_mutable(sa.JSON()))
    defaults = rules.Defaults(samples.kind, {"spec": {"value": {"open": True}}})
    with guard(engine, pipeline_for([samples.kind], [defaults])), Session(engine) as session:
        session.add(sample := samples.model(value={}))
        session.flush()
        sample.value["size"] = 1
        session.commit()
    assert samples.read(1, "value") == {"open": True, "size": 1}


def test_a_column_that_a_mutator_sets_in_some_rows_stays_null_in_the_others(engine):
    samples = Samples(engine, converting(list, list, sa.JSON))
    fill = rules.mutator(samples.kind, name="fill")(
        lambda request: request.object.patch({"spec": {"value": [1]} if request.object.spec.tag else {}})
    )
    with guard(engine, pipeline_for([samples.kind], [fill])), engine.begin() as connection:
        connection.execute(sa.insert(samples.model), [{"tag": 0}, {"tag": 1}])
        assert connection.exec_driver_sql("SELECT tag FROM sample WHERE value IS NULL").all() == [(0,)]
    assert samples.read(2, "value") == [1]


def test_a_mutator_sees_an_enums_member_where_its_name_was_given(engine):
    samples = Samples(engine, sa.Enum(Tier))
    mark = rules.mutator(samples.kind, name="mark")(
        lambda request: request.object.patch({"spec": {} if request.object.spec.value is Tier.FREE else {"tag": 9}})
    )
    with guard(engine, pipeline_for([samples.kind], [mark])):
        assert samples.read(samples.create(value="FREE"), "tag") == 0


@pytest.mark.parametrize(
    ("column_type", "stored", "same"),
    [
        (sa.Numeric(6, 2), "1.1 * 3", Decimal("3.3")),
        (sa.DateTime, "'2030-01-01 12:00:00'", NOON.replace(tzinfo=None)),
        (sa.Time, "'12:00:00'", NOON.time()),
    ],
)
@pytest.mark.parametrize("rule", [rules.Unique, lambda kind, path: rules.Quota(kind, 1, per=path)])
def test_a_value_is_found_however_the_database_spells_it(engine, column_type, stored, same, rule):
    samples = Samples(engine, column_type)
    with guard(engine, pipeline_for([samples.kind], [rule(samples.kind, "spec.value")])):
        samples.create(value=sa.literal_column(stored))
        with pytest.raises((Conflict, Forbidden)):
            samples.create(value=same)
