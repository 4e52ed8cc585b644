"""The lines that point an application at a recorder."""

import json
import shlex
from dataclasses import dataclass
from typing import ClassVar

from tools_app.apis import DIALECTS
from tools_app.models import ChatModel

# An SDK refuses to start without a key, even where the recorder has its own or needs none.
ANY_KEY = "unused"
_SHELLS = {"shell": "Shell", "powershell": "PowerShell"}


@dataclass(frozen=True)
class ClientSnippet:
    languages: ClassVar[dict[str, str]] = _SHELLS | {"python": "Python", "javascript": "JavaScript"}

    label: str
    # The vendor whose models it can reach. Empty if it sends traces.
    vendor: str
    path: str
    url_variable: str
    key_variable: str
    # Both have the fields `url` and `key`.
    python: str
    javascript: str

    def lines(self, language: str, recorder_url: str, needs_own_key: bool) -> str:
        url = recorder_url + self.path
        if language in ("python", "javascript"):
            own_key = (
                f'os.environ["{self.key_variable}"]'
                if language == "python"
                else f"process.env.{self.key_variable}"
            )
            key = own_key if needs_own_key else json.dumps(ANY_KEY)
            code = self.python if language == "python" else self.javascript
            return code.format(url=json.dumps(url if self.vendor else f"{url}/v1/traces"), key=key)
        variables = {self.url_variable: url}
        if not self.vendor:
            variables["OTEL_EXPORTER_OTLP_PROTOCOL"] = "http/protobuf"
        elif not needs_own_key:
            variables[self.key_variable] = ANY_KEY
        if language == "powershell":
            return "\n".join(f"$env:{name} = {_in_powershell(value)}" for name, value in variables.items())
        return "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items())


class CodexSnippet:
    """A model provider for Codex. Unlike the built-in one, it needs no sign-in and tries no WebSocket."""

    label, vendor = "Codex", "openai"
    languages: ClassVar[dict[str, str]] = _SHELLS | {"toml": "config.toml"}

    def lines(self, language: str, recorder_url: str, needs_own_key: bool) -> str:
        fields = {"name": "Playground", "base_url": f"{recorder_url}/v1"}
        fields |= {"env_key": "OPENAI_API_KEY"} if needs_own_key else {}
        if language == "toml":
            table = (f"{name} = {json.dumps(value)}" for name, value in fields.items())
            return "\n".join(['model_provider = "playground"', "", "[model_providers.playground]", *table])
        quote, joint = (
            (_in_powershell, " `\n  -c ") if language == "powershell" else (shlex.quote, " \\\n  -c ")
        )
        options = (quote(f"model_providers.playground.{name}={value}") for name, value in fields.items())
        return joint.join(["codex -c model_provider=playground", *options])


Snippet = ClientSnippet | CodexSnippet

CLIENTS: dict[str, Snippet] = {
    "openai": ClientSnippet(
        "OpenAI",
        "openai",
        "/v1",
        "OPENAI_BASE_URL",
        "OPENAI_API_KEY",
        "client = OpenAI(base_url={url}, api_key={key})",
        "const client = new OpenAI({{ baseURL: {url}, apiKey: {key} }});",
    ),
    "anthropic": ClientSnippet(
        "Anthropic",
        "anthropic",
        "",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_KEY",
        "client = Anthropic(base_url={url}, api_key={key})",
        "const client = new Anthropic({{ baseURL: {url}, apiKey: {key} }});",
    ),
    "gemini": ClientSnippet(
        "Gemini",
        "google",
        "",
        "GOOGLE_GEMINI_BASE_URL",
        "GEMINI_API_KEY",
        'client = genai.Client(api_key={key}, http_options={{"base_url": {url}}})',
        "const client = new GoogleGenAI({{ apiKey: {key}, httpOptions: {{ baseUrl: {url} }} }});",
    ),
    "codex": CodexSnippet(),
    "traces": ClientSnippet(
        "OpenTelemetry",
        "",
        "",
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        "",
        "exporter = OTLPSpanExporter(endpoint={url})",
        "const exporter = new OTLPTraceExporter({{ url: {url} }});",
    ),
}


def clients_for(model: ChatModel | None) -> dict[str, Snippet]:
    """Returns the snippets of the clients that can use this model.

    A stand-in answers all of them, and a server only its own vendor's.
    """
    vendor = DIALECTS[model.api].vendor if model and model.api in DIALECTS else None
    return {key: each for key, each in CLIENTS.items() if not vendor or each.vendor in (vendor, "")}


def has_saved_key(model: ChatModel | None) -> bool:
    return bool(model and (model.sealed_key or model.key_env or model.sealed_headers))


def _in_powershell(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
