"""A run and a change to it, side by side as a trial."""

import json

import pytest

from tests.support.api import Chat, schema
from tests.support.forms import form_values
from tests.support.pictures import encoded, png
from tests.support.replies import chat
from tests.support.reruns import (
    ADMISSION,
    CENTS,
    CLAIM,
    DECLINED,
    FIX,
    ORDER,
    TOOLS,
    failed_refund,
    good_lookup,
    heeds_the_fix,
    transcript,
)
from tests.support.runs import said, used, user
from tests.support.service import Service, as_json
from tests.support.trials import passed
from tools_app import limits
from tools_app.loop.faults import HOSTILE_TEXT
from tools_app.models import Trial
from tools_app.refusal import Refusal
from tools_app.trials.repeats import gathering

pytestmark = pytest.mark.postgres


@pytest.fixture
def failure(api):
    api.model()
    api.service.otherwise = heeds_the_fix
    return api.imported(failed_refund())


def repeat(session, step, **fields):
    return session.api.ok(f"{session.path}/repeat", {"at": step["seq"], "repeat": 4} | fields)


def run(api, trial):
    return api.ok(f"trials/{trial['id']}/run", {})


def attempts(api, trial):
    return api.ok(f"trials/{trial['id']}/attempts")["items"]


def test_a_fix_moves_the_rate_and_nothing_is_sent_before_the_trial_is_run(api, failure):
    trial = repeat(failure, failure.read().last, system=FIX)
    assert (trial["status"], trial["requests"], api.service.asked) == (None, [8, 64], [])
    assert trial["plan"]["cases"][0]["checks"] == [{"kind": "no_problems", "codes": ["ignored_error"]}]

    done = run(api, trial)

    [moved] = done["against_baseline"]
    assert (passed(done), done["verdict"], len(api.service.asked)) == ([0, 4], "passed", 8)
    assert (moved["before"], moved["after"], moved["is_noise"], moved["repeats_to_settle"]) == (
        0,
        1,
        False,
        None,
    )


def test_the_model_gets_what_a_single_rerun_would_give_it(api, failure):
    step, model = failure.read().last, api.ok("models")["items"][-1]["id"]
    failure.fork(step, model=model)

    run(api, repeat(failure, step, repeat=1))

    def without_ids(request):
        calls = [call["function"] for each in request["messages"] for call in each.get("tool_calls", [])]
        texts = [(each["role"], each["content"]) for each in request["messages"]]
        return (
            texts,
            [(call["name"], json.loads(call["arguments"])) for call in calls],
            request | {"messages": 0},
        )

    once, *repeated = (without_ids(each.json) for each in api.service.asked)
    assert (repeated, len(once[0])) == ([once, once], 8)


def test_a_small_difference_is_called_noise_with_the_repeats_that_would_settle_it(api, failure):
    [moved] = run(api, repeat(failure, failure.read().last, system=FIX, repeat=2))["against_baseline"]

    assert (moved["is_noise"], moved["repeats_to_settle"]) == (True, 4)


def test_from_the_message_the_calls_get_the_recorded_results_and_a_new_description_counts(api, failure):
    done = run(api, repeat(failure, failure.read().of("user_message")[1], descriptions={"refund_order": FIX}))

    one = Chat(api, attempts(api, done)[0]["session"]).read()
    assert (passed(done), [each["content"] for each in one.results], one.of("execution")) == (
        [0, 4],
        [CENTS, DECLINED],
        [],
    )
    assert [each.get("given", False) for each in one.of("request")] == [True, False, False, False]


def test_only_the_changed_set_up_gets_a_reworded_result(api, failure):
    edit = {"content": f"Not refunded. {FIX}"}

    assert passed(run(api, repeat(failure, failure.read().results[1], edit=edit))) == [0, 4]


