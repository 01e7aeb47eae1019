"""An API server in memory, whose commits and events happen only when a test says so."""

import base64
import copy
import itertools
import json
import uuid
from collections import defaultdict, deque
from typing import Any, NamedTuple

import jsonpatch

from admission import pipeline_for
from admission.kubernetes._webhook._adapting import for_cluster
from admission.kubernetes._webhook._answers import Answers
from admission.kubernetes._webhook._checker import Checker
from admission.kubernetes._webhook._ledger import Ledger, Tenure
from admission.kubernetes._webhook._mirror import Listing
from admission.kubernetes._webhook._objects import decoded_or_stub
from admission.kubernetes._webhook._question import HEAD, Question
from admission.kubernetes._webhook._watching import expire_holds
from tests.test_webhook import plugin

LIFETIME = 65


def document(kind, name, namespace="team", metadata=None, **spec):
    metadata = {"name": name, "namespace": namespace} | (metadata or {})
    return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, "spec": spec}


def review_of(old, new, **request):
    subject = new or old
    group, _, version = subject["apiVersion"].rpartition("/")
    operation = "DELETE" if new is None else "UPDATE" if old else "CREATE"
    fields = {"uid": str(uuid.uuid4()), "kind": {"group": group, "version": version, "kind": subject["kind"]}}
    fields |= {"operation": operation, "object": new, "oldObject": old, "userInfo": {"username": "ann"}}
    return HEAD | {"request": fields | request}


def key_of(document):
    return document["kind"], document["metadata"].get("namespace"), document["metadata"]["name"]


class Sent(NamedTuple):
    old: Any
    new: Any
    answer: Any

    @property
    def code(self):
        return 200 if self.answer["allowed"] else self.answer["status"]["code"]

    @property
    def message(self):
        return self.answer["status"]["message"]


class Simulation:
    def __init__(self, kinds=plugin.kinds, admissions=plugin.admissions, patience=1e-4, **options):
        self.kinds = {kind.kind: kind for kind in kinds}
        self.pipeline, self._patience = for_cluster(pipeline_for(kinds, admissions, **options), kinds), patience
        self.objects, self.events, self.now, self.position = {}, defaultdict(deque), 0.0, 1
        self.terminating, self._uids = set(), itertools.count()
        self.take_over(Tenure())

    def take_over(self, tenure):
        self.ledger = Ledger(self.kinds.values(), tenure, lambda: self.now)
        self.answers = self.another_thread()
        for kind in self.kinds:
            self.relist(kind)

    def another_thread(self):
        """It takes no turns with the others, as a write in another namespace does not."""
        kinds = [*self.kinds.values()]
        return Answers(Checker(self.pipeline, kinds, self._ready, self, self._patience), self.pipeline, kinds, self)

    def _ready(self):
        if obstacle := self.ledger.obstacle():
            raise obstacle
        return self.ledger

    def proposal(self, new):
        """The stored object, if there is one, and `new` with the fields that the server owns."""
        old = self.objects.get(key_of(new))
        owned = (
            {key: old["metadata"].get(key) for key in ("uid", "resourceVersion", "deletionTimestamp")} if old else {}
        )
        return old, new | {"metadata": new["metadata"] | (owned or {"uid": f"uid-{next(self._uids)}"})}

    def ask(self, old, new, answers=None, **request):
        return Sent(old, new, (answers or self.answers).validate(Question(review_of(old, new, **request))))

    def put(self, new, **request):
        """Ask about a create or an update, and leave it pending."""
        return self.ask(*self.proposal(new), **request)

    def delete(self, stored, **request):
        return self.ask(self.objects[key_of(stored)], None, **request)

    def mutate(self, new, old=None):
        """The patch, and the document with it applied."""
        answer = self.answers.mutate(Question(review_of(old, copy.deepcopy(new))))
        assert answer["allowed"], answer
        patch = json.loads(base64.b64decode(answer["patch"])) if "patch" in answer else []
        return patch, jsonpatch.apply_patch(new, patch)

    def commit(self, sent):
        """Whether it was stored, which it is only over the object that it was based on."""
        old, new, key = sent.old, sent.new, key_of(sent.new or sent.old)
        stored = self.objects.get(key)
        if new and old and old["metadata"].get("deletionTimestamp") and not new["metadata"].get("finalizers"):
            new, old = None, stored if stored and stored["metadata"]["uid"] == old["metadata"]["uid"] else old
        elif new is None and old["metadata"].get("finalizers"):
            new = old | {"metadata": old["metadata"] | {"deletionTimestamp": "2030-01-01T00:00:00Z"}}
        if stored != old or new == old:
            return False
        self.position += 1
        written = (new or old) | {"metadata": (new or old)["metadata"] | {"resourceVersion": str(self.position)}}
        self.objects = {**self.objects, key: written} if new else {k: v for k, v in self.objects.items() if k != key}
        self.events[key[0]].append((written, new is None))
        return True

    def store(self, *documents):
        """Behind the webhook's back, with the watch up to date."""
        for each in documents:
            self.commit(Sent(*self.proposal(each), None))
        self.deliver_all()

    def deliver(self, kind):
        if self.events[kind]:
            written, is_deleted = self.events[kind].popleft()
            with self.ledger.changing():
                self.ledger[self.kinds[kind]].apply(decoded_or_stub(self.kinds[kind], written), is_deleted)

    def deliver_all(self):
        for kind in self.kinds:
            while self.events[kind]:
                self.deliver(kind)

    def relist(self, kind):
        self.events[kind].clear()
        with self.ledger.changing():
            self.ledger[self.kinds[kind]].replace(
                Listing(self.kinds[kind], self.decoded(kind), self.position, self.now)
            )

    def decoded(self, kind=None, objects=None):
        objects = self.objects if objects is None else objects
        return [decoded_or_stub(self.kinds[k[0]], each) for k, each in objects.items() if kind in (None, k[0])]

    def pass_a_lifetime(self):
        self.now += LIFETIME + 1
        expire_holds(self.ledger, self, LIFETIME)

    def versions(self, kind, namespace, name):
        found = (key for key in self.objects if key[0] == kind.kind and namespace in (None, key[1]))
        chosen = [key for key in found if name in (None, key[2])]
        return {key[1:]: int(self.objects[key]["metadata"]["resourceVersion"]) for key in chosen}, self.position

    def document(self, kind, namespace, name):
        return self.objects.get((kind.kind, namespace, name))

    def is_terminating(self, namespace):
        return namespace in self.terminating
