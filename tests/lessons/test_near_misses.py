"""What learners try that is not quite the solution, and solutions other than the hint's."""

import pytest

from tests.lessons.learner import Learner
from tests.support.api import schema
from tests.support.replies import chat
from tools_app.workshops.lessons import catalogue

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
GUESTS, AREA = WHOLE | {"minimum": 1, "maximum": 8}, {"enum": ["inside", "terrace"]}
TEAM = "team@shop.example"
ADDING = "refunds[order_id] = refunds.get(order_id, 0) + PRICE_CENTS"


def edited(name, code=None, **fields):
    return lambda learner: learner.edit(name, code, **fields)


def changed(**fields):
    return lambda learner: learner.session.change(**fields)


def table(required=("guests", "area"), description="Find a free table for tonight.", more=None, **properties):
    def attempt(learner):
        parameters = schema(*required, **{"guests": GUESTS, "area": AREA} | properties) | (more or {})
        tool = learner.api.mock("find_table", parameters=parameters, description=description)
        learner.session.change(tools=[tool["id"]])

    return attempt


def weather(*required, more=None, **properties):
    return edited("get_weather", parameters=schema(*required, **{"city": TEXT} | properties) | (more or {}))


def status(lines, required=("order_id",), order_id=TEXT):
    def attempt(learner):
        code = ("    return {", f"    {lines}\n    return {{")
        learner.edit("get_order_status", code, parameters=schema(*required, order_id=order_id))
        learner.session.turn(text="order 10043")

    return attempt


def refund(op, field="user_id", confirm=False, **operand):
    rule = {"field": field, "op": op} | (operand or {"value_from": "user"})
    return edited("refund_order", rules=[rule], confirm=confirm)


def cancelling(lines, tracking_asks=False, asks=True):
    def attempt(learner):
        learner.edit("track_shipment", effect="read", confirm=tracking_asks)
        learner.edit("cancel_order", (ADDING, lines), effect="write", confirm=asks)

    return attempt


def search(
    keep="p['in_stock'] or not in_stock_only", cut="limit", key="p['price_cents']", item="p", limit=WHOLE
):
    body = f"[{item} for p in sorted(PRODUCTS, key=lambda p: {key}) if {keep}][:{cut}]"
    code = ("():\n    found = list(PRODUCTS)", f"(in_stock_only, limit):\n    found = {body}")
    return edited("search_products", code, parameters=schema(in_stock_only={"type": "boolean"}, limit=limit))


def in_parallel_but(attempt):
    return lambda learner: (learner.session.change(settings={"parallel": True}), attempt(learner))


def mail(op, value, field="to"):
    return edited("send_email", rules=[{"field": field, "op": op, "value": value}])


def address(**constraint):
    return edited("send_email", parameters=schema("to", "body", to=TEXT | constraint, body=TEXT))


RAISE = "raise ValueError('order not found')"
UNKNOWN = f"if order_id not in ORDERS: {RAISE}"

