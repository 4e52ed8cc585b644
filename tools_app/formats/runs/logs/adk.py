"""A session of Google's Agent Development Kit, or its events alone. It holds neither instructions nor definitions."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, parts_of
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, either
from tools_app.formats.runs import messages
from tools_app.formats.runs.messages import vendors
from tools_app.formats.runs.usage import usage_in
from tools_app.formats.text.records import WHOLE_FILE, OnFault, Record, reported
from tools_app.loop.exchanges import ObservedRun, Preamble
from tools_app.refusal import Refusal
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import Json, JsonObject

# ADK asks the user for these in the form of calls, which the model neither made nor sees.
_OWN_CALLS = ("adk_request_confirmation", "adk_request_credential")
_CALL, _RESULT = ("functionCall", "function_call"), ("functionResponse", "function_response")


def recognises(line: Json) -> bool:
    events = at_path(line, "events")
    return _is_event(events[0] if isinstance(events, list) and events else line)


def read(lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]:
    runs, loose = [], []
    for record in lines:
        with reported(record, on_fault), messages.faults_named("The session"):
            if _is_event(record.value):
                loose.append(record.value)
            elif isinstance(events := at_path(record.value, "events"), list):
                runs += _runs(events, values.text(record.value.get("id")), record.place)
            else:
                raise Refusal("it has no `events`")
    with reported(WHOLE_FILE, on_fault), messages.faults_named("The session"):
        runs += _runs(loose) if loose else []
    return runs


def _is_event(value: Json) -> bool:
    return (
        isinstance(value, dict)
        and "author" in value
        and bool(value.keys() & {"invocationId", "invocation_id"})
    )


def _runs(listed: list[JsonObject], key: str = "", place: str = "") -> list[ObservedRun]:
    """A session's run, and then one for each agent that ran beside another, and so did not see that one's events."""
    main, runs = Transcript(Preamble("gemini")), []
    main.run.key, main.run.place = key, place
    named = [_named(each) | {"number": number} for number, each in enumerate(listed, 1)]
    asked: list[JsonObject] = []
    events = _not_rewound([each for each in named if not each.get("partial")], main)
    long_running = {call_id for each in events for call_id in each.get("long_running_tool_ids") or ()}
    for _, together in groupby(events, key=lambda event: bool(event.get("branch"))):
        stretch = list(together)
        if not (branches := _side_by_side(stretch)):
            _read_events(stretch, long_running, main)
            asked = [each for each in stretch if each.get("author") == "user"][-1:] or asked
        for own in branches:
            agent = Transcript(main.preamble)
            if main.last:
                agent.hide("the session's earlier events")
            _read_events([*asked, *own], long_running, agent)
            agent.run.key, agent.run.place = f"{key or place}/{own[0]['number']}", place
            main.run.sub_runs[agent.run.key] = None
            main.inject(agent.last.reply.text if agent.last and agent.last.reply else "")
            runs.append(agent.finish())
    return [main.finish(), *runs]


def _named(event: JsonObject) -> JsonObject:
    """An event's fields and its actions', in snake case. ADK's server writes camel case."""
    return {snake_case(key): value for key, value in (event | (event.get("actions") or {})).items()}


def _not_rewound(events: list[JsonObject], transcript: Transcript) -> list[JsonObject]:
    kept: list[JsonObject] = []
    starts: dict[str, int] = {}
    for event in events:
        if (undone := event.get("rewind_before_invocation_id")) in starts:
            del kept[starts[undone] :]
            transcript.note("rewind", "Turns that were rewound are left out.")
        starts.setdefault(values.text(event.get("invocation_id")), len(kept))
        kept.append(event)
    return kept


def _side_by_side(events: list[JsonObject]) -> list[list[JsonObject]]:
    """The events of each branch. Empty if each branch is a part of the longest, as after a transfer."""
    branches = defaultdict(list)
    for event in events:
        branches[f"{event.get('branch') or ''}."].append(event)
    return [] if all(map(max(branches, key=len).startswith, branches)) else list(branches.values())


def _read_events(events: list[JsonObject], long_running: set[str], transcript: Transcript) -> None:
    for event in events:
        transcript.place, transcript.at = f"Event {event['number']}", values.moment(event.get("timestamp"))
        with messages.faults_named(transcript.place):
            _read_event(event, long_running, transcript)


def _read_event(event: JsonObject, long_running: set[str], transcript: Transcript) -> None:
    if summary := either(event.get("compaction") or {}, "compactedContent", "compacted_content"):
        transcript.compact(all_words(summary, transcript))
    # A call that waits for the user gets a result that says so, which the real one replaces.
    waiting = (event.get("requested_tool_confirmations") or {}) | (event.get("requested_auth_configs") or {})
    parts = []
    for part in parts_of(at_path(event, "content", "parts")):
        call, result = either(part, *_CALL) or {}, either(part, *_RESULT) or {}
        if (call or result).get("name") not in _OWN_CALLS and result.get("id") not in waiting:
            goes_on = result.get("id") in long_running
            parts.append({"functionResponse": result | {"willContinue": True}} if goes_on else part)
    if (
        parts
        and event["content"].get("role") == "model"
        and not any(either(each, *_RESULT) for each in parts)
    ):
        if event.get("grounding_metadata"):
            transcript.hide("a search that the vendor runs")
        vendors.ANY.read_reply_content(parts, transcript.reply(), transcript)
        reason = either(event, "finish_reason", "error_code")
        transcript.describe(event.get("model_version"), reason, usage_in(event.get("usage_metadata")))
    elif parts:
        vendors.ANY.read_user_content(parts, transcript)
    elif failure := either(event, "error_message", "error_code"):
        transcript.fail(values.text(failure))
    transcript.end_message()
