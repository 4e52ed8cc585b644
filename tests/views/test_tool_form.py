import json

import pytest

from tests.support.forms import form_values, invalid_fields, with_rows
from tools_app.library.examples import ensure_host_workspace
from tools_app.loop.rules import Rule
from tools_app.loop.setup import ToolSpec

pytestmark = pytest.mark.postgres

ROW = {"role": "property", "type": "string", "required": "on"}


@pytest.fixture
def blank(client, workspace):
    return form_values(client.get("/tools/new/")) | {"name": "find_room", "parameters-edited": "rows"}


def test_a_tool_is_made_from_rows_cases_and_rules(client, workspace, blank):
    values = with_rows(
        blank | {"effect": "write", "confirm": "on", "roles": "clerk, boss", "mock-default": "none free"},
        "rows",
        ROW | {"name": "code", "description": "Two\r\nlines", "pattern": "^[R1][0-9]$", "default": "10"},
        {
            "role": "property",
            "name": "beds",
            "type": "integer",
            "minimum": "1",
            "maximum": "4",
            "choices": "1, 2",
            "default": "1",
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
            "code": {
                "type": "string",
                "description": "Two\nlines",
                "pattern": "^[R1][0-9]$",
                "default": "10",
            },
            "beds": {"type": "integer", "enum": [1, 2], "minimum": 1, "maximum": 4, "default": 1},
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


def opened(client, workspace, name):
    tool = workspace.tools.get(name=name)
    return tool, form_values(client.get(tool.get_absolute_url()))


def saved(client, tool, values):
    response = client.post(tool.get_absolute_url(), values)
    tool.refresh_from_db()
    return response


@pytest.mark.parametrize(
    ("type_name", "op", "typed", "value"),
    [
        ("string", "!=", "10042", "10042"),
        ("string", "==", "007", "007"),
        ("string", "==", "1.50", "1.50"),
        ("string", "==", "true", "true"),
        ("string", "==", "{name}", "{name}"),
        ("string", "in", "1.50, 007, x", ["1.50", "007", "x"]),
        ("string", "in", '[1.50, "a, b"]', ["1.50", "a, b"]),
        ("string", "<=", "5000", 5000),
        ("string", "<=", '"5000"', 5000),
        ("string", "<=", "0500", 500),
        ("string", "==", "'10042'", "10042"),
        ("string", "==", "\"'a'\"", "'a'"),
        ("string", "in", "'a', ‘b’", ["a", "b"]),
        ("string", "in", "['EUR', 'USD']", ["EUR", "USD"]),
        ("string", "in", "(EUR, 007)", ["EUR", "007"]),
        ("string", "in", "'a, b', it's, '1,000'", ["a, b", "it's", "1,000"]),
        ("string", "in", '["(a)"]', ["(a)"]),
        ("string", "!=", "'a', 'b'", "'a', 'b'"),
        ("integer", "in", "1,2,3", [1, 2, 3]),
        ("integer", "in", "[100,200]", [100, 200]),
        ("integer", "!=", '"7"', 7),
        ("integer", "in", "007, 8", [7, 8]),
        ("boolean", "!=", "True", True),
    ],
)
def test_a_rules_value_takes_the_type_of_the_parameter_saved_with_it(
    client, workspace, blank, type_name, op, typed, value
):
    values = with_rows(blank, "rows", ROW | {"name": "it", "type": type_name})
    client.post("/tools/new/", with_rows(values, "rules", {"field": "it", "op": op, "value": typed}))

    tool, again = opened(client, workspace, "find_room")
    assert repr(tool.spec.rules[0].value) == repr(value)
    assert saved(client, tool, again).status_code == 302
    assert repr(tool.spec.rules[0].value) == repr(value)


@pytest.mark.parametrize(
    ("type_name", "op", "typed", "told"),
    [
        ("integer", "in", "1,000, 2,000", "a comma between digits is unclear"),
        ("integer", "in", "[1,500, 2,500]", "a comma between digits is unclear"),
        ("integer", "in", "1,500", "a comma between digits is unclear"),
        ("number", "in", "1,5, 2,5", "a comma between digits is unclear"),
        ("string", "in", "[EUR, USD", "This value cannot be used"),
        ("string", "<", "9:30", "a time such as 09:30"),
    ],
)
def test_a_rules_value_that_is_unclear_is_refused(client, blank, type_name, op, typed, told):
    values = with_rows(blank, "rows", ROW | {"name": "it", "type": type_name})

    response = client.post(
        "/tools/new/", with_rows(values, "rules", {"field": "it", "op": op, "value": typed})
    )

    assert (invalid_fields(response), told in response.text) == (["rules-0-value"], True)


@pytest.mark.parametrize(
    "typed",
    ["[root, admin]", "['root', 'admin']", "{root, admin}", "'root', 'admin'", "root and admin", "[root]"],
)
def test_a_list_that_is_ruled_out_denies_its_items(client, workspace, blank, typed):
    values = with_rows(blank, "rows", ROW | {"name": "it", "type": "string"})
    client.post("/tools/new/", with_rows(values, "rules", {"field": "it", "op": "!=", "value": typed}))

    denied = {rule.value for rule in workspace.tools.get(name="find_room").spec.rules_in_force}

    assert denied >= {name for name in ("root", "admin") if name in typed}


def test_a_rule_that_was_saved_as_a_number_is_mended_by_the_next_save(client, workspace):
    tool = workspace.tools.get(name="get_order_status")
    tool.spec = tool.spec.model_copy(update={"rules": [Rule(field="order_id", op="!=", value=10042)]})
    tool.save()

    saved(client, *opened(client, workspace, "get_order_status"))

    tool.refresh_from_db()
    assert tool.spec.rules[0].value == "10042"


@pytest.mark.parametrize(
    ("name", "changes", "told"),
    [
        ("refund_order", {"rows-1-name": "cents"}, "A rule names amount_cents, which is not a parameter"),
        ("refund_order", {"rules-0-field": "amont_cents"}, "A rule names amont_cents"),
        ("refund_order", {"rules-0-op": "!=", "rules-0-value": "5,000"}, "cannot be judged"),
        ("refund_order", {"sensitive": "order_id.last"}, "order_id.last is marked as sensitive"),
        ("get_weather", {"rows-0-name": "town"}, "get_weather does not take the parameter town"),
        ("get_weather", {"rows-1-default": "kelvin"}, "The default of unit breaks its own schema"),
        ("get_order_status", {"rows-0-name": "id"}, "A mock case names order_id"),
    ],
)
def test_a_new_mismatch_holds_the_save_back_once_and_then_stays_in_the_advice(
    client, workspace, name, changes, told
):
    tool, values = opened(client, workspace, name)
    before, values = tool.spec, values | changes | {"parameters-edited": "rows"}
    assert told in client.post("/tools/editor/advice/", values).text

    warned = saved(client, tool, values)
    assert (warned.status_code, told in warned.text, tool.spec) == (422, True, before)

    assert saved(client, tool, form_values(warned)).status_code == 302
    assert tool.spec != before
    tool, values = opened(client, workspace, name)
    assert told in client.post("/tools/editor/advice/", values).text
    assert saved(client, tool, values | {"description": "Later."}).status_code == 302


def test_having_seen_one_warning_does_not_wave_another_through(client, workspace):
    tool, values = opened(client, workspace, "refund_order")
    warned = saved(client, tool, values | {"rules-0-field": "amont"})

    again = saved(client, tool, form_values(warned) | {"rules-0-field": "amount"})

    assert (again.status_code, "A rule names amount," in again.text) == (422, True)


def test_the_advice_survives_a_form_that_is_half_typed(client, workspace, blank):
    values = with_rows(
        blank | {"name": "a b", "timeout_s": "x", "mock-default": "{"}, "rules", {"field": "x"}
    )

    assert "would be refused" in client.post("/tools/editor/advice/", values).text
    assert "Mend the schema" in client.post("/tools/editor/advice/", values | {"parameters-schema": "{"}).text
    assert "Mend the schema" in client.post("/tools/editor/advice/", {}).text


@pytest.mark.parametrize(("keeps", "kinds"), [(True, ["manual", "python"]), (False, ["manual"])])
def test_another_kind_replaces_the_code_only_after_a_warning_and_keeps_a_copy(
    client, workspace, keeps, kinds
):
    tool, values = opened(client, workspace, "get_weather")
    before = tool.spec

    warned = saved(client, tool, values | {"kind": "manual"})
    assert ("replaces this tool’s Python code" in warned.text, tool.spec) == (True, before)
    values = form_values(warned)
    assert "READINGS" in values["python-source"]
    saved(client, tool, {name: value for name, value in values.items() if keeps or name != "keep_copy"})

    versions = list(workspace.tools.filter(name="get_weather"))
    assert [each.kind for each in versions] == kinds
    assert (versions[-1].spec == before) is keeps


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"python-source": "def find_room(): pass"}, "The Python code that you entered will not be saved"),
        ({"http-url": "http://127.0.0.1/rooms"}, "The HTTP request that you entered"),
        ({"kind": "manual", "mock-default": "free"}, "The mock table that you entered"),
    ],
)
def test_work_typed_under_another_kind_is_not_dropped_unannounced(client, workspace, blank, changes, told):
    assert told in client.post("/tools/new/", blank | changes).text
    assert workspace.tools.count() == 4


