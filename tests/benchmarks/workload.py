"""The Functions that every benchmark writes, and the programs that it runs."""

import random
import shutil
import sys
from pathlib import Path

ADMISSION = str(Path(sys.executable).with_name("admission"))


def program(name):
    if not (found := shutil.which(name)):
        sys.exit(f"{name} is not on the PATH; docs/performance.md says how to install the peers")
    return found


def function(name, *targets):
    links = [{"alias": f"l{index}", "target": target} for index, target in enumerate(targets)]
    spec = {"runtime": "python312", "handler": "main.handle", "image": "images.example/fn:1", "links": links}
    return {"apiVersion": "funcd.io/v1alpha1", "kind": "Function", "metadata": {"name": name}, "spec": spec}


def linked(count, chain=False):
    """Function i links to i-1, or else to i//2 and i//3. The names are shuffled, so their order tells nothing."""
    names = [f"fn-{index:06d}" for index in range(count)]
    random.Random(0).shuffle(names)
    for index, name in enumerate(names):
        targets = () if index == 0 else [index - 1] if chain else sorted({index // 2, index // 3})
        yield function(name, *(names[target] for target in targets))
