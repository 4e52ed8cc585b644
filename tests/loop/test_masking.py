import json
import re
from datetime import UTC, datetime
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from tests.support.api import schema
from tests.support.pictures import png
from tests.support.replies import chat
from tools_app.loop.log import Log
from tools_app.loop.masking import Mask
from tools_app.loop.pictures import Picture
from tools_app.loop.setup import OfferedTool, ToolSpec
from tools_app.loop.steps import STEP, ModelResponse, Request, Step, ToolCall, UserMessage
from tools_app.loop.unmasking import restored
from tools_app.loop.values import MASK
from tools_app.refusal import Refusal

CARD = "4111-2222-3333"
PARAMETERS = schema(cents={}, cards={"type": "array", "items": schema(number={}, pin={})})


@pytest.fixture
def paying(api):
    tool = api.tool("pay", PARAMETERS, effect="write", sensitive=["cards.number", "cards.pin"])
    session = api.chat(tool)
    session.turn(text=f"My card is {CARD}.")
    call = chat(("pay", {"cents": 500, "cards": [{"number": CARD, "pin": 98761}]}), text=f"Using {CARD}.")
    return session, session.turn(call)["pending"][0]


def everything_shown(client, session):
    steps = range(1, session.read().last["seq"] + 1)
    tabs = [f"steps/{seq}/?tab={tab}" for seq in steps for tab in ("details", "request", "response", "data")]
    paths = ["", *tabs, *(f"steps/{seq}/wire/" for seq in steps)]
    return client.get("/sessions/").text + "".join(
        client.get(f"/{session.path}/{path}").text for path in paths
    )


def test_a_sensitive_value_is_on_no_page_until_it_is_revealed(client, paying):
    session, call = paying
    session.decide(call)

    masked = everything_shown(client, session)
    client.post(f"/{session.path}/reveal/")

    assert CARD not in masked
    assert "98761" not in masked
    assert "cents: 500" in masked
    assert CARD in client.get(f"/{session.path}/").text


def test_an_edit_that_leaves_a_mask_standing_keeps_the_real_value(paying):
    session, call = paying

    done = session.decide(call, arguments={"cents": 1, "cards": [{"number": MASK, "pin": MASK}]})

    assert (done.values[0]["cents"], done.values[0]["cards"]) == (1, [{"number": CARD, "pin": 98761}])


def test_unreadable_arguments_of_a_sensitive_tool_are_masked_whole(api, client):
    session = api.chat(api.tool("pay", sensitive=["card"]))
    session.turn(chat(("pay", f'{{"card": "{CARD}"')))

    assert CARD not in everything_shown(client, session)


def test_a_name_that_is_no_parameter_is_refused(api):
    tool = api.tool("pay", PARAMETERS)

    assert "cards.cvv" in api.post("tools", json=tool | {"sensitive": ["cards.cvv"]}).json()["message"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("PIN 123, order 51234", f"PIN {MASK}, order 51234"),
        ('{"pin":123,"n":7}', f'{{"pin":"{MASK}","n":7}}'),
        ("to " + json.dumps('Zoë "Z"'), f'to "{MASK}"'),
        ("?name=Zo%C3%AB%20%22Z%22", f"?name={MASK}"),
    ],
)
def test_a_value_is_found_in_its_usual_spellings(text, shown):
    assert Mask(values=["123", 'Zoë "Z"', "7"]).text(text) == shown


KEY = "hunter2-" + "k" * 100


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        *(
            (chat(("login", {"password": KEY})), {"fault": fault})
            for fault in ("unknown_tool", "missing_argument", "broken_json")
        ),
        (chat(("functions.login", {"password": KEY})), {}),
        (chat(("login", {"passwrd": KEY})), {}),
        (chat(("login", f'{{"password": "{KEY}"')), {}),
        (chat(text=f'login(password="{KEY}")'), {}),
        (chat(("login", {"password": KEY})), {}),
    ],
)
def test_a_value_stays_masked_when_the_call_goes_wrong_or_the_text_is_cut(api, client, answer, options):
    tool = api.tool(
        "login",
        schema("password", password={"examples": [KEY]}),
        sensitive=["password"],
        max_result_bytes=128,
    )
    session = api.chat(tool, **options)

    session.turn(answer, text=f"Log in with {KEY}")

    assert "hunter2" not in session.export("json") + everything_shown(client, session)


