"""Reads observed runs: conversations that someone else's application had with a model.

Messages, request bodies, agents' logs, OTLP spans and live requests all go the same way. A reader recognises its own
shape and tells a `Transcript` what was said, called and answered, which gathers that into exchanges. A request's
history is itself a list of exchanges, so `matching/` can find the conversation that it continues and keep only what is
new. `observer.py` then adds steps to any journal, an exchange at a time.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from tools_app.apis.reading.values import at_path
from tools_app.formats.runs import bodies, kept_bodies, logs, messages, traces
from tools_app.formats.runs.matching.threads import Threads
from tools_app.formats.runs.messages.vendors import UnknownShape
from tools_app.formats.runs.traces import spans
from tools_app.formats.text.records import OnFault, Record, reported
from tools_app.loop.exchanges import ObservedRun
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json

# A log can open with many lines of bookkeeping.
LINES_TO_TELL_BY = 200

NO_TRANSCRIPT = (
    "This is no transcript. It can be a request body or a list of messages of OpenAI, Anthropic, Gemini, Bedrock, "
    "LangChain, pydantic-ai or the AI SDK, a log of Claude Code, Codex or Gemini CLI, a session of Google's ADK, "
    "an ATIF trajectory, an OTLP trace, an export of Langfuse, or a session exported from here."
)
_NO_MESSAGES = "This is no transcript: it has no list of `messages`, `contents` or `input`."


def read(records: Iterable[Record], on_fault: OnFault, joins_repeats: bool = False) -> list[ObservedRun]:
    """The conversations in a file, whose records are its lines or the items of its list."""
    rest = iter(records)
    first = list(islice(rest, LINES_TO_TELL_BY))
    opening, records = [record.value for record in first], chain(first, rest)
    if reader := logs.reader_of(opening):
        runs = reader.read(records, on_fault)
        if not any(run.has_messages for run in runs):
            raise Refusal("This log holds no message to a model, and no reply.")
    elif any(map(traces.is_trace, opening)):
        runs = traces.read(spans_in(records, on_fault), on_fault)
    elif all(map(_update_in, opening)) and opening:
        runs = [_one({"messages": [each for record in records for each in _update_in(record.value)]})]
    elif any(map(messages.is_message, opening)) and not any(map(bodies.find, opening)):
        runs = [_one({"messages": [record.value for record in records]})]
    elif (body := _assigned(opening)) is not None:
        runs = [_one(body)]
    else:
        runs = _conversations(records, on_fault, joins_repeats)
    return [run for run in runs if run.has_messages]


def _conversations(records: Iterable[Record], on_fault: OnFault, joins_repeats: bool) -> list[ObservedRun]:
    """Groups records into conversations. Each record is a whole one, or a request that may continue an earlier one."""
    threads = Threads(joins_repeats)
    # Faults wait until some record has been read. If none is, the file is of an unknown kind, and that is said once.
    faults: deque[tuple[Record, Refusal]] = deque()
    for record in records:
        with reported(record, lambda at, refusal: faults.append((Record(at.place, None), refusal))):
            _add(record, threads)
        while faults and threads.runs:
            on_fault(*faults.popleft())
    unknown = [refusal for _, refusal in faults if isinstance(refusal, UnknownShape)]
    if 2 * len(unknown) > len(faults):
        raise _unknown(unknown[0])
    for fault in faults:
        on_fault(*fault)
    return threads.runs


def _add(record: Record, threads: Threads) -> None:
    is_list = isinstance(record.value, list) and any(map(messages.is_message, record.value))
    if not (request := bodies.find({"messages": record.value} if is_list else record.value)):
        raise UnknownShape(_NO_MESSAGES)
    run, clues = bodies.read(request)
    if not run.has_messages:
        raise UnknownShape(" ".join(run.notes.values()) or _NO_MESSAGES)
    run.place = record.place
    kept_bodies.keep(request, run.exchanges[-1])
    threads.add(run, clues)


def _unknown(cause: Refusal) -> Refusal:
    return Refusal(NO_TRANSCRIPT if cause.message == _NO_MESSAGES else f"{NO_TRANSCRIPT} {cause.message}")


def spans_in(records: Iterable[Record], on_fault: OnFault) -> Iterator[spans.Span]:
    for record in records:
        with reported(record, on_fault), messages.faults_named("The trace"):
            if not traces.is_trace(record.value):
                raise Refusal("it holds no spans")
            yield from list(traces.spans_in(record.value))


def _one(body: dict[str, Json]) -> ObservedRun:
    try:
        return bodies.read(bodies.RequestBody(body))[0]
    except UnknownShape as cause:
        raise _unknown(cause) from None


def _update_in(value: Json) -> list[Json]:
    """The messages in a LangGraph stream update, `{node: {"messages": [what it added]}}`. Empty for anything else."""
    is_update = isinstance(value, dict) and len(value) == 1 and not bodies.find(value)
    added = at_path(*value.values(), "messages") if is_update else None
    return added if isinstance(added, list) else []


def _assigned(items: list[Json]) -> dict[str, Json] | None:
    """A request body made of the lists that a Python file assigns: one of messages, and perhaps one of tools."""
    lists = [item for item in items if isinstance(item, list)]
    histories = [each for each in lists if any(map(messages.is_message, each))]
    if len(histories) != 1 or any(map(bodies.find, items)):
        return None
    return {
        "messages": histories[0],
        "tools": next((each for each in lists if each is not histories[0]), None),
    }
