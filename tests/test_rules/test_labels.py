import pytest

from admission import ControlPlane, pipeline_for
from admission.stores import open_store
from api_types.v1alpha1 import KINDS, Function


def warnings_for(labels):
    plane = ControlPlane(open_store("memory:", KINDS), pipeline_for(KINDS, []))
    document = {"apiVersion": Function.api_version, "kind": "Function", "metadata": {"name": "a", "labels": labels}}
    (review,) = plane.sync([Function.from_dict(document)])
    assert review.allowed
    return review.warnings


@pytest.mark.parametrize("value", ["Data Platform", "a/b", "-a", "a.", "é", "a\n", "x" * 64])
def test_a_value_that_kubernetes_would_refuse_is_a_warning(value):
    assert [each.field for each in warnings_for({"team": value})] == ["metadata.labels.team"]


@pytest.mark.parametrize("key", ["", "a b", "/a", "a/", "a/b/c", "Example.com/a", "a..b/c", "x" * 64, "x" * 254 + "/a"])
def test_a_key_that_kubernetes_would_refuse_is_a_warning(key):
    (warning,) = warnings_for({key: "a"})
    assert "a key is" in warning.message


def test_labels_that_kubernetes_takes_get_no_warning():
    assert not warnings_for({"app.kubernetes.io/Name": "A_b.c-1", "a": "", f"{'x' * 253}/{'y' * 63}": "z" * 63})


def test_the_warnings_of_one_object_are_capped():
    assert len(warnings_for({f"k{n}": " " for n in range(1000)})) == 20
