"""OpenTelemetry spans in the GenAI conventions, as OTLP JSON. Each turn is a trace."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from tools_app.formats.runs.traces.genai import ONLY_NEW_MESSAGES, TIME_TO_FIRST_CHUNK
from tools_app.loop.log import Log
from tools_app.loop.rounds import Call, Round
from tools_app.loop.setup import Setup
from tools_app.loop.steps import (
    Context,
    ModelResponse,
    Request,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    TurnError,
    UserMessage,
)
from tools_app.schema.strict_json import Json, JsonObject, dumps

_INTERNAL, _CLIENT, _STATUS_ERROR = 1, 3, 2
# By the first word of an API's name.
_PROVIDERS = {"openai": "openai", "gemini": "gcp.gen_ai"}


def write(log: Log, session_id: str) -> JsonObject:
    spans = [span for turn in log.turns() for span in _Trace(session_id, turn).spans(log)]
    resource = {"attributes": _attributes({"service.name": "tool-playground"})}
    return {
        "resourceSpans": [
            {"resource": resource, "scopeSpans": [{"scope": {"name": "tool-playground"}, "spans": spans}]}
        ]
    }


class _Trace:
    def __init__(self, session_id: str, turn: list[Step]) -> None:
        self.session_id, self.turn = session_id, turn

    def spans(self, log: Log) -> Iterator[JsonObject]:
        first, last = self.turn[0], self.turn[-1]
        yield self._span(
            "invoke_agent", "", first, last, {}, last.error if isinstance(last, TurnError) else None
        )
        for step in self.turn:
            if isinstance(step, Request) and (round_ := log.round_of(step.seq)):
                yield self._chat(log, round_)
            elif isinstance(step, ToolCall):
                yield self._tool(log.calls[step.call])

    def _chat(self, log: Log, round_: Round) -> JsonObject:
        model, response = round_.setup.model, round_.response
        usage = response and response.usage
        later = (step for step in self.turn if isinstance(step, TurnError) and step.seq > round_.request.seq)
        failure = None if response else next(later, None)
        attributes = {
            "gen_ai.provider.name": _PROVIDERS.get(model.api.partition("-")[0], model.api),
            "gen_ai.request.model": model.model,
            "gen_ai.response.finish_reasons": [response.stop_reason]
            if response and response.stop_reason
            else None,
            "gen_ai.usage.input_tokens": usage and usage.input_tokens,
            "gen_ai.usage.output_tokens": usage and usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": (usage and usage.cached_tokens) or None,
            # The conventions have renamed it, and backends read one name or the other.
            "gen_ai.usage.cache_write.input_tokens": (usage and usage.cache_write_tokens) or None,
            "gen_ai.usage.cache_creation.input_tokens": (usage and usage.cache_write_tokens) or None,
            "gen_ai.usage.reasoning.output_tokens": (usage and usage.reasoning_tokens) or None,
            TIME_TO_FIRST_CHUNK: response and response.first_token_ms and response.first_token_ms / 1000,
            "gen_ai.request.temperature": round_.setup.settings.temperature,
            "gen_ai.request.max_tokens": round_.setup.settings.max_tokens,
            "gen_ai.input.messages": dumps(list(_new_messages(log, round_))),
            "gen_ai.output.messages": response and dumps([_reply(round_, response)]),
            ONLY_NEW_MESSAGES: True,
            **_preamble(round_.request.setup),
        }
        end = response or failure or round_.request
        span = self._span(
            "chat", model.model, round_.request, end, attributes, failure.error if failure else None
        )
        told = {"status": {"code": _STATUS_ERROR, "message": failure.message}} if failure else {}
        return span | {"kind": _CLIENT} | told

    def _tool(self, call: Call) -> JsonObject:
        attributes = {
            "gen_ai.tool.name": call.step.name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.description": call.tool and call.tool.description,
            "gen_ai.tool.call.id": _id_of(call),
            "gen_ai.tool.call.arguments": call.step.raw_arguments,
            "gen_ai.tool.call.result": call.result and call.result.content,
        }
        start, error = call.execution or call.step, call.result.error if call.result else None
        span = self._span("execute_tool", call.step.name, start, call.result or start, attributes, error)
        if (result := call.result) and result.imported and result.duration_ms:
            span["startTimeUnixNano"] = _nanoseconds(result.at - timedelta(milliseconds=result.duration_ms))
        return span

    def _span(
        self, operation: str, target: str, start: Step, end: Step, attributes: JsonObject, error: str | None
    ) -> JsonObject:
        root = self._digest(self.turn[0])
        common = {
            "gen_ai.operation.name": operation,
            "gen_ai.conversation.id": self.session_id,
            "error.type": error,
        }
        return {
            "traceId": root[-32:],
            "spanId": self._digest(start)[:16],
            **({} if start is self.turn[0] else {"parentSpanId": root[:16]}),
            "name": f"{operation} {target}".strip(),
            "kind": _INTERNAL,
            "startTimeUnixNano": _nanoseconds(start.at),
            "endTimeUnixNano": _nanoseconds(end.at),
            "attributes": _attributes(common | attributes),
            "status": {"code": _STATUS_ERROR, "message": error} if error else {},
        }

    def _digest(self, step: Step) -> str:
        return hashlib.sha256(f"{self.session_id} {step.seq}".encode()).hexdigest()


def _preamble(setup: Setup | None) -> JsonObject:
    """The attributes for the system prompt and the tools. Only a request whose set-up changed has them."""
    if not setup:
        return {}
    definitions = [
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
        }
        for tool in setup.tools
    ]
    return {
        "gen_ai.system_instructions": dumps([_text(setup.system)]),
        "gen_ai.tool.definitions": dumps(definitions),
    }


def _new_messages(log: Log, round_: Round) -> Iterator[JsonObject]:
    before = log.round_of(round_.request.seq - 1)
    for step in log.steps[before.request.seq if before else 0 : round_.request.seq - 1]:
        if isinstance(step, UserMessage):
            yield {"role": "user", "parts": [_text(step.text)]}
        elif isinstance(step, Context):
            yield from ({"role": "system", "parts": [_text(text)]} for text in step.texts)
        elif isinstance(step, ToolResult | StrayResult):
            call_id = _id_of(log.calls[step.call]) if isinstance(step, ToolResult) else step.provider_id
            yield {
                "role": "tool",
                "parts": [{"type": "tool_call_response", "id": call_id, "response": step.content}],
            }


def _reply(round_: Round, response: ModelResponse) -> JsonObject:
    parts = [
        *([{"type": "reasoning", "content": response.reasoning}] if response.reasoning else []),
        *([_text(response.text)] if response.text else []),
        *(
            {
                "type": "tool_call",
                "id": _id_of(call),
                "name": call.step.name,
                "arguments": call.step.raw_arguments,
            }
            for call in round_.calls
        ),
    ]
    return {"role": "assistant", "parts": parts, "finish_reason": response.stop_reason}


def _text(text: str) -> JsonObject:
    return {"type": "text", "content": text}


def _id_of(call: Call) -> str:
    return call.step.provider_id or call.id


def _nanoseconds(moment: datetime) -> str:
    return str((moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) * 1000)


def _attributes(values: JsonObject) -> list[JsonObject]:
    return [{"key": key, "value": _any_value(value)} for key, value in values.items() if value is not None]


def _any_value(value: Json) -> JsonObject:
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_any_value, value))}}
    if isinstance(value, bool | float):
        return {"boolValue" if isinstance(value, bool) else "doubleValue": value}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}
