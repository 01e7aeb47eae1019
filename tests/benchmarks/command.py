"""`admission validate` as a whole process, against conftest and against its own imports."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.benchmarks.results import Result
from tests.benchmarks.workload import ADMISSION, function, linked, program

# A child inherits its parent's peak memory, so the parent has to be small.
LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds = time.perf_counter() - started
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(json.dumps([seconds, peak, done.returncode, done.stdout]))
"""


def once(command, folder, says="", status=0):
    """It keeps compiled modules, as an installed package has them."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/compiled"}
    launched = subprocess.check_output(
        [sys.executable, "-S", "-c", LAUNCHER, *command], cwd=folder, env=env, timeout=600
    )
    seconds, mebibytes, exit_status, output = json.loads(launched)
    assert (exit_status, says in output) == (status, True), (command, exit_status, output[:500])
    return seconds, mebibytes


def best(rounds, folder, *jobs):
    """The least time of each job, with its memory. The jobs take turns, so that noise falls on all alike."""
    runs = [[once(command, folder, says) for command, says in jobs] for _ in range(rounds)]
    return [min(each) for each in zip(*runs, strict=True)]


def run(only_main=False):
    rules = str(Path(__file__).with_name("links.rego"))
    conftest = [program("conftest"), "test", "--combine", "--no-color", "--policy", rules]
    with tempfile.TemporaryDirectory() as folder:

        def jobs(name, documents):
            documents = list(documents)
            Path(folder, name).write_text(yaml.dump_all(documents, Dumper=yaml.CSafeDumper, sort_keys=False))
            return ([ADMISSION, "validate", name], f"ok: {len(documents)} "), ([*conftest, name], " 0 failures")

        for broken in ([function("a", "gone")], [function("a", "b"), function("b", "a")]):
            for command, _ in jobs("broken.yaml", broken):
                once(command, folder, status=1)  # both really do check

        shallow = jobs("shallow.yaml", linked(10_000))
        ours, theirs = best(3 if only_main else 5, folder, *shallow)
        yield Result("validate 10,000 Functions", ours[0], theirs[0], "conftest", "s", at_most=1 / 1.6)
        yield Result("validate 10,000 Functions, memory", ours[1], theirs[1], "conftest", "MiB", at_most=0.5)
        if only_main:
            return

        chain = jobs("chain.yaml", linked(10_000, chain=True))
        chained, plain = best(3, folder, chain[0], shallow[0])
        yield Result("validate a chain of 10,000", chained[0], plain[0], "ours, not a chain", "s", at_most=1.5)
        yield Result("validate a chain of 10,000", chained[0], best(1, folder, chain[1])[0][0], "conftest", "s")

        [large] = best(2, folder, jobs("large.yaml", linked(100_000))[0])
        yield Result("validate 100,000 Functions", large[0], ours[0], "ours on 10,000", "s", at_most=12)
        yield Result("validate 100,000 Functions, memory", large[1], ours[1], "ours on 10,000", "MiB")

        imports = [sys.executable, "-c", "import attrs, cattrs, click, yaml"], ""
        small, bare = best(20, folder, jobs("small.yaml", linked(3))[0], imports)
        yield Result("validate one small file", small[0] * 1e3, bare[0] * 1e3, "its four imports", "ms", at_most=1.8)
