import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.api import schema
from tools_app import limits
from tools_app.apis.scripted.typed_values import calls_named
from tools_app.loop.setup import ToolSpec

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
SCHEMAS = {
    "quote": schema("speed", "kg", speed={"enum": ["slow", "overnight", "next_day"]}, kg={"type": "number"}),
    "book": schema(
        "city",
        "adults",
        city=TEXT,
        adults=WHOLE,
        children=WHOLE,
        day=TEXT | {"format": "date"},
        breakfast={"type": "boolean"},
        tags={"type": "array", "items": TEXT},
    ),
    "refund": schema("order_id", "amount_cents", order_id=TEXT | {"pattern": "^A"}, amount_cents=WHOLE),
    "add": schema("a", "b", a=WHOLE, b=WHOLE),
    "ship": schema(
        "address",
        address=schema("city", "zip", city=TEXT, zip=TEXT),
        speed=TEXT,
        items={"type": "array", "items": schema(sku=TEXT, count=WHOLE)},
        **{"page[size]": WHOLE},
    ),
    "note": schema("text", text={"anyOf": [TEXT, {"type": "null"}]}),
}
TOOLS = [
    ToolSpec(name=name, parameters=each, implementation={"kind": "mock"}) for name, each in SCHEMAS.items()
]


@pytest.mark.parametrize(
    ("message", "typed", "made_up"),
    [
        ('quote {"kg": 4}', {"kg": 4}, ["speed"]),
        ('Call quote with:\n{\n "kg": "4",\n "x": 1\n}, thanks', {"kg": "4", "x": 1}, ["speed"]),
        ("quote kg=4", {"kg": 4}, ["speed"]),
        ("quote(kg=4.5, speed='slow')", {"kg": 4.5, "speed": "slow"}, []),
        ("Quote kg: 4, speed: overnight.", {"kg": 4, "speed": "overnight"}, []),
        ("quote kg=heavy,speed=warp admin=true", {"kg": "heavy", "speed": "warp", "admin": True}, []),
        ("quote for 4 kg, overnight", {"kg": 4, "speed": "overnight"}, []),
        ("For 1,200.5kg, next day, give me a quote.", {"kg": 1200.5, "speed": "next_day"}, []),
        ("quote kg=0 overnight", {"kg": 0, "speed": "overnight"}, []),
        ("Please try quote.", {}, ["speed", "kg"]),
        ("book city=New York adults=2 tags=a,b", {"city": "New York", "adults": 2, "tags": ["a", "b"]}, []),
        ("book 3 children 2 adults in St. Louis", {"city": "St. Louis", "adults": 2, "children": 3}, []),
        ("book children 3 adults 2", {"adults": 2, "children": 3}, ["city"]),
        (
            "book Oslo on 2030-02-01, no breakfast",
            {"city": "Oslo", "day": "2030-02-01", "breakfast": False},
            ["adults"],
        ),
        ("book for 2 in Łódź with breakfast", {"city": "Łódź", "adults": 2, "breakfast": True}, []),
        ("refund order_id=10042 amount_cents=-5", {"order_id": "10042", "amount_cents": -5}, []),
        ("refund 500 cents on order A100", {"order_id": "A100", "amount_cents": 500}, []),
        ("refund order 10042 for 500", {"order_id": "10042", "amount_cents": 500}, []),
        ("refund order A100 for $12", {"order_id": "A100", "amount_cents": 1200}, []),
        ("quote speed=next day kg=1,200", {"speed": "next_day", "kg": 1200}, []),
        ("quote speed=next week, kg=4", {"speed": "next week", "kg": 4}, []),
        ("quote speed=slow for 4 kg", {"speed": "slow", "kg": 4}, []),
        ("book city=San Jose for 2 adults", {"city": "San Jose", "adults": 2}, []),
        ("book(adults=2, city=rio de janeiro)", {"city": "rio de janeiro", "adults": 2}, []),
        ("book city=St. Louis and adults=2", {"city": "St. Louis", "adults": 2}, []),
        ("book adults=2 tags=sea view, quiet", {"adults": 2, "tags": ["sea view", "quiet"]}, ["city"]),
        ("note text=milk, salt and pepper, please", {"text": "milk, salt and pepper"}, []),
        ("Try `note text=milk`", {"text": "milk"}, []),
        ("note text=buy milk. Be brief.", {"text": "buy milk"}, []),
        ("ship speed=next day page[size]=5", {"speed": "next day", "page[size]": 5}, ["address"]),
        ("ship address.city=Oslo Address[zip]=0150", {"address": {"city": "Oslo", "zip": "0150"}}, []),
        (
            "ship items[0].sku=7 items.0.count=2 items[1].sku=B",
            {"items": [{"sku": "7", "count": 2}, {"sku": "B"}]},
            ["address"],
        ),
        ("add 2 and 3", {"a": 2, "b": 3}, []),
        ('note "buy milk"', {"text": "buy milk"}, []),
        ('note {"text": "add a quote"}', {"text": "add a quote"}, []),
        ("note text=https://a.test/?q=1", {"text": "https://a.test/?q=1"}, []),
    ],
)
def test_the_values_in_a_message_are_used_and_the_rest_are_admitted(message, typed, made_up):
    [call] = calls_named(message, TOOLS)

    sent = json.loads(call.arguments)
    assert ({name: sent[name] for name in sent if name not in call.made_up}, call.made_up) == (typed, made_up)


