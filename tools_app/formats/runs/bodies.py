"""A request's body, or a line of a log that holds one with its response."""

from dataclasses import dataclass

from tools_app.formats.runs import messages, values
from tools_app.formats.runs.exchanges import ObservedRun, Preamble
from tools_app.formats.runs.messages.content import all_words
from tools_app.formats.runs.threads import Clues
from tools_app.formats.runs.transcript import Transcript
from tools_app.formats.runs.values import at_path, either
from tools_app.schema.strict_json import Json, JsonObject, dumps

_HISTORY_KEYS = ("messages", "contents", "input")
# A batch file, a log of requests, and LangGraph's saved state.
_WRAPPERS = ("body", "request", "values", "channel_values")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")


@dataclass(frozen=True)
class RequestBody:
    body: JsonObject
    response: Json = None

    @property
    def clues(self) -> Clues:
        previous = values.text(self.body.get("previous_response_id"))
        return Clues(
            response=values.text(at_path(self.response, "id")),
            previous_response=previous,
            may_be_whole=not self.response,
        )


def find(record: Json) -> RequestBody | None:
    if not isinstance(record, dict) or messages.is_message(record):
        return None
    if isinstance(logged := at_path(record, "input", "inputBodyJson"), dict):  # Bedrock's invocation log
        return RequestBody(
            {"modelId": record.get("modelId")} | logged, at_path(record, "output", "outputBodyJson")
        )
    inner = either(record, *_WRAPPERS)
    body = inner if isinstance(inner, dict) else record
    if isinstance(body.get("config"), dict):  # Gemini's SDK keeps its options there.
        body = body["config"] | body
    if not isinstance(either(body, *_HISTORY_KEYS), list | str | dict):
        return None
    response = record.get("response")
    return RequestBody(body, at_path(response, "body") or response)


def read(request: RequestBody) -> ObservedRun:
    transcript = begin(request.body)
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
    return run


def begin(body: JsonObject) -> Transcript:
    """Reads a request body into a new transcript, to which its reply can then be added."""
    is_anthropic = "system" in body and "modelId" not in body
    transcript = Transcript(
        Preamble(
            api="openai-responses" if "input" in body else "anthropic" if is_anthropic else "openai-chat",
            model=values.text(either(body, "model", "modelId")),
            tools=tools_in(body),
            options=values.options_in(body),
        )
    )
    transcript.place = "The system prompt"
    with messages.faults_named(transcript.place):
        transcript.instruct(all_words(either(body, *_SYSTEM_KEYS), transcript))
    messages.read_all(_history(body), transcript)
    return transcript


def tools_in(body: JsonObject) -> str:
    named = {key: body[key] for key in ("tools", "functions", "toolConfig") if body.get(key)}
    return dumps(named) if named.keys() - {"toolConfig"} or at_path(named, "toolConfig", "tools") else ""


def add_response(response: Json, transcript: Transcript) -> None:
    stop_reason = None
    match response:
        case {"choices": [{"message": message} as choice, *_]}:
            replies, stop_reason = [message], choice.get("finish_reason")
        case {"candidates": [{"content": message} as candidate, *_]}:
            replies, stop_reason = [message], either(candidate, "finishReason", "finish_reason")
        case {"output": {"message": message}}:
            replies, stop_reason = [message], response.get("stopReason")
        case {"output": [_, *_] as replies}:
            stop_reason = at_path(response, "incomplete_details", "reason") or response.get("status")
        case {"generations": [[{"message": message}, *_], *_]} | {
            "message": {"role": "assistant"} as message
        }:
            replies = [message]
        case {"role": "assistant"}:
            replies = [response]
        case {"error": error} if error:
            return transcript.fail(values.text(at_path(error, "message") or error))
        case _:
            return None
    asked_for = transcript.preamble.model
    messages.read_reply(replies, transcript)
    usage = values.usage_in(either(response, "usage", "usageMetadata", "usage_metadata"))
    transcript.describe(asked_for or either(response, "model", "modelVersion"), stop_reason, usage)
    return None


def _history(body: JsonObject) -> list[Json]:
    history = either(body, *_HISTORY_KEYS)
    entries = history if isinstance(history, list) else [history]
    if len(entries) == 1 and isinstance(entries[0], list) and not messages.is_message(entries[0]):
        entries = entries[0]  # LangChain logs a batch of one conversation.
    takes_text = "messages" not in body
    return [
        {"role": "user", "content": each} if isinstance(each, str) and takes_text else each
        for each in entries
    ]
