"""Fields of every type: what is stored is what was meant."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest
from django.core.files.base import ContentFile
from django.test import override_settings

from admission import rules
from admission.django import guard, kind_of
from tests.test_django.dns.models import Code, Sample
from tests.test_tables.columns import exercise

Samples = kind_of(Sample)
VALUES = {
    "code": (Code("a"), Code("b")),
    "wrapped": ("a", "b"),
    "file": ("a.txt", "b.txt"),
    "json": ([{"a": None}], "text"),
    "data": (b"\xff", b""),
    "price": (Decimal("1.5"), Decimal("0.01")),
    "uuid": (UUID(int=1), UUID(int=2)),
    "moment": (datetime(2030, 1, 1, tzinfo=UTC), datetime(2030, 1, 1, microsecond=1, tzinfo=UTC)),
    "lifetime": (timedelta(days=1, microseconds=1), timedelta(days=-1)),
    "address": ("::1", "192.0.2.1"),
}


class Table:
    def create(self, **values):
        return Sample.objects.create(**values).id

    def update(self, key, **values):
        Sample.objects.filter(id=key).update(**values)

    def read(self, key, name):
        return getattr(Sample.objects.get(id=key), name)


@pytest.mark.parametrize("name", VALUES)
def test_a_value_is_stored_mutated_and_compared_as_it_was_meant(database, name):
    Sample.objects.all().delete()
    exercise(guard, Samples, Table(), name, *VALUES[name])


def test_a_mutator_sees_a_custom_fields_own_value_where_its_text_was_given(guard_with):
    mark = rules.mutator(Samples, name="mark")(
        lambda request: request.object.patch({"spec": {} if request.object.spec.code == Code("a") else {"tag": 9}})
    )
    guard_with(mark, kinds=[Samples])
    assert Sample.objects.create(code="a").tag == 0


def test_an_upload_is_stored_once_and_rules_see_its_stored_name(guard_with, tmp_path):
    seen = []
    watch = rules.validator(Samples, name="watch")(lambda request: seen.append(request.object.spec.file) or ())
    guard_with(watch, rules.Defaults(Samples, {"spec": {"file": "none.txt"}}), kinds=[Samples])
    with override_settings(MEDIA_ROOT=tmp_path):
        Sample.objects.create(file=ContentFile(b"x", "my file.txt"))
    assert seen == [each.name for each in tmp_path.iterdir()] == ["my_file.txt"]
