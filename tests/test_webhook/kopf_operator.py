"""Keeps each Queue with the label `tidied` until its second try, which kopf records in an annotation."""

import kopf


@kopf.on.startup()
def configure(settings, **_):
    settings.posting.enabled = False


@kopf.on.delete("webhook.example.com", "v1", "queues", labels={"tidied": kopf.PRESENT})
def tidy(retry, **_):
    if not retry:
        raise kopf.TemporaryError("not yet", delay=0.5)