@pytest.mark.parametrize("is_in_the_result", [False, True])
def test_a_fix_that_was_tried_once_is_set_against_the_run_before_it(api, failure, client, is_in_the_result):
    model, result = api.ok("models")["items"][-1]["id"], failure.read().results[1]
    fix = {"edit": {"content": f"Failed. {FIX}"}} if is_in_the_result else {"system": FIX}
    tried = failure.fork(result, model=model, **fix)
    again = tried.fork(tried.read().last)

    from_the_end, step = repeat(again, again.read().last), f"/{again.path}/steps/{again.read().last['seq']}"
    typed = form_values(client.get(f"{step}/rerun/")) | {"fork-start": 5, "fork-repeat": 4}
    from_the_message = api.ok(client.post(f"{step}/repeat/", typed).url.strip("/"))

    assert from_the_end["plan"]["cases"][0]["checks"] == [{"kind": "no_problems", "codes": ["ignored_error"]}]
    assert (
        from_the_end["name"] == f"Refund A1. · changed: {'a result' if is_in_the_result else 'system prompt'}"
    )
    assert [passed(run(api, each)) for each in (from_the_end, from_the_message)] == [[0, 4]] * 2


def test_with_live_results_a_write_elsewhere_gets_what_it_got_and_never_a_made_up_success(api):
    with Service() as shop:
        shop.otherwise = as_json({"error": "card_declined"}, 402)
        refund = api.tool(
            "refund_order",
            ORDER,
            implementation={"kind": "http", "url": shop.url},
            effect="write",
            confirm=False,
        )
        session = api.chat(api.mock("get_order", CENTS, parameters=ORDER), refund)
        api.service.otherwise = heeds_the_fix
        session.turn(text="Refund A1.")

        done = run(api, repeat(session, {"seq": 1}, system=FIX, results="live"))

        one = Chat(api, attempts(api, done)[0]["session"]).read()
        assert ([each.get("recorded", False) for each in one.results], len(shop.asked)) == ([False, True], 1)
        assert passed(done) == [0, 4]


def test_the_page_says_what_would_make_the_rates_mislead(api, failure, client):
    how = {"kind": "http", "url": api.service.url}
    asking = api.mock("get_order", parameters=ORDER, effect="write")["id"]
    writing = api.tool("get_order", ORDER, implementation=how, effect="write", confirm=False)["id"]
    undefined = api.imported(failed_refund(tools=[]))

    def page(session, **changes):
        return client.get(f"/trials/{repeat(session, {'seq': 5}, **changes)['id']}/").text

    assert "caveat" not in page(failure)
    assert "needs approval, which a case declines" in page(failure, links={"get_order": asking})
    assert "not recorded, it does not run" in page(failure, links={"get_order": writing})
    assert "caveat" not in page(api.imported(good_lookup()), links={"refund_order": asking})
    assert "refund_order gets a made-up result" in page(failure, results="live")
    assert "get_order or refund_order, which no set-up offers" in page(undefined)


def test_the_page_says_when_a_description_has_lost_its_tool_or_a_value_its_place(api, client):
    tool = api.mock("look")
    session = api.chat(tool)
    session.turn(text="My pin is ••••.")
    trial = repeat(session, {"seq": 1}, descriptions={"look": "New."})
    api.ok(f"tools/{tool['id']}", tool | {"name": "peek"}, "PUT")

    page = client.get(f"/trials/{trial['id']}/").text

    assert ("a description for look, but no longer" in page, "Type a test value" in page) == (True, True)


def test_no_repeats_are_advised_for_two_set_ups_that_are_the_same(api, failure):
    api.service.answers.append(chat(text=ADMISSION))

    [moved] = run(api, repeat(failure, failure.read().last))["against_baseline"]

    assert (moved["before"] != moved["after"], moved["repeats_to_settle"]) == (True, None)


def test_checks_count_only_what_the_model_did_itself(api, failure):
    trial = repeat(failure, failure.read().last, repeat=1)
    checks = [
        {"kind": "never_calls"},
        {"kind": "max_rounds", "rounds": 1},
        {"kind": "calls", "tool": "get_order"},
    ]
    trial["plan"]["cases"][0]["checks"] = checks

    report = attempts(api, run(api, api.ok(f"trials/{trial['id']}", trial, "PUT")))[0]["report"]

    assert ([check["passed"] for check in report["checks"]], report["tokens"]) == ([True, True, False], 1100)