def test_a_value_that_is_also_a_name_leaves_keys_and_code_whole(api):
    source = "def login(password):\n    return password == 'password'"
    session = api.chat(api.tool("login", source=source, sensitive=["password"]))
    session.turn(chat(("login", {"password": "password"})))

    assert f"return password == '{MASK}'" in session.export("python")
    assert json.loads(session.export("json"))["steps"][3]["arguments"] == {"password": MASK}


def test_an_imported_call_never_runs_with_a_mask_for_its_value(api, paying):
    copy = api.imported(paying[0].export("json"))

    assert copy.read().errors == ["interrupted"]
    assert copy.fork(copy.read().of("tool_call")[0]).read().errors == ["invalid_arguments"]


@pytest.mark.parametrize("cards", [json.dumps([{"number": CARD}]), CARD, [CARD], [{"numbr": CARD}]])
def test_a_nested_value_is_masked_when_the_model_gets_the_shape_wrong(api, cards):
    session = api.chat(api.mock("pay", parameters=PARAMETERS, sensitive=["cards.number"]))
    session.turn(chat(("pay", {"cents": 500, "cards": cards})), text=f"My card is {CARD}.")

    exported = session.export("json")

    assert (CARD in exported, 'cents\\":500' in exported) == (False, True)


@given(st.lists(st.text("abAB.", min_size=6, max_size=30), min_size=1, max_size=30), st.data())
def test_of_many_values_that_overlap_no_part_is_left_and_nothing_else_is_lost(values, data):
    text = "".join(data.draw(st.lists(st.sampled_from([*values, "a", " "]))))
    covered = {
        found.start() + offset
        for value in values
        for found in re.finditer(f"(?={re.escape(value)})", text, flags=re.IGNORECASE)
        for offset in range(len(value))
    }

    left = Mask(values=values).text(text).replace(MASK, "")

    assert left == "".join(character for at, character in enumerate(text) if at not in covered)


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("4000123412341234", "4000 1234 1234 1234"),
        ("4000123412341234", "4000-1234-1234-1234"),
        ("4000 1234 1234 1234", "4000123412341234"),
        ("4000123412341234", "4000%201234%201234%201234"),
        ("DE89370400440532013000", "de89 3704 0044 0532 0130 00"),
        ("+15551234567", "1 (555) 123-4567"),
    ],
)
def test_a_number_is_found_however_it_is_grouped(sent, typed):
    assert Mask(values=[sent]).text(f"Use {typed} now.") == f"Use {MASK} now."


def test_a_title_that_ends_inside_a_grouped_number_is_masked_and_other_numbers_are_not():
    mask = Mask(values=["4000123412341234"])
    assert mask.text("Pay with 4000 1234 123…") == f"Pay with {MASK}…"
    assert mask.text("Order 4000 1234 99…, 4000 more") == "Order 4000 1234 99…, 4000 more"


@pytest.mark.parametrize(
    ("edited", "kept"),
    [
        (f"First {MASK}, then {MASK}. Checked.", "First alpha-1, then beta-22. Checked."),
        (f"Only then {MASK}.", "Only then beta-22."),
        (f"First {MASK}, then mine.", "First alpha-1, then mine."),
    ],
)
def test_an_edit_of_masked_text_keeps_each_real_value_in_its_place(edited, kept):
    assert restored(edited, "First alpha-1, then beta-22.", Mask(values=["alpha-1", "beta-22"])) == kept


def test_a_mask_that_could_be_either_value_is_refused():
    with pytest.raises(Refusal, match="not clear which value"):
        restored(f"Just {MASK}!", "First alpha-1, then beta-22.", Mask(values=["alpha-1", "beta-22"]))


SECRET = "swordfish"
# The fields that hold an id, or a word from a closed list, and so nobody's text.
NO_TEXT = {
    "version",
    "call",
    "idempotency_key",
    "id",
    "error",
    "tool_choice",
    "reasoning_effort",
    "api",
    "field",
    "sensitive",
}


