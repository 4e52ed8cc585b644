"""What an exporter is told, by the rules of OTLP over HTTP."""

import json

import pytest
from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.formats.test_compression import PACKERS
from tests.support.recording import Recorded, model_span
from tests.support.runs import said, trace_of, user

PROTOBUF = "application/x-protobuf"
GOOD = model_span("a" * 16, 0, [user("Hi")], said("Hello."), trace="1" * 32)
BAD = model_span("b" * 16, 0, [{"role": "wizard"}], said("Hello."), trace="2" * 32)


@pytest.fixture
def app(api):
    return Recorded(api)


def test_spans_that_cannot_be_read_are_counted_in_the_answer_in_either_encoding(app):
    as_json = app.post("/v1/traces", trace_of(GOOD, BAD)).json()
    request = json_format.ParseDict(trace_of(BAD), ExportTraceServiceRequest()).SerializeToString()
    as_protobuf = app.post("/v1/traces", request, content_type=PROTOBUF).content

    answer = ExportTraceServiceResponse.FromString(as_protobuf)
    assert json_format.MessageToDict(answer) == as_json
    assert (answer.partial_success.rejected_spans, "wizard" in answer.partial_success.error_message) == (
        1,
        True,
    )
    assert app.only(requests=1).last["text"] == "Hello."
    assert app.post("/v1/traces", trace_of(GOOD)).json() == {}


def test_a_refusal_is_a_status_in_the_encoding_of_the_request(app):
    damaged = app.post("/v1/traces", b"\n\xff\xff", content_type=PROTOBUF)
    app.api.delete(app.path)
    gone = app.post("/v1/traces", {})

    assert (damaged.status_code, damaged.headers["content-type"]) == (400, PROTOBUF)
    assert "not OTLP in protobuf" in Status.FromString(damaged.content).message
    assert gone.status_code == 404
    assert "No recorder has this URL" in json_format.Parse(gone.text, Status()).message


@pytest.mark.parametrize("encoding", PACKERS)
def test_packed_spans_are_read(app, encoding):
    packed = PACKERS[encoding](json.dumps(trace_of(GOOD)).encode())

    assert app.post("/v1/traces", packed, content_encoding=encoding).json() == {}
    assert app.only(requests=1).last["text"] == "Hello."


def test_the_sdks_exporter_may_deflate(app):
    provider = TracerProvider()
    exporter = OTLPSpanExporter(endpoint=f"{app.url}/v1/traces", compression=Compression.Deflate)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    attributes = {
        "openinference.span.kind": "LLM",
        "input.value": json.dumps({"messages": [user("Hi")]}),
        "output.value": json.dumps({"choices": [{"message": said("Hello.")}]}),
    }

    provider.get_tracer("app").start_span("chat", attributes=attributes).end()
    provider.shutdown()

    assert app.only(requests=1).last["text"] == "Hello."
