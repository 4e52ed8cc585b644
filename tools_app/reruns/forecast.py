"""What a rerun of an application's run will send, said before anything runs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from tools_app.apis import DIALECTS
from tools_app.apis.amending.edits import NotAmendable
from tools_app.apis.amending.requests import amended, amender_of, prompt_for
from tools_app.apis.remote import WRONG_SHAPE
from tools_app.comparison.bodies import changes_in_body
from tools_app.comparison.changes import SetupChange, as_text
from tools_app.loop.history import build_prompt
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.original import Original
from tools_app.loop.setup import Setup
from tools_app.loop.steps import Context
from tools_app.models import ChatModel, picture
from tools_app.net.addresses import is_local
from tools_app.net.outbound import SECRET
from tools_app.reruns.forks import Start, is_an_applications
from tools_app.reruns.originals import with_results_foreseen
from tools_app.reruns.rerun import Rerun
from tools_app.runtime.budgets import within_budget
from tools_app.schema import strict_json
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import JsonObject

MOST_CHANGES = 20
# What a rebuilt request has too, in its API's own spelling.
_REBUILT_KEYS = {
    *(
        "model",
        "messages",
        "input",
        "contents",
        "system",
        "instructions",
        "system_instruction",
        "tools",
        "functions",
    ),
    *(
        "tool_choice",
        "tool_config",
        "parallel_tool_calls",
        "stream",
        "stream_options",
        "store",
        "temperature",
    ),
    *(
        "max_tokens",
        "max_completion_tokens",
        "max_output_tokens",
        "reasoning_effort",
        "effort",
        "thinking_level",
    ),
    *("previous_response_id", "previous_interaction_id", "conversation"),
}
_GROUPS = ("generation_config", "reasoning", "output_config")


@dataclass(frozen=True)
class Forecast:
    # Why the request is rebuilt from the steps. Empty if it is the application's own.
    why_rebuilt: str = ""
    # Set in place of all else while no model is chosen: the API in which the application's request can be sent.
    api_needed: str = ""
    changes: list[SetupChange] = field(default_factory=list)
    has_more_changes: bool = False
    # The changes have no values, which could be sensitive.
    is_masked: bool = False
    headers: list[str] = field(default_factory=list)
    # What is lost or uncertain, each as a sentence.
    notes: list[str] = field(default_factory=list)


def forecast(rerun: Rerun, mask: Mask) -> Forecast | None:
    """Says what a rerun's first request will be. None for a run of our own loop, which is simply made again."""
    start, model = Start.of(rerun), rerun.model or rerun.served_by
    if not is_an_applications(rerun.session, start.log):
        return None
    log, original = with_results_foreseen(start.kept, start.log), start.original
    if not original:
        why = "The application’s own request is not on record."
        if not start.has_exact_bodies:
            why = "The application’s own request holds sensitive values."
        return Forecast(why, notes=list(map(mask.text, _losses(start, log, None))))
    if not (model or rerun.session.workspace_id != rerun.workspace.id):
        return Forecast(api_needed=DIALECTS[original.api].label if original.api in DIALECTS else original.api)
    setup, is_lent = start.setup, bool(model and model.workspace_id != rerun.workspace.id)
    if is_lent and (room := rerun.workspace.room):
        setup = setup.model_copy(update={"settings": within_budget(setup.settings, room)})
    setup = setup.model_copy(update={"model": model.spec}) if model else setup
    log = Log(picture.with_data(rerun.session.id, log.steps)) if log.pictures else log
    try:
        prompt = prompt_for(original, log, setup)
        body, envelope = amended(original, prompt, is_lent)
    except NotAmendable as reason:
        return Forecast(mask.text(str(reason)), notes=list(map(mask.text, _losses(start, log, original))))
    changes = list(islice(changes_in_body(strict_json.loads(original.body), body), MOST_CHANGES + 1))
    if model and "model" not in body and model.model != original.model:
        changes.insert(0, SetupChange("model, in the URL", original.model, model.model))
    return Forecast(
        changes=[_shown(each, mask) for each in changes[:MOST_CHANGES]],
        has_more_changes=len(changes) > MOST_CHANGES,
        is_masked=bool(mask.values),
        headers=list(envelope.headers),
        notes=list(map(mask.text, _cautions(rerun, start, original, body, model, bool(changes)))),
    )


