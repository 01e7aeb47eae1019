"""The tables of `naive`, as SQLAlchemy's models, and every way to write them."""

import sqlalchemy as sa
from sqlalchemy import delete, insert, select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from admission.sqlalchemy import kind_of
from tests.test_tables.naive import ZONES, Create, Delete, DeleteZone, Shorten, Update


class Base(DeclarativeBase):
    pass


class Org(Base):
    __tablename__ = "org"
    id: Mapped[int] = mapped_column(primary_key=True)


class Zone(Base):
    __tablename__ = "zone"
    id: Mapped[int] = mapped_column(primary_key=True)
    org_id: Mapped[int] = mapped_column(sa.ForeignKey("org.id", ondelete="CASCADE"), index=True)
    records: Mapped[list["Record"]] = relationship(cascade="all, delete-orphan")


class Record(Base):
    __tablename__ = "record"
    id: Mapped[int] = mapped_column(primary_key=True)
    tag: Mapped[int] = mapped_column(default=0)
    zone_id: Mapped[int] = mapped_column(sa.ForeignKey("zone.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    ttl: Mapped[int]
    pinned: Mapped[bool] = mapped_column(server_default=sa.false())
    target_id: Mapped[int | None] = mapped_column(sa.ForeignKey("record.id", ondelete="SET NULL"), index=True)


Zones = kind_of(Zone, namespace="org_id")
Records = kind_of(Record, namespace="zone.org_id", label="name", acyclic=["target_id"])
TABLE = Record.__table__


def create_tables(connection):
    Base.metadata.create_all(connection)
    connection.execute(insert(Org), [{"id": 1}, {"id": 2}])
    connection.execute(insert(Zone), [{"id": zone, "org_id": org} for zone, org in ZONES.items()])


def upsert(session):
    return {"sqlite": sqlite, "postgresql": postgresql}[session.bind.name].insert


def chosen(write):
    return Record.id.in_(write.ids)


def loaded(session, write):
    return session.scalars(select(Record).where(chosen(write))).all()


def by_key(write):
    return [{"id": each, **write.values} for each in write.ids]


def append(session, write):
    zones = {zone.id: zone for zone in session.scalars(select(Zone))}
    with session.no_autoflush:
        for row in write.rows:
            zones[row["zone_id"]].records.append(Record(**row))


def from_select(session, write):
    rows = [select(*(sa.literal(each, TABLE.c[key].type) for key, each in row.items())) for row in write.rows]
    session.execute(insert(Record).from_select([*write.rows[0]], sa.union_all(*rows)))


def set_attributes(session, write):
    for record in loaded(session, write):
        for key, value in write.values.items():
            setattr(record, key, value)


def merge(session, write):
    with session.no_autoflush:
        for each in by_key(write):
            session.merge(Record(**each))


def orphan(session, write):
    for zone in session.scalars(select(Zone).options(sa.orm.selectinload(Zone.records))).all():
        zone.records = [each for each in zone.records if each.id not in write.ids]


def core(session, statement, parameters=None):
    return None if parameters == [] else session.connection().execute(statement, parameters)


def delete_lazily(session, write):
    ids = write.ids
    core(session, sa.lambda_stmt(lambda: TABLE.delete().where(TABLE.c.id.in_(ids))))


WAYS = {
    Create: {
        "add": lambda s, w: s.add_all(Record(**each) for each in w.rows),
        "append": append,
        "insert": lambda s, w: s.execute(insert(Record), w.rows),
        "values": lambda s, w: s.execute(insert(Record).values(w.rows if w.rows[1:] else w.rows[0])),
        "returning": lambda s, w: s.scalars(insert(Record).returning(Record), w.rows).all(),
        "returning a column": lambda s, w: s.execute(insert(Record).values(w.rows).returning(Record.ttl)).all(),
        "from select": from_select,
        "do nothing": lambda s, w: s.execute(upsert(s)(Record).on_conflict_do_nothing(), w.rows),
        "bulk mappings": lambda s, w: s.bulk_insert_mappings(Record, w.rows, render_nulls=True),
        "core": lambda s, w: core(s, TABLE.insert(), w.rows),
        "core returning": lambda s, w: core(s, TABLE.insert().returning(TABLE.c.ttl), w.rows).all(),
        "core inline": lambda s, w: core(s, TABLE.insert().inline(), w.rows),
    },
    Update: {
        "attributes": set_attributes,
        "merge": merge,
        "update": lambda s, w: s.execute(update(Record).where(chosen(w)).values(w.values)),
        "returning": lambda s, w: s.scalars(update(Record).where(chosen(w)).values(w.values).returning(Record)).all(),
        "by key": lambda s, w: w.ids and s.execute(update(Record), by_key(w)),
        "query": lambda s, w: s.query(Record).filter(chosen(w)).update(w.values, synchronize_session="fetch"),
        "bulk mappings": lambda s, w: s.bulk_update_mappings(Record, by_key(w)),
        "join": lambda s, w: core(s, TABLE.update().where(Zone.id == Record.zone_id, chosen(w)).values(w.values)),
        "core many": lambda s, w: core(
            s, TABLE.update().where(TABLE.c.id + 0 == sa.bindparam("n")), [{"n": each, **w.values} for each in w.ids]
        ),
    },
    Shorten: {
        "attribute": lambda s, w: [setattr(each, "ttl", Record.ttl - w.seconds) for each in loaded(s, w)],
        "expression": lambda s, w: s.execute(update(Record).where(chosen(w)).values(ttl=Record.ttl - w.seconds)),
        "alias": lambda s, w: core(
            s, update(r := TABLE.alias()).where(r.c.id.in_(w.ids)).values(ttl=r.c.ttl - w.seconds)
        ),
    },
    Delete: {
        "delete": lambda s, w: [s.delete(each) for each in loaded(s, w)],
        "orphan": orphan,
        "statement": lambda s, w: s.execute(delete(Record).where(chosen(w))),
        "subquery": lambda s, w: core(
            s, TABLE.delete().where(Record.id.in_(select(Record.id).where(chosen(w)).correlate(None)))
        ),
        "query": lambda s, w: s.query(Record).filter(chosen(w)).delete(),
        "lambda": delete_lazily,
        "core many": lambda s, w: core(
            s, TABLE.delete().where(TABLE.c.id == sa.bindparam("n")), [{"n": n} for n in w.ids]
        ),
    },
    DeleteZone: {
        "relationship": lambda s, w: s.delete(s.get(Zone, w.id)),
        "database": lambda s, w: s.execute(delete(Zone).where(Zone.id == w.id)),
    },
}
