"""Claude Code's session files, and what it prints with `--output-format stream-json`."""

from collections import defaultdict, deque
from collections.abc import Iterable

from tools_app.apis.reading import values
from tools_app.apis.reading.values import at_path, either
from tools_app.formats.runs import messages
from tools_app.formats.runs.logs import history
from tools_app.formats.runs.logs.claude_code.agent import Agent
from tools_app.formats.runs.logs.claude_code.totals import Totals
from tools_app.formats.text.records import OnFault, Record, reported
from tools_app.loop.conversation import ProposedCall, UserInput
from tools_app.loop.exchanges import ObservedRun, any_sub_run_of
from tools_app.schema.strict_json import Json, JsonObject

_SESSION_KEYS = ("sessionId", "session_id")
_STARTS_AN_AGENT = ("Task", "Agent")


def recognises(line: Json) -> bool:
    match line:
        case {"type": "user" | "assistant" as kind, "message": {"role": role, "content": _}}:
            return role == kind and bool(line.keys() & {"uuid", *_SESSION_KEYS})
    return False


def read(lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]:
    """The main conversation, and one for each sub-agent."""
    owned = _with_owners(lines, on_fault)
    by_agent: defaultdict[str, list[Record]] = defaultdict(list)
    for key, record in owned:
        by_agent[key].append(record)
    agents = {key: Agent(key, records) for key, records in by_agent.items()}
    totals = Totals(agents)
    for key, record in owned:
        with reported(record, on_fault), messages.faults_named("It"):
            if agents[key].read(record):
                totals.read(record.value, agents[key])
    runs = {key: history.finish(agent.transcript) for key, agent in agents.items()}
    runs = {key: run for key, run in runs.items() if run.has_messages}
    named = (either(record.value, *_SESSION_KEYS) for record in by_agent[""] or [each for _, each in owned])
    _link(runs, values.text(next(filter(None, named), "")))
    return list(runs.values())


def _with_owners(lines: Iterable[Record], on_fault: OnFault) -> list[tuple[str, Record]]:
    owned = []
    agent_of: dict[str, str] = {}
    for record in lines:
        with reported(record, on_fault), messages.faults_named("It"):
            if (uuid := values.text(record.value.get("uuid"))) and uuid in agent_of:
                continue  # A session that is resumed writes its history again.
            agent_of[uuid] = agent = _agent(record.value, agent_of)
            owned.append((agent, record))
    return owned


def _agent(line: JsonObject, agent_of: dict[str, str]) -> str:
    """The id of the sub-agent that a line belongs to, or "" for the main conversation.

    Early versions gave a sub-agent no id, so its first line stands for it.
    """
    if call_id := line.get("parent_tool_use_id"):
        return values.text(call_id)
    if not line.get("isSidechain", "agentId" in line):
        return ""
    return values.text(line.get("agentId") or agent_of.get(line.get("parentUuid") or "-") or line.get("uuid"))


def _link(runs: dict[str, ObservedRun], session: str) -> None:
    """Links each sub-agent that no result names to the call with its id, or to one that holds its prompt.

    One that is in another file is left to find its call by that prompt.
    """
    named = {key for run in runs.values() for key in run.sub_runs}
    taken = {id(call) for run in runs.values() for call in run.sub_runs.values()}
    calls: defaultdict[str, deque[tuple[ObservedRun, ProposedCall]]] = defaultdict(deque)
    for run in runs.values():
        for call in (call for each in run.exchanges for call in each.calls if id(call) not in taken):
            calls[call.id].append((run, call))
            if call.name in _STARTS_AN_AGENT:
                calls[f"{session} {at_path(values.decoded(call.arguments), 'prompt')}"].append((run, call))
    main = runs.get("")
    for key, run in runs.items():
        if run is main:
            run.key = session
            continue
        opening = next((each.text for each in run.exchanges[0].given if isinstance(each, UserInput)), "")
        run.aliases = [key, f"{session} {opening}", any_sub_run_of(session)] if session else [key]
        if key in named:
            continue
        by_id, by_prompt = calls[key], calls[f"{session} {opening}"]
        found = [alike.popleft() for alike in (by_id, by_prompt) if alike]
        if found and found[0][0] is not run:
            caller, call = found[0]
            caller.sub_runs[key] = call
        elif main:
            main.sub_runs[key] = None
    for name, alike in calls.items():
        if session and name.startswith(f"{session} ") and len(alike) == 1:
            caller, call = alike[0]
            caller.sub_runs[name] = call
