import pytest

from tests.support.api import schema
from tools_app.schema.drafting import draft
from tools_app.schema.validation import validate


@pytest.mark.parametrize(
    "field",
    [
        {"type": "string", "minLength": 20},
        {"type": "string", "maxLength": 2},
        {"type": "string", "pattern": r"^[A-Z]{2}-\d{4}(/(a|b))?$"},
        {"type": "string", "pattern": r"^\p{L}+$", "minLength": 4},
        {"type": "string", "format": "date-time"},
        {"type": ["null", "integer"], "exclusiveMinimum": 10, "multipleOf": 7},
        {"type": "integer", "maximum": -5},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"enum": ["x", "y"]},
        {"type": "array", "minItems": 2, "items": schema("n", n={"type": "boolean"})},
        {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/Tree"}]},
        {"allOf": [{"required": ["a"], "properties": {"a": {"const": 1}}}, {"required": ["b"]}]},
    ],
)
@pytest.mark.parametrize("optional", [False, True])
async def test_a_draft_passes_its_own_schema(field, optional):
    tree = schema("kids", kids={"type": "array", "items": {"$ref": "#/$defs/Tree"}})
    parameters = schema("x", x=field) | {"$defs": {"Tree": tree}}

    assert (await validate(parameters, draft(parameters, optional=optional))).problems == []


def test_a_schema_that_asks_for_the_world_gets_a_small_draft():
    huge = {"type": "array", "minItems": 10**9, "items": {"$ref": "#/properties/x"}}
    text = {"type": "string", "pattern": "((a{9999}){9999}){9999}"}

    assert len(repr(draft(schema("x", "y", y=text, x=huge)))) < 100_000
