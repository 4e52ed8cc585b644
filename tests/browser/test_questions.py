"""From a question to the steps that a model has flagged."""

import re

from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.support.questions import QUESTION, answering, ask, in_cities, yes_for
from tests.support.service import as_json


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def answers(page):
    return page.locator("#answers .list > li")


def test_a_question_leads_to_its_flagged_steps(page, product_api, service):
    in_cities(product_api, "Rome", "Oslo", "Pisa")
    product_api.model(name="Dear", model="gpt-4o", base_url="https://api.openai.com/v1")
    product_api.model(name="Near")
    service.otherwise, late = yes_for("Rome", "Pisa"), answering("no")
    late.chunks.insert(0, gate := service.gate())
    service.answers.extend([service.otherwise, late])
    page.goto("/sessions/")

    button(page, "Ask a model").click()
    expect(page.locator("#forecast")).to_contain_text(
        re.compile(r"3 requests to Dear.*about \$0\.0", re.DOTALL)
    )
    page.get_by_label("Question").fill(QUESTION)
    page.get_by_label("Model").select_option(label="Near")
    expect(page.locator("#forecast")).to_contain_text("on a local server")
    assert service.asked == []
    button(page, "Ask about 3 sessions").click()
    expect(answers(page)).to_have_count(1)
    gate.set()
    expect(answers(page)).to_have_text(
        [re.compile(f"{each}.*Because", re.DOTALL) for each in ("Yes", "Yes", "No")]
    )
    link(answers(page).first, "Step 4").click()

    expect(page.locator(".selected .pin.opinion")).to_contain_text(f"Opinion of Near: {QUESTION}")
    expect(page.locator(".selected .pin q")).to_have_text('"city": "Pisa"')
    page.keyboard.type("bj")
    expect(page.locator(".selected .pin q")).to_have_text('"city": "Rome"')
    link(page, "All its answers").click()
    expect(page.locator("#agreement")).to_contain_text("1 of 1")
    link(page, "No 1").click()
    link(page, "Show these in Sessions").click()
    expect(page.locator("#results .list > li")).to_have_text([re.compile("Oslo")])
    page.get_by_label("A model’s opinion").select_option(index=1)
    expect(page.locator("#results .list > li")).to_have_count(2)


def test_a_question_about_ticked_sessions_is_stopped_resumed_and_deleted(page, product_api, service):
    in_cities(product_api, "Rome", "Oslo", "Pisa")
    page.goto("/sessions/")
    for city in ("Rome", "Oslo"):
        page.get_by_label(f"Tick How cold is {city}?").check()
    button(page, "Ask a model").click()
    expect(link(page, "Go to Models")).to_be_visible()
    product_api.model()
    service.otherwise, late = answering("no"), answering("no")
    late.chunks.insert(0, service.gate())
    service.answers.extend([as_json({"error": "Not this one."}, 400), late])
    page.reload()

    button(page, "Ask about 2 sessions").click()
    expect(answers(page)).to_contain_text("Not this one.")
    button(page, "Stop").click()
    button(page, "Ask about the 2 without an answer").click()
    expect(link(page, "No 2")).to_be_visible()
    link(page, "All questions").click()
    expect(page.locator(".list")).to_contain_text("openai-chat: 2 no")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete “What went wrong?”").click()

    expect(link(page, "Choose sessions")).to_be_visible()


def test_an_opinion_becomes_a_repeats_check_which_can_be_edited(page, product_api, service):
    [session] = in_cities(product_api, "Rome")
    service.otherwise = yes_for("Rome")
    ask(product_api, product_api.model(name="First"))
    other = product_api.model(name="Second", model="n")
    page.goto(f"/sessions/{session}/review/?step=4")

    button(page.locator(".pin.opinion"), "Rerun from here").click()
    page.get_by_role("button", name="Repeat").click()
    page.wait_for_url("**/trials/**")
    trial = product_api.ok("trials")["items"][0]
    [case] = product_api.ok(f"trials/{trial['id']}")["plan"]["cases"]
    page.goto(f"/trials/{trial['id']}/cases/{case['id']}/")
    expect(page.get_by_label("Question").first).to_have_value(QUESTION)
    page.get_by_label("Model to ask").first.select_option(label="Second")
    page.get_by_label("It must answer").first.select_option("yes")
    button(page, "Save").click()
    page.wait_for_url(f"**/trials/{trial['id']}/")

    [check] = product_api.ok(f"trials/{trial['id']}")["plan"]["cases"][0]["checks"]
    assert check == {"kind": "judged", "question": QUESTION, "model": other["id"], "expect": "yes"}


def test_the_page_of_a_question_that_is_deleted_elsewhere_moves_on(page, product_api, service):
    in_cities(product_api, "Rome")
    service.otherwise = answering("no")
    service.otherwise.chunks.insert(0, service.gate())
    question = ask(product_api, query="wait=false")
    page.goto(f"/sessions/questions/{question['id']}/")

    product_api.delete(f"questions/{question['id']}")

    expect(page.get_by_text("That question has been deleted.")).to_be_visible()
