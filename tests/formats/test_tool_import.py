import json

import pytest

from tests.support.api import schema
from tests.support.replies import APIS, chat

ORDER = schema("id", reasoning={"type": "string", "nullable": True}, id={"type": "string", "x-kept": 1})
HEAD = {"name": "find_order", "description": "Find one order."}
FLAT = HEAD | {"parameters": ORDER}


@pytest.mark.parametrize(
    "content",
    [
        FLAT,
        {"model": "m", "messages": [], "tools": [{"type": "function", "function": FLAT}]},
        {"functions": [FLAT]},
        [{"type": "function", **FLAT, "strict": True}],
        [HEAD | {"input_schema": ORDER}],
        {"jsonrpc": "2.0", "result": {"tools": [HEAD | {"inputSchema": ORDER}]}},
        {"tools": [{"function_declarations": [HEAD | {"parameters_json_schema": ORDER}]}]},
        "\n".join([json.dumps({"body": {"tools": [FLAT]}})] * 3),
    ],
)
def test_every_shape_gives_the_same_tool_with_its_schema_to_the_letter(imported, content):
    answer = imported(content)

    [tool] = answer["tools"]
    assert json.dumps({key: tool[key] for key in FLAT}) == json.dumps(FLAT)
    assert (answer["problems"], answer["notes"]) == ([], [])


@pytest.mark.parametrize(
    ("written", "legal"),
    [
        ({"type": "float"}, {"type": "number"}),
        ({"type": "tuple", "items": {"type": "dict"}}, {"type": "array", "items": {"type": "object"}}),
        ({"type": "any", "default": {"type": "dict"}}, {"default": {"type": "dict"}}),
        (
            {"type": "integer", "minimum": 0, "exclusiveMinimum": True},
            {"type": "integer", "exclusiveMinimum": 0},
        ),
        ({"type": "string", "required": False}, {"type": "string"}),
    ],
)
def test_a_common_but_illegal_form_is_converted_with_a_note(imported, written, legal):
    answer = imported({"name": "a", "parameters": {"type": "object", "properties": {"type": written}}})

    assert answer["tools"][0]["parameters"]["properties"] == {"type": legal}
    assert answer["notes"]


def test_geminis_own_schemas_become_json_schema(imported):
    field = {"type": "ARRAY", "min_items": "1", "nullable": True, "items": {"type": "STRING"}}

    [tool] = imported({"name": "a", "parameters": {"type": "OBJECT", "properties": {"n": field}}})["tools"]

    assert tool["parameters"]["properties"]["n"] == {
        "type": ["array", "null"],
        "items": {"type": "string"},
        "minItems": 1,
    }


def test_illegal_names_become_legal_and_stay_distinct(imported):
    tools = imported([{"name": name} for name in ("math.sum", "math_sum", "math sum", "3d", "x" * 70)])[
        "tools"
    ]

    assert [tool["name"] for tool in tools] == ["math_sum_2", "math_sum", "math_sum_3", "_3d", "x" * 64]


def test_one_bad_tool_does_not_sink_the_file(imported):
    bad = [
        {"name": "b", "parameters": {"required": 5}},
        {"type": "web_search"},
        7,
        {"name": "c", "description": 5},
    ]

    answer = imported([*bad, FLAT])

    assert ([tool["name"] for tool in answer["tools"]], len(answer["problems"])) == (["find_order"], 4)


