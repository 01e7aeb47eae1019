import pytest

from admission.stores import open_store
from api_types.v1alpha1 import KINDS as PLATFORM_KINDS
from tests.test_control_plane.stores import SmallStore
from tests.test_core.kinds import KINDS


@pytest.fixture
def memory():
    return open_store("memory:", (*KINDS, *PLATFORM_KINDS))


@pytest.fixture(params=["memory", "small"])
def store(request, memory):
    return memory if request.param == "memory" else SmallStore()
