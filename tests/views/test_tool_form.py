import json

import pytest

from tests.support.forms import form_values, invalid_fields, with_rows
from tools_app.examples import ensure_host_workspace

ROW = {"role": "property", "type": "string", "required": "on"}


@pytest.fixture
def blank(client, workspace):
    return form_values(client.get("/tools/new/")) | {"name": "find_room", "parameters-edited": "rows"}


def test_a_tool_is_made_from_rows_cases_and_rules(client, workspace, blank):
    values = with_rows(
        blank | {"effect": "write", "confirm": "on", "roles": "clerk, boss", "mock-default": "none free"},
        "rows",
        ROW | {"name": "code", "description": "Two\r\nlines", "pattern": "^R[0-9]$", "default": "10"},
        {
            "role": "property",
            "name": "beds",
            "type": "integer",
            "minimum": "1",
            "maximum": "4",
            "choices": "1, 2",
        },
        ROW,
        ROW | {"name": "removed", "DELETE": "on"},
    )
    values = with_rows(values, "cases", {"when": '{"code": "R1"}', "outcome": "result", "value": "[1]"})
    values = with_rows(
        values,
        "rules",
        {"field": "beds", "op": "in", "value": "1, 2"},
        {"field": "code", "op": "==", "value_from": "user"},
    )

    assert client.post("/tools/new/", values).url == "/tools/"

    spec = workspace.tools.last().spec
    assert spec.parameters == {
        "type": "object",
        "properties": {
            "code": {"type": "string", "description": "Two\nlines", "pattern": "^R[0-9]$", "default": "10"},
            "beds": {"type": "integer", "enum": [1, 2], "minimum": 1, "maximum": 4},
        },
        "required": ["code"],
        "additionalProperties": False,
    }
    assert spec.implementation == {
        "kind": "mock",
        "cases": [{"when": {"code": "R1"}, "result": [1]}],
        "default": "none free",
    }
    assert (spec.confirm, spec.roles) == (True, ["clerk", "boss"])
    assert [(rule.value, rule.value_from) for rule in spec.rules] == [([1, 2], None), (None, "user")]


@pytest.mark.parametrize(
    ("changes", "rows", "field", "told"),
    [
        ({"name": "find room"}, None, "name", "A name has"),
        ({"parameters-schema": '{"type":\n object}'}, None, "parameters-schema", "line 2, column 2"),
        (
            {"parameters-schema": '{"required": 5}', "parameters-edited": "json"},
            None,
            "parameters-schema",
            "must be an array",
        ),
        (
            {"kind": "python", "python-source": "def find_room():\n  return )"},
            None,
            "python-source",
            "Line 2",
        ),
        ({"mock-default": "{oops"}, None, "mock-default", "line 1, column 2"),
        ({"timeout_s": "nan"}, None, "timeout_s", "Enter a number"),
        (
            {},
            ("rows", ROW | {"name": "n", "type": "integer", "default": "12.5"}),
            "rows-0-default",
            "whole number",
        ),
        (
            {},
            ("rows", ROW | {"name": "n", "minimum": "5", "maximum": "2"}),
            "rows-0-maximum",
            "below the minimum",
        ),
        ({}, ("rows", ROW | {"name": "n"}, ROW | {"name": "n"}), "rows-1-name", "Another row"),
        ({}, ("rows", ROW | {"description": "Nameless"}), "rows-0-name", "Give it a name"),
        ({}, ("rows", ROW | {"name": "n", "pattern": "("}), "rows-0-pattern", "not a valid"),
        ({}, ("cases", {"when": "[1]", "outcome": "result", "value": "1"}), "cases-0-when", "JSON object"),
        ({}, ("rules", {"field": "n", "op": "<", "value": "true"}), "rules-0-value", "needs a number"),
    ],
)
def test_a_bad_form_keeps_what_was_typed_and_marks_the_field(
    client, workspace, blank, changes, rows, field, told
):
    values = blank | {"description": "Typed with care."} | changes
    values = with_rows(values, *rows) if rows else values

    response = client.post("/tools/new/", values)

    assert (response.status_code, invalid_fields(response), workspace.tools.count()) == (422, [field], 4)
    assert told in response.text
    kept = form_values(response)
    assert kept["description"] == "Typed with care."
    assert kept[field].replace("\r", "") == values.get(field, "")


@pytest.mark.parametrize("edited", ["", "rows", "json"])
def test_the_examples_open_and_save_unchanged(client, workspace, edited):
    for tool in workspace.tools.all():
        url, before = tool.get_absolute_url(), tool.spec.model_dump_json()

        assert (
            client.post(url, form_values(client.get(url)) | {"parameters-edited": edited}).status_code == 302
        )

        tool.refresh_from_db()
        assert json.dumps(json.loads(tool.spec.model_dump_json())) == json.dumps(json.loads(before))


def test_save_and_use_offers_a_copy_in_place_of_the_original(client, workspace):
    client.get("/", follow=True)
    original = workspace.tools.get(name="get_weather")
    url = client.post(f"/tools/{original.id}/duplicate/").url

    client.post(url, form_values(client.get(url)) | {"description": "Reworded.", "then": "use"})

    offered = workspace.sessions.get().offered_tools()
    assert (len(offered), offered[0].summary) == (4, "Reworded.")
    assert workspace.tools.get(id=original.id).spec == original.spec


def test_a_deleted_example_does_not_come_back(client, workspace):
    client.post(f"/tools/{workspace.tools.first().id}/delete/")

    assert ensure_host_workspace().tools.count() == 3
