"""A host teaches two guests: the grid, the pace, hands, personal codes, the projector and the record."""

import csv

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, join, last_answer
from tests.support.api import Api
from tests.support.servers import SHARED

SEATTLE = "What is the weather in Seattle?"
QUESTION = "Who runs the function?"

pytestmark = pytest.mark.serve(*SHARED)


@pytest.fixture
def host(new_context, product):
    page = new_context(1366, 650).new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(product.sign_in_link)
    return page


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def choose_lesson(host, number):
    host.locator("#grid").get_by_role("link", name=f"Lesson {number}:").click()


def come_back(context, code, personal_code):
    page = context.new_page()
    page.goto(f"/join/{code}/")
    page.get_by_text("Been here before?").click()
    page.get_by_label("Personal code").fill(personal_code)
    button(page, "Join").click()
    return page


def test_a_host_teaches_two_guests(host, new_context, product_api):
    model = product_api.model()["id"]
    code = product_api.ok("rooms", {"models": [model], "requests_per_guest": 1})["code"]
    host.goto(f"/rooms/{code}/")
    ann, bo = join(new_context(1280, 800), code, "Ann"), join(new_context(390, 780), code, "Bo")
    anns_code = ann.locator("#personal-code").inner_text()
    expect(host.locator("#summary")).to_contain_text("2 guests")

    # Everyone is sent to a lesson. Ann is in the middle of a tool.
    ann.goto("/tools/new/")
    ann.get_by_label("Name", exact=True).fill("half_written")
    choose_lesson(host, 1)
    button(host, "Send everyone here").click()
    expect(bo).to_have_url("/lessons/five-stages/")
    expect(ann.locator("#sent-to")).to_contain_text("The host has sent everyone to “The five stages”")
    expect(host.locator("#summary")).to_contain_text("1 has yet to go")
    expect(ann.get_by_label("Name", exact=True)).to_have_value("half_written")
    button(ann, "Save").click()
    expect(ann).to_have_url("/lessons/five-stages/")

    # Ann passes after a wrong answer, and Bo only answers.
    button(ann, SEATTLE).click()
    ann.get_by_role("radio", name="The model", exact=True).check()
    expect(ann.get_by_text("Not that one.")).to_be_visible()
    for answer in ("Your application", "Two", "Its name, description and schema"):
        ann.get_by_role("radio", name=answer).check()
    bo.get_by_role("radio", name="Your application").check()
    expect(host.locator("#panel")).to_contain_text("1 of 2 passed lesson 1.")
    expect(host.locator(".goals > li", has_text="most failed")).to_contain_text("Get an answer that is built")
    answers = host.locator(".goals > li", has_text=QUESTION).locator(".answers b")
    expect(answers).to_have_text(["1", "0", "1"])

    # Hands are listed in order, and a cell opens the session.
    for guest in (bo, ann):
        button(guest, "Raise hand").click()
        expect(button(guest, "Lower hand")).to_be_visible()
    expect(host.locator("#hands a")).to_have_text(["Bo", "Ann"])
    button(ann, "Lower hand").click()
    button(host, "Lower the hand of Bo").click()
    expect(button(bo, "Raise hand")).to_be_visible()
    expect(host.locator("#help")).to_be_empty()
    host.get_by_role("link", name="Bo, lesson 1. Has yet to meet goal 1: Get an answer").click()
    expect(host.locator("#goals .met")).to_contain_text("They chose “Your application”")
    button(bo, SEATTLE).click()
    expect(last_answer(host)).to_contain_text("16 °C")
    expect(host.locator("#goals .met")).to_have_count(2)
    host.set_viewport_size({"width": 390, "height": 780})
    expect(host.locator("#goals")).to_be_hidden()
    button(host, "Goals").click()
    expect(host.locator("#goals")).to_be_visible()
    host.set_viewport_size({"width": 1366, "height": 650})

    # Bo's session goes on the projector, and Ann follows it step by step.
    button(host, "Put on the screen").click()
    expect(bo.locator("#on-screen")).to_contain_text("on the screen")
    link(host, "Back to the room").click()
    screen = host.context.new_page()
    screen.set_viewport_size({"width": 800, "height": 600})
    screen.goto(f"/rooms/{code}/screen/")
    expect(screen.locator("footer")).to_contain_text(f"Join at {product_api.site} with the code {code}")
    link(ann, "Follow the host").click()
    expect(host.get_by_role("row", name="Ann")).to_contain_text("follows")
    expect(ann.locator(".step.on-screen")).to_contain_text("Final answer")
    button(screen, "Details").click()
    screen.locator(".is-tool_result").click()
    expect(screen.locator("#details")).to_contain_text('"temperature": 16')
    expect(ann.locator(".step.on-screen.selected")).to_contain_text("Tool result")
    for key, shown in [("Home", SEATTLE), ("PageDown", '"messages"'), ("PageDown", "Stop reason")]:
        screen.keyboard.press(key)
        expect(screen.locator("#details")).to_contain_text(shown)
    screen.keyboard.press("PageDown")
    expect(screen.locator("#details pre")).to_have_text('{ "city": "Seattle" }')
    expect(ann.locator("#inspector h2")).to_have_text("4 · Tool call")
    screen.reload()
    expect(screen.locator("#details h2")).to_have_text("4 · Tool call")

    # The lesson's text and a question stand beside it.
    choose_lesson(host, 1)
    button(host, "Show its text").click()
    expect(screen.locator("#slide")).to_contain_text("A language model can only write text.")
    button(host, f"Show on the screen: {QUESTION}").click()
    expect(screen.locator("#slide .answers b")).to_have_text(["1", "0", "1"])
    expect(ann.locator("#slide-link")).to_contain_text("a question of The five stages")
    expect(screen.locator("#slide .right")).to_have_count(0)
    button(screen, "Show the answer").click()
    expect(screen.locator("#slide .right")).to_contain_text("Your application")
    button(screen, "Close the lesson").click()
    expect(screen.locator("#details")).to_be_visible()

    # Ann uses up her budget and signs out. Both her progress and her budget go to another device.
    ann.goto("/settings/")
    with Api(product_api.site, product_api.service, ann.locator("#token").text_content()) as api:
        api.chat(model=model).turn()
    expect(host.get_by_role("row", name="Ann")).to_contain_text("no budget")
    button(ann, "Sign out").click()
    expect(ann.get_by_role("heading")).to_have_text("Join a workshop")
    expect(host.get_by_role("row", name="Ann")).to_contain_text("signed out")
    ann = come_back(new_context(1280, 800), code, anns_code.lower())
    expect(ann.get_by_text("✓ passed")).to_have_count(1)
    link(ann, "Settings").click()
    expect(ann.locator("main")).to_contain_text("you have used 1 of 1")

    # The host renews her code, which signs that device out.
    link(host, "Ann").click()
    host.get_by_text("Personal code").click()
    expect(host.locator("#personal-code")).to_have_text(anns_code)
    button(host, "Renew").click()
    expect(host.locator("#personal-code")).not_to_have_text(anns_code)
    expect(ann.get_by_text("This browser is no longer signed in.")).to_be_visible()
    ann.get_by_label("Room code").fill(code)
    ann.get_by_label("Personal code").fill(anns_code)
    button(ann, "Join").click()
    expect(ann.get_by_text("Nobody in this room has that personal code.")).to_be_visible()
    ann.get_by_label("Personal code").fill(host.locator("#personal-code").inner_text())
    button(ann, "Join").click()
    expect(ann.get_by_text("✓ passed")).to_have_count(1)

    # Bo would rather finish his message than go on.
    bo.get_by_label("Message", exact=True).fill("And in Oslo")
    choose_lesson(host, 3)
    button(host, "Send everyone here").click()
    expect(ann).to_have_url("/lessons/validation/")
    button(bo, "Stay here").click()
    expect(bo.locator("#sent-to")).to_be_empty()
    expect(host.locator("#summary")).to_contain_text("also whoever joins. Call it off")
    expect(bo.get_by_label("Message", exact=True)).to_have_value("And in Oslo")
    button(host, "Call it off").click()
    expect(host.locator("#summary")).not_to_contain_text("Everyone is sent")

    # Deleting the room offers its record first.
    host.get_by_label("More about this room").click()
    link(host, "Delete the room").click()
    with host.expect_download() as download:
        link(host, "Download the record").click()
    record = csv.reader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row[:4] for row in record] == [
        ["name", "five-stages", "write-a-tool", "validation"],
        ["Ann", "passed", "new", "started"],
        ["Bo", "started", "new", "new"],
    ]
    button(host, "Delete the room").click()
    expect(screen.locator("main")).to_have_text("This room has closed")
    expect(ann.get_by_role("heading")).to_have_text("Join a workshop")
    expect(bo.locator("#toast")).to_contain_text("You are no longer signed in to this room.")


