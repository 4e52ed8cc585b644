import json

import pytest

from tests.support.api import Chat, schema
from tests.support.forms import form_values
from tools_app.forms.trying import TryForm
from tools_app.loop.setup import Identity, ToolSpec

pytestmark = pytest.mark.postgres

PARAMETERS = schema(
    shelf={"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
    to_bin={"$ref": "#/$defs/Bin"},
    count={"type": "integer"},
    grid={"type": "array", "items": {"type": "array", "items": {"type": "integer", "minimum": 0}}},
    urgent={"type": "boolean"},
) | {"$defs": {"Bin": schema(row={"type": "integer"})}}
TOOL = ToolSpec(name="move", parameters=PARAMETERS, implementation={})


def filled(**typed):
    """A name with `_if_empty` after it stands for the choice beside that field."""
    blank = TryForm(None, TOOL, Identity())
    names = {
        field.label + "_if_empty" * ("aria-label" in field.field.widget.attrs): field.name for field in blank
    }
    return TryForm({names[label]: text for label, text in typed.items()}, TOOL, Identity())


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ({}, {}),
        ({"shelf": "null"}, {"shelf": "null"}),
        ({"shelf_if_empty": "null"}, {"shelf": None}),
        ({"shelf_if_empty": '""'}, {"shelf": ""}),
        ({"row": "3"}, {"to_bin": {"row": 3}}),
        ({"count": "12", "urgent": "false", "grid": "[[1]]"}, {"count": 12, "grid": [[1]], "urgent": False}),
    ],
)
def test_what_is_typed_is_sent_by_type_and_the_untouched_is_left_out(typed, sent):
    form = filled(**typed)

    assert form.is_valid()
    assert json.loads(form.raw_arguments) == sent


@pytest.mark.parametrize(
    ("typed", "told"), [({"count": "12.5"}, "whole number"), ({"grid": "[[1,]"}, "line 1, column")]
)
def test_a_value_of_the_wrong_kind_is_marked_at_its_field(typed, told):
    [field] = [field for field in filled(**typed) if field.errors]

    assert field.label in typed
    assert told in field.errors[0]


def test_a_try_passes_the_real_gates(api):
    tool = api.tool("move", PARAMETERS, effect="write", roles=["porter"])

    def attempt(role, **arguments):
        return api.ok(f"tools/{tool['id']}/try", {"arguments": arguments, "identity": {"role": role}})

    invalid, denied, waiting = attempt("porter", grid=[[1], [-2]]), attempt("agent"), attempt("porter")

    assert invalid["steps"][4]["errors"][0]["path"] == "/grid/1/0"
    assert denied["steps"][6]["error"] == "denied"
    assert Chat(api, waiting["id"]).decide(waiting["pending"][0]).values == [{"shelf": None, "runs": 1}]


TEXT = {"type": "string"}


def run_after_change(api, client, after):
    """Fills in the form of one version of a tool, and runs it on the next. Returns the answer and the calls."""
    tool = api.tool("send", schema(to=TEXT, text=TEXT))
    page = client.get(f"/tools/{tool['id']}/try/", follow=True)
    boxes = {field.label: field.name for field in reversed(list(page.context["form"]))}
    api.ok(f"tools/{tool['id']}", tool | {"parameters": after}, "PUT")

    typed = {"role": "agent", boxes["to"]: "Ann", boxes["text"]: "Hello"}
    run = f"{api.site}/tools/{tool['id']}/try/run/?session={page.context['session'].id}"
    answer = api.post(run, **as_the_page(client, page, typed))

    steps = Chat(api, page.context["session"].id).read()
    return answer.text, [step["arguments"] for step in steps.of("tool_call")]


def as_the_page(client, page, typed):
    token = form_values(page)["csrfmiddlewaretoken"]
    cookie = f"playground_csrf={client.cookies['playground_csrf'].value}"
    return {"data": typed | {"csrfmiddlewaretoken": token}, "headers": {"cookie": cookie}}


def test_values_go_by_name_when_a_parameter_is_put_first_meanwhile(api, client):
    answer, calls = run_after_change(api, client, schema(cc=TEXT, text=TEXT, to=TEXT))

    assert calls == [{"to": "Ann", "text": "Hello"}]
    assert "<code>cc</code>" in answer


@pytest.mark.parametrize(
    "after", [schema(text=TEXT), schema(recipient=TEXT, text=TEXT), schema(to={"enum": ["Bo"]}, text=TEXT)]
)
def test_a_value_whose_parameter_has_gone_stops_the_run_and_is_named(api, client, after):
    answer, calls = run_after_change(api, client, after)

    assert calls == []
    assert "what you entered for “to” no longer has a place" in answer
    assert "Hello</textarea>" in answer


def test_names_that_look_alike_get_fields_of_their_own():
    parameters = schema(**{"a": schema(b=TEXT), "a/b": TEXT, "a.b": TEXT, "a b": TEXT, "role": TEXT})
    tool = ToolSpec(name="act", parameters=parameters, implementation={})
    boxes = [field.name for field in TryForm(None, tool, Identity()) if field.name.startswith("argument")]

    form = TryForm({name: str(index) for index, name in enumerate(boxes)}, tool, Identity())

    assert form.is_valid()
    assert json.loads(form.raw_arguments) == {
        "a": {"b": "0"},
        "a/b": "1",
        "a.b": "2",
        "a b": "3",
        "role": "4",
    }


def test_the_audits_link_shows_the_tries_of_a_deleted_tool(api, client):
    tool = api.tool("pay", effect="write", confirm=False)
    tried = api.ok(f"tools/{tool['id']}/try", {"arguments": {"to": "Ann"}})
    api.delete(f"tools/{tool['id']}")

    page = client.get(f"/sessions/{tried['id']}/?step=4", follow=True)

    assert (page.status_code, page.redirect_chain[-1][0]) == (200, f"/sessions/{tried['id']}/review/?step=4")
    assert "Ann" in page.text


def test_a_tool_with_thousands_of_parameters_is_tried_as_json(api, client):
    tool = api.tool("wide", schema(**{f"f{number}": TEXT for number in range(5500)}))

    page = client.get(f"/tools/{tool['id']}/try/", follow=True)

    assert "Write the call as JSON" in page.text
    assert list(page.context["form"].fields) == ["role", "user", "raw"]
