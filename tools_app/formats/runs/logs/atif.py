"""Trajectories in the Agent Trajectory Interchange Format, which Harbor writes for any agent that it runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tools_app.apis.reading import values
from tools_app.apis.reading.clients import Client
from tools_app.apis.reading.content import all_words
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, count, either
from tools_app.formats.runs import bodies, messages
from tools_app.formats.runs.clients.claude_code import ClaudeCode
from tools_app.formats.runs.clients.codex import Codex
from tools_app.formats.runs.clients.gemini_cli import GeminiCli
from tools_app.formats.runs.messages import vendors
from tools_app.formats.text.records import OnFault, Record, reported
from tools_app.loop.conversation import ProposedCall
from tools_app.loop.exchanges import ObservedRun, Preamble
from tools_app.loop.results import NOT_RECORDED
from tools_app.loop.steps import Usage
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject

_CLIENTS = {"claude-code": ClaudeCode(), "codex": Codex(), "gemini-cli": GeminiCli()}


def recognises(line: Json) -> bool:
    return values.text(at_path(line, "schema_version")).startswith("ATIF-v1.")


def read(lines: Iterable[Record], on_fault: OnFault) -> list[ObservedRun]:
    runs: list[ObservedRun] = []
    for record in lines:
        with reported(record, on_fault), messages.faults_named("The trajectory"):
            if not recognises(record.value):
                raise Refusal("its `schema_version` is not one of ATIF-v1")
            runs += list(_runs(record.value, record.place, values.text(record.value.get("session_id"))))
    return runs


def _runs(trajectory: JsonObject, place: str, session: str) -> Iterator[ObservedRun]:
    """A trajectory's run, and then those of the sub-agents that it holds."""
    # Harbor lists the steps of Claude Code's sub-agents among its own.
    by_agent = defaultdict(list)
    for step in trajectory["steps"]:
        extra = step.get("extra") or {}
        by_agent[values.text(extra.get("agent_id", "side") if extra.get("is_sidechain") else "")].append(step)
    main = _run(trajectory["agent"], by_agent.pop("", []), session)
    main.key, main.place = _key(trajectory, session), place
    yield main
    for agent, steps in by_agent.items():
        run = _run({"name": trajectory["agent"].get("name")}, steps, session)
        run.key = f"{main.key or place}/{agent}"
        said = (call for each in main.exchanges for call in each.calls if _is_task_of(call, steps[0]))
        main.sub_runs[run.key] = next(said, None)
        yield run
    for inner in trajectory.get("subagent_trajectories") or ():
        main.sub_runs.setdefault(_key(inner, session), None)
        yield from _runs(inner, place, session)


def _key(holder: JsonObject, session: str) -> str:
    """The key of a trajectory, or of the one that a reference names. Before v1.7, each had a session id of its own."""
    own, name = values.text(holder.get("session_id")) or session, values.text(holder.get("trajectory_id"))
    return f"{session}/{name}" if name and not holder.get("trajectory_path") else own


def _is_task_of(call: ProposedCall, first_step: JsonObject) -> bool:
    task = values.text(first_step.get("message"))
    return bool(task) and values.text(at_path(call.as_object, "prompt")) == task


def _run(agent: JsonObject, steps: list[JsonObject], session: str) -> ObservedRun:
    client = _CLIENTS.get(values.text(agent.get("name")), Client())
    transcript = Transcript(Preamble(model=values.text(agent.get("model_name"))), client)
    bodies.read_tools({"tools": agent.get("tool_definitions")}, transcript)
    for step in steps:
        transcript.place, transcript.at = f"Step {step.get('step_id')}", values.moment(step.get("timestamp"))
        with messages.faults_named(transcript.place):
            calls = _read_step(step, transcript)
            _read_observation(step, calls, transcript, session, is_last=step is steps[-1])
            transcript.end_message()
    return transcript.finish()


def _read_step(step: JsonObject, transcript: Transcript) -> list[ProposedCall]:
    """Reads a step's message, and returns its calls."""
    if step["source"] == "user":
        vendors.ANY.read_user_content(step.get("message"), transcript)
    elif at_path(step, "extra", "context_management", "type") == "compaction":
        transcript.compact(all_words(step.get("message"), transcript))
    elif step["source"] == "system":
        transcript.instruct(all_words(step.get("message"), transcript))
    elif step["source"] == "agent":
        return _read_reply(step, transcript)
    else:
        transcript.skip("a step", step)
    return []


def _read_reply(step: JsonObject, transcript: Transcript) -> list[ProposedCall]:
    reply = transcript.reply()
    reply.text, reply.reasoning = (
        all_words(step.get("message"), transcript),
        values.text(step.get("reasoning_content")),
    )
    for call in step.get("tool_calls") or ():
        transcript.call(reply, call.get("tool_call_id"), call.get("function_name"), call.get("arguments"))
    assert transcript.last
    # It was paid for in another trajectory, or no model was asked.
    transcript.last.is_inferred = bool(step.get("is_copied_context")) or step.get("llm_call_count") == 0
    metrics = {} if transcript.last.is_inferred else step.get("metrics") or {}
    usage = Usage(
        input_tokens=count(metrics.get("prompt_tokens")),
        output_tokens=count(metrics.get("completion_tokens")),
        cached_tokens=count(metrics.get("cached_tokens")),
        cache_write_tokens=count(at_path(metrics, "extra", "cache_creation_input_tokens")),
        reasoning_tokens=count(at_path(metrics, "extra", "reasoning_output_tokens")),
    )
    transcript.describe(step.get("model_name"), usage=None if usage == Usage() else usage)
    cost = metrics.get("cost_usd")
    reply.cost_usd = cost if isinstance(cost, int | float) and cost >= 0 else None
    return reply.calls


def _read_observation(
    step: JsonObject, calls: list[ProposedCall], transcript: Transcript, session: str, is_last: bool
) -> None:
    results, by_id = at_path(step, "observation", "results") or [], {call.id: call for call in calls}
    unanswered = dict(by_id)
    for result in results:
        call_id = values.text(result.get("source_call_id"))
        call = by_id.get(call_id) if call_id else calls[0] if len(calls) == len(results) == 1 else None
        content = all_words(result.get("content"), transcript)
        if call or call_id:
            has_failed = bool(either(result.get("extra") or {}, "is_error", "tool_result_is_error"))
            transcript.answer(call.id if call else call_id, call and call.name, content, has_failed)
            unanswered.pop(call.id if call else "", None)
        else:
            transcript.inject(
                content
            )  # It answers an action that is no call, or all of the step's calls at once.
        for reference in result.get("subagent_trajectory_ref") or ():
            if (key := _key(reference, session)) != session:
                transcript.run.sub_runs[key] = call
    # The format does not require a result, so the lack of one is no fault of the application's.
    for call in () if is_last and not results else unanswered.values():
        transcript.answer(call.id, call.name, NOT_RECORDED)
