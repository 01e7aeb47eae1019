import contextlib

import pytest
from django.db import transaction

from admission.django import guard
from fault import Fault
from tests.test_django.dns.models import Record, Zone
from tests.test_django.ways import WAYS, Records, Zones
from tests.test_tables import naive


@pytest.mark.parametrize("seed", range(2))
def test_random_writes_of_every_way_get_the_verdicts_and_leave_the_tables_of_a_naive_model(zones, seed):
    def commit(calls):
        (way, write), refusal = calls[0], None
        is_one_call = not (calls[1:] or (hasattr(way, "is_many_calls") and len(write[0]) > 1))
        with transaction.atomic() if seed else contextlib.nullcontext():
            try:
                with contextlib.nullcontext() if is_one_call else guarded.deferred():
                    for way, write in calls:
                        way(write)
            except Fault as fault:
                refusal = fault
            assert Zone.objects.exists(), "the transaction is usable"
        if refusal:
            raise refusal

    def read():
        return Zone.objects.values_list("id", flat=True), [*Record.objects.values(*naive.COLUMNS)]

    with guard(naive.pipeline(Zones, Records)) as guarded:
        seen = naive.compare(seed, WAYS, commit, read, steps=200)
    assert seen.keys() == naive.CODES | {"allowed"}
    assert seen["allowed"] > 40
