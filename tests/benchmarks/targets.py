"""The main targets, a row or two for each. It is a selection from the other groups, and quick enough to run often."""

from tests.benchmarks import batches, command, serving, stores, watching
from tests.round_trips import fan_out_of_20


def run():
    yield from serving.run(workers=[1])
    yield from command.run(only_main=True)
    yield from batches.run([fan_out_of_20])
    yield from watching.run()
    yield from stores.run(["SQLite"])
