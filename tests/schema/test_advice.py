import pytest

from tests.support.api import schema
from tools_app.schema.advice import advise, strict_mode_faults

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
