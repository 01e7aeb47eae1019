import contextlib

import sqlalchemy as sa
from sqlalchemy.orm import Session

from admission.sqlalchemy import guard
from tests.test_tables import dns, naive


def test_random_writes_of_every_way_get_the_verdicts_and_leave_the_tables_of_a_naive_model(engine):
    def commit(calls):
        with Session(engine) as session:
            try:
                with guarded.deferred(session) if calls[1:] else contextlib.nullcontext():
                    for way, write in calls:
                        way(session, write)
                        session.flush()
                        session.expunge_all()
            finally:
                with contextlib.suppress(sa.exc.PendingRollbackError):
                    session.commit()

    def read():
        with engine.connect() as connection:
            records = connection.execute(sa.select(dns.TABLE)).mappings()
            return connection.scalars(sa.select(dns.Zone.id)).all(), [*map(dict, records)]

    with engine.begin() as connection:
        dns.create_tables(connection)
    with guard(engine, naive.pipeline(dns.Zones, dns.Records)) as guarded:
        seen = naive.compare(0, dns.WAYS, commit, read, steps=200)
    assert seen.keys() == naive.CODES | {"allowed"}
    assert seen["allowed"] > 40
