"""Asking a model about sessions through the API."""

import pytest

from tests.support.api import Api, Chat, schema
from tests.support.questions import QUESTION, answering, answers_to, ask, in_cities, yes_for
from tests.support.replies import chat
from tests.support.runs import weather
from tests.support.servers import wait_for
from tests.support.service import as_json
from tools_app import limits
from tools_app.models import ChatModel

pytestmark = pytest.mark.postgres

CARD = "4000123412341234"


def values(api, question):
    return [each["answer"] for each in answers_to(api, question).values()]


def held(api, answer):
    answer.chunks.insert(0, gate := api.service.gate())
    api.service.answers.append(answer)
    return gate


@pytest.mark.parametrize("vendor", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_any_api_is_offered_one_tool_and_its_answer_cites_a_step(api, vendor):
    [session] = in_cities(api, "Rome")
    api.service.otherwise = answering("yes", "cold is Rome", api=vendor)

    question = ask(api, api.model(vendor), sessions=[session])

    assert answers_to(api, question)[session] == {
        **{"session": session, "answer": "yes", "seq": 1},
        **{"quote": "cold is Rome", "reason": "Because.", "shortened": False, "outdated": False},
    }
    assert (question["status"], len(api.service.asked), len(api.service.last["tools"])) == ("done", 1, 1)
    assert api.ok("sessions")["count"] == 1


def test_filters_choose_the_sessions_and_an_answer_is_a_filter(api):
    rome, _, _ = in_cities(api, "Rome", "Oslo", "Bern")
    api.imported(weather("Pisa"))
    api.service.otherwise = yes_for("Rome", "Pisa")

    question = ask(api, tag="cities")

    assert question["counts"] == {"yes": 1, "unsure": 0, "no": 2, "failed": 0, "waiting": 0}
    assert list(answers_to(api, question, "answer=yes")) == [rome]
    assert [each["id"] for each in api.ok(f"sessions?answer={question['id']}:yes")["items"]] == [rome]
    assert api.ok(f"sessions?answer={question['id']}:no&q=bern")["count"] == 1
    assert api.ok(f"findings?answer={question['id']}:no")["sessions"] == 2
    assert len(values(api, ask(api, query="model=m", q="pisa"))) == 1


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({}, 422),
        ({"sessions": []}, 422),
        ({"q": "nowhere"}, 422),
        ({"q": "", "question": " "}, 422),
        ({"tga": "cities"}, 422),
        ({"sessions": ["00000000-0000-0000-0000-000000000000"]}, 404),
        ({"q": "", "model": "00000000-0000-0000-0000-000000000000"}, 404),
        ({"q": ""}, 413),
    ],
)
def test_nothing_is_sent_for_a_question_that_is_unclear_or_too_large(api, monkeypatch, fields, status):
    in_cities(api, "Rome", "Oslo")
    monkeypatch.setattr(limits, "SESSIONS_PER_QUESTION", 1 if status == 413 else 2)

    response = api.post("questions", json={"question": QUESTION, "model": api.model()["id"]} | fields)

    assert (response.status_code, api.service.asked, api.ok("questions")["count"]) == (status, [], 0)


def test_the_forecast_sends_nothing_and_prices_only_what_has_a_price(api):
    in_cities(api, "Rome", "Oslo")
    models = api.model(model="gpt-4o"), api.model(model="gpt-4o", base_url="https://api.openai.com/v1")

    local, hosted = (
        api.ok("questions/forecast", {"question": QUESTION, "model": each["id"], "q": ""}) for each in models
    )

    assert (local["requests"], local["cost_usd"], api.service.asked) == (2, None, [])
    assert hosted["cost_usd"] == pytest.approx((hosted["input_tokens"] * 2.5 + 2 * 200 * 10) / 10**6)


def test_the_model_gets_the_masked_view_with_the_findings_that_stand(api):
    session = api.chat(api.mock("pay", "Error: no", parameters=schema(card={}), sensitive=["card"]))
    session.turn(chat(("pay", {"card": CARD})), chat(text="Paid 77."), text=f"Pay with {CARD}.")
    api.put(
        f"{session.path}/steps/{session.read().last['seq']}/dismissed/ungrounded_answer"
    ).raise_for_status()
    api.service.otherwise = answering("yes", CARD)

    question = ask(api, question=f"Was {CARD} charged?", q="")

    sent = api.service.asked[-1].body.decode()
    assert (CARD in sent, "pay failed" in sent, "states 77" in sent) == (False, True, False)
    assert values(api, question) == ["unsure"]


def test_an_answer_follows_a_later_mark(api):
    session = api.chat(tool := api.mock("pay", parameters=schema(card={})))
    session.turn(chat(("pay", {"card": CARD})))
    api.service.otherwise = answering("yes", CARD, reason=f"It used {CARD}.")
    question = ask(api)
    assert CARD in str(answers_to(api, question))

    api.ok(f"tools/{tool['id']}", tool | {"sensitive": ["card"]}, "PUT")

    pages = [f"sessions/questions/{question['id']}/", f"{session.path}/review/", "settings/download/"]
    assert not any(CARD in api.get(f"{api.site}/{page}").raise_for_status().text for page in pages)
    assert CARD not in str(answers_to(api, question))


