"""A transcript from someone's own application as a log. Calls are validated; nothing is run."""

from contextlib import suppress
from dataclasses import replace

from tools_app import limits
from tools_app.formats import tools as tool_files
from tools_app.formats.sessions.consistency import closed
from tools_app.formats.sessions.messages import Conversation, Result, either, text_of
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.tools import definitions
from tools_app.loop import gates, results
from tools_app.loop.asking import tool_call
from tools_app.loop.log import Call
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.ports import Reply
from tools_app.loop.setup import ModelSpec, OfferedTool, Settings, Setup
from tools_app.loop.steps import CallError, FinalAnswer, ModelResponse, Request, ToolResult, UserMessage
from tools_app.refusal import Refusal, TooLarge
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject

NO_OPENING = "[The transcript starts with the model.]"

_HISTORY_KEYS = ("messages", "contents", "input")
_NO_TRANSCRIPT = (
    "This is no transcript. It should be a request body or a list of messages in the shape of "
    "OpenAI, Anthropic or Gemini, or a session exported from here."
)


async def read(data: Json) -> SavedSession:
    body = _request_body(data)
    conversation = _conversation(body)
    tools, left_out = await _tools(body)
    model = str(body.get("model") or "")[: limits.NAME_CHARS]
    setup = Setup(
        model=ModelSpec(name=model or "the transcript’s model", api=conversation.api, model=model),
        tools=tools,
        system="\n\n".join(filter(None, conversation.system)),
        settings=Settings(
            tool_choice="none" if body.get("tool_choice") in ("none", {"type": "none"}) else "auto"
        ),
    )
    writer = _Writer(setup, has_definitions=bool(tools or left_out), unreadable=set(left_out))
    for entry in conversation.entries:
        await writer.add(entry)
    writer.close_round()
    notes = {1: "\n".join(left_out.values())[: limits.NOTE_CHARS]} if left_out else {}
    return SavedSession(closed(writer.journal.log).steps, setup, notes=notes)


class _Writer:
    def __init__(self, setup: Setup, has_definitions: bool, unreadable: set[str]) -> None:
        self.journal, self.setup = MemoryJournal(), setup
        self.has_definitions, self.unreadable = has_definitions, unreadable
        self.messages, self.messages_sent = int(bool(setup.system)), 0

    async def add(self, entry: str | Reply | Result) -> None:
        log = self.journal.log
        if log.last_seq > limits.STEPS_PER_SESSION:
            raise TooLarge(
                f"The transcript makes more than {limits.STEPS_PER_SESSION:,} steps. Import a part of it."
            )
        if isinstance(entry, Result) and (call := self._asker_of(entry)):
            self.journal.add(
                ToolResult(call=call.id, content=entry.content, error=_error(entry), imported=True)
            )
        elif isinstance(entry, Reply):
            await self._add_reply(entry)
        else:
            self.close_round()
            text = (
                entry
                if isinstance(entry, str)
                else f"[A result for no call: {entry.id or entry.name}] {entry.content}"
            )
            self.journal.add(UserMessage(text=text))
        self.messages += 1

    def close_round(self) -> None:
        for call in self.journal.log.open_calls:
            missing = results.failure(call, "interrupted", "the transcript holds no result for this call")
            self.journal.add(missing.model_copy(update={"imported": True}))

    async def _add_reply(self, reply: Reply) -> None:
        journal, log = self.journal, self.journal.log
        if len(reply.calls) > limits.CALLS_PER_REPLY:
            raise TooLarge(
                f"A reply holds {len(reply.calls):,} calls; the limit is {limits.CALLS_PER_REPLY}."
            )
        self.close_round()
        if not log.steps:
            await self.add(NO_OPENING)
        setup_seq = next(iter(log.setups), log.last_seq + 1)
        setup, new_messages = None if log.setups else self.setup, self.messages - self.messages_sent
        journal.add(
            Request(
                setup=setup,
                tool_choice=self.setup.settings.tool_choice,
                setup_seq=setup_seq,
                messages=self.messages,
                new_messages=new_messages,
            )
        )
        self.messages_sent = self.messages
        journal.add(ModelResponse(text=reply.text, reasoning=reply.reasoning))
        for proposed in reply.calls:
            journal.add(tool_call(log, proposed))
        for call in log.open_calls:
            if self.has_definitions and call.step.name not in self.unreadable:
                journal.add(await gates.validate(call))
        if not reply.calls and reply.text.strip():
            journal.add(FinalAnswer(text=reply.text))

    def _asker_of(self, result: Result) -> Call | None:
        """By id; where either side has none, by name and then by position."""
        calls = self.journal.log.open_calls
        by_id = [call for call in calls if result.id and call.step.provider_id == result.id]
        unnumbered = [call for call in calls if not (result.id and call.step.provider_id)]
        return next(iter(by_id or [call for call in unnumbered if result.name in ("", call.step.name)]), None)


