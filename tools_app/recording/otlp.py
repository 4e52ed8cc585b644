"""OTLP over HTTP. An exporter forgets what we have accepted, so its answer waits until that is saved."""

import asyncio
from typing import TYPE_CHECKING

from tools_app import limits, tasks
from tools_app.formats import compression
from tools_app.formats.runs import traces
from tools_app.formats.runs.messages import faults_named
from tools_app.formats.runs.traces import spans
from tools_app.formats.runs.traces.readings import ReadSpan
from tools_app.recording import admission, save_queues, traced
from tools_app.recording.admission import AdmittedRecorder
from tools_app.recording.downstream import JSON, Downstream
from tools_app.recording.errors import status_of
from tools_app.refusal import Refusal, TooLarge
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson

if TYPE_CHECKING:
    from google.protobuf.message import Message

TRACES = "/v1/traces"
# One variable sends all three here. The other two are dropped, and must never reach the model's server.
PATHS = (TRACES, "/v1/metrics", "/v1/logs")
_PROTOBUF = (b"content-type", b"application/x-protobuf")


async def take(admitted: AdmittedRecorder, downstream: Downstream, body: bytes) -> None:
    # Protobuf takes a tenth of a second to load, which only an exporter should pay.
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    is_json = "json" in downstream.headers.get("content-type", "") or body.startswith(b"{")
    if downstream.method != "POST":
        raise Refusal("An exporter sends its spans here with POST.")
    # While it is empty, it is also the answer to metrics and logs.
    response = ExportTraceServiceResponse()
    if downstream.path == TRACES:
        await admission.check_storage(admitted)
        encoding = downstream.headers.get("content-encoding", "")
        if faults := await asyncio.shield(tasks.start(_save(admitted, body, encoding, is_json))):
            response.partial_success.rejected_spans = len(faults)
            response.partial_success.error_message = f"Tool Playground: {faults[0]}"
    else:
        save_queues.of(admitted.recorder).count_other(downstream.method, downstream.path)
    await _answer(downstream, 200, response, is_json)


async def refuse(downstream: Downstream, refusal: Refusal) -> None:
    """Sends an exporter a refusal as OTLP has it: a Status, in the encoding of the request."""
    from google.rpc.status_pb2 import Status

    is_json = "protobuf" not in downstream.headers.get("content-type", "")
    await _answer(
        downstream, status_of(refusal), Status(message=f"Tool Playground: {refusal.message}"), is_json
    )


async def _answer(downstream: Downstream, status: int, message: "Message", is_json: bool) -> None:
    from google.protobuf.json_format import MessageToJson

    body = MessageToJson(message, indent=None).encode() if is_json else message.SerializeToString()
    await downstream.answer(status, body, JSON if is_json else _PROTOBUF)


async def _save(admitted: AdmittedRecorder, body: bytes, encoding: str, is_json: bool) -> list[str]:
    """Saves a request's spans. Returns the fault of each one that could not be read."""
    queue, faults = save_queues.of(admitted.recorder), list[str]()
    with queue.taking_traces():
        content = await asyncio.to_thread(compression.unpacked, body, admitted.recorder.most_bytes, encoding)
        await traced.add(queue, await asyncio.to_thread(_read, content, is_json, faults), faults)
    return faults


def _read(content: bytes, is_json: bool, faults: list[str]) -> list[ReadSpan]:
    with faults_named("The trace"):
        found = list(_spans_in(content, is_json))
    if len(found) > limits.SPANS_PER_REQUEST:
        raise TooLarge(f"One request can bring {limits.SPANS_PER_REQUEST:,} spans. Send smaller batches.")
    return [traces.read_span(span, lambda _, refusal: faults.append(refusal.message)) for span in found]


def _spans_in(content: bytes, is_json: bool) -> list[spans.Span]:
    if not is_json:
        return spans.in_protobuf(content)
    try:
        data = strict_json.loads(content)
    except BadJson as fault:
        raise Refusal(f"it is not JSON: {fault}") from None
    if data != {} and not spans.is_otlp(data):
        raise Refusal("it has no `resourceSpans`")
    return list(spans.spans_in(data))
