"""Every kind of item, block and part that the installed SDKs have becomes a step or is named in one."""

import collections.abc
import json
import typing

import pytest
from anthropic.types import ContentBlockParam
from anthropic.types.beta import BetaContentBlockParam, BetaToolUnionParam
from google.genai.types import Part
from openai.types.responses import ResponseInputItemParam, ResponseOutputItem, ToolParam
from typing_extensions import get_type_hints, is_typeddict

from tests.support.runs import DEFINITION, as_steps, codes_in, read_all, said, user
from tools_app.findings import findings
from tools_app.loop.log import Log

ANSWER = "It costs 9137 dollars."
# With these, the model has read something that no log can hold, so an answer cannot be checked.
UNSEEN = {
    *(
        "web_search_call",
        "file_search_call",
        "web_search_tool_result",
        "web_fetch_tool_result",
        "advisor_tool_result",
    ),
    *("computer_call", "image", "document"),
}


def members(union):
    while typing.get_origin(union) is typing.Annotated:
        union = typing.get_args(union)[0]
    choices = typing.get_args(union)
    return [each for choice in choices for each in members(choice)] if choices else [union]


def sample(hint, name=""):
    """The least value of a type, as the SDK would send it."""
    origin, choices = typing.get_origin(hint), typing.get_args(hint)
    if is_typeddict(hint):
        fields = get_type_hints(hint, include_extras=True).items()
        wanted = {key: each for key, each in fields if key == "type" or "Required[" in str(each)[:30]}
        return {key: sample(each, key) for key, each in wanted.items()}
    if origin is typing.Literal:
        return "completed" if "completed" in choices else choices[0]
    if origin in (list, collections.abc.Iterable) or hint is list:
        return []
    if origin is dict or hint in (dict, object):
        return {}
    if choices:
        return sample(choices[0], name)
    return {str: {"arguments": "{}", "name": "get_time"}.get(name, "x"), bool: True}.get(hint, 0)


def by_type(*unions):
    return {
        each["type"]: each
        for union in unions
        for each in map(sample, filter(is_typeddict, members(union)))
        if "type" in each
    }


ITEMS = by_type(ResponseInputItemParam)
BLOCKS = by_type(ContentBlockParam, BetaContentBlockParam)
TIME = {"name": "get_time", "parameters": {"type": "object"}}


def check(kind, body, without):
    """Reads a conversation that ends with a made-up price. `without` is its history without the item."""
    [saved], [plain] = read_all(body), read_all(body | without)
    run = as_steps(saved)
    codes = {each.code for each in findings(Log(saved.steps))}
    assert "not understood" not in run["notes"]
    assert codes - {"unchecked_answers"} == (set() if kind in UNSEEN else {"ungrounded_answer"})
    return shown(saved) != shown(plain)


def shown(saved):
    return [step.model_dump(exclude={"at", "duration_ms"}) for step in saved.steps]


def test_the_items_of_a_response_are_among_those_of_a_request():
    assert {
        typing.get_args(each.model_fields["type"].annotation)[0] for each in members(ResponseOutputItem)
    } <= {*ITEMS}


@pytest.mark.parametrize("kind", [each for each in ITEMS if not each.endswith("_output")])
def test_an_item_of_responses(kind):
    outputs = [
        each
        for name, each in ITEMS.items()
        if name.removesuffix("_output") in (kind, kind.removesuffix("_call"))
    ]
    items = [ITEMS[kind], *(each for each in outputs if each["type"] != kind)]
    items[0] |= {
        "reasoning": {"summary": [{"type": "summary_text", "text": "Hm."}]},
        "message": {"role": "user", "content": "Well?"},
        "additional_tools": {"tools": [{"type": "function", "name": "more"}]},
        "configuration_update": {"tools": {"remove": [{"type": "function_reference", "name": "get_time"}]}},
    }.get(kind, {})
    if kind == "computer_call":
        items[1] |= {"output": {"type": "computer_screenshot", "file_id": "x"}}
    if kind == "custom_tool_call":
        items[0]["name"] = "x"
    tools = [{"type": "function"} | DEFINITION, {"type": "function"} | TIME, *by_type(ToolParam).values()]
    tools = [each | {"name": "x"} if each["type"] in ("custom", "namespace") else each for each in tools]
    call = {"type": "function_call", "call_id": "a", "name": "get_weather", "arguments": '{"city": "Oslo"}'}
    start = [
        user("What does it cost?"),
        call,
        {"type": "function_call_output", "call_id": "a", "output": "40"},
    ]
    body = {"model": "m", "tools": [each for each in tools if each.get("parameters") != {}]}

    is_shown = check(
        kind, body | {"input": [*start, *items, said(ANSWER)]}, {"input": [*start, said(ANSWER)]}
    )

    assert is_shown or kind == "item_reference"  # It stands for an item that the session holds already.


