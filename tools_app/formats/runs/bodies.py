"""A request's body, or a line of a log that holds one with its response."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from tools_app.apis import DIALECTS
from tools_app.apis.reading import values
from tools_app.apis.reading.clients import Client
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, either
from tools_app.apis.received import ReceivedReply
from tools_app.apis.remote import WRONG_SHAPE
from tools_app.formats.runs import messages
from tools_app.formats.runs.clients import client_of
from tools_app.formats.runs.matching.clues import Clues
from tools_app.formats.runs.matching.sent import SentRequest
from tools_app.formats.runs.messages import vendors
from tools_app.formats.runs.usage import usage_in
from tools_app.loop.conversation import Reply
from tools_app.loop.exchanges import Exchange, ObservedRun, Preamble
from tools_app.loop.ports import TurnFailure
from tools_app.loop.steps import Usage
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject, dumps

_HISTORY_KEYS = tuple(dict.fromkeys(each.history_key for each in DIALECTS.values()))
# A batch file, a log of requests, and LangGraph's saved state.
_WRAPPERS = ("body", "request", "values", "channel_values")
_SYSTEM_KEYS = [key for each in DIALECTS.values() for key in each.messages_reader.system_keys]


@dataclass(frozen=True)
class RequestBody:
    body: JsonObject
    response: Json = None


def find(record: Json) -> RequestBody | None:
    if not isinstance(record, dict) or messages.is_message(record):
        return None
    if isinstance(logged := at_path(record, "input", "inputBodyJson"), dict):  # Bedrock's invocation log
        return RequestBody(
            {"modelId": record.get("modelId")} | logged, at_path(record, "output", "outputBodyJson")
        )
    for reader in (each.messages_reader for each in DIALECTS.values()):
        if reader.is_response(record) and (repeated := reader.request_in(record)):
            return RequestBody(repeated, record)
    inner = either(record, *_WRAPPERS)
    body = inner if isinstance(inner, dict) else record
    if isinstance(body.get("config"), dict):  # Gemini's SDK keeps its options there.
        body = body["config"] | body
    if not isinstance(either(body, *_HISTORY_KEYS), list | str | dict):
        return None
    response = record.get("response")
    return RequestBody(body, at_path(response, "body") or response)


def read(request: RequestBody) -> tuple[ObservedRun, Clues]:
    """Reads a file's request, with its response if it has one."""
    transcript, clues = with_clues(request.body)
    add_response(request.response, transcript)
    run = transcript.finish()
    last = run.exchanges[-1]
    if isinstance(request.response, dict) and not last.ended:
        last.ended = values.moment(
            either(request.response, "created", "created_at", "createTime", "create_time")
        )
    if request.response and not last.reply and not last.failure:
        transcript.place = "The response"
        transcript.skip("its shape", request.response)
    return run, replace(
        clues, response=values.text(at_path(request.response, "id")), may_be_whole=not request.response
    )


def read_sent(body: Json, api: str, headers: Mapping[str, str]) -> SentRequest:
    """Reads a request that a recorder has received. Refuses a body that is no request of its API."""
    dialect = DIALECTS[api]
    key, retries = dialect.history_key, headers.get("x-stainless-retry-count", "")
    is_kept = isinstance(body, dict) and (
        any(dialect.messages_reader.kept_by_server(body)) or body.get("prompt")
    )
    if not (is_kept or at_path(body, key)):
        raise Refusal(f"The request has no `{key}`.")
    transcript, clues = with_clues(body | {key: body.get(key) or []}, api, headers)
    exchanges = transcript.finish().exchanges
    if exchanges[-1].reply:
        exchanges.append(Exchange(exchanges[-1].preamble))
    is_number = retries.isascii() and retries.isdecimal()
    return SentRequest(exchanges, replace(clues, retries=int(retries[:9]) if is_number else None))