def _error(result: Result) -> CallError | None:
    """Two of the APIs have no flag, so applications put an `error` in the content."""
    with suppress(BadJson):
        content = strict_json.loads(result.content)
        if (
            isinstance(content, dict)
            and content.get("error")
            and content.keys() <= {"error", "message", "code"}
        ):
            return "tool_error"
    return "tool_error" if result.is_error else None


def _request_body(data: Json) -> JsonObject:
    items = [_unwrapped(item) for item in (data if isinstance(data, list) else [data])]
    bodies: list[JsonObject] = [item for item in items if _is_body(item)]
    if not bodies:
        # The lists that a Python file assigns: one of messages, and perhaps one of tools.
        lists = [item for item in items if isinstance(item, list)]
        messages = next((each for each in [*lists, items] if any(map(_is_message, each))), None)
        if messages is None:
            raise Refusal(_NO_TRANSCRIPT)
        return {"messages": messages, "tools": next((each for each in lists if each is not messages), None)}
    # Reasoning that a response holds is seldom sent back.
    conversations = [
        [
            replace(each, reasoning="") if isinstance(each, Reply) else each
            for each in _conversation(body).entries
        ]
        for body in bodies
    ]
    longest = max(reversed(range(len(bodies))), key=lambda index: len(conversations[index]))
    if any(entries != conversations[longest][: len(entries)] for entries in conversations):
        raise Refusal(
            f"These {len(bodies):,} requests are not all of one conversation. Import one at a time."
        )
    return bodies[longest]


def _unwrapped(item: Json) -> Json:
    """A line of a log may hold a request with its response, and Gemini's SDK keeps its options in `config`."""
    if not isinstance(item, dict):
        return item
    inner = either(item, "body", "request")
    body = inner if isinstance(inner, dict) else item
    if isinstance(body.get("config"), dict):
        body = body["config"] | body
    if _is_body(body) and (replies := _reply_in(item.get("response"))):
        return body | {next(key for key in _HISTORY_KEYS if body.get(key)): [*_history(body), *replies]}
    return body


def _reply_in(response: Json) -> list[Json]:
    match response:
        case {"choices": [{"message": message}, *_]} | {"candidates": [{"content": message}, *_]}:
            return [message]
        case {"output": list(items)}:
            return items
        case {"role": "assistant"}:
            return [response]
    return []


def _is_message(item: Json) -> bool:
    return isinstance(item, dict) and bool(item.keys() & {"role", "parts"})


def _is_body(item: Json) -> bool:
    return (
        isinstance(item, dict)
        and not _is_message(item)
        and item.get("type") != "custom_tool_call"
        and isinstance(either(item, *_HISTORY_KEYS), list | str | dict)
    )


def _history(body: JsonObject) -> list[Json]:
    history = either(body, *_HISTORY_KEYS)
    messages = history if isinstance(history, list) else [history]
    takes_text = "messages" not in body
    return [
        {"role": "user", "content": each} if isinstance(each, str) and takes_text else each
        for each in messages
    ]


def _conversation(body: JsonObject) -> Conversation:
    api = "openai-responses" if "input" in body else "anthropic" if "system" in body else "openai-chat"
    conversation = Conversation(api)
    conversation.system.append(
        text_of(either(body, "system", "instructions", "systemInstruction", "system_instruction"))
    )
    for number, message in enumerate(_history(body), 1):
        try:
            conversation.read(message)
        except Refusal as refusal:
            raise Refusal(f"Message {number} cannot be read: {refusal.message}.") from None
        except (AttributeError, TypeError):
            raise Refusal(f"Message {number} is not in the shape of any of the four APIs.") from None
    if not conversation.entries:
        raise Refusal(_NO_TRANSCRIPT)
    return conversation


async def _tools(body: JsonObject) -> tuple[list[OfferedTool], dict[str, str]]:
    """The definitions as mocks, under the names that the calls use, and why any was left out."""
    candidates = tool_files.distinct(definitions.find({key: body.get(key) for key in ("tools", "functions")}))
    if len(candidates) > limits.TOOLS_PER_SESSION:
        raise TooLarge(f"A session can offer at most {limits.TOOLS_PER_SESSION} tools.")
    names = [candidate.name for candidate in candidates]
    for candidate in candidates:
        candidate.fields.pop("implementation", None)
    found = dict(zip(names, await tool_files.checked(candidates), strict=True))
    tools = [OfferedTool(**dict(each.spec) | {"name": name}) for name, each in found.items() if each.spec]
    return tools, {
        name: f"{each.name} was left out. {each.problem}" for name, each in found.items() if each.problem
    }