def test_a_definition_gets_a_mock_that_fits_its_result_schema(api, imported):
    [tool] = imported(
        HEAD | {"inputSchema": {}, "outputSchema": schema("n", n={"type": "integer", "minimum": 3})}
    )["tools"]

    assert api.chat(tool).turn(chat(("find_order", {}))).values == [{"n": 3}]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("Dear diary", "No tool"),
        ({"name": "my-package", "version": "1.0"}, "No tool"),
        ({"swagger": "2.0"}, "OpenAPI 2.0"),
        ({"format": "tool-playground/tools", "version": 2, "tools": []}, "newer"),
        ([{"name": f"t{n}"} for n in range(10_001)], "at most 10,000"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(api, content, told):
    assert told in api.upload("tools/import", content).json()["message"]


@pytest.mark.parametrize("shape", [*APIS, "mcp", "playground"])
def test_an_export_imports_again(api, imported, shape):
    before = api.ok("tools")["items"]

    after = imported(api.get("tools/export", params={"format": shape}).content)["tools"]

    kept = before[0].keys() - {"id"} if shape == "playground" else FLAT.keys()
    assert json.dumps([[tool[key] for key in kept] for tool in after]) == json.dumps(
        [[tool[key] for key in kept] for tool in before]
    )


def test_definitions_beside_functions_take_the_code_of_their_name(api, imported):
    [tool] = imported(f"def find_order(id):\n    return id * 2\n\ntools = [{FLAT!r}]")["tools"]

    assert tool["parameters"] == ORDER
    assert api.chat(tool).turn(chat(("find_order", {"id": "ab"}))).results[0]["content"] == "abab"


def test_code_in_a_python_list_costs_only_its_own_tool(imported):
    source = """tools = [
        {"name": "a", "description": "One " + "two"},
        {"name": "b", "parameters": Order.model_json_schema()},
        types.FunctionDeclaration(name="c", description="Three", parameters=None),
    ]"""

    answer = imported(source)

    assert [(tool["name"], tool["description"]) for tool in answer["tools"]] == [
        ("a", "One two"),
        ("c", "Three"),
    ]
    assert "line 3 holds code" in answer["problems"][0]["message"]


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "function", "function": FLAT | {"strict": True}}],
        [{"type": "function", "function": FLAT, "strict": True}],
        [{"type": "function", **FLAT, "strict": True}],
        [HEAD | {"input_schema": ORDER, "strict": True}],
        "@function_tool(strict_mode=True)\ndef find_order(id: str): pass",
    ],
)
def test_strict_is_kept_also_through_a_whole_export(api, imported, content):
    [tool] = imported(content)["tools"]

    [again] = imported(api.get("tools/export", params={"id": tool["id"]}).content)["tools"]

    assert (tool["strict"], again["strict"]) == (True, True)


def test_a_file_from_before_strict_is_read_and_written_as_it_was(api, imported):
    whole = FLAT | {"implementation": {"kind": "manual"}, "effect": "read", "confirm": False}
    file = {"format": "tool-playground/tools", "version": 1, "tools": [whole]}

    [tool] = imported(file)["tools"]

    assert (tool["strict"], api.ok(f"tools/export?id={tool['id']}")) == (False, file)


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        ({"cache_control": {"type": "ephemeral"}, "input_examples": [{}]}, "cache_control, input_examples"),
        ({"annotations": {"readOnlyHint": True, "title": "Find"}, "icons": None}, "annotations.title"),
        ({"implementation": {"kind": "manual"}, "id": "x", "rulez": [1]}, "rulez"),
    ],
)
def test_a_field_that_is_dropped_is_named(imported, extra, named):
    [note] = imported(FLAT | extra)["notes"]

    assert note["message"].endswith(f": {named}.")


@pytest.mark.parametrize(
    ("source", "kept", "left_out"),
    [
        ('def a():\n    "Does."\ndef b(): pass\ndef _c(): pass', ["a"], {"b": "no docstring"}),
        ('@tool\ndef _a(): pass\ndef b():\n    "Does."', ["_a"], {"b": "no @tool mark"}),
        ("@functools.cache\ndef a(): pass\ndef b(): pass", ["a", "b"], {}),
        ("def a(): pass\nclass Kit:\n    @tool\n    def b(self): pass", ["a"], {"b": "inside a class"}),
        (
            f"def find_order(id, reasoning=''): pass\ndef b(): pass\ncities = ['Oslo']\n"
            f"tools = [{FLAT!r}, {{'name': 'ping'}}, {{'type': 'web_search'}}]",
            ["find_order", "ping"],
            {"web_search": "built-in", "b": "No definition"},
        ),
    ],
)
def test_a_function_that_is_left_out_is_listed(imported, source, kept, left_out):
    answer = imported(source)

    assert [tool["name"] for tool in answer["tools"]] == kept
    assert [problem["name"] for problem in answer["problems"]] == list(left_out)
    assert all(left_out[problem["name"]] in problem["message"] for problem in answer["problems"])


@pytest.mark.parametrize("shape", ["openai-chat", "openai-responses", "anthropic"])
def test_strict_is_exported_in_each_vendors_shape_that_has_it(api, imported, shape):
    tools = imported([FLAT | {"strict": True}, FLAT | {"name": "loose"}])["tools"]

    file = api.get("tools/export", params={"format": shape, "id": [tool["id"] for tool in tools]})

    assert [tool["strict"] for tool in imported(file.content)["tools"]] == [True, False]