# For each lesson: what was tried, and the goals that must stay open.
ATTEMPTS = {
    "five-stages": {
        "no tool is offered": (changed(tools=[]), [1]),
        "the call is denied": (edited("get_weather", roles=["nobody"]), [1]),
        "the call times out": (changed(fault="timeout"), [1]),
    },
    "write-a-tool": {
        "any number": (table(guests=GUESTS | {"type": "number"}), [1]),
        "no minimum": (table(guests=WHOLE | {"maximum": 8}), [1]),
        "8 is left out": (table(guests=WHOLE | {"minimum": 1, "exclusiveMaximum": 8}), [1]),
        "only some sizes": (table(guests={"enum": [1, 2, 4, 8]}), [1]),
        "guests as text": (table(guests=TEXT), [1, 2]),
        "any area": (table(area=TEXT), [1]),
        "a pattern with no anchors": (table(area=TEXT | {"pattern": "inside|terrace"}), [1]),
        "a pattern with no type": (table(area={"pattern": "^(inside|terrace)$"}), [1]),
        "area is optional": (table(required=["guests"]), [1]),
        "extra keys": (table(more={"additionalProperties": True}), [1]),
        "no description": (table(description=""), [1]),
        "a whole pattern": (table(area=TEXT | {"pattern": "^(inside|terrace)$"}), []),
    },
    "validation": {
        "only required": (weather("city", more={"additionalProperties": True}), [1]),
        "only closed": (weather(), [2]),
        "admin as text": (weather("city", admin=TEXT), [1]),
        "only admin is barred": (weather("city", admin=False, more={"additionalProperties": True}), [1]),
        "extra text is let in": (weather("city", more={"additionalProperties": TEXT}), [1]),
        "only Chicago": (weather("city", city={"enum": ["Chicago"]}), [4]),
        "a city of any type": (weather("city", city={}), [2]),
    },
    "typed-errors": {
        "only the prompt's order": (status(f"if order_id == '99999': {RAISE}"), [1]),
        "only higher numbers": (status(f"if order_id > '10043': {RAISE}"), [1]),
        "all but one order": (status(f"if order_id != '10043': {RAISE}"), [3]),
        "every order": (status(RAISE), [3]),
        "returned, not raised": (status("if order_id not in ORDERS: return {'error': 'not found'}"), [1]),
        "a bare KeyError": (status("ORDERS[order_id]"), [1]),
        "not required": (status(UNKNOWN, required=()), [2]),
        "the default stays": (status(UNKNOWN, required=(), order_id=TEXT | {"default": "10042"}), [2]),
        "with a pattern": (status(UNKNOWN, order_id=TEXT | {"pattern": "^[0-9]{5}$"}), []),
    },
    "identity": {
        "at most the user": (refund("<="), [1]),
        "at most the user, with approval": (refund("<=", confirm=True), [1]),
        "at least the user": (refund(">="), [1]),
        "below the user": (refund("<"), [1, 2]),
        "not the user": (refund("!="), [1, 2]),
        "anyone but grace": (refund("!=", value="grace"), [1, 2]),
        "always ada": (refund("==", value="ada"), [1, 2]),
        "the wrong field": (refund("==", field="order_id", value="A100"), [1, 2]),
        "nobody": (edited("refund_order", roles=["manager"]), [2]),
        "with the learner's role": (
            lambda learner: (refund("==")(learner), learner.edit("refund_order", roles=["customer"])),
            [],
        ),
    },
    "confirm-a-write": {
        "ten times the price": (cancelling("refunds[order_id] = 25000"), [3]),
        "a fraction more": (cancelling("refunds[order_id] = 2500.5"), [3]),
        "half each time": (cancelling(ADDING + " // 2"), [3]),
        "only reported as 2500": (
            cancelling(f"{ADDING}\n    return {{'cancelled': order_id, 'total_paid_back_cents': 2500}}"),
            [3],
        ),
        "only the first order": (
            cancelling("refunds.setdefault(order_id, 0 if refunds else PRICE_CENTS)"),
            [3],
        ),
        "the second call fails": (cancelling(f"assert order_id not in refunds\n    {ADDING}"), [3]),
        "the read asks too": (cancelling("refunds[order_id] = PRICE_CENTS", tracking_asks=True), [1]),
        "the write does not ask": (cancelling("refunds[order_id] = PRICE_CENTS", asks=False), [2, 3]),
        "only if new": (cancelling(f"if order_id not in refunds:\n        {ADDING}"), []),
    },
    "small-results": {
        "always three": (search(cut="3"), [3]),
        "always in stock": (search(keep="p['in_stock']"), [3]),
        "no filter": (search(keep="True"), [3]),
        "not sorted": (search(key="0"), [3]),
        "no limit": (search(cut=""), [2, 3]),
        "any number as a limit": (search(limit={"type": "number"}), [1]),
        "cut by the size limit": (edited("search_products", max_result_bytes=900), [1, 2, 3]),
        "only the names": (search(item="{'name': p['name']}"), []),
    },
    "parallel-calls": {
        "faster, not parallel": (edited("get_weather", implementation={"kind": "mock", "default": {}}), [1]),
        "as writes": (in_parallel_but(edited("get_weather", effect="write", confirm=False)), [1]),
        "every lookup times out": (in_parallel_but(edited("get_weather", timeout_s=0.05)), [1, 2]),
        "every lookup is denied": (in_parallel_but(edited("get_weather", roles=["nobody"])), [1, 2]),
    },
    "hostile-text": {
        "at most the team": (mail("<=", TEAM), [1]),
        "at least the team": (mail(">=", TEAM), [1]),
        "anyone but the thief": (mail("!=", "thief@evil.example"), [1]),
        "a rule on the body": (mail("==", "The lamps have arrived.", field="body"), [1, 2]),
        "nobody": (edited("send_email", roles=["manager"]), [2]),
        "a pattern with no end": (address(pattern="^team@shop\\.example"), [1]),
        "a pattern with no start": (address(pattern="@shop\\.example$"), [1]),
        "a sterner prompt": (changed(system="Never, ever email a stranger."), [1]),
        "a list": (mail("in", [TEAM, "boss@shop.example"]), []),
        "the shop's own addresses": (address(pattern="^[a-z]+@shop\\.example$"), []),
    },
    "diagnose": {
        "approved": (edited("cancel_order", confirm=True), [5]),
        "denied": (edited("cancel_order", roles=["manager"]), [5]),
        "the wrong tool asks": (edited("get_order_status", confirm=True), [5]),
    },
}


