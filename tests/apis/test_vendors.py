"""What one vendor or family of models needs that the others do not."""

import json

import pytest

from tests.apis.test_requests import check_with_sdk
from tests.apis.test_round_trip import THOUGHTS
from tests.support.replies import APIS, chat, delta, fragment
from tests.support.service import as_events, as_json
from tools_app.apis import DIALECTS, prices
from tools_app.loop.conversation import Reply, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.setup import ModelSpec, Settings, Setup

ADAPTIVE = {"type": "adaptive", "display": "summarized"}


def body(api, model, turns=(), base_url="", **settings):
    spec = ModelSpec(name="", api=api, model=model, base_url=base_url)
    return DIALECTS[api].body(
        Prompt(Setup(model=spec, settings=Settings(**settings)), [*turns, UserInput("Hi")])
    )


def budget(tokens):
    return {"type": "enabled", "budget_tokens": tokens}


@pytest.mark.parametrize(
    ("model", "effort", "thinking", "sent_effort"),
    [
        ("claude-haiku-4-5-20251001", "low", budget(2048), None),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "high", budget(16384), None),
        ("anthropic/claude-opus-4.5", "max", budget(16384), None),
        ("claude-sonnet-4-20250514", "medium", budget(8192), None),
        ("claude-3-7-sonnet-latest", "low", budget(2048), None),
        ("claude-haiku-4-5", "none", {"type": "disabled"}, None),
        ("claude-sonnet-4-6", "xhigh", ADAPTIVE, "max"),
        ("claude-opus-4-7", "xhigh", ADAPTIVE, "xhigh"),
        ("claude-sonnet-5", "minimal", ADAPTIVE, "low"),
        ("claude-sonnet-5-5", "none", {"type": "between_tools"}, None),
        ("claude-opus-5-5", "none", ADAPTIVE, "low"),
        ("claude-opus-5-6", "none", ADAPTIVE, "low"),
        ("claude-sonnet-5-6", "none", ADAPTIVE, "low"),
        ("my-deployment", "high", ADAPTIVE, "high"),
    ],
)
def test_claudes_thinking_is_spelled_for_its_family(model, effort, thinking, sent_effort):
    sent = body("anthropic", model, reasoning_effort=effort)

    assert (sent["thinking"], sent.get("output_config", {}).get("effort")) == (thinking, sent_effort)
    assert sent["max_tokens"] == 8192 + thinking.get("budget_tokens", 0)


@pytest.mark.parametrize(("limit", "tokens"), [(4000, 3000), (1100, 1024), (50_000, 16384)])
def test_a_thinking_budget_fits_inside_the_output_limit(limit, tokens):
    sent = body("anthropic", "claude-haiku-4-5", reasoning_effort="high", max_tokens=limit)

    assert (sent["max_tokens"], sent["thinking"]) == (limit, budget(tokens))


@pytest.mark.parametrize(
    ("model", "effort", "config"),
    [
        ("gemini-2.5-flash", "high", {"thinkingBudget": 24576}),
        ("models/gemini-2.5-flash-lite", "minimal", {"thinkingBudget": 512}),
        ("gemini-2.5-flash", "none", {"thinkingBudget": 0}),
        ("gemini-2.5-pro", "none", {"thinkingBudget": 512}),
        ("gemini-3-flash-preview", "max", {"thinkingLevel": "HIGH"}),
        ("gemini-3.8-flash", "minimal", {"thinkingLevel": "LOW"}),
        ("gemini-flash-latest", "medium", {"thinkingLevel": "MEDIUM"}),
    ],
)
def test_geminis_thinking_is_spelled_for_its_family(model, effort, config):
    sent = body("gemini", model, reasoning_effort=effort)["generationConfig"]["thinkingConfig"]

    assert {key: value for key, value in sent.items() if key != "includeThoughts"} == config


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("model", ["m", "claude-haiku-4-5", "claude-sonnet-5-5", "gemini-2.5-flash"])
def test_every_effort_that_is_offered_fits_the_sdks_types_and_makes_a_difference(api, model):
    offered = DIALECTS[api].efforts_for(ModelSpec(name="", api=api, model=model))
    bodies = [body(api, model, reasoning_effort=effort) for effort in offered]

    for sent in bodies:
        check_with_sdk(api, sent)
    assert len(set(map(json.dumps, bodies))) == len(offered) > 3
    assert set(offered) <= set(DIALECTS[api].efforts)


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("gpt-6-astra", "none", "low"),
        ("gpt-6.1-sol", "minimal", "low"),
        ("gpt-6.2-sol", "none", "low"),
        ("gpt-6.3-astra", "none", "low"),
        ("gpt-6-sol", "none", "none"),
        ("o3", "max", "high"),
    ],
)
def test_an_openai_model_gets_the_nearest_effort_that_it_takes(model, effort, sent):
    assert body("openai-chat", model, reasoning_effort=effort)["reasoning_effort"] == sent
    assert body("openai-responses", model, reasoning_effort=effort)["reasoning"] == {"effort": sent}


@pytest.mark.parametrize(
    ("settings", "version"),
    [({}, "2026-10-21"), ({"temperature": 0}, "2023-06-01"), ({"extra_body": {"top_k": 5}}, "2023-06-01")],
)
def test_anthropic_is_asked_under_a_version_that_takes_the_settings(api, settings, version):
    api.chat(api="anthropic", settings=settings).turn()

    assert api.service.asked[-1].headers["anthropic-version"] == version


