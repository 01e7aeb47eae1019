"""The rules of ours.py that a create or an update meets, over kopf's in-memory indexes. They can be raced."""

import os

import kopf

GROUP = "kopf.example.com"


@kopf.on.startup()
async def configure(settings, **_):
    tls = {"certfile": os.environ["ADMISSION_TLS_CERT"], "pkeyfile": os.environ["ADMISSION_TLS_KEY"]}
    settings.admission.server = kopf.WebhookServer(addr="127.0.0.1", port=int(os.environ["ADMISSION_PORT"]), **tls)
    settings.posting.enabled = False


@kopf.index(GROUP, "brokers")
async def brokers(namespace, name, **_):
    return {(namespace, name): True}


@kopf.index(GROUP, "queues")
async def dead_letters(namespace, name, spec, **_):
    return {(namespace, name): spec.get("deadLetter")}


@kopf.index(GROUP, "queues")
async def in_namespace(namespace, name, **_):
    return {namespace: name}


@kopf.on.mutate(GROUP, "queues", id="mutate", operations=["CREATE"])
async def owner_label(patch, userinfo, **_):
    patch.metadata.labels["owner"] = userinfo["username"]


@kopf.on.validate(GROUP, "queues", id="validate", operations=["CREATE", "UPDATE"])
async def check(namespace, name, spec, old, brokers, dead_letters, in_namespace, **_):
    if spec.get("maxLength", 1000) > 5000:
        raise kopf.AdmissionError("spec.maxLength must be at most 5000", 422)
    if old and old["spec"]["broker"] != spec["broker"]:
        raise kopf.AdmissionError("spec.broker is immutable", 422)
    if not old and len(in_namespace.get(namespace, ())) >= 20_000:
        raise kopf.AdmissionError("the quota is used up", 403)
    if (namespace, spec["broker"]) not in brokers:
        raise kopf.AdmissionError("there is no such Broker", 422)
    target = spec.get("deadLetter")
    while target:
        if target == name or (namespace, target) not in dead_letters:
            raise kopf.AdmissionError("spec.deadLetter is missing, or makes a cycle", 422)
        [target] = dead_letters[namespace, target]