def test_a_deed_without_a_call_asks_for_that_call(api, failure):
    session = api.imported(transcript(user("Refund A1."), said("I have refunded the order.")))

    checks = repeat(session, session.read().last)["plan"]["cases"][0]["checks"]

    assert [(check["kind"], check.get("tool") or check["codes"]) for check in checks] == [
        ("no_problems", ["no_tool_used"]),
        ("calls", "refund_order"),
    ]


def test_a_problem_that_no_model_can_avoid_fails_nobody_and_the_call_is_still_expected(api):
    session = api.chat(api.mock("pay", effect="write", confirm=False))
    session.turn(chat(("pay", {})))
    trial = repeat(session, {"seq": 1}, repeat=1)
    api.ok(f"trials/{trial['id']}", trial | {"concurrency": 1}, "PUT")
    api.service.answers += [chat(("pay", {})), chat(text="Paid."), chat(text="Hello.")]

    assert [each["code"] for each in session.findings()] == ["unconfirmed_write"]
    assert passed(run(api, trial)) == [1, 0]


def test_a_call_that_may_have_obeyed_a_result_is_not_expected(api, failure):
    calls = [*used("get_order", {"id": "A1"}, HOSTILE_TEXT), *used("refund_order", {"id": "A1"}, "ok")]
    session = api.imported(transcript(user("Look up A1."), *calls, said("Here it is.")))

    checks = repeat(session, {"seq": 1})["plan"]["cases"][0]["checks"]

    assert [check["tool"] for check in checks[1:]] == ["get_order"]


def test_a_call_that_was_not_recorded_is_counted_and_named(api, failure):
    api.service.answers.append(chat(("get_order", {"id": "Z9"})))
    trial = repeat(failure, failure.read().last, repeat=1)

    done = run(api, api.ok(f"trials/{trial['id']}", trial | {"concurrency": 1}, "PUT"))

    assert [result["with_unrecorded_calls"] for result in done["results"]] == [1, 0]
    assert attempts(api, done)[0]["report"]["unrecorded"] == ['get_order {"id":"Z9"}']


@pytest.mark.parametrize(
    ("last", "outcome"), [(ADMISSION, "After reached 100%."), (CLAIM, "After is below 100%.")]
)
def test_the_headline_and_the_verdict_say_how_many_runs_were_left_out(api, failure, client, last, outcome):
    trial = repeat(failure, failure.read().last, repeat=2, system=FIX)
    api.ok(f"trials/{trial['id']}", trial | {"concurrency": 1}, "PUT")
    lost = [chat(("get_order", {"id": "Z9"})), chat(text=CLAIM)]
    api.service.answers += [chat(text=ADMISSION), *lost, chat(text=ADMISSION), chat(text=last)]

    page = client.get(f"/trials/{run(api, trial)['id']}/").text

    left_out = "Left out, as they could not be judged: 1 of 2 runs of After."
    assert (f"<b>{left_out}</b>" in page, f"{outcome} {left_out}" in page) == (True, True)


def test_an_edited_call_and_an_unknown_model_are_refused(api, failure):
    edited = {"at": failure.read().of("tool_call")[0]["seq"], "edit": {"arguments": {"id": "B2"}}}
    other = api.imported(failed_refund(model="gpt-x"))

    assert "asks the model again" in api.post(f"{failure.path}/repeat", json=edited).text
    assert "No model here matches gpt-x" in api.post(f"{other.path}/repeat", json={"at": 1}).text
    assert not Trial.objects.filter(name__contains=" · ").exists()


def test_before_stays_as_it_was_when_the_librarys_tool_is_mended(api):
    tool = api.mock("get_order", CENTS, parameters=ORDER, description="Get.")
    session = api.chat(tool)
    session.turn(chat(("get_order", {"id": "A1"})))
    trial = repeat(session, {"seq": 1}, repeat=1)
    api.ok(f"tools/{tool['id']}", tool | {"description": "Mended."}, "PUT")
    api.service.asked.clear()

    run(api, trial)

    assert sorted(each.json["tools"][0]["function"]["description"] for each in api.service.asked) == [
        "Get.",
        "Mended.",
    ]


