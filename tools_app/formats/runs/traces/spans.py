"""OTLP, as JSON or protobuf, read into plain spans."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tools_app.formats.runs import values
from tools_app.formats.runs.values import dug, either
from tools_app.schema.strict_json import Json, JsonObject

# Tempo calls the list `batches`.
_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_ERROR = (2, "STATUS_CODE_ERROR")
_EPOCH = datetime.fromtimestamp(0, UTC)
_TRACE_ID_BYTES = 16
_DEEPEST_KEY = 16


class Event(NamedTuple):
    name: str
    at: datetime
    attributes: JsonObject


@dataclass(eq=False)
class Span:
    trace: str
    id: str
    parent: str
    name: str
    # The instrumentation that wrote it.
    scope: str
    started: datetime
    ended: datetime
    attributes: JsonObject
    events: list[Event] = field(default_factory=list)
    # Why it failed, if it did.
    error: str | None = None
    dropped_attributes: int = 0

    def get(self, *keys: str) -> Json:
        return either(self.attributes, *keys)

    def under(self, prefix: str) -> Json:
        """Attributes such as `prefix.0.role` as the structure that they were flattened from."""
        tree: JsonObject = {}
        for key, value in self.attributes.items():
            if key.startswith(f"{prefix}."):
                *path, last = key[len(prefix) + 1 :].split(".", _DEEPEST_KEY)
                branch = tree
                for name in path:
                    if not isinstance(branch.get(name), dict):
                        branch[name] = {}
                    branch = branch[name]
                branch.setdefault(last, value)
        return _with_lists(tree)


def is_trace(data: Json) -> bool:
    return isinstance(data, dict) and any(isinstance(data.get(key), list) for key in _RESOURCES)


def from_protobuf(content: bytes) -> JsonObject | None:
    """As OTLP's JSON. None if these bytes are anything else."""
    if not content.startswith(b"\n"):  # The tag of the message's only field.
        return None
    # They take a tenth of a second to load, which only a trace should pay.
    from google.protobuf import json_format, message
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        data = TracesData.FromString(content)
    except message.DecodeError:
        return None
    spans = [span for each in data.resource_spans for scope in each.scope_spans for span in scope.spans]
    if not any(len(span.trace_id) == _TRACE_ID_BYTES for span in spans):
        return None
    trace = json_format.MessageToDict(data)
    scopes = (scope for each in trace["resourceSpans"] for scope in each.get("scopeSpans", ()))
    for span, spelled in zip(
        spans, (each for scope in scopes for each in scope.get("spans", ())), strict=True
    ):
        # OTLP's JSON has these in hex, where protobuf's own has base64.
        spelled |= {
            "traceId": span.trace_id.hex(),
            "spanId": span.span_id.hex(),
            "parentSpanId": span.parent_span_id.hex(),
        }
    return trace


def spans_in(data: JsonObject) -> Iterator[Span]:
    for resource in either(data, *_RESOURCES) or ():
        for scope in either(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or ():
            for span in scope.get("spans") or ():
                yield _span(span, values.text(dug(scope, "scope", "name")))


def _span(span: JsonObject, scope: str) -> Span:
    events = [
        Event(values.text(each.get("name")), _time(each, "timeUnixNano", "time_unix_nano"), _attributes(each))
        for each in span.get("events") or ()
    ]
    attributes, error = _attributes(span), None
    if dug(span, "status", "code") in _ERROR or attributes.get("error.type"):
        raised = next(
            (each.attributes.get("exception.message") for each in events if each.name == "exception"), None
        )
        error = values.text(dug(span, "status", "message") or raised or attributes.get("error.type"))
    started = _time(span, "startTimeUnixNano", "start_time_unix_nano")
    return Span(
        trace=values.text(either(span, "traceId", "trace_id")),
        id=values.text(either(span, "spanId", "span_id")),
        parent=values.text(either(span, "parentSpanId", "parent_span_id")),
        name=values.text(span.get("name")),
        scope=scope,
        started=started,
        ended=max(started, _time(span, "endTimeUnixNano", "end_time_unix_nano")),
        attributes=attributes,
        events=events,
        error=error,
        dropped_attributes=values.count(span.get("droppedAttributesCount")),
    )


def _time(holder: JsonObject, *keys: str) -> datetime:
    return _EPOCH + timedelta(microseconds=int(either(holder, *keys) or 0) % 2**64 // 1000)


def _attributes(holder: JsonObject, key: str = "attributes") -> JsonObject:
    return {values.text(each.get("key")): _value(each.get("value")) for each in holder.get(key) or ()}


def _value(wrapped: Json) -> Json:
    match wrapped:
        case {"intValue": number} | {"int_value": number}:
            return int(number)
        case {"doubleValue": str()} | {"double_value": str()}:
            return None  # NaN or an infinity
        case {"arrayValue": items} | {"array_value": items}:
            return list(map(_value, items.get("values") or ()))
        case {"kvlistValue": pairs} | {"kvlist_value": pairs}:
            return _attributes(pairs, "values")
    return next(iter((wrapped or {}).values()), None)


def _with_lists(tree: Json) -> Json:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isascii() and key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {key: _with_lists(child) for key, child in tree.items()}