@pytest.mark.parametrize("kind", sorted(BLOCKS.keys() - {"tool_use", "tool_result"}))
def test_a_block_of_anthropics(kind):
    block = BLOCKS[kind] | {
        "tool_addition": {
            "tool": {"type": "tool_definition", "definition": {"name": "more", "input_schema": {}}}
        },
        "tool_removal": {"tool": {"type": "tool_reference", "name": "get_time"}},
    }.get(kind, {})
    is_given = kind in (
        "image",
        "document",
        "search_result",
        "container_upload",
        "tool_addition",
        "tool_removal",
    )

    def history(*blocks):
        given, replied = (blocks, ()) if is_given else ((), blocks)
        call = {"type": "tool_use", "id": "a", "name": "get_weather", "input": {"city": "Oslo"}}
        result = {"type": "tool_result", "tool_use_id": "a", "content": "40"}
        answer = said([*replied, {"type": "text", "text": f" {ANSWER}"}])
        return {"messages": [user("What does it cost?"), said([call]), user([result, *given]), answer]}

    tools = [DEFINITION, TIME, *by_type(BetaToolUnionParam).values()]
    is_shown = check(kind, {"model": "m", "system": "", "tools": tools} | history(block), history())

    assert is_shown or kind == "redacted_thinking"


@pytest.mark.parametrize("key", sorted(Part.model_fields.keys() - {"function_call", "function_response"}))
def test_a_part_of_geminis(key):
    content = {
        "text": "Well. ",
        "thought": True,
        "inline_data": {"mime_type": "audio/wav", "data": "AAAA"},
        "file_data": {"file_uri": "x"},
        "tool_call": {"tool_type": "CLOCK"},
        "tool_response": {"tool_type": "CLOCK", "response": {}},
        "executable_code": {"code": "x"},
        "code_execution_result": {"output": "x"},
        "audio_transcription": {"text": "Well. "},
    }
    part = {key: content.get(key, {"x": "x"})} | ({"text": "Hm."} if key == "thought" else {})

    def history(*parts):
        call = {"function_call": {"name": "get_weather", "args": {"city": "Oslo"}}}
        result = {"function_response": {"name": "get_weather", "response": {"price": 40}}}
        turns = [[{"text": "What does it cost?"}], [call], [result], [*parts, {"text": ANSWER}]]
        return {
            "contents": [{"role": ("user", "model")[at % 2], "parts": each} for at, each in enumerate(turns)]
        }

    is_shown = check(key, {"tools": [{"function_declarations": [DEFINITION]}]} | history(part), history())

    assert is_shown == (key in content)  # The others only say how to take a part that they stand beside.


def test_a_result_may_say_that_its_call_has_failed_or_is_still_running():
    call = {"type": "tool_use", "id": "a", "name": "get_weather", "input": {"city": "Oslo"}}
    results = [
        user([{"type": "tool_result", "tool_use_id": "a", "content": "…", "status": status}])
        for status in ("running", "running", "completed", "failed")
    ]
    waits = [user("Go."), said([call]), results[0], said("Waiting."), results[1], said("Still."), results[2]]

    [waited], [failed] = (read_all({"messages": each}) for each in (waits, [*waits[:2], results[3]]))

    assert [each["is_update"] for each in as_steps(waited).of("stray_result")] == [True, True]
    assert (codes_in({"messages": waits}), as_steps(failed).of("tool_result")[0]["error"]) == (
        [],
        "tool_error",
    )


@pytest.mark.parametrize(
    ("outcome", "error"), [({"exit_code": 0}, None), ({"exit_code": 2}, "tool_error"), ({}, "tool_error")]
)
def test_a_shell_command_fails_unless_it_exits_with_0(outcome, error):
    output = ITEMS["shell_call_output"] | {"output": [{"stdout": "", "stderr": "", "outcome": outcome}]}
    [saved] = read_all(json.dumps({"input": [user("Go."), ITEMS["shell_call"], output]}))

    assert as_steps(saved).of("tool_result")[0]["error"] == error


def test_a_call_that_may_be_answered_later_lacks_no_result():
    items = [user("Go."), ITEMS["function_call"] | {"async": True}, user("Well?"), said("Waiting.")]
    later = [ITEMS["function_call_output"] | {"call_id": "x"}, said("Done.")]

    assert codes_in({"input": [*items, *later]}) == []
