import contextlib

import pytest
from django.core.management import call_command
from django.db import connections

from admission import pipeline_for
from admission.django import guard
from tests.test_django import use, ways
from tests.test_django.dns.models import Record
from tests.test_tables import naive


@pytest.fixture(scope="package", params=["sqlite", "postgres"])
def database(request, tmp_path_factory):
    is_sqlite = request.param == "sqlite"
    use(
        f"sqlite:///{tmp_path_factory.mktemp('django')}/dns.db"
        if is_sqlite
        else request.getfixturevalue("postgres").database()
    )
    yield request.param
    connections.close_all()


@pytest.fixture
def zones(database):
    call_command("flush", interactive=False)
    ways.create_zones()


@pytest.fixture
def guard_with(zones):
    """Zone 2, of org 1, has the records 1 and 2, which is pinned. Zone 1, of org 2, has the record 3."""
    Record.objects.bulk_create(
        Record(zone_id=zone, name=f"r{n}", ttl=300, pinned=n == 1) for n, zone in enumerate((2, 2, 1))
    )

    def start(*admissions, kinds=(ways.Zones, ways.Records), **options):
        pipeline = pipeline_for(kinds, admissions, **options) if admissions else naive.pipeline(*kinds)
        return stack.enter_context(guard(pipeline))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def guarded(guard_with):
    return guard_with()
