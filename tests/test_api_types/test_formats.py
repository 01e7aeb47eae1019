"""Quantities, decimals, UUIDs, dates and durations."""

import random
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import jsonschema
import pytest

import fault
from api_types import Quantity, json_schema
from tests.objects import document, kind, make


@pytest.mark.parametrize(
    ("annotation", "given", "value", "written"),
    [
        (Decimal, "1.50", Decimal("1.5"), "1.50"),
        (Decimal, 9.99, Decimal("9.99"), "9.99"),
        (Quantity, "1024Mi", Quantity("1Gi"), "1024Mi"),
        (Quantity, 2, Quantity("2000m"), "2"),
        (UUID, f"{'A' * 8}-0000-0000-0000-{'0' * 12}", UUID(int=0xAAAAAAAA << 96), str(UUID(int=0xAAAAAAAA << 96))),
        (date, "2030-01-31", date(2030, 1, 31), "2030-01-31"),
        (timedelta, "1h30m", timedelta(minutes=90), "PT1H30M"),
        (timedelta, "-P1W0.5D", -timedelta(days=7.5), "-P7DT12H"),
        (timedelta, "250ms", timedelta(seconds=0.25), "PT0.25S"),
        (timedelta, "0s", timedelta(0), "PT0S"),
    ],
)
def test_a_value_is_read_and_written(annotation, given, value, written):
    obj = make(cls := kind("C", {"value": annotation}), "a", value=given)
    assert obj.spec.value == value
    assert obj.to_dict()["spec"]["value"] == written
    jsonschema.validate(document(cls, "a", value=given), json_schema(cls))


@pytest.mark.parametrize(
    ("annotation", "given"),
    [
        *((Decimal, each) for each in ("NaN", "1_0", "1e999999", True, " 1")),
        *((Quantity, each) for each in ("1GB", "1K", "Gi", "1 Gi", "", "1e", "1e99999", "١", True)),  # noqa: RUF001
        *((timedelta, each) for each in ("P", "PT", "P1M", "90", 90, "9" * 20 + "d")),
        *((date, each) for each in ("2030-02-30", "20300131", "2030-01-31T00:00:00Z")),
        (UUID, "0" * 32),
    ],
)
def test_a_malformed_value_is_refused(annotation, given):
    with pytest.raises(fault.Invalid, match=r"spec\.value: must"):
        make(kind("C", {"value": annotation}), "a", value=given)


def test_another_spelling_is_another_document():
    cls = kind("C", {"size": Quantity})
    assert make(cls, "a", size="1Gi") != make(cls, "a", size="1024Mi")


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (Quantity("1Gi") + Quantity("512Mi"), "1536Mi"),
        (sum([Quantity("500m"), Quantity("1500m")]), "2"),
        (3 * Quantity("1Gi"), "3Gi"),
        (Quantity("1Gi") - Quantity("1Gi"), "0"),
        (Quantity("0.1") + Quantity("0.2"), "0.3"),
    ],
)
def test_a_result_is_spelt_like_its_operands(result, text):
    assert str(result) == text


def test_quantities_add_and_compare_exactly():
    rng = random.Random(0)
    suffixes = {
        "": 1,
        "n": Fraction(1, 10**9),
        "k": 1000,
        "E": 10**18,
        "Ei": 2**60,
        "Mi": 2**20,
        "e-2": Fraction(1, 100),
    }
    for _ in range(500):
        picks = [(f"{rng.randint(-999, 999)}.{rng.randint(0, 99)}", rng.choice([*suffixes])) for _ in range(2)]
        (a, x), (b, y) = ((Quantity(number + unit), Fraction(number) * suffixes[unit]) for number, unit in picks)
        assert Quantity(str(a + b)).value == x + y
        assert (a < b) == (x < y)