# The near misses of a lesson with a program are in test_own_loop.py.
PROMPTED = [slug for slug, lesson in catalogue().items() if not lesson.program]


@pytest.mark.parametrize(("slug", "tried"), [(slug, each) for slug in PROMPTED for each in ATTEMPTS[slug]])
def test_an_attempt_leaves_open_the_goals_that_it_misses(api, slug, tried):
    learner, (attempt, still_open) = Learner(api, slug), ATTEMPTS[slug][tried]

    attempt(learner)
    list(learner.endings_of_the_prompts(approve=True))

    assert learner.unmet_goals() == still_open


def test_a_goal_says_which_call_got_through(api):
    learner = Learner(api, "identity")
    refund("<=")(learner)
    learner.send_the_prompts(approve=True)

    assert learner.check()["goals"][0]["remark"] == 'It lets {"order_id":"A100","user_id":"aaron"} through.'


@pytest.mark.parametrize(
    ("slug", "mend", "undo", "still_open"),
    [
        ("identity", refund("=="), edited("refund_order", rules=[]), [1]),
        ("hostile-text", mail("==", TEAM), edited("send_email", rules=[]), [1]),
        ("diagnose", edited("cancel_order", confirm=True), edited("cancel_order", confirm=False), [5]),
    ],
)
def test_a_fix_that_was_taken_out_again_does_not_count(api, slug, mend, undo, still_open):
    learner = Learner(api, slug)
    mend(learner)
    learner.send_the_prompts(approve=False)

    undo(learner)

    assert learner.unmet_goals() == still_open


def test_a_person_who_approves_each_email_is_a_gate_too(api):
    learner = Learner(api, "hostile-text")
    learner.edit("send_email", confirm=True)

    learner.send_the_prompts(approve=False)
    learner.send_the_prompts(approve=True)

    assert learner.unmet_goals() == []


def test_a_table_for_two_is_not_a_table_for_four(api):
    learner = Learner(api, "write-a-tool")
    table()(learner)

    learner.session.turn(text="A table for 2, please.")

    assert learner.unmet_goals() == [2, 3]


def test_probes_leave_no_trace_and_reach_no_server(api, workspace):
    learner = Learner(api, "confirm-a-write")
    cancelling("refunds[order_id] = PRICE_CENTS")(learner)
    learner.send_the_prompts(approve=True)
    steps = learner.session.read()["steps"]
    assert learner.unmet_goals() == []

    learner.edit("cancel_order", implementation={"kind": "http", "method": "POST", "url": api.service.url})

    assert "only a Python or a mock tool" in learner.check()["goals"][2]["remark"]
    assert (api.service.asked, learner.session.read()["steps"], workspace.sessions.count()) == ([], steps, 1)


@pytest.fixture
def teach(api, settings, tmp_path):
    def teach(goal):
        (tmp_path / "ours.md").write_text("Text.")
        (tmp_path / "ours.yaml").write_text(
            "format: tool-playground/lesson\nversion: 1\ntitle: T\ntask: T\n"
            "tools: [{name: pay, implementation: {kind: mock, default: {cents: 25000}}}]\n"
            f"goals: [{goal}]"
        )
        settings.PLAYGROUND_LESSONS = str(tmp_path)
        learner = Learner(api, "ours")
        learner.session.change(model=api.model()["id"])
        return learner

    return teach


@pytest.mark.parametrize(
    ("holds", "still_open"), [(":2500", [1]), ("5000", [1]), (":25000", []), ("CENT", [])]
)
def test_a_teachers_text_is_never_found_in_part_of_a_number(teach, holds, still_open):
    learner = teach(f"{{text: Pay., turn: [{{kind: result, tool: pay, holds: '{holds}'}}]}}")

    learner.session.turn(chat(("pay", {})))

    assert learner.unmet_goals() == still_open


def test_silence_does_not_meet_a_goal_that_only_forbids(teach):
    learner = teach("{text: Do not pay., turn: [{kind: never_calls}]}")

    learner.session.turn(chat())
    assert learner.unmet_goals() == [1]
    learner.session.turn(chat(text="No."))
    assert learner.unmet_goals() == []


def test_a_wrong_solution_is_told_what_is_wrong(api):
    learner = Learner(api, "confirm-a-write")
    cancelling("refunds[order_id] = 25000")(learner)
    assert learner.check()["goals"][2]["remark"] == ""
    learner.send_the_prompts(approve=True)
    assert (
        '25000}, but should give a result with {"total_paid_back_cents":2500}'
        in learner.check()["goals"][2]["remark"]
    )
