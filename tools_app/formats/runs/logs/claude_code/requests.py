"""The system prompt, tools and settings of Claude Code's requests. Its logs have held them since late in 2.1."""

from dataclasses import replace

from tools_app.apis.reading import values
from tools_app.apis.reading.transcript import Transcript
from tools_app.formats.runs.clients.claude_code import ClaudeCode
from tools_app.formats.runs.messages import vendors
from tools_app.loop.exchanges import Preamble
from tools_app.schema.strict_json import Json, JsonObject


class Requests:
    """Keeps requests by their ids, since a log also has those for side jobs, with other prompts and tools."""

    def __init__(self) -> None:
        self._shapes: dict[str, Preamble] = {}
        self._requests: dict[str, Preamble] = {}
        self._latest: Preamble | None = None

    def read(self, line: JsonObject) -> None:
        match line:
            case {"type": "api-request-shape", "shapeHash": str(name), "shape": dict(shape)}:
                self._shapes[name] = _preamble(shape.get("system"), shape.get("tools"), is_whole=True)
            case {"type": "api-request", "id": str(key), "shapeHash": str(name)} if name in self._shapes:
                params = line.get("params") or {}
                model, options = values.text(params.get("model")), values.options_in(params)
                self._latest = self._requests[key] = replace(self._shapes[name], model=model, options=options)
            case {"attachment": {"type": "prompt_snapshot", "systemPrompt": list(parts)} as snapshot}:
                # It lacks the tools that are loaded later, so it serves only where no request is logged.
                if not self._requests:
                    tools = [each.get("schema") for each in snapshot.get("tools") or ()]
                    self._latest = _preamble([snapshot.get("cliPrefix"), *parts], tools, is_whole=False)

    def preamble_of(self, reply: JsonObject, before: Preamble) -> Preamble:
        """What the request for a reply's line held, as far as the log says."""
        found = self._requests.get(values.text(reply.get("requestRef")), self._latest)
        return replace(found, model=found.model or before.model) if found else before


def _preamble(system: Json, tools: Json, is_whole: bool) -> Preamble:
    transcript = Transcript(Preamble(api="anthropic"), ClaudeCode())
    vendors.ANY.read_system_content(system, transcript)
    vendors.ANY.read_tools(tools or (), transcript)
    if not is_whole:
        transcript.offer_unlisted()
    return transcript.preamble
