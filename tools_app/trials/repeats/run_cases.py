"""A turn of a run as a trial's case, with the steps before it as context and with its recorded results."""

from tools_app import limits
from tools_app.executors.checks import writes_elsewhere
from tools_app.findings import Finding
from tools_app.loop.log import Log
from tools_app.loop.playback import Playback, Recorded
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.loop.values import parse
from tools_app.models import Session, picture
from tools_app.refusal import TooLarge
from tools_app.review import digests
from tools_app.review.diagnosis import Diagnosis
from tools_app.runtime.playbacks import playback_of
from tools_app.trials.plans.cases import Case, with_failure_noted
from tools_app.trials.plans.checks import Turn
from tools_app.trials.plans.context import conversation_in
from tools_app.trials.plans.suggested_checks import checks_against


def end_of_turn(session: Session, seq: int) -> int:
    following = session.stored_log.start_of_turn((session.turn_of(seq) or session.turns) + 1)
    return following - 1 if following else session.last_seq


def problems_between(session: Session, first_seq: int, last_seq: int) -> list[Finding]:
    """Returns the problems and suspects in a range of steps that nobody has dismissed."""
    digests.update(session)
    found = Diagnosis.of(session).within([range(first_seq, last_seq + 1)])
    return [each for each in found if each.level != "note"]


def case_from(session: Session, original: Log, kept: Log, setup: Setup, problems: list[Finding]) -> Case:
    """Makes a case in which the model goes on from `kept`.

    That is the start of `original`, which ends with the turn.
    """
    conversation = conversation_in(kept, setup)
    asked = max(place for place, said in enumerate(conversation) if said.role == "user")
    if len(conversation[asked].text) > limits.RUN_PROMPT_CHARS:
        raise TooLarge(f"A case's message has at most {limits.RUN_PROMPT_CHARS:,} characters.")
    original.inherited_seq = kept.last_seq
    turn, inherited = Turn(original), playback_of(session) or Playback()
    was_approved = any(call.confirmation and call.confirmation.approved for call in turn.calls)
    fields = {
        "history": conversation[:asked],
        "message": conversation[asked].text,
        "pictures": conversation[asked].pictures,
        "so_far": conversation[asked + 1 :],
        "recorded": Playback.of(original, kept, inherited.results).results,
        "checks": checks_against(problems, turn, went_wrong=session.verdict == Session.Verdict.BAD),
        "confirmations": "approve" if was_approved else "decline",
        "sensitive": session.current_mask.values,
    }
    return with_pictures(parse(Case, fields).with_calls(with_failure_noted), session)


def with_live_results(
    case: Case, tools: list[OfferedTool], edited: Recorded | None = None
) -> tuple[Case, list[str]]:
    """Returns the case changed so that its tools really run, and the names for its set-ups' `live`.

    A write elsewhere keeps its recorded result, or a trial would make one up. So does the `edited` call.
    """
    writes = {tool.name for tool in tools if writes_elsewhere(tool)}
    kept = [
        each for each in case.recorded or [] if each.tool in writes or (edited and each.key == edited.key)
    ]
    recorded = kept if writes or edited else None
    case = case.model_copy(update={"recorded": recorded})
    named = {each.id for each in case.named_pictures}
    case = case.model_copy(
        update={"picture_data": {key: data for key, data in case.picture_data.items() if key in named}}
    )
    return case, list(
        dict.fromkeys(tool.name for tool in tools if recorded is not None and tool.name not in writes)
    )


def with_pictures(case: Case, session: Session) -> Case:
    if sum(each.size for each in case.named_pictures) > limits.RECORDED_BYTES_PER_TRIAL:
        raise TooLarge(
            f"Its pictures are more than the {limits.RECORDED_BYTES_PER_TRIAL // limits.MB} MB that a trial holds."
        )
    data = picture.data_of(session.id, (each.id for each in case.named_pictures))
    held = {each.id: each.with_data(data).base64 for each in case.named_pictures if each.id in data}
    return case.model_copy(update={"picture_data": dict(sorted(held.items()))})
