"""Gates judge what each caller sent, against the tables as they were before the batch."""

import pytest
from sqlalchemy import select
from sqlalchemy.orm import Session

from admission import Identity, acting_as, rules
from fault import Forbidden, Internal
from tests.test_tables.dns import Record, Records, Zone, Zones

DEFAULT_TTL = rules.Defaults(Records, {"spec": {"ttl": 300}})


@rules.gate(Records)
def long_ttl_for_root(request):
    if (request.object.spec.ttl or 0) > 100 and request.identity.subject != "root":
        yield Forbidden("only root may choose a long TTL")


def test_a_gate_sees_a_value_that_replaced_a_mutators_in_the_same_batch(engine, guard_with):
    guarded = guard_with(long_ttl_for_root, DEFAULT_TTL)
    with Session(engine) as session:
        with guarded.deferred(session):
            session.add(record := Record(zone_id=2, name="a"))
            session.flush()
            record.name = "b"
        with pytest.raises(Forbidden), guarded.deferred(session):
            session.add(record := Record(zone_id=2, name="c"))
            session.flush()
            record.ttl = 999
        assert session.execute(select(Record.name, Record.ttl)).all() == [("b", 300)]


def test_a_caller_does_not_answer_for_what_another_wrote_to_the_row(engine, guard_with):
    guarded = guard_with(long_ttl_for_root)
    with Session(engine) as session:
        session.add(record := Record(zone_id=2, name="a", ttl=60))
        with pytest.raises(Internal, match="two callers"), guarded.deferred(session):
            record.ttl = 999
            session.flush()
            with acting_as(Identity("root")):
                record.name = "b"
                session.flush()
        assert session.scalar(select(Record.ttl)) == 60


def test_a_mutator_does_not_make_a_gate_see_earlier_writes_of_the_batch(engine, guard_with):
    @rules.gate(Records)
    def only_in_new_zones(request):
        if request.store.get(Zones, request.namespace, request.object.spec.zone_id) is not None:
            yield Forbidden("the zone is not new")

    guard_with(only_in_new_zones, DEFAULT_TTL)
    with Session(engine) as session:
        session.add(Zone(id=50, org_id=1, records=[Record(name="a")]))
        session.commit()
        session.add(Zone(id=51, org_id=1, records=[Record(name="b")]))
        session.add(Record(zone_id=50, name="c"))
        with pytest.raises(Forbidden):
            session.commit()
        session.rollback()
        assert session.execute(select(Record.name, Record.ttl)).all() == [("a", 300)]
