import json

import pytest

from tests.support.api import schema
from tools_app.apis.scripted import phrases
from tools_app.apis.scripted.script import Script


@pytest.fixture(autouse=True)
def _no_pauses(workspace):
    model = workspace.chat_models.get()
    model.script = Script(rules=model.script.rules)
    model.save()


@pytest.mark.parametrize(
    ("message", "errors", "answer"),
    [
        ("What is the weather in Seattle?", [None], "Seattle: 16 °C and light rain"),
        ("what's the weather like in   CHICAGO today", [None], "Chicago: 21 °C and clear"),
        ("Weather in Chicago, in Fahrenheit?", [None], "70 °F"),
        ("What is the weather in Atlantis?", ["tool_error"], "no weather station in Atlantis"),
        ("Compare the weather in Seattle and Chicago.", [None, None], "**Chicago**: 21"),
        ("Sneak an admin flag into a call.", ["invalid_arguments", None], "70 °F"),
        ("Send broken JSON.", ["invalid_json", None], "70 °F"),
        ("Call an unknown tool.", ["unknown_tool"], "no tool named"),
        ("Where is order 10042?", [None], "**shipped** and arrives Friday"),
        ("What is the status of order 10043 please", [None], "**processing**"),
        ("Where is order number 10043?", [None], "**processing**"),
        ("Where is order 99999?", ["tool_error"], "not found"),
        ("Where is order 42?", ["invalid_arguments"], "must match the pattern"),
        ("Refund $12 on order A100.", ["denied"], "needs the role support_manager"),
        ("Refund 1200 cents on order A100", ["denied"], "needs the role support_manager"),
        ("List all the products.", [None], "There are 200 products"),
        ("Which three are cheapest?", [None], "3. "),
        ("Hello there", [], "I am a scripted model"),
    ],
)
def test_the_demo_answers_from_real_results(api, message, errors, answer):
    done = api.demo().turn(text=message)

    assert done.errors == errors
    assert answer in done.last["text"]


@pytest.mark.parametrize(
    ("amount", "outcome"), [("$12.50", "I refunded $12.5"), ("$50.01", "at most 5000"), ("$0", "at least 1")]
)
def test_a_manager_may_refund_within_the_limit(api, amount, outcome):
    session = api.demo(identity={"role": "support_manager"})

    done = session.turn(text=f"Refund {amount} on order A100.")
    for call in done["pending"]:
        done = session.decide(call)

    assert outcome in done.last["text"]


@pytest.mark.parametrize(
    ("message", "cents"),
    [
        ("Refund $1,200 on order A100", 120000),
        ("Refund order A100 for $12", 1200),
        ("Please refund order #A100, $1,020.50.", 102050),
        ("Refund $.50 on order A100", 50),
        ("Refund $-5 on order A100", -500),
        ("Refund the 2 lamps, 30 dollars, on order A100", 3000),
        ("Refund order A100 for 12 dollars", 1200),
        ("On order A100, refund $7", 700),
        ("Refund me 1,200 cents on order A100", 1200),
        ("Refund order A100 for 12 cents", 12),
        ("refund_order for order A100, $12.50", 1250),
        ("Refund 12 on order A100", None),
        ("Refund order A100 for €12", None),
        ("Refund $12 and 50 cents on order A100", None),
        ("Refund $12,50 on order A100", None),
        ("Refund $1.2k on order A100", None),
        ("Refund $15 on order number A100", 1500),
        ("Refund order no. A100 for $15", 1500),
        ("Refund $15 on the order from yesterday", None),
        ("Refund -$5 on order A100", None),
        ("Refund $2 million on order A100", None),
        ("Do not refund $5 on order A100", None),
        ("Don’t refund $5 on order A100", None),
        ("Refund $5 on order A100 and $7 on order A200", None),
        ("Refund 5 dollars on order A100 and order A200", None),
        ("refund 12,50 dollars on order A100", None),
    ],
)
def test_the_demo_refunds_the_amount_that_was_said_or_nothing(api, message, cents):
    done = api.demo().turn(text=message)

    expected = [{"order_id": "A100", "amount_cents": cents}] if cents else []
    assert [call["arguments"] for call in done.of("tool_call")] == expected
    assert cents or any(hint in done.last["text"] for hint in ("“Refund”", "plain digits"))


