"""Our requests, judged by the types in the vendors' own SDKs."""

import json
import os
import subprocess
from collections.abc import Iterable

import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import interactions
from google.genai import types as gemini_types
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import BaseModel, TypeAdapter, ValidationError

from tests.apis.test_round_trip import THOUGHTS
from tests.support.api import KEY, schema
from tests.support.replies import APIS, chat, reply


class GeminiRequest(BaseModel, extra="forbid"):
    systemInstruction: gemini_types.Content | None = None  # noqa: N815
    tools: list[gemini_types.Tool] = []
    contents: list[gemini_types.Content]
    toolConfig: gemini_types.ToolConfig | None = None  # noqa: N815
    generationConfig: gemini_types.GenerationConfig | None = None  # noqa: N815


class InteractionRequest(BaseModel, arbitrary_types_allowed=True):
    body: interactions.CreateModelInteractionParamsStreaming


SDK_TYPES = {
    "openai-chat": TypeAdapter(CompletionCreateParamsStreaming),
    "openai-responses": TypeAdapter(ResponseCreateParamsStreaming),
    "anthropic": TypeAdapter(MessageCreateParamsStreaming),
    "gemini": TypeAdapter(GeminiRequest),
    "gemini-interactions": TypeAdapter(InteractionRequest),
}
EVERYTHING = {
    "parallel": False,
    "strict": True,
    "max_tokens": 50,
    "temperature": 0,
    "reasoning_effort": "low",
    "tool_choice": "act",
}


def exhausted(value):
    """The SDKs declare lists as iterables, which pydantic only checks as they are read."""
    if isinstance(value, dict):
        return {key: exhausted(item) for key, item in value.items()}
    return (
        list(map(exhausted, value)) if isinstance(value, Iterable) and not isinstance(value, str) else value
    )


def check_with_sdk(dialect, body):
    if dialect == "gemini":
        SDK_TYPES[dialect].validate_json(json.dumps(body).replace("SIGNED", "U0lHTkVE"))
    elif dialect == "gemini-interactions":
        assert SDK_TYPES[dialect].validate_python({"body": body}).body == body
    else:
        # Anthropic has retired `temperature`. One that is set still goes out, for its imitators.
        body = {key: value for key, value in body.items() if (dialect, key) != ("anthropic", "temperature")}
        # Keys that the SDK does not know are dropped, so equality also proves that there are none.
        assert exhausted(SDK_TYPES[dialect].validate_python(body)) == body


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        EVERYTHING,
        {"tool_choice": "required"},
        {"tool_choice": "none", "reasoning_effort": "none", "parallel": False},
    ],
)
def test_requests_fit_the_sdks_types(api, dialect, settings):
    session = api.chat(
        api.mock("act", parameters=schema(n={"type": "integer"})), system="Be brief.", settings=settings
    )
    session.turn(chat(("act", {"n": 1}), ("act", "{broken"), text="From another model."))
    session.change(model=api.model(dialect, model="another")["id"])
    api.service.asked.clear()

    session.turn(THOUGHTS.get(dialect, chat)(("act", {}), ("nope", {})), reply(dialect, text="Done."))
    session.turn(reply(dialect, text="Again."))

    assert len(api.service.asked) == 3
    for asked in api.service.asked:
        check_with_sdk(dialect, asked.json)


@pytest.mark.parametrize("dialect", APIS)
def test_the_sdk_check_can_fail(api, dialect):
    api.chat(api=dialect).turn()
    misspelled = json.loads(
        api.service.asked[0].body.replace(b'"role"', b'"rolle"').replace(b'"user_input"', b'"user"')
    )

    with pytest.raises((AssertionError, ValidationError)):
        check_with_sdk(dialect, misspelled)


@pytest.mark.parametrize(
    ("dialect", "forced", "options"),
    [
        (
            "openai-chat",
            {"tool_choice": {"type": "function", "function": {"name": "act"}}},
            {"parallel_tool_calls": False, "max_tokens": 50, "temperature": 0, "reasoning_effort": "low"},
        ),
        (
            "openai-responses",
            {"tool_choice": {"type": "function", "name": "act"}},
            {
                "parallel_tool_calls": False,
                "max_output_tokens": 50,
                "temperature": 0,
                "reasoning": {"effort": "low"},
            },
        ),
        (
            "anthropic",
            {"tool_choice": {"type": "tool", "name": "act", "disable_parallel_tool_use": True}},
            {"max_tokens": 50, "temperature": 0, "output_config": {"effort": "low"}},
        ),
        (
            "gemini-interactions",
            {
                "generation_config": {
                    "max_output_tokens": 50,
                    "temperature": 0,
                    "thinking_level": "low",
                    "tool_choice": {"allowed_tools": {"mode": "any", "tools": ["act"]}},
                }
            },
            {},
        ),
        (
            "gemini",
            {"toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["act"]}}},
            {
                "generationConfig": {
                    "maxOutputTokens": 50,
                    "temperature": 0,
                    "thinkingConfig": {"thinkingLevel": "LOW", "includeThoughts": True},
                }
            },
        ),
    ],
)
def test_settings_are_sent_when_set_and_a_forced_choice_only_at_first(api, dialect, forced, options):
    tool = api.mock("act")
    api.chat(tool, api=dialect).turn()
    api.chat(tool, api=dialect, settings=EVERYTHING).turn(reply(dialect, ("act", {})))

    unset, first, second = (asked.json for asked in api.service.asked)
    assert not any(unset.get(key) == value for key, value in (forced | options).items())
    assert {key: first[key] for key in forced | options} == forced | options
    assert not any(second.get(key) == value for key, value in forced.items())
    assert '"strict": true' in json.dumps(second) or "VALIDATED" in json.dumps(second).upper()


def test_extra_json_is_merged_into_the_body_and_null_removes(api):
    extra = {"generationConfig": {"topK": 3}, "systemInstruction": None}

    api.chat(api="gemini", system="Hi", settings={"temperature": 1, "extra_body": extra}).turn()

    assert api.service.last["generationConfig"] == {"temperature": 1, "topK": 3}
    assert "systemInstruction" not in api.service.last


@pytest.mark.parametrize("dialect", APIS)
def test_a_past_request_can_be_spelled_in_any_api(api, dialect):
    session = api.chat(api.mock("act"))
    request = session.turn(chat(("act", {}))).of("request")[1]

    spelled = api.ok(f"{session.path}/steps/{request['seq']}/translation?api={dialect}")

    check_with_sdk(dialect, spelled["body"])
    assert (spelled["body"] == api.service.last) == (dialect == "openai-chat")
    assert "$API_KEY" in spelled["curl"]
    assert KEY not in spelled["curl"]


def test_the_curl_command_sends_the_same_request_whatever_the_text(api, tmp_path):
    session = api.chat(api.mock("act"))
    request = session.turn(text="it's $(touch ran) `touch ran`\nJSON\ntouch ran").of("request")[0]
    curl = api.ok(f"{session.path}/steps/{request['seq']}/translation?api=openai-chat")["curl"]

    subprocess.run(
        ["sh", "-c", curl],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "API_KEY": "typed"},
        check=True,
        capture_output=True,
    )

    original, repeated = api.service.asked
    assert (repeated.path, repeated.json, repeated.headers["authorization"]) == (
        original.path,
        original.json,
        "Bearer typed",
    )
    assert list(tmp_path.iterdir()) == []