def test_a_placeholder_mock_is_replaced_without_a_word(client, workspace, blank):
    client.post("/tools/new/", blank)
    tool, values = opened(client, workspace, "find_room")

    assert saved(client, tool, values | {"kind": "manual"}).status_code == 302
    assert (tool.kind, workspace.tools.count()) == ("manual", 5)


def test_strict_is_shown_kept_and_can_be_taken_off(client, workspace, blank):
    client.post("/tools/new/", blank | {"strict": "on"})
    tool, values = opened(client, workspace, "find_room")

    saved(client, tool, values | {"description": "Reworded."})
    assert (tool.spec.strict, tool.summary) == (True, "Reworded.")

    tool, values = opened(client, workspace, "find_room")
    del values["strict"]
    saved(client, tool, values)
    assert not tool.spec.strict


def test_a_schema_with_too_many_fields_for_rows_is_edited_as_json(client, workspace):
    wide = {"type": "object", "properties": {f"f{n}": {"type": "string"} for n in range(5500)}}
    workspace.tools.create(spec=ToolSpec(name="wide", parameters=wide, implementation={"kind": "manual"}))
    tool, values = opened(client, workspace, "wide")

    refused = saved(client, tool, values | {"timeout_s": ""})
    assert "too many fields to show as rows" in refused.text
    saved(client, tool, form_values(refused) | {"timeout_s": "3"})

    assert (tool.spec.timeout_s, tool.spec.parameters) == (3, wide)


