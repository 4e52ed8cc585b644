"""Decides whether a rerun's request can be the application's own, and writes it."""

from dataclasses import dataclass, replace

from tools_app.apis import DIALECTS, VENDORS, azure
from tools_app.apis.amending import edits
from tools_app.apis.amending.amender import Amender
from tools_app.apis.amending.edits import NotAmendable
from tools_app.apis.dialect import patched
from tools_app.apis.remote import WRONG_SHAPE
from tools_app.loop.conversation import Reply, Turn
from tools_app.loop.history import Envelope, Prompt, next_prompt
from tools_app.loop.log import Log
from tools_app.loop.original import Original, places_of_spoken
from tools_app.loop.ports import OnDelta, Provider
from tools_app.loop.setup import Setup
from tools_app.loop.steps import Context, Retry
from tools_app.refusal import Forbidden
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, JsonObject


def amender_of(api: str, body: JsonObject) -> Amender:
    dialect = DIALECTS.get(api)
    if not (dialect and dialect.amender):
        raise NotAmendable("A request in this API cannot be sent again as it was.")
    return dialect.amender(dialect, body)


def amended(
    original: Original, prompt: Prompt, is_lent: bool = False, drops_reasoning: bool = False
) -> tuple[JsonObject, Envelope]:
    """Returns the application's body as the prompt has edited and continued it. Raises NotAmendable."""
    model = prompt.setup.model
    if model.api not in DIALECTS:
        raise NotAmendable("This model has no server.")
    if model.api != original.api:
        theirs = DIALECTS[original.api].label if original.api in DIALECTS else "another API"
        raise NotAmendable(
            f"The application spoke {theirs}, and this model speaks {DIALECTS[model.api].label}."
        )
    try:
        return _amended(original, prompt, is_lent, drops_reasoning)
    except Forbidden as refusal:
        raise NotAmendable(refusal.message) from None
    except (BadJson, *WRONG_SHAPE):
        raise NotAmendable("The application’s request is not in a shape that can be edited.") from None


def _amended(
    original: Original, prompt: Prompt, is_lent: bool, drops_reasoning: bool
) -> tuple[JsonObject, Envelope]:
    setup, model = prompt.setup, prompt.setup.model
    amender = amender_of(original.api, strict_json.loads(original.body))
    dialect = amender.dialect
    response, conversation = dialect.messages_reader.kept_by_server(amender.body)
    if conversation:
        raise NotAmendable("The application’s request would add to its conversation on the server.")
    # Of a file's request, nobody knows which server it went to.
    is_elsewhere = bool(original.path or original.base_url) and original.base_url != model.base_url
    if response and (is_lent or is_elsewhere):
        raise NotAmendable(
            "The application’s request goes on from a response that only its own server keeps."
        )
    if setup.settings.text_only and prompt.pictures_left_out:
        raise NotAmendable("The conversation has pictures, and this model is to get text only.")

    if drops_reasoning:
        amender.drop_reasoning()
    else:  # The application would have sent it back too.
        turns = [
            replace(each, has_same_preamble=True) if isinstance(each, Reply) else each
            for each in prompt.turns
        ]
        prompt = replace(prompt, turns=turns)
    edits.edit_conversation(amender, original, prompt)
    edits.edit_system(amender, original.system, setup.system)
    edits.edit_tools(amender, original, setup)
    edits.edit_settings(amender, original, prompt)
    path, headers = original.path, dialect.versions_in(original.headers)
    is_renamed = model.model != original.model
    # Azure's path chooses a deployment, and so stands for the model.
    leaves_deployment = (is_elsewhere or is_renamed) and path != azure.without_prefix(path)
    if leaves_deployment:
        path = azure.without_prefix(path).partition("?")[0]
    if is_renamed or leaves_deployment:
        amender.set_model(model.model)
    amender.wait_for_reply()
    body = patched(amender.finish(), setup.settings.extra_body)

    if is_lent:
        # A beta could buy a dearer service.
        path = ""
        headers = {name: headers[name] for name in headers if not ("beta" in name or name.startswith("x-"))}
        body = VENDORS[model.api].restricted_for_lending(body, model, setup.settings.max_tokens or 1)
    envelope = Envelope(path, dialect.versions_needed(body) | headers, original.messages_left_out)
    return body, envelope


@dataclass
class AmendingProvider:
    """A model's provider in a rerun. It sends the application's request wherever that can be done."""

    provider: Provider
    original: Original
    is_lent: bool = False

    def encode(self, prompt: Prompt) -> bytes:
        return self.provider.encode(prompt)

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply:
        return await self.provider.send(prompt, body, on_delta)

    def context_due(self, log: Log, setup: Setup) -> list[str]:
        """The context that the application sent after the results with which the log ends."""
        if not self.original.context or isinstance(log.steps[-1], Context):
            return []
        turns = next_prompt(log, setup).turns
        spoken = places_of_spoken(turns)
        is_due = len(spoken) == len(self.original.turns) and spoken[-1] == len(turns) - 1
        return self.original.context if is_due else []

    def prepare(self, log: Log, setup: Setup) -> tuple[Prompt, bytes]:
        prompt = prompt_for(self.original, log, setup)
        was_refused = any(isinstance(step, Retry) and step.without_reasoning for step in log.steps)
        try:
            body, envelope = amended(self.original, prompt, self.is_lent, was_refused)
        except NotAmendable:
            return replace(prompt, is_rebuilt=True), self.encode(prompt)
        sent, as_it_was = strict_json.dumps(body), strict_json.dumps(strict_json.loads(self.original.body))
        is_doubtful = sent != as_it_was and not was_refused
        is_first = not _turns_since(self.original, prompt)
        envelope = replace(
            envelope,
            unseen=self.original.unseen if is_first else [],
            history=self.original.history if is_first else "",
            has_signed_reasoning=is_doubtful and amender_of(self.original.api, body).drop_reasoning(),
        )
        # The body keeps the application's pictures, however many they are.
        prompt = replace(prompt, envelope=envelope, pictures_left_out=0)
        return prompt, (self.original.body if sent == as_it_was else sent).encode()


def prompt_for(original: Original, log: Log, setup: Setup) -> Prompt:
    """The next prompt, with the tools that its searches have loaded, and with the application's tool choice."""
    prompt = next_prompt(log, setup)
    since = _turns_since(original, prompt)
    loads = (tool for later in edits.later_results(original, since) for tool in later.loads)
    if loaded := {tool.name: tool.offered for tool in loads if not setup.tool(tool.name)}:
        prompt = next_prompt(log, setup.model_copy(update={"tools": [*setup.tools, *loaded.values()]}))
    # Such an application ends a turn at some call, which then has no result on record.
    last_calls = log.rounds[-1].calls if log.rounds else []
    goes_on = not any(call.result and call.result.is_unanswered for call in last_calls)
    if not since or (original.keeps_forcing and goes_on):
        return replace(prompt, tool_choice=setup.settings.tool_choice)
    return prompt


def _turns_since(original: Original, prompt: Prompt) -> list[Turn]:
    return [prompt.turns[at] for at in places_of_spoken(prompt.turns)[len(original.turns) :]]