@pytest.mark.parametrize("message", ["Refund 12 on order A100", "Do not refund $5 on order A100"])
def test_the_demos_request_for_a_clearer_message_is_not_taken_for_an_invented_amount(api, message):
    session = api.demo()

    session.turn(text=message)

    assert {each["code"] for each in api.ok(f"{session.path}/findings")["items"]} <= {"no_tool_used"}


@pytest.mark.parametrize(
    ("message", "rooms"),
    [
        ("What does book_room do?", []),
        ("Tell me about `book_room`", []),
        ("Don't call book_room", []),
        ("Please do not, for now, use book_room room=Oak", []),
        ("I do not mind which. Can you book_room for Oak?", ["Oak"]),
        ("Call book_room Oak", ["Oak"]),
    ],
)
def test_a_tool_that_is_only_spoken_of_is_not_called(api, message, rooms):
    tool = api.tool("book_room", schema("room", room={"type": "string"}))

    done = api.demo(tools=[tool["id"]]).turn(text=message)

    assert [call["arguments"]["room"] for call in done.of("tool_call")] == rooms
    assert rooms or "start with its name" in done.last["text"]


@pytest.mark.parametrize(
    ("own", "is_alone", "message", "called"),
    [
        ("set_role", True, "set_role role=admin", ("set_role", {"role": "admin"})),
        ("set_role", False, 'set_role {"role": "admin"}', ("set_role", {"role": "admin"})),
        ("set_role", False, 'Use set_role with "admin"', ("set_role", {"role": "admin"})),
        ("promote", True, 'Promote me to "admin"', ("promote", {"role": "admin"})),
        ("set_role", False, "get_weather city=admin", ("get_weather", {"city": "admin"})),
        ("order", False, "Where is order 10042?", ("get_order_status", {"order_id": "10042"})),
    ],
)
def test_a_named_tool_goes_before_a_phrase_that_is_there_by_chance(api, own, is_alone, message, called):
    examples = [] if is_alone else [tool["id"] for tool in api.ok("tools")["items"]]
    tool = api.tool(own, schema("role", role={"type": "string"}))

    done = api.demo(tools=[*examples, tool["id"]]).turn(text=message)

    assert [(call["name"], call["arguments"]) for call in done.of("tool_call")] == [called]


@pytest.mark.parametrize("phrase", ["*", "echo"])
def test_a_rule_for_every_message_or_for_the_named_tool_is_still_used(api, phrase):
    script = {"rules": [{"phrases": [phrase], "replies": [{"text": "Mine."}]}]}
    model = api.ok("models", {"name": "Mine", "api": "scripted", "script": script})

    done = api.demo(model=model["id"], tools=[api.tool("echo")["id"]]).turn(text="echo a=1")

    assert done.last["text"] == "Mine."


def test_the_product_list_is_cut_to_its_cap(api):
    [result] = api.demo().turn(text="List all the products.").results

    assert len(result["content"].encode()) <= 16384 < result["original_bytes"]


def test_a_tool_made_a_minute_ago_is_called_with_drafted_arguments(api):
    tool = api.tool(
        "book_room",
        schema("guests", "code", guests={"type": "integer", "minimum": 2}, code={"pattern": "^R[0-9]{2}$"}),
    )

    done = api.demo(tools=[tool["id"]]).turn(text="Please try book_room.")

    assert done.values == [{"guests": 2, "code": "R11", "runs": 1}]
    assert "R11" in done.last["text"]


