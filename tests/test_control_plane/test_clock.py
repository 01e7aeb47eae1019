import itertools
import time

import pytest

from admission import ControlPlane
from fault import Conflict
from tests.objects import without_rules
from tests.test_core.kinds import KINDS, queue

SECOND = 1_000_000_000


@pytest.mark.parametrize("steps", [[0], [-1], [5, -5]], ids=["stands still", "steps back", "comes back to one time"])
def test_a_version_changes_and_never_repeats_whatever_the_clock_does(store, steps, monkeypatch):
    plane, now = ControlPlane(store, without_rules(KINDS)), time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: now)
    history = [plane.create(queue())]
    for length, step in zip(range(6), itertools.cycle(steps)):
        now += step * SECOND
        history.append(plane.update(queue(maxLength=length)))
    assert len({obj.metadata.resource_version for obj in history}) == len(history)
    for stale in history[:-1]:
        with pytest.raises(Conflict) as caught:
            plane.update(stale)
        assert caught.value.code == "stale-version"
