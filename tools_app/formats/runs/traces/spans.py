"""OTLP, as JSON or protobuf, read into plain spans."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from math import isfinite
from typing import Any, NamedTuple

from tools_app.apis.reading import values
from tools_app.apis.reading.values import at_path, either
from tools_app.refusal import Refusal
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

    def bare(self) -> "Span":
        """A copy without its events or any attribute but `error.type`.

        Those have been read or never will be, and could hold anything, even a key.
        """
        kept = {"error.type": self.attributes["error.type"]} if "error.type" in self.attributes else {}
        return replace(self, attributes=kept, events=[])

    def under(self, prefix: str) -> Json:
        """Attributes such as `prefix.0.role` as the structure that they were flattened from."""
        tree: JsonObject = {}
        start = f"{prefix}."
        for key, value in self.attributes.items():
            if key.startswith(start):
                *path, last = key[len(start) :].split(".", _DEEPEST_KEY)
                branch = tree
                for name in path:
                    if not isinstance(branch.get(name), dict):
                        branch[name] = {}
                    branch = branch[name]
                branch.setdefault(last, value)
        return _with_lists(tree)


def is_otlp(data: Json) -> bool:
    return isinstance(data, dict) and any(isinstance(data.get(key), list) for key in _RESOURCES)


def from_protobuf(content: bytes) -> JsonObject | None:
    """Converts a trace in OTLP's protobuf to OTLP's JSON. None if these bytes are anything else."""
    if not content.startswith(b"\n"):  # The tag of the message's only field.
        return None
    with suppress(Refusal):
        trace = _as_json(content)
        scopes = (scope for each in trace["resourceSpans"] for scope in each["scopeSpans"])
        if any(len(span["traceId"]) == 2 * _TRACE_ID_BYTES for scope in scopes for span in scope["spans"]):
            return trace
    return None


def in_protobuf(content: bytes) -> list[Span]:
    return list(spans_in(_as_json(content)))


def _as_json(content: bytes) -> JsonObject:
    """Converts OTLP's protobuf to its JSON, with only the fields that we read.

    Protobuf's own conversion is several times slower.
    """
    # They take a tenth of a second to load, which only a trace should pay.
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        data = TracesData.FromString(content)
    except DecodeError:
        raise Refusal("it is not OTLP in protobuf") from None
    scopes = [
        {"scope": {"name": scope.scope.name}, "spans": list(map(_span_as_json, scope.spans))}
        for resource in data.resource_spans
        for scope in resource.scope_spans
    ]
    return {"resourceSpans": [{"scopeSpans": scopes}]}


def _span_as_json(span: Any) -> JsonObject:
    events = [
        {
            "name": each.name,
            "timeUnixNano": each.time_unix_nano,
            "attributes": _pairs_as_json(each.attributes),
        }
        for each in span.events
    ]
    return {
        "traceId": span.trace_id.hex(),
        "spanId": span.span_id.hex(),
        "parentSpanId": span.parent_span_id.hex(),
        "name": span.name,
        "startTimeUnixNano": span.start_time_unix_nano,
        "endTimeUnixNano": span.end_time_unix_nano,
        "attributes": _pairs_as_json(span.attributes),
        "events": events,
        "status": {"code": span.status.code, "message": span.status.message},
        "droppedAttributesCount": span.dropped_attributes_count,
    }


def _pairs_as_json(pairs: Any) -> list[JsonObject]:
    return [{"key": pair.key, "value": _value_as_json(pair.value)} for pair in pairs]


def _value_as_json(value: Any) -> JsonObject:
    match value.WhichOneof("value"):
        case "array_value":
            return {"array_value": {"values": list(map(_value_as_json, value.array_value.values))}}
        case "kvlist_value":
            return {"kvlist_value": {"values": _pairs_as_json(value.kvlist_value.values)}}
        case "bytes_value":
            return {"bytes_value": b64encode(value.bytes_value).decode()}
        case "double_value" if not isfinite(value.double_value):
            return {}
        case kind:
            return {kind: getattr(value, kind)} if kind else {}


def spans_in(data: JsonObject) -> Iterator[Span]:
    for resource in either(data, *_RESOURCES) or ():
        for scope in either(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or ():
            for span in scope.get("spans") or ():
                yield _span(span, values.text(at_path(scope, "scope", "name")))


def _span(span: JsonObject, scope: str) -> Span:
    events = [
        Event(values.text(each.get("name")), _time(each, "timeUnixNano", "time_unix_nano"), _attributes(each))
        for each in span.get("events") or ()
    ]
    attributes, error = _attributes(span), None
    if at_path(span, "status", "code") in _ERROR or attributes.get("error.type"):
        raised = next(
            (each.attributes.get("exception.message") for each in events if each.name == "exception"), None
        )
        error = values.text(at_path(span, "status", "message") or raised or attributes.get("error.type"))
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
        case {"stringValue": text} | {"string_value": text}:
            return text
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