def test_a_nested_value_that_is_missing_is_admitted_by_its_path():
    [call] = calls_named("ship address.city=Oslo", TOOLS)

    [address] = json.loads(call.arguments).values()
    assert (address["city"], list(address), call.made_up) == ("Oslo", ["city", "zip"], ["address.zip"])


def test_each_named_tool_gets_its_own_values_and_broken_json_stays_broken():
    calls = calls_named('add a=1 b=2, add {"a": 3, "b": 4}, then quote {"kg": four} for that quote', TOOLS)

    assert [(call.name, call.arguments) for call in calls] == [
        ("add", '{"a": 1, "b": 2}'),
        ("add", '{"a": 3, "b": 4}'),
        ("quote", '{"kg": four}'),
    ]


@given(
    st.sampled_from(list(SCHEMAS)),
    st.lists(st.sampled_from([*"=:,.\"'[]}() \n-٣²", "kg", "tags", "text", "items", "0", "4", "1e999"])),
)
def test_any_words_give_readable_arguments(name, pieces):
    for call in calls_named(f"{name} {''.join(pieces)}", TOOLS):
        assert set(SCHEMAS[name]["required"]) <= json.loads(call.arguments).keys()


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        "a=",
        'a="\\',
        "a=[",
        "a=' ",
        "a=“ ",
        "1,",
        "A ",
        "add a=1 ",
        "{",
        "a=b A ",
        "a=,b",
        "a.",
        "a[a]",
        "city=a b ",
        " ",
    ],
)
def test_the_longest_message_is_read_quickly(piece):
    started = time.process_time()

    list(calls_named("book " + piece * (limits.MESSAGE_CHARS // len(piece)), TOOLS))

    assert time.process_time() - started < 1


def test_the_model_says_which_values_it_made_up_and_only_then(api):
    model = api.ok("models", {"name": "Bare", "api": "scripted"})
    session = api.demo(model=model["id"], tools=[api.tool("quote", SCHEMAS["quote"])["id"]])

    partly, wholly = session.turn(text="quote kg=4"), session.turn(text="quote for 5 kg, overnight")
    session.change(settings={"tool_choice": "quote"})
    forced = session.turn(text="What do 6 kg cost?")

    assert [done.values[0]["kg"] for done in (partly, wholly, forced)] == [4, 5, 6]
    assert partly.of("model_response")[0]["text"].startswith("I made up `speed` for `quote`.")
    assert wholly.of("model_response")[0]["text"] == ""