def test_thirty_guests_fit_a_laptop_and_the_steps_fill_a_projector(host, product_api):
    room = product_api.ok("rooms", {})
    for number in range(30):
        product_api.ok(f"rooms/{room['code']}/join", {"name": f"{number:02} {'W' * 37}"})
    session = product_api.demo()
    for _ in range(3):
        session.turn(text=SEATTLE)
    product_api.ok(f"rooms/{room['code']}/screen", {"session": session.id}, "PUT")

    host.goto(f"/rooms/{room['code']}/")
    expect(host.locator("#grid tbody tr")).to_have_count(30)
    for last in [*host.locator("#grid tbody tr:last-child").all(), host.locator("#lesson-totals")]:
        expect(last).to_be_in_viewport(ratio=1)
    host.locator("#grid tbody a").first.click()
    expect(button(host, "Remove")).to_be_in_viewport(ratio=1)

    host.goto(f"/rooms/{room['code']}/screen/")
    for width, height in [(800, 600), (960, 540), (1024, 768), (1093, 614), (1920, 1080)]:
        host.set_viewport_size({"width": width, "height": height})
        assert host.locator("#scroller").bounding_box()["height"] > 0.7 * height
        for part in (host.locator("#loop"), host.locator("#address"), last_answer(host)):
            expect(part).to_be_in_viewport(ratio=0.99)


def test_a_lesson_alone_fills_the_screen_and_a_clicker_pages_through_it(host, product_api):
    code = product_api.ok("rooms", {})["code"]
    screen = host.context.new_page()
    screen.set_viewport_size({"width": 800, "height": 450})
    screen.goto(f"/rooms/{code}/screen/")
    host.goto(f"/rooms/{code}/")
    link(host, "The five stages").click()

    button(host, "Show its text").click()
    task = screen.get_by_text("Ask about the weather")
    expect(screen.locator("#slide.has-more")).to_be_visible()
    expect(screen.locator("footer")).to_contain_text(code)
    expect(task).not_to_be_in_viewport()
    screen.keyboard.press("PageDown")
    expect(task).to_be_in_viewport()
    button(screen, "Close the lesson").click()
    expect(screen.locator(".room-code")).to_be_visible()

    button(host, f"Show on the screen: {QUESTION}").click()
    button(host, "Show the answer").click()
    expect(screen.locator("#slide .right")).to_contain_text("Your application")
    button(host, "Take it off").click()
    expect(screen.locator(".room-code")).to_be_visible()
    host.get_by_label("More about this room").click()
    with host.expect_download() as download:
        link(host, "Download the record").click()
    assert download.value.suggested_filename.endswith(".csv")
