import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import schema
from tests.support.forms import form_values
from tests.support.replies import chat
from tests.support.strategies import json_values, scalars
from tools_app.loop.setup import ToolSpec

names = st.text(max_size=6) | st.sampled_from(["reasoning", "10", "2", "type", "$ref"])
keywords = st.fixed_dictionaries(
    {},
    optional={
        "description": st.text(max_size=12),
        "default": json_values,
        "enum": st.lists(scalars, min_size=1, max_size=3),
        "minimum": st.integers(-5, 5),
        "maximum": st.floats(-5, 5),
        "maxLength": st.integers(0, 5),
        "pattern": st.sampled_from(["^a, b$", " \\d\n"]),
        "format": st.sampled_from(["date", "x"]),
        "x-unknown": scalars,
    },
)
cores = st.sampled_from(
    [
        {},
        *({"type": name} for name in ("string", "integer", "number", "boolean", "null", "array", "object")),
        {"type": ["null", "string"]},
        {"type": ["string", "integer"]},
        {"$ref": "#/$defs/Bin"},
    ]
)


@st.composite
def shuffled(draw, core):
    return dict(draw(st.permutations(list((draw(keywords) | draw(core)).items()))))


@st.composite
def objects(draw, inner):
    properties = draw(st.dictionaries(names, inner, max_size=3))
    required = draw(st.lists(st.sampled_from([*properties, "ghost"]), unique=True))
    return {"type": "object", "properties": properties} | draw(st.sampled_from([{}, {"required": required}]))


def containers(inner):
    arrays = inner.map(lambda items: {"type": "array", "items": items})
    nullable = inner.map(lambda core: {"anyOf": [core, {"type": "null"}]})
    return shuffled(objects(inner) | arrays | nullable)


fields = st.recursive(shuffled(cores) | st.booleans(), containers, max_leaves=5)


def saved_through_the_form(client, workspace, parameters, **changes):
    tool = workspace.tools.create(
        spec=ToolSpec(name="a", parameters=parameters, implementation={"kind": "mock"})
    )
    values = form_values(client.get(tool.get_absolute_url())) | {"parameters-edited": "rows"} | changes
    assert client.post(tool.get_absolute_url(), values).status_code == 302
    tool.refresh_from_db()
    return tool.spec.parameters


@settings(max_examples=40)
@given(shuffled(objects(fields)), shuffled(cores.filter(lambda core: "$ref" not in core)))
def test_opening_and_saving_never_changes_a_schema(client, workspace, root, definition):
    parameters = root | {"$defs": {"Bin": definition}}

    assert json.dumps(saved_through_the_form(client, workspace, parameters)) == json.dumps(parameters)


@pytest.mark.parametrize(
    "field",
    [
        *({"type": ["string", "null"], "default": default} for default in (None, 0, False, "")),
        {"$ref": "#/$defs/Bin"},
        {"type": "array", "items": {"type": "array", "items": {"type": "integer", "minimum": 0}}},
        {"type": "string", "contentEncoding": "base64"},
    ],
)
def test_an_edit_changes_only_its_own_keyword(client, workspace, field):
    parameters = schema(it=field) | {"$defs": {"Bin": {"type": "integer"}}}

    saved = saved_through_the_form(client, workspace, parameters, **{"rows-0-description": "New."})

    assert json.dumps(saved["properties"]["it"]) == json.dumps(field | {"description": "New."})


def test_the_order_of_properties_holds_in_the_form_the_export_and_the_request(api, client):
    order = ["reasoning", "10", "2", "answer"]
    tool = api.tool("think", schema(**dict.fromkeys(order, True)))

    api.chat(tool).turn(chat(text="Done."))

    values = form_values(client.get(f"/tools/{tool['id']}/"))
    assert [values[f"rows-{index}-name"] for index in range(4)] == order
    assert (
        list(api.ok(f"tools/export?format=anthropic&id={tool['id']}")[0]["input_schema"]["properties"])
        == order
    )
    assert list(api.service.last["tools"][0]["function"]["parameters"]["properties"]) == order