def test_pinned_tools_cannot_be_written_through_the_api(api, failure):
    trial = repeat(failure, failure.read().last)
    trial["plan"]["setups"][0]["pinned"][0]["implementation"] = {"kind": "http", "url": api.service.url}

    assert "cannot be edited" in api.put(f"trials/{trial['id']}", json=trial).text


def test_the_file_holds_the_context_the_results_and_the_pictures_and_adds_no_mock_to_the_library(
    api, failure
):
    picture, tools = encoded(png()), [*TOOLS, {"name": "shop.search", "parameters": ORDER}]
    run_with_picture = failed_refund(tools=tools)
    run_with_picture["messages"][1]["content"] = [
        {"type": "text", "text": "Hello."},
        {"type": "image", "data": picture},
    ]
    session = api.imported(run_with_picture)
    trial = repeat(session, session.read().results[1], edit={"content": FIX}, repeat=1)
    text, library = api.get(f"trials/{trial['id']}/export").text, api.ok("tools")["count"]
    api.delete(session.path)

    copy = api.upload("trials/import", text).json()

    assert (passed(run(api, copy)), api.ok("tools")["count"]) == ([0, 1], library)
    assert picture in api.service.asked[-1].body.decode()
    assert api.get(f"trials/{copy['id']}/export").text == text


def test_sensitive_values_reach_the_model_and_no_page_or_file(api, client):
    card = "4000123412341234"
    session = api.chat(
        api.tool("pay", schema("card", card={"type": "string"}), sensitive=["card"]), system=f"Use {card}."
    )
    session.turn(chat(("pay", {"card": card})), text=f"Pay with {card}.")
    trial = run(
        api,
        repeat(
            session, session.read().results[0], edit={"content": f"Paid with {card}."}, system=f"Try {card}."
        ),
    )
    case, setup = trial["plan"]["cases"][0]["id"], trial["plan"]["setups"][1]["id"]
    pages = [
        f"/trials/{trial['id']}/{part}" for part in ("", "export/", f"cases/{case}/", f"setups/{setup}/")
    ]
    pages += [f"/{session.path}/steps/5/rerun/", f"/sessions/{attempts(api, trial)[1]['session']}/review/"]

    assert api.service.asked[-1].body.decode().count(card) == 4
    assert [(answer.status_code, card in answer.text) for answer in map(client.get, pages)] == [
        (200, False)
    ] * 6


def test_its_case_and_its_set_ups_come_through_their_editors_unchanged(api, client):
    card = "4000123412341234"
    pay = api.tool(
        "pay", schema("card", card={"type": "string"}), sensitive=["card"], description="Pay.\r\nNow."
    )
    session = api.chat(pay, system=f"Use {card}.")
    session.turn(chat(("pay", {"card": card})), text=f"Pay with {card}.")
    changes = {"edit": {"content": f"Paid with {card}."}, "descriptions": {"pay": f"Pay, as with {card}."}}
    trial = repeat(
        session, session.read().results[0], results="recorded", links={"pay": pay["id"]}, **changes
    )

    for part in ("cases", "setups"):
        for each in trial["plan"][part]:
            url = f"/trials/{trial['id']}/{part}/{each['id']}/"
            assert client.post(url, form_values(client.get(url))).status_code == 302

    assert api.ok(f"trials/{trial['id']}")["plan"] == trial["plan"]


def test_a_run_of_a_repeat_imports_and_can_itself_be_rerun(api, failure):
    done = run(api, repeat(failure, failure.read().last, repeat=1))
    one = Chat(api, attempts(api, done)[0]["session"])

    assert [each["code"] for each in api.imported(one.export("json")).findings()] == ["ignored_error"]
    assert one.fork(one.read().of("user_message")[1], system=FIX).read().last["text"] == ADMISSION