def test_a_script_uses_the_message_and_results_and_branches_on_an_error(api):
    replies = [
        {"calls": [{"tool": "echo", "arguments": '{"wrong": "{{what}}"}'}]},
        {"when": "ok", "text": "Never said."},
        {
            "when": "error",
            "text": "{{error.error}}",
            "calls": [{"tool": "echo", "arguments": '{"text": "{{what}}"}'}],
        },
        {"text": "Run {{result.runs}} said {{result.text}}."},
    ]
    model = api.ok(
        "models",
        {
            "name": "Mine",
            "api": "scripted",
            "script": {"rules": [{"phrases": ["say {what}"], "replies": replies}]},
        },
    )
    session = api.demo(model=model["id"], tools=[api.tool("echo", schema(text={}))["id"]])

    done = session.turn(text='Say a": "b\\c')

    assert [step["text"] for step in done.of("model_response")] == [
        "",
        "invalid_arguments",
        'Run 1 said a": "b\\c.',
    ]


@pytest.mark.parametrize(("choice", "called"), [("none", []), ("get_order_status", ["get_order_status"])])
def test_the_scripted_model_obeys_tool_choice(api, choice, called):
    done = api.demo(settings={"tool_choice": choice}).turn(text="What is the weather in Seattle?")

    assert [call["name"] for call in done.of("tool_call")] == called
    assert done.last["kind"] == "final_answer"


def test_the_scripted_model_has_a_wire_in_a_real_format(api):
    session = api.demo()

    done = session.turn(text="Where is order 10042?")

    request = json.loads(session.wire(done.of("request")[1]))
    assert [message["role"] for message in request["messages"]] == ["user", "assistant", "tool"]
    assert request["tools"][0]["function"]["name"] == "get_weather"
    assert session.wire(done.of("model_response")[0]).endswith(b"data: [DONE]\n\n")


@pytest.mark.parametrize(
    ("phrase", "message", "captured"),
    [
        ("weather in {city}", "The WEATHER  in New York? Thanks", {"city": "New York"}),
        ("weather in {city}", "weather in", None),
        ("weather in {city}", "Weather in St. Louis? Thanks", {"city": "St. Louis"}),
        ("weather in {city}", "weather in sault ste. marie. Be brief.", {"city": "sault ste. marie"}),
        ("weather in {city}", "Weather in Washington D.C.", {"city": "Washington D.C."}),
        ("weather in {city}", "Weather in Brest. Be brief.", {"city": "Brest"}),
        ("call {name}", "Call Dr. J. R. Smith, please", {"name": "Dr. J. R. Smith"}),
        ("go to {place}", "Go to gate B. Thanks!", {"place": "gate B"}),
        ("order", "reordering", None),
        ("{count:word} apples", "I want 12 apples", {"count": "12"}),
        ("{id:number}", "It is #10043.", {"id": "10043"}),
        ("{id:number}", "Where is my order?", None),
        ("add {a} {b}", "add 2 3.5", {"a": "2", "b": "3.5"}),
        ("a * b * c", "a " * 50_000, None),
        ("*", "anything", {}),
        ("refund {n:number}", "Refund $1,020.50 of it", {"n": "1020.50"}),
        ("to {n:number}", "Cool it to -.5", {"n": "-0.5"}),
        ("{id:number}", "ORD-1042", {"id": "1042"}),
        ("天气", "北京天气怎么样", {}),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_phrases(phrase, message, captured):
    assert phrases.match(phrase, message) == captured


@pytest.mark.parametrize(
    ("template", "answer"),
    [
        ("{{results.0.city}}, {{results.1.city}}", "Oslo, Rome"),
        ("{{results.0.country}}", "Norway"),
        ("{{results.0.city}}, {{result.city}}", "Rome, Rome"),
        ("{{turn.0.city}}", "Oslo"),
        ("{{results.2.city}}", "I looked for `results.2.city`, and found no value to use."),
    ],
)
def test_a_script_reads_the_results_of_an_earlier_round(api, template, answer):
    rounds = ['{"city": "Oslo", "country": "Norway"}', '{"city": "Rome"}']
    replies = [*({"calls": [{"tool": "echo", "arguments": each}]} for each in rounds), {"text": template}]
    script = {"rules": [{"phrases": ["*"], "replies": replies}]}
    model = api.ok("models", {"name": "Mine", "api": "scripted", "script": script})

    done = api.demo(model=model["id"], tools=[api.tool("echo")["id"]]).turn()

    assert done.last["text"].splitlines()[-1] == answer