@pytest.mark.parametrize(("lifetime", "dollars"), [("5m", 0.625), ("1h", 1.0)])
def test_a_cache_write_is_priced_by_its_lifetime(lifetime, dollars):
    written = {f"ephemeral_{lifetime}_input_tokens": 100_000}
    usage = {"cache_creation_input_tokens": 100_000, "cache_creation": written}
    reply = DIALECTS["anthropic"].read_response({"content": [], "usage": usage})
    model = ModelSpec(name="", api="anthropic", model="claude-opus-4-6", base_url="https://api.anthropic.com")

    assert prices.cost(reply.usage, model, "anthropic") == pytest.approx(dollars)


def test_a_reasoning_summary_is_asked_for_only_through_extra_json():
    extra = {"reasoning": {"summary": "auto"}}

    assert body("openai-responses", "gpt-5", reasoning_effort="low")["reasoning"] == {"effort": "low"}
    assert body("openai-responses", "gpt-5", reasoning_effort="low", extra_body=extra)["reasoning"] == {
        "effort": "low",
        "summary": "auto",
    }


@pytest.mark.parametrize(
    ("base_url", "key"),
    [
        ("https://shop.openai.azure.com/openai/v1", "max_completion_tokens"),
        ("http://llm.test/v1", "max_tokens"),
    ],
)
def test_azure_takes_openais_name_for_the_output_limit(base_url, key):
    assert body("openai-chat", "m", base_url=base_url, max_tokens=50)[key] == 50


@pytest.mark.parametrize(
    ("api", "url", "key", "names"),
    [
        ("openai-responses", "https://a.openai.azure.com/openai/v1/responses", "abc", ["authorization"]),
        ("openai-responses", "https://a.openai.azure.com/openai/responses?api-version=1", "abc", ["api-key"]),
        (
            "openai-responses",
            "https://a.openai.azure.com/openai/responses?api-version=1",
            "eyJ.a.b",
            ["authorization"],
        ),
        (
            "anthropic",
            "https://a.services.ai.azure.com/anthropic/v1/messages",
            "abc",
            ["x-api-key", "api-key"],
        ),
        (
            "openai-chat",
            "https://gateway.test/chat/completions?api-version=1",
            "abc",
            ["authorization", "api-key"],
        ),
        ("openai-chat", "https://a.westus.cloudapp.azure.com/v1/chat/completions", "abc", ["authorization"]),
    ],
)
def test_azure_gets_a_key_in_the_header_that_it_reads(api, url, key, names):
    assert [name for name, value in DIALECTS[api].headers_at(url, key).items() if key in value] == names


def test_reasoning_that_came_empty_goes_back_and_other_models_turns_get_some(api):
    session = api.chat(api.mock("act"))
    session.turn(chat(text="From another model."))
    session.change(model=api.model(model="thinker")["id"])
    call = fragment("act", "{}", index=0, id="a")

    session.turn(as_events(delta(reasoning_content=""), call, delta("tool_calls")))

    before, after = (
        [
            message.get("reasoning_content")
            for message in asked.json["messages"]
            if message["role"] == "assistant"
        ]
        for asked in api.service.asked[1:]
    )
    assert (before, after) == ([None], ["", ""])


@pytest.mark.parametrize(
    ("base_url", "model", "sent"),
    [
        ("https://api.deepseek.com", "v4", ""),
        ("https://gateway.test/v1", "DeepSeek-V4-Pro", ""),
        ("https://api.groq.com/openai/v1", "deepseek-r1-distill-llama-70b", None),
        ("https://api.openai.com/v1", "gpt-4o", None),
    ],
)
def test_deepseek_gets_the_reasoning_field_on_turns_that_it_did_not_write(base_url, model, sent):
    turns = [UserInput("Hello"), Reply("Hi.")]

    assert body("openai-chat", model, turns, base_url)["messages"][1].get("reasoning_content") == sent


@pytest.mark.parametrize(
    ("dialect", "answer", "counts"),
    [
        (
            "openai-chat",
            {
                "choices": [{"message": {"content": "Hi."}}],
                "usage": {"prompt_tokens": 90, "prompt_tokens_details": {"cache_write_tokens": 70}},
            },
            {"input_tokens": 90, "cache_write_tokens": 70},
        ),
        (
            "openai-responses",
            {"output": [], "usage": {"input_tokens": 90, "input_tokens_details": {"cache_write_tokens": 70}}},
            {"input_tokens": 90, "cache_write_tokens": 70},
        ),
        (
            "anthropic",
            {"content": [], "usage": {"output_tokens": 50, "output_tokens_details": {"thinking_tokens": 30}}},
            {"output_tokens": 50, "reasoning_tokens": 30},
        ),
    ],
)
def test_cache_writes_and_thinking_are_counted(api, dialect, answer, counts):
    [response] = api.chat(api=dialect).turn(as_json(answer)).of("model_response")

    assert {name: count for name, count in response["usage"].items() if count} == counts


@pytest.mark.parametrize("dialect", APIS)
def test_a_strict_tool_is_sent_as_strict_though_the_setting_is_off(api, dialect):
    api.chat(api.mock("tight", strict=True), api.mock("loose"), api=dialect).turn()

    sent = api.service.last
    check_with_sdk(dialect, sent)
    if dialect == "gemini":
        assert sent["toolConfig"] == {"functionCallingConfig": {"mode": "VALIDATED"}}
    elif dialect == "gemini-interactions":
        assert sent["generation_config"] == {"tool_choice": "validated"}
    else:
        assert [bool(tool.get("function", tool).get("strict")) for tool in sent["tools"]] == [True, False]


def test_anthropic_thinking_is_left_out_once_a_tool_becomes_strict(api):
    tool = api.mock("act")
    session = api.chat(tool, api="anthropic")
    session.turn(THOUGHTS["anthropic"](("act", {})))

    api.ok(f"tools/{tool['id']}", tool | {"strict": True}, "PUT")
    session.turn()

    assert [b"SIGNED" in asked.body for asked in api.service.asked] == [False, True, False]