def with_clues(body: JsonObject, api: str = "", headers: Mapping[str, str] = {}) -> tuple[Transcript, Clues]:
    """Reads a request body into a new transcript, and says where the request belongs."""
    client = client_of(headers, body)
    transcript, ids = begin(body, api, client), client.ids(headers, body)
    previous, kept = DIALECTS[api or api_of(body)].messages_reader.kept_by_server(body)
    chosen = headers.get("x-session-id", "")
    return transcript, Clues(
        conversation=f"{chosen} {ids.conversation}"
        if chosen and (ids.caller or ids.is_side)
        else chosen or kept or ids.conversation,
        caller=(chosen or ids.caller) if ids.caller or ids.is_side else "",
        is_side=ids.is_side,
        repeats_tasks=ids.repeats_tasks,
        may_be_unnamed=bool(ids.conversation and not (chosen or kept)),
        previous_response=previous,
        is_only_new=bool(kept),
        references=transcript.references,
    )


def api_of(body: JsonObject) -> str:
    fitting = (name for name, each in reversed(DIALECTS.items()) if each.messages_reader.is_request(body))
    return next(fitting, "openai-chat")


def begin(body: JsonObject, api: str = "", client: Client | None = None) -> Transcript:
    """Reads a request body into a new transcript, to which its reply can then be added.

    Where the `api` and the `client` are not known, the body's shape tells.
    """
    api, client = api or api_of(body), client or client_of({}, body)
    model = values.text(either(body, "model", "modelId"))
    transcript = Transcript(Preamble(api, model, options=values.options_in(body)), client)
    transcript.place = "The system prompt"
    with messages.faults_named(transcript.place):
        vendors.ANY.read_system_content(either(body, *_SYSTEM_KEYS), transcript)
    with messages.faults_named("The request"):
        read_tools(body, transcript)
        DIALECTS[api].messages_reader.read_settings(body, transcript)
        history = client.restore(DIALECTS[api].messages_reader.history(_history(body)), body)
    messages.read_all(history, transcript)
    return transcript


def read_tools(body: JsonObject, transcript: Transcript) -> None:
    for listed in (body.get("tools"), body.get("functions"), at_path(body, "toolConfig", "tools")):
        if listed:
            vendors.ANY.read_tools(listed if isinstance(listed, list) else [listed], transcript)


def add_response(response: Json, transcript: Transcript) -> None:
    """Adds the reply or the failure that a response's body holds, if it is in any shape that we know."""
    asked_for, stop_reason = transcript.preamble.model, None
    try:
        if found := _vendors_reply(response):
            api, reply = found
            transcript.set(api="" if api == "openai-chat" else api)
            usage = None if reply.usage == Usage() else reply.usage
            transcript.add_reply(replace(reply, native=None, wire=b"", usage=usage))
            return transcript.describe(
                asked_for or at_path(response, "model") or at_path(response, "modelVersion")
            )
    except TurnFailure as failure:
        return transcript.fail(failure.message, failure.code)
    match response:
        case {"output": {"message": message}}:
            stop_reason = response.get("stopReason")
        case {"generations": [[{"message": message}, *_], *_]} | {
            "message": {"role": "assistant"} as message
        }:
            pass
        case {"role": "assistant"} as message:
            pass
        case {"error": error} if error:
            return transcript.fail(values.text(at_path(error, "message") or error))
        case _:
            return None
    messages.read_reply([message], transcript)
    transcript.describe(asked_for or response.get("model"), stop_reason, usage_in(response.get("usage")))
    return None


def _vendors_reply(response: Json) -> tuple[str, Reply] | None:
    """Reads a response as if it had just come from its vendor, and names the API. None if it has no vendor's shape.

    A log holds a stream as its text or, as Bedrock's does, as the list of its events.
    """
    if isinstance(response, list):
        response = "".join(f"data: {dumps(event)}\n\n" for event in response)
    for api, dialect in DIALECTS.items():
        if isinstance(response, str):
            received = ReceivedReply(dialect, lambda *_: None)
            received.add(response.encode(errors="replace"))
            with suppress(TurnFailure):
                return api, received.reply()
        elif isinstance(response, dict) and dialect.messages_reader.is_response(response):
            with suppress(*WRONG_SHAPE):
                return api, dialect.read_response(response)
    return None


def _history(body: JsonObject) -> list[Json]:
    history = either(body, *_HISTORY_KEYS) or []
    entries = history if isinstance(history, list) else [history]
    if len(entries) == 1 and isinstance(entries[0], list) and not messages.is_message(entries[0]):
        entries = entries[0]  # LangChain logs a batch of one conversation.
    takes_text = "messages" not in body
    return [
        {"role": "user", "content": each} if isinstance(each, str) and takes_text else each
        for each in entries
    ]
