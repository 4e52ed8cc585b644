"""OTLP over HTTP. An exporter forgets what we have accepted, so its answer waits until that is saved."""

import asyncio

from tools_app import limits, tasks
from tools_app.formats.runs import traces
from tools_app.formats.runs.messages import faults_named
from tools_app.formats.runs.traces import spans
from tools_app.formats.runs.traces.readings import ReadSpan
from tools_app.formats.sessions import files
from tools_app.recording import admission, save_queues, traced
from tools_app.recording.admission import AdmittedRecorder
from tools_app.recording.downstream import Downstream
from tools_app.refusal import Refusal, TooLarge
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson

TRACES = "/v1/traces"
# One variable sends all three here. The other two are dropped, and must never reach the model's server.
PATHS = (TRACES, "/v1/metrics", "/v1/logs")


async def take(admitted: AdmittedRecorder, downstream: Downstream, body: bytes) -> None:
    is_json = "json" in downstream.headers.get("content-type", "") or body.startswith(b"{")
    if downstream.method != "POST":
        raise Refusal("An exporter sends its spans here with POST.")
    if downstream.path == TRACES:
        await admission.check_storage(admitted)
        await asyncio.shield(tasks.start(_save(admitted, body, is_json)))
    kind = b"application/json" if is_json else b"application/x-protobuf"
    await downstream.answer(200, b"{}" if is_json else b"", (b"content-type", kind))


async def _save(admitted: AdmittedRecorder, body: bytes, is_json: bool) -> None:
    queue, faults = save_queues.of(admitted.recorder), list[str]()
    with queue.taking_traces():
        arrived = await asyncio.to_thread(_read, body, is_json, admitted.most_bytes, faults)
        await traced.add(queue, arrived, faults)


def _read(body: bytes, is_json: bool, most_bytes: int, faults: list[str]) -> list[ReadSpan]:
    content = files.unpacked(body, most_bytes)
    assert isinstance(content, bytes)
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
    if data != {} and not spans.is_trace(data):
        raise Refusal("it has no `resourceSpans`")
    return list(spans.spans_in(data))
