import pytest

from tests.support.api import schema
from tools_app.loop.setup import ToolSpec
from tools_app.schema.editor.advice import advise, setup_warnings, strict_mode_faults

TEXT = {"type": "string", "description": "Some words."}
GOOD = {
    "name": "find_order",
    "description": "Look up where an order is and when it arrives.",
    "parameters": schema("code", code=TEXT),
    "effect": "read",
    "confirm": False,
}


def field(name, **keywords):
    return {"parameters": schema(name, **{name: TEXT | keywords})}


@pytest.mark.parametrize(
    ("change", "codes"),
    [
        ({}, []),
        ({"name": "getOrderStatus"}, []),
        ({"name": "orders"}, ["name_not_verb"]),
        ({"name": "find.order"}, ["illegal_name"]),
        ({"description": " "}, ["no_description"]),
        ({"description": "This tool finds the order."}, ["vague_description"]),
        (field("unit"), ["free_text"]),
        (field("size", description="Either small or large."), ["free_text"]),
        (field("unit", enum=["kg"]), []),
        ({"parameters": schema(code=TEXT)}, ["no_default"]),
        ({"parameters": schema(code=TEXT | {"default": None})}, []),
        ({"parameters": {"type": "object"}}, ["extra_keys"]),
        ({"parameters": {}}, ["no_object_type", "extra_keys"]),
        ({"parameters": GOOD["parameters"] | {"anyOf": [{"required": ["code"]}]}}, ["top_level_union"]),
        (field("page[size]"), ["illegal_key"]),
        (field("page.size"), []),
        (field("codes", type="array"), ["no_items"]),
        (field("codes", type="array", items={}), []),
        (field("userId"), ["identity"]),
        (field("api_key"), ["credentials"]),
        (field("page_token"), []),
        (field("query", description="A SQL statement."), ["raw_sql"]),
        (field("file_path"), ["file_path"]),
        ({"effect": "write"}, ["unconfirmed_write"]),
        ({"name": "delete_order"}, ["write_as_read"]),
        ({"name": "do_anything"}, ["name_not_verb", "catch_all"]),
        (field("action"), ["catch_all"]),
    ],
)
def test_each_fault_gets_its_advice_and_nothing_else(change, codes):
    assert [advice.code for advice in advise(**GOOD | change)] == codes


def test_the_examples_need_no_advice(api):
    assert [api.ok(f"tools/{tool['id']}/advice")["items"] for tool in api.ok("tools")["items"]] == [[]] * 4


def test_each_strict_mode_has_its_own_objections():
    parameters = schema("n", n={"type": "integer", "minimum": 1}, next={"$ref": "#"})

    assert strict_mode_faults(parameters) == {
        "OpenAI": ["next is optional (make it required and nullable)"],
        "Anthropic": ["n uses minimum", "the schema refers to itself"],
    }
    assert strict_mode_faults(GOOD["parameters"]) == {"OpenAI": [], "Anthropic": []}


def offered(name="find", **fields):
    return ToolSpec(**{"name": name, "parameters": GOOD["parameters"], "implementation": {}} | fields)


LOOSE = schema(n={"type": "integer", "minimum": 1})
MANY = [offered(f"t{number}") for number in range(129)]


@pytest.mark.parametrize(
    ("api_name", "tools", "strict", "warnings"),
    [
        ("openai-chat", MANY[:128], True, []),
        (
            "openai-chat",
            MANY,
            False,
            ["129 tools are offered, and OpenAI’s Chat Completions takes at most 128."],
        ),
        ("anthropic", MANY, False, []),
        ("anthropic", MANY[:20], True, []),
        (
            "anthropic",
            MANY[:21],
            True,
            [
                "Anthropic’s strict mode rejects this set of tools: it has 21 strict tools, and the most is 20."
            ],
        ),
        ("anthropic", [offered(parameters=LOOSE)], False, []),
        (
            "anthropic",
            [offered(parameters=LOOSE, strict=True), offered("b", parameters=LOOSE)],
            False,
            ["Anthropic’s strict mode rejects find: n uses minimum."],
        ),
        (
            "openai-responses",
            [offered(parameters=LOOSE), offered("b"), offered("c", parameters=LOOSE)],
            True,
            ["OpenAI’s strict mode rejects find: n is optional (make it required and nullable). Likewise c."],
        ),
        (
            "anthropic",
            [offered(parameters={}), offered("b", **field("page[size]"))],
            False,
            [
                'Anthropic refuses find for a schema without "type": "object".',
                "Anthropic refuses b for the parameter name page[size].",
            ],
        ),
        ("openai-chat", [offered(**field("page[size]"))], False, []),
        ("gemini", [offered(parameters=LOOSE)], True, []),
        ("scripted", [*MANY, offered(parameters={})], True, []),
    ],
)
def test_a_setup_is_warned_only_of_what_its_own_api_refuses(api_name, tools, strict, warnings):
    assert setup_warnings(api_name, tools, strict) == warnings
