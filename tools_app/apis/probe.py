"""The Test button: ask for one real tool call, and say in plain words what is wrong."""

import re
from dataclasses import dataclass
from typing import Literal

from tools_app.apis.errors import ExplainedFailure
from tools_app.apis.remote import RemoteProvider
from tools_app.loop.conversation import Reply, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.judging import read_arguments
from tools_app.loop.ports import TurnFailure
from tools_app.loop.setup import ModelSpec, OfferedTool, Setup
from tools_app.schema.strict_json import BadJson

_QUESTION = "What is the weather in Oslo? Use the tool."
_TOOL = OfferedTool(
    name="get_weather",
    description="Get the current weather in one city.",
    parameters={"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    implementation={"kind": "mock"},
)

Culprit = Literal["key", "access", "quota", "url", "model", "tools", "server"]

_HEADLINES: dict[Culprit, str] = {
    "key": "The server did not accept the key.",
    "access": "The server forbids this request.",
    "quota": "The key works, but its quota or rate limit is used up.",
    "url": "The base URL does not lead to this API.",
    "model": "The server does not know this model name.",
    "tools": "This model or server does not seem to support tool calls.",
    "server": "The server could not answer.",
}


@dataclass(frozen=True)
class ProbeResult:
    fault: Culprit | None
    headline: str
    detail: str


async def probe(provider: RemoteProvider, model: ModelSpec) -> ProbeResult:
    prompt = Prompt(Setup(model=model, tools=[_TOOL]), [UserInput(_QUESTION)])
    try:
        return _judge(await provider.send(prompt, provider.encode(prompt), lambda channel, text: None))
    except TurnFailure as failure:
        return diagnose(failure)


def diagnose(failure: TurnFailure) -> ProbeResult:
    fault = _fault(failure)
    return ProbeResult(fault, _HEADLINES[fault], failure.message)


def _fault(failure: TurnFailure) -> Culprit:
    words = (failure.words if isinstance(failure, ExplainedFailure) else failure.message).lower()
    if failure.code == "forbidden":
        return "access"
    if failure.code == "auth":
        return "key"
    if failure.code in ("quota", "rate_limited"):
        return "quota"
    if failure.code in ("unreachable", "not_the_api"):
        return "url"
    # Whole words between spaces, since a model's own name may hold "tool".
    if re.search(r"(?<![\w/:-])(tool|function.call)|--jinja", words):
        return "tools"
    if failure.status in (400, 404, 422) and re.search(r"(?<!/)(model|deployment)", words):
        return "model"
    return "url" if failure.status in (404, 405) else "server"


def _judge(reply: Reply) -> ProbeResult:
    if not reply.calls:
        said = f"It answered without calling the test tool: “{reply.text[:300]}”"
        return ProbeResult("tools", _HEADLINES["tools"], said)
    call = reply.calls[0]
    made = f"{call.name}({call.arguments[:300]})"
    try:
        read_arguments(call.arguments)
    except BadJson as fault:
        return ProbeResult(
            "tools", "The model called a tool, but its arguments cannot be read.", f"{made}: {fault}"
        )
    return ProbeResult(None, "It works.", f"Asked about the weather in Oslo, the model called {made}.")
