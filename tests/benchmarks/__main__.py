import argparse

from tests.benchmarks import (
    batches,
    command,
    django_models,
    in_process,
    kubernetes,
    lifecycle,
    migrate,
    own_rules,
    serving,
    stores,
    tables,
    targets,
    watching,
    webhook,
)
from tests.benchmarks.results import HEADER, row

GROUPS = {
    "targets": targets.run,
    "serving": serving.run,
    "watching": watching.run,
    "command": command.run,
    "in-process": in_process.run,
    "stores": stores.run,
    "batches": batches.run,
    "own-rules": own_rules.run,
    "migrate": migrate.run,
    "lifecycle": lifecycle.run,
    "tables": tables.run,
    "django": django_models.run,
    "webhook": webhook.run,
    "kubernetes": kubernetes.run,
}

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description="Prints a Markdown table.")
parser.add_argument(
    "groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all but targets"
)
arguments = parser.parse_args()
if unknown := set(arguments.groups) - GROUPS.keys():
    parser.error(f"unknown group {unknown.pop()}")

print(HEADER)
for name in arguments.groups or [each for each in GROUPS if each != "targets"]:
    for result in GROUPS[name]():
        print(row(result), flush=True)