def planted(annotation, name=""):
    """A value of a type, with the secret in every place that can hold text."""
    kind, options = get_origin(annotation), get_args(annotation)
    if kind is Literal:
        return options[0]
    if kind in (Union, UnionType, Annotated):
        return planted(options[0], name)
    if kind is list:
        return [planted(options[0], name)]
    if annotation is Picture:
        return Picture.of(png())
    if annotation is ToolSpec or annotation is OfferedTool:
        data = dict.fromkeys(("title", "description", "default", "const", "x-note"), SECRET) | {
            "enum": [SECRET]
        }
        shape = {"properties": {"password": data}}
        how = {"kind": "http", "url": f"http://example.com/{SECRET}", "headers": {"Accept": SECRET}}
        given = {"name": "login", "parameters": shape, "result_schema": shape, "implementation": how}
        return planted_record(annotation, **given, max_result_bytes=99)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return planted_record(annotation)
    if annotation is str:
        return "x" if name in NO_TEXT else f"/{SECRET}"
    if annotation == dict[str, str]:
        return {"key": SECRET}
    if kind is dict or annotation is Any:
        return {"key": [SECRET], f"{SECRET} 2": 1}
    return {int: 1, float: 1.0, bool: False}.get(annotation, datetime.now(UTC))


def planted_record(kind, **given):
    return kind(
        **{name: planted(field.annotation, name) for name, field in kind.model_fields.items()} | given
    )


def test_a_value_in_any_field_of_any_step_is_masked():
    first = [UserMessage, Request, ModelResponse, ToolCall]
    kinds = [*first, *(kind for kind in get_args(Step) if kind not in first)]
    steps = [
        planted_record(kind, seq=seq, **({"setup_seq": seq} if kind is Request else {}))
        for seq, kind in enumerate(kinds, 1)
    ]

    masked = Mask(values=[SECRET]).log(Log(steps)).steps

    texts = [step.model_dump_json() for step in masked]
    assert sum(SECRET in step.model_dump_json() for step in steps) == len(steps) - 2
    assert [text for text in texts if SECRET in text] == []
    assert list(map(STEP.validate_json, texts)) == masked


def test_a_value_that_a_result_uses_as_a_key_is_masked():
    assert Mask(values=["Alice"]).text('{"Alice":3,"age":4}') == f'{{"{MASK}":3,"age":4}}'


def payee(name, iban):
    return {"name": name, "iban": iban}


@pytest.mark.parametrize(
    ("edited", "kept"),
    [
        ([payee("Bob", MASK), payee("Ann", MASK)], [payee("Bob", "DE-222"), payee("Ann", "DE-111")]),
        ([payee("Bob", MASK)], [payee("Bob", "DE-222")]),
        ([payee("Anne", MASK), payee("Bob", MASK)], [payee("Anne", "DE-111"), payee("Bob", "DE-222")]),
        ([payee("Cy", "DE-333"), payee("Ann", MASK)], [payee("Cy", "DE-333"), payee("Ann", "DE-111")]),
    ],
)
def test_a_masked_item_keeps_its_own_value_when_the_list_is_changed(edited, kept):
    original = [payee("Ann", "DE-111"), payee("Bob", "DE-222")]
    assert restored(edited, original, Mask(values=["DE-111", "DE-222"])) == kept


def test_items_that_look_alike_are_kept_in_order_and_none_is_guessed():
    mask, original = Mask(values=["DE-111", "DE-222"]), ["DE-111", "plain", "DE-222"]
    assert restored([MASK, MASK, "plain", "new"], original, mask) == ["DE-111", "DE-222", "plain", "new"]
    assert restored(MASK, "Pay DE-111 now", mask) == "DE-111"
    with pytest.raises(Refusal, match="not clear"):
        restored([MASK], original, mask)


def test_a_value_that_is_itself_json_is_masked(api):
    value = '{"key": "sk-abcdef123"}'
    session = api.chat(api.tool("login", sensitive=["creds"]))
    session.turn(chat(("login", {"creds": value})), text=value)
    assert "abcdef123" not in session.export("json")


def test_a_value_that_is_also_in_a_pattern_or_a_default_spoils_no_export(api):
    parameters = schema(pin={}, code={"pattern": "^[100-999]+$"}, limit={"type": "integer", "default": 100})
    session = api.chat(api.mock("pay", parameters=parameters, sensitive=["pin"]))
    session.turn(chat(("pay", {"pin": "100"})))

    [request, _] = api.imported(session.export("json")).read().of("request")

    assert request["setup"]["tools"][0]["parameters"] == schema(pin={}, code={}, limit={"type": "integer"})
