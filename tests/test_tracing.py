"""Writes as spans, in the library and in the server."""

import asyncio
import json
import threading
import time

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import fault
from admission import AsyncControlPlane, ControlPlane, Request, pipeline_for, rules
from admission.stores import open_store
from admission.tracing import Tracing
from tests.objects import kind, make
from tests.test_server.process import at, named, serving

Disk = kind("Disk", {"note": (str, "")})


@pytest.fixture
def spans():
    return InMemorySpanExporter()


@pytest.fixture
def provider(spans):
    (provider := TracerProvider()).add_span_processor(SimpleSpanProcessor(spans))
    return provider


@rules.validator(Disk, name="note")
def note(request):
    if request.object.spec.note.startswith("crash"):
        raise ValueError(request.object.spec.note)
    if request.object.spec.note:
        yield fault.Invalid(f"{request.object.spec.note} is wrong", code="bad-note")


def traced(provider, *admissions):
    return pipeline_for([Disk], [note, *admissions], observers=[Tracing(provider)])


def called(spans, name):
    return [each for each in spans.get_finished_spans() if each.name == name]


@pytest.mark.parametrize(
    ("text", "codes", "is_error"),
    [("", (), False), ("swordfish", ("bad-note",), False), ("crash swordfish", ("admission-crashed",), True)],
)
def test_a_span_has_the_verdict_and_no_value(provider, spans, text, codes, is_error):
    review = traced(provider).review(Request.create(make(Disk, "a", note=text)))
    [write], [rule] = called(spans, "create Disk"), called(spans, "note")
    assert write.attributes["admission.codes"] == rule.attributes["admission.codes"] == codes
    assert write.attributes["admission.allowed"] is (not codes)
    assert write.attributes["admission.review.id"] == review.id
    assert write.status.is_ok is rule.status.is_ok is (not is_error)
    assert write.start_time <= rule.start_time <= rule.end_time <= write.end_time
    assert "swordfish" not in write.to_json() + rule.to_json()


def test_writes_that_commit_together_are_each_under_their_own_callers_span(provider, spans):
    plane = AsyncControlPlane(open_store("memory:", [Disk]), traced(provider))

    async def create(name):
        with provider.get_tracer("host").start_as_current_span(name):
            await plane.create(make(Disk, name))

    async def main():
        await asyncio.gather(*(create(f"d{number}") for number in range(30)))

    asyncio.run(main())
    writes = called(spans, "create Disk")
    assert len(writes) == 30
    for write in writes:
        assert write.parent.span_id == called(spans, write.attributes["admission.name"])[0].context.span_id
        assert write.attributes["admission.committed"]


def test_the_wait_for_the_lock_is_recorded(provider, spans):
    store = open_store("memory:", [Disk])
    writer = threading.Thread(target=ControlPlane(store, traced(provider)).create, args=[make(Disk, "a")])
    with store.transaction({"default"}):
        writer.start()
        time.sleep(0.3)
    writer.join()
    [write], [rule] = called(spans, "create Disk"), called(spans, "note")
    assert 0 < write.attributes["admission.lock.seconds"] <= (rule.start_time - write.start_time) / 1e9
    assert write.attributes["admission.lock.seconds"] > (write.end_time - write.start_time) / 1e9 / 10


def test_a_large_batch_makes_few_spans_and_shows_its_refusal(provider, spans):
    disks = [make(Disk, f"d{number}", note="wrong" * (number == 400)) for number in range(500)]
    traced(provider).review_all(map(Request.create, disks), None)
    writes = called(spans, "create Disk")
    assert len(writes) == 20
    assert (writes[0].attributes["admission.name"], writes[0].attributes["admission.batch.size"]) == ("d400", 500)


@pytest.mark.parametrize(("exporter", "expected"), [("console", 1), ("absent", 0)])
def test_the_server_continues_a_trace_if_it_has_the_exporter(tmp_path, exporter, expected):
    trace, parent = "ab" * 16, "cd" * 8
    with serving(tmp_path, OTEL_TRACES_EXPORTER=exporter) as server:
        headers = {"traceparent": f"00-{trace}-{parent}-01"}
        assert server.admin.post(at("configmaps"), json=named("a"), headers=headers).status_code == 201
        server.process.terminate()
        server.process.wait(20)
        log = server.log
    printed = [json.JSONDecoder().raw_decode("{" + each)[0] for each in log.split("\n{\n")[1:]]
    found = [(each["context"]["trace_id"], each["parent_id"]) for each in printed if each["name"] == "create ConfigMap"]
    assert found == [(f"0x{trace}", f"0x{parent}")] * expected
    assert ("no traces are sent" in log) is (not expected)