def test_a_save_that_is_held_back_says_that_its_secret_must_be_typed_again(client, workspace):
    tool = workspace.tools.get(name="get_weather")
    typed = {"kind": "http", "http-url": "https://example.test/", "http-headers": "X-Key: a-secret-0123"}

    warned = saved(client, tool, form_values(client.get(tool.get_absolute_url())) | typed).text

    assert ("a-secret-0123" in warned, "type yours again" in warned) == (False, True)


def test_an_unclear_bound_is_refused_beside_its_rule(client, blank):
    values = with_rows(blank, "rows", ROW | {"name": "it"})

    page = client.post(
        "/tools/new/", with_rows(values, "rules", {"field": "it", "op": "<=", "value": "5,000"})
    )

    assert "as a plain number" in page.context["form"].rules[0].errors["value"][0]


def test_a_renamed_tool_keeps_its_breakpoint_and_stays_the_forced_choice(api):
    tool = api.mock("look")
    steering = {"pauses": {"breakpoints": ["look"]}, "settings": {"tool_choice": "look"}}
    session, other = api.chat(tool, **steering), api.chat(api.mock("look"), **steering)

    api.ok(f"tools/{tool['id']}", tool | {"name": "peek"}, "PUT")

    assert [
        (each["pauses"]["breakpoints"], each["settings"]["tool_choice"])
        for each in (session.read(), other.read())
    ] == [(["peek"], "peek"), (["look"], "look")]


def test_taking_the_name_of_a_tool_that_is_offered_beside_it_is_warned_of(api, client, workspace):
    session = api.chat(api.mock("look"), api.mock("peek"))
    tool, values = opened(client, workspace, "peek")

    warned = saved(client, tool, values | {"name": "look"})

    assert ("offered beside this one, in 1 session" in warned.text, tool.name) == (True, "peek")
    saved(client, tool, form_values(warned))
    assert "Two offered tools are named look" in client.get(f"/{session.path}/").text