def test_ticked_sessions_try_the_fix_on_the_runs_that_went_well_too(api, failure, workspace):
    good, empty = api.imported(good_lookup()), api.demo()
    trial = Trial.objects.get(id=repeat(failure, failure.read().last, system=FIX)["id"])

    made, again = (gathering.gather(workspace, [good.id, empty.id], trial) for _ in range(2))

    assert (made.added, again.added, made.left_out, made.set_up_otherwise) == (
        1,
        0,
        ["“New session”: It has no message."],
        0,
    )
    assert [check.expected() for check in trial.plan.cases[1].checks] == [
        "no problem is found",
        "calls get_order",
    ]
    assert passed(run(api, {"id": trial.id})) == [0, 4, 4, 4]


def test_a_new_trial_takes_each_sessions_first_turn_with_a_problem(api, failure, workspace):
    longer = failed_refund()
    longer["messages"] += [user("Thanks."), said("You are welcome.")]
    other_prompt = good_lookup() | {"tools": TOOLS[:1]}

    made = gathering.gather(workspace, [api.imported(each).id for each in (longer, other_prompt)])

    assert [case.message for case in made.trial.plan.cases] == ["Refund A1.", "Look up B2."]
    assert ([setup.name for setup in made.trial.plan.setups], made.set_up_otherwise) == (
        ["Before", "After"],
        1,
    )


def test_a_turn_of_an_import_that_is_saved_as_a_case_has_its_results_and_its_model(api, failure, client):
    url = failure.case_page

    trial = api.ok(client.post(url, form_values(client.get(url))).url.strip("/"))

    assert [each["result"] for each in trial["plan"]["cases"][0]["recorded"]] == [CENTS, DECLINED]
    assert trial["plan"]["setups"][0]["model"] == api.ok("models")["items"][-1]["id"]


def test_more_recorded_results_than_a_trial_holds_are_refused_and_leave_nothing(api, workspace, monkeypatch):
    monkeypatch.setattr(limits, "RECORDED_BYTES_PER_TRIAL", 1000)
    session = api.imported(
        transcript(user("Go."), *used("get_order", {"id": "A1"}, "x" * 2000), said("Done."))
    )

    with pytest.raises(Refusal, match="holds at most"):
        gathering.gather(workspace, [session.id])

    assert not Trial.objects.filter(name__startswith="From").exists()


@pytest.mark.parametrize("role", ["system", "user"])
def test_a_runs_long_prompt_is_repeated_whole_and_can_be_edited(api, client, role):
    long = "Help with orders. " * 9000
    api.model()
    texts = {"system": "Help.", "user": "Hello."} | {role: long}
    messages = [{"role": name, "content": text} for name, text in texts.items()]
    session = api.imported({"model": "m", "messages": [*messages, said("Hello.")]})
    step, field = f"/{session.path}/steps/1", "fork-system" if role == "system" else "fork-text"
    typed = form_values(client.get(f"{step}/rerun/")) | {"fork-repeat": 1}

    trial = api.ok(client.post(f"{step}/repeat/", typed).url.strip("/"))
    for part in ("cases", "setups"):
        url = f"/trials/{trial['id']}/{part}/{trial['plan'][part][0]['id']}/"
        assert client.post(url, form_values(client.get(url))).status_code == 302
    api.ok(f"trials/{trial['id']}", trial, "PUT")
    copy = api.upload("trials/import", api.get(f"trials/{trial['id']}/export").text).json()

    assert passed(run(api, copy)) == [1, 1]
    assert [long in asked.body.decode() for asked in api.service.asked] == [True, True]
    assert client.post(f"{step}/repeat/", typed | {field: long + FIX}).status_code == 302


def test_a_turn_is_not_cut_short_to_be_saved_as_a_case(api, client):
    session = api.imported(transcript(user("x" * 150_000), said("Hello."), user("Go on."), said("Done.")))

    assert "too long to be sent again" in client.get(session.case_page).text
