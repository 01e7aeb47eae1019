"""Admissions that do what an object's `do` label says."""

import time
from pathlib import Path

from admission import rules
from api_types.v1alpha1 import ConfigMap, Secret
from fault import Invalid


def asked(request):
    return request.object.metadata.labels.get("do")


@rules.validator(ConfigMap, Secret)
def obedient(request):
    if asked(request) == "crash":
        raise RuntimeError(f"the fuse blew on {dict(request.object.spec.data)}")
    if asked(request) == "wait":
        Path("waiting").touch()
        while not Path("go").exists():
            time.sleep(0.01)
    if asked(request) == "tell":
        yield Invalid(f"{request.identity.subject} of {'+'.join(request.identity.groups)}")


@rules.validator(ConfigMap)
def advice(request):
    if asked(request) == "warn":
        yield Invalid('say "café"\r\nX-Injected: yes', field="spec.data")
    if asked(request) == "stumble":
        raise RuntimeError("a loose wire")


kinds = ()
admissions = (obedient, advice)
