import pytest

from admission.testing import assert_round_trips
from api_types import Version
from tests.objects import make
from tests.releases import ATTRS, SOURCES, V1, V2, V3


def up(document):
    return document | {"spec": {"mib": document["spec"]["gib"] * 1024}}


def down(document):
    return document | {"spec": {"gib": document["spec"]["mib"] // 1024}}


@pytest.mark.parametrize("source", SOURCES)
def test_it_names_the_version_and_the_field_that_does_not_come_back(source):
    versions = Version(V1, renamed={"spec.size": "spec.mib"}), Version(V2, up=up, down=down)
    cluster = source.cluster({"mib": int}, V3, versions=versions)
    assert_round_trips(make(cluster, "a", mib=2048))
    with pytest.raises(AssertionError, match=rf"trip: through {V2}, it changes at spec\.mib$"):
        assert_round_trips(make(cluster, "a", mib=1500))


@pytest.mark.parametrize(
    ("version", "message"),
    [
        (Version(V1, up=up), "nothing to check"),
        (Version(V1, up=down, down=down), "crashed"),
        (Version(V1, down=down), "gib"),
    ],
)
def test_it_cannot_pass_without_a_round_trip(version, message):
    with pytest.raises(AssertionError, match=message):
        assert_round_trips(make(ATTRS.cluster({"mib": int}, V2, versions=(version,)), "a", mib=1024))
