import json

import pytest

from tests.support.api import Chat, schema
from tools_app.forms.trying import TryForm
from tools_app.loop.setup import Identity, ToolSpec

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
