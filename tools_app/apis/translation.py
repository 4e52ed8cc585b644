"""Renders a past request in the format of any of the APIs."""

import json
import shlex
from dataclasses import dataclass, field

from tools_app.apis import DIALECTS, spoken_api
from tools_app.apis.dialect import Dialect
from tools_app.apis.keys import key_variable_for
from tools_app.loop.history import Envelope, Prompt, build_prompt
from tools_app.loop.log import Log
from tools_app.loop.rounds import Round
from tools_app.loop.setup import ModelSpec, Setup
from tools_app.refusal import NotFound, Refusal
from tools_app.schema.strict_json import JsonObject

KEY_PLACEHOLDER = "$API_KEY"
MODEL_PLACEHOLDER = "MODEL_NAME"


@dataclass(frozen=True)
class SpelledRequest:
    dialect: Dialect
    url: str
    body: JsonObject
    is_translation: bool
    # How many entries of the conversation the request before it already held.
    old_entries: int
    key_variable: str = ""
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def curl(self) -> str:
        key = f"${{{self.key_variable}:-{KEY_PLACEHOLDER}}}" if self.key_variable else KEY_PLACEHOLDER
        headers = {
            "content-type": "application/json",
            **self.dialect.headers_at(self.url, key),
            **self.versions,
        }
        # In double quotes, so that the shell fills in the key. An application's hold nothing that it would expand.
        lines = [
            f"curl --no-buffer --globoff {shlex.quote(self.url)}",
            *(f'-H "{name}: {value}"' for name, value in headers.items()),
            "--data-binary @- <<'JSON'",
        ]
        # No line of indented JSON can be the bare word that ends the here-document.
        return " \\\n  ".join(lines) + f"\n{json.dumps(self.body, indent=2)}\nJSON"


def translate(log: Log, seq: int, api: str | None = None, sent: bytes | None = None) -> SpelledRequest:
    """The request at step `seq` in the format of `api`, or by default of the API that it was made in.

    `sent` is its exact body, if that is at hand. It is used only for the request's own API.
    """
    round_ = log.round_of(seq)
    if not round_ or round_.request.seq != seq:
        raise NotFound("This step is not a request.")
    own_api = spoken_api(round_.setup.model)
    api = api or own_api
    if api not in DIALECTS:
        raise Refusal(f"The API must be one of: {', '.join(DIALECTS)}.", field="api")
    dialect, is_translation = DIALECTS[api], api != own_api
    setup = moved_to(round_.setup, api) if is_translation else round_.setup
    previous = log.round_of(seq - 1)
    request, is_as_sent = round_.request, bool(sent) and not is_translation
    body = json.loads(sent) if sent and is_as_sent else dialect.body(_prompt(log, round_, setup))
    envelope = (
        Envelope(request.path, request.headers) if is_as_sent and (request.path or request.headers) else None
    )
    model = setup.model.model_copy(update={"base_url": setup.model.base_url or dialect.default_base_url})
    url, versions = dialect.address(model, envelope, body)
    return SpelledRequest(
        dialect=dialect,
        url=url,
        body=body,
        versions=versions,
        is_translation=is_translation,
        old_entries=len(dialect.build_body(_prompt(log, previous, setup))[dialect.history_key])
        if previous
        else 0,
        key_variable=key_variable_for(setup.model),
    )


def moved_to(setup: Setup, api: str) -> Setup:
    """The set-up for another API, without the model's name and extra JSON, which mean something to one API only."""
    model = ModelSpec(name="", api=api, base_url=DIALECTS[api].default_base_url, model=MODEL_PLACEHOLDER)
    return setup.model_copy(
        update={"model": model, "settings": setup.settings.model_copy(update={"extra_body": {}})}
    )


def _prompt(log: Log, round_: Round, setup: Setup) -> Prompt:
    return build_prompt(Log(log.steps[: round_.request.seq - log.steps[0].seq], log.setups), setup)