def _shown(change: SetupChange, mask: Mask) -> SetupChange:
    # A body can hold a sensitive value in a form that no mask would find.
    before, after = (
        "" if mask.values else mask.text(as_text(each)) for each in (change.before, change.after)
    )
    return SetupChange(mask.text(change.subject), before, after)


def _cautions(
    rerun: Rerun,
    start: Start,
    original: Original,
    body: JsonObject,
    model: ChatModel | None,
    is_changed: bool,
) -> Iterator[str]:
    amender = amender_of(original.api, body)
    if original.is_cut:
        yield "This step’s own request is not on record, so this is a later one, cut back to here."
    if not original.path:
        lacks = "" if rerun.session.is_observed else ", nor any field of the file that the API does not have"
        yield f"Its version and beta headers are not on record{lacks}."
    if start.kept.open_calls and rerun.results == "live":
        yield "Live results will take the place of the recorded ones."
    if SECRET in original.body:
        yield f"Where it held a credential, it has {SECRET}. The credential is not put back."
    with suppress(*WRONG_SHAPE):
        if kinds := amender.vendor_tools():
            yield f"The vendor really runs its own tools, whatever calls get here: {', '.join(dict.fromkeys(kinds))}."
    if any(amender.dialect.messages_reader.kept_by_server(body)):
        yield "It goes on from a response that the server must still have."
    if is_changed and amender.drop_reasoning():
        yield "If the server refuses the earlier thinking after these changes, the request goes again without it."
    if start.setup.settings.tool_choice not in ("auto", "none") and not original.keeps_forcing:
        yield "The forced tool choice holds for this request only."
    if original.keeps_forcing:
        yield "The application forces every call. After one with no recorded result, the model may answer in words."
    if model and not (model.sealed_key or model.key_env or model.sealed_headers or is_local(model.base_url)):
        yield "This model has no key, and the application’s own is never kept."


def _losses(start: Start, log: Log, original: Original | None) -> Iterator[str]:
    """Yields what a request that is rebuilt from the steps lacks of the application's."""
    rounds = [*log.rounds, *filter(None, [start.round])]
    options = list(start.round.setup.model.options) if start.round else []
    with suppress(NotAmendable, *WRONG_SHAPE):
        if original:
            amender = amender_of(original.api, strict_json.loads(original.body))
            options = list(_options_in(amender.body)) or options
            if kinds := amender.vendor_tools():
                yield f"The vendor’s own tools are not offered: {', '.join(dict.fromkeys(kinds))}."
            defined = amender.definitions()
            if any(
                each.namespace or (amender.schema_key not in each.fields and "type" in each.entry)
                for each in defined
            ):
                yield "Custom, built-in and namespaced tools become plain functions."
    if options:
        yield f"The run also set {', '.join(options)}. Add what matters under Extra JSON, in Settings."
    if original and original.headers:
        yield f"Its headers are not sent: {', '.join(original.headers)}."
    if any(each.request.history for each in rounds):
        yield "The application had trimmed or rewritten the history. A rerun sends all the steps above."
    for what in dict.fromkeys(what for each in rounds for what in each.request.unseen):
        yield f"The model also had {what}, which this session does not hold."
    if any(isinstance(step, Context) for step in log.steps):
        yield "Injected context and later system messages go as the user’s words."
    if any(each.response and each.response.reasoning for each in log.rounds if each.request.imported):
        yield "The model’s earlier reasoning is left out."
    if left_out := build_prompt(log, Setup(model=start.setup.model)).pictures_left_out:
        yield f"{left_out} of the pictures are left out."
    if start.log.calls and not start.setup.tools:
        yield "No definitions of its tools are on record, so the model is offered only those that you link."


def _options_in(body: JsonObject) -> Iterator[str]:
    for key, value in body.items():
        if snake_case(key) in _GROUPS and isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _options_in(value))
        elif snake_case(key) not in _REBUILT_KEYS and value is not None:
            yield key
