"""A WSGI app that has used its store before gunicorn forks it. Each request creates a task in its own namespace."""

import json
import os
from contextlib import closing

from admission.stores import open_store
from tests.test_stores.kinds import KINDS, Task, plane_on, task

plane = plane_on(open_store(os.environ["STORE"], KINDS))


def create_and_watch(namespace):
    with closing(plane.watch(Task, namespace, timeout=20)) as events:
        plane.create(task("a", namespace=namespace))
        return next(events).object.metadata.namespace


create_and_watch("master")
open_across_the_fork = plane.watch(Task, "master")


def app(environ, start_response):
    namespace = environ["PATH_INFO"].strip("/")
    seen = {create_and_watch(namespace), *(plane.get(Task, namespace, "a").metadata.namespace for _ in range(10))}
    start_response("200 OK", [])
    return [json.dumps({"process": os.getpid(), "seen": [*seen]}).encode()]