def test_a_session_is_shortened_until_the_server_takes_it_and_the_next_starts_that_short(api):
    for city in ("Rome", "Oslo"):
        api.imported(weather(city, content="cloud " * 5000))
    too_long = as_json({"error": {"message": "The request exceeds the context size."}}, 400)
    api.service.otherwise = lambda asked: too_long if len(asked.body) > 17_000 else answering("no")

    question = ask(api)

    assert [(each["answer"], each["shortened"]) for each in answers_to(api, question).values()] == [
        ("no", True)
    ] * 2
    assert [len(each.body) > 17_000 for each in api.service.asked] == [True, True, False, False]


def test_a_refused_key_is_tried_once_and_only_the_failed_are_asked_again(api):
    in_cities(api, "Rome", "Oslo", "Bern")
    api.service.answers.extend([answering("no"), as_json({"error": {"message": "Bad key."}}, 401)])
    question = ask(api)
    assert (values(api, question), len(api.service.asked)) == (["no", "failed", "failed"], 2)
    assert all("Bad key." in each["reason"] for each in answers_to(api, question, "answer=failed").values())

    api.service.otherwise = answering("unsure")
    api.ok(f"questions/{question['id']}/resume", {})

    assert (values(api, question), len(api.service.asked)) == (["no", "unsure", "unsure"], 4)


def test_a_busy_server_is_asked_again(api):
    in_cities(api, "Rome")
    api.service.answers.extend([as_json({"error": "Busy."}, 429, retry_after="0"), answering("no")])

    assert values(api, ask(api)) == ["no"]


def test_stop_sends_no_more_and_no_other_server_gets_the_rest(api):
    in_cities(api, "Rome", "Oslo")
    held(api, answering("no"))
    question = ask(api, query="wait=false")
    wait_for(lambda: api.service.asked)

    stopped = api.ok(f"questions/{question['id']}/stop", {})
    ChatModel.objects.filter(questions=question["id"]).update(base_url=f"{api.service.url}/other")

    assert (stopped["status"], stopped["counts"]["waiting"]) == ("stopped", 2)
    assert (api.post(f"questions/{question['id']}/resume").status_code, len(api.service.asked)) == (409, 1)


def test_a_session_that_is_deleted_meanwhile_is_not_sent(api):
    first, second = in_cities(api, "Rome", "Oslo")
    gate = held(api, answering("no"))
    question = ask(api, query="wait=false", sessions=[first, second])
    wait_for(lambda: api.service.asked)

    api.delete(f"sessions/{second}").raise_for_status()
    gate.set()

    assert api.ok(f"questions/{question['id']}?wait=true")["status"] == "done"
    assert (list(answers_to(api, question)), len(api.service.asked)) == ([first], 1)


def test_agreement_stands_beside_the_commoner_answer(api):
    *judged, _ = in_cities(api, "Rome", "Pisa", "Oslo", "Bern", "Bari")
    api.service.otherwise = yes_for("Rome", "Pisa", "Oslo")
    question = ask(api)
    assert question["agreement"] is None

    for session, verdict in zip(judged, ("bad", "good", "good", "good"), strict=True):
        Chat(api, session).change(verdict=verdict)

    agreement = api.ok(f"questions/{question['id']}")["agreement"]
    assert agreement == {"sessions": 4, "agreed": 2, "commoner_answer": "no", "commoner_agreed": 3}


def test_an_answer_says_when_its_session_has_gone_on(api):
    session = api.chat()
    session.turn()
    api.service.answers.append(answering("no"))
    question = ask(api)

    session.turn()

    assert answers_to(api, question)[session.id]["outdated"]


def test_a_shared_link_shows_no_opinion(api, client):
    [session] = in_cities(api, "Rome")
    api.service.otherwise = yes_for("Rome")
    ask(api)

    assert QUESTION in client.get(f"/sessions/{session}/review/").text
    assert QUESTION not in api.get(api.ok(f"sessions/{session}/share", {})["url"]).raise_for_status().text


def test_sending_the_form_twice_asks_once(api):
    [session] = in_cities(api, "Rome")
    form = {"question": QUESTION, "model": api.model()["id"], "sessions": session, "key": session}
    csrf = {"x-csrftoken": "a" * 32, "cookie": f"playground_csrf={'a' * 32}"}

    first, second = (
        api.post(f"{api.site}/sessions/questions/ask/", data=form, headers=csrf) for _ in range(2)
    )

    assert (first.headers["location"], api.ok("questions")["count"]) == (second.headers["location"], 1)


def test_answers_travel_in_the_workspace_file_once(api):
    in_cities(api, "Rome", "Oslo")
    api.service.otherwise = yes_for("Rome")
    question = ask(api)
    before, file = answers_to(api, question), api.get("workspace/export").content
    api.delete(f"questions/{question['id']}").raise_for_status()

    for _ in range(2):
        api.upload("workspace/import", file).raise_for_status()

    [copy] = api.ok("questions")["items"]
    assert (copy["question"], copy["model"], answers_to(api, copy)) == (QUESTION, "openai-chat", before)


@pytest.mark.slow
def test_a_question_goes_on_after_a_restart(product, service):
    with Api(product.url, service) as api:
        in_cities(api, "Rome", "Oslo", "Bern")
        service.otherwise = answering("no")
        service.answers.append(answering("no"))
        held(api, answering("unsure"))
        question = ask(api, query="wait=false")
        wait_for(lambda: len(service.asked) == 2)

    product.stop()
    product.start()

    with Api(product.url, service) as api:
        assert api.ok(f"questions/{question['id']}?wait=true")["counts"]["no"] == 3
    assert len(service.asked) == 4
