import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, join, last_answer, slowly
from tests.support.api import Api
from tests.support.programs_on_sdks import on_chat
from tests.support.recording import Recorded
from tests.support.servers import SHARED

SEATTLE = "What is the weather in Seattle?"

pytestmark = pytest.mark.serve(*SHARED)


def test_a_host_and_two_guests_one_on_a_phone(page, product, new_context):
    host = page
    host.on("dialog", lambda dialog: dialog.accept())
    host.goto(product.sign_in_link)
    host.get_by_role("link", name="New room").click()
    button(host, "Open the room").click()
    link, room_page = host.locator("#join-url").inner_text(), host.url
    screen = host.context.new_page()
    screen.goto(f"{room_page}screen/")
    expect(screen.locator("main")).to_contain_text(link)

    ann, bo = new_context(1280, 800).new_page(), new_context(390, 780).new_page()
    for guest, name in ((ann, "Ann"), (bo, "Bo")):
        guest.goto(link)
        expect(guest.locator("form")).to_contain_text("The host can see your work")
        guest.get_by_label("Your name").fill(name)
        button(guest, "Join").click()

    bo.get_by_role("link", name="The five stages").click()
    button(bo, SEATTLE).click()
    expect(last_answer(bo)).to_contain_text("16 °C")
    button(bo, "Lesson").click()
    for answer in ("Your application", "Two", "Its name, description and schema"):
        bo.get_by_role("radio", name=answer).check()
    expect(bo.locator("#verdict")).to_contain_text("Passed.")
    assert bo.evaluate("document.documentElement.scrollWidth") <= 390
    expect(host.get_by_role("link", name="Bo, lesson 1. Passed.")).to_have_text("✓")

    ann.get_by_role("link", name="Follow the host").click()
    host.goto("/")
    host.get_by_label("More about this session").click()
    button(host, "Put on the screen").click()
    expect(screen.locator("#loop")).to_be_visible()
    button(host, SEATTLE).click()
    for viewer in (screen, ann):
        expect(last_answer(viewer)).to_contain_text("16 °C")

    lit = screen.locator("#loop [aria-current]")
    expect(lit).to_contain_text("Final answer")
    for key in ("Home", "PageDown", "PageDown", "PageDown"):
        screen.keyboard.press(key)
    expect(lit).to_contain_text("Tool call")
    expect(screen.locator("#steps > .step:visible")).to_have_count(4)

    assert screen.locator("main").bounding_box()["width"] > 1000

    ann.locator(".is-tool_call").click()
    button(ann, "Rerun from here").click()
    ann.get_by_label("Arguments").fill('{"city": "Chicago"}')
    button(ann, "Run once").click()
    expect(last_answer(ann)).to_contain_text("21 °C")

    host.goto(room_page)
    host.get_by_role("link", name="Ann", exact=True).click()
    host.get_by_role("link", name="Watch").click()
    button(host, "Put on the screen").click()
    expect(last_answer(screen)).to_contain_text("21 °C")
    expect(ann.locator("#on-screen")).to_contain_text("on the screen")
    host.get_by_role("link", name="Back to the room").click()
    host.get_by_role("link", name="Ann", exact=True).click()
    button(host, "Remove").click()
    expect(screen.locator("main")).to_contain_text(link)
    expect(ann.get_by_role("heading")).to_have_text("Join a workshop")


def test_a_projector_lets_go_of_a_session_that_another_room_still_shows(page, product, product_api):
    page.goto(product.sign_in_link)
    session, codes = product_api.demo(), [product_api.ok("rooms", {})["code"] for _ in range(2)]
    for code in codes:
        product_api.ok(f"rooms/{code}/screen", {"session": session.id}, "PUT")
    page.goto(f"/rooms/{codes[0]}/screen/")
    session.turn(text=SEATTLE)
    expect(last_answer(page)).to_contain_text("16 °C")

    product_api.ok(f"rooms/{codes[0]}/screen", {"session": None}, "PUT")

    expect(page.locator("main")).to_contain_text(f"/join/{codes[0]}/")


@pytest.fixture
def host(page, product):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(product.sign_in_link)
    return page


def test_the_screen_stops_inviting_when_the_room_is_locked_or_deleted(host, product_api):
    code = product_api.ok("rooms", {})["code"]
    screen = host.context.new_page()
    screen.goto(f"/rooms/{code}/screen/")
    host.goto(f"/rooms/{code}/")

    button(host, "Lock").click()
    expect(screen.locator("main")).to_contain_text("The room is locked")
    expect(screen.locator("main")).not_to_contain_text(code)
    product_api.ok(f"rooms/{code}/screen", {"session": product_api.demo().id}, "PUT")
    expect(screen.locator("#loop")).to_be_visible()
    expect(screen.locator("footer")).not_to_contain_text(code)
    button(host, "Unlock").click()
    expect(screen.locator("footer")).to_contain_text(f"Join at {product_api.site} with the code {code}")
    button(host, "Take it off").click()
    expect(screen.locator(".room-code")).to_have_text(code)
    host.get_by_label("More about this room").click()
    host.get_by_role("link", name="Delete the room").click()
    button(host, "Delete the room").click()

    expect(screen.locator("main")).to_have_text("This room has closed")
    assert product_api.ok("rooms")["count"] == 0


def test_the_room_form_warns_of_a_budget_that_is_too_small(host, product_api):
    model, code = product_api.model(), product_api.ok("rooms", {})["code"]
    host.goto(f"/rooms/{code}/edit/")
    host.get_by_label(model["name"]).check()
    host.get_by_label("The five stages").uncheck()
    host.get_by_role("checkbox", name="get_weather").uncheck()
    host.get_by_text("Budgets", exact=True).click()
    host.get_by_label("Tokens for each guest").fill("3000")

    expect(host.locator("main")).to_contain_text("3,000 tokens are too few for even one request")
    button(host, "Save").click()

    expect(host.locator("#join-url")).to_be_visible()
    expect(host.locator("main")).to_contain_text("3,000 tokens are too few")
    room = product_api.ok(f"rooms/{code}")
    assert (room["models"], room["tokens_per_guest"]) == ([model["id"]], 3000)
    assert (len(room["lessons"]), len(room["tools"])) == (10, 3)


def test_the_host_watches_the_session_that_a_guest_is_in_and_the_guest_is_told(
    host, new_context, product_api
):
    code, guest = product_api.ok("rooms", {})["code"], new_context(360, 640).new_page()
    guest.goto(f"/join/{code}/")
    guest.get_by_label("Your name").fill("Bo")
    button(guest, "Join").click()
    guest.get_by_role("link", name="The five stages").click()
    button(guest, SEATTLE).click()
    expect(last_answer(guest)).to_be_visible()
    guest.goto("/lessons/identity/")

    host.goto(f"/rooms/{code}/")
    host.get_by_role("link", name="Bo", exact=True).click()
    host.get_by_role("link", name="Watch").click()
    expect(host.locator("h1")).to_have_text("Identity")
    button(host, "Put on the screen").click()

    expect(guest.locator("#on-screen")).to_contain_text("on the screen")
    shown = product_api.ok(f"rooms/{code}")["on_screen"]
    guest.on("dialog", lambda dialog: dialog.accept())
    with guest.expect_navigation():
        button(guest, "Start again").click()
    expect(guest.locator("#on-screen")).to_contain_text("on the screen")
    assert product_api.ok(f"rooms/{code}")["on_screen"] not in (shown, None)
    expect(button(host, "Put on the screen")).to_be_visible()
    host.get_by_role("link", name="A newer session has begun.").click()
    expect(host.locator("#screen-place")).to_have_text("On the screen")
    product_api.ok(f"rooms/{code}/screen", {"session": None}, "PUT")
    expect(guest.locator("#on-screen")).to_be_empty()


@pytest.fixture
def room(product_api):
    return f"rooms/{product_api.ok('rooms', {})['code']}"


@pytest.fixture
def guest(new_context, room):
    return join(new_context(1280, 800), room.removeprefix("rooms/"), "Bo")


def test_options_that_the_arrow_keys_pass_are_no_wrong_answers(host, guest, room):
    guest.get_by_role("link", name="The five stages").click()
    right = guest.get_by_role("radio", name="Your application")
    right.focus()
    for key in ["ArrowDown", "ArrowUp"] * 4:
        guest.keyboard.press(key)
        guest.wait_for_timeout(100)
    expect(guest.locator("#goals .met")).to_have_count(0)
    expect(guest.get_by_text("Press Enter to answer.")).to_be_visible()

    guest.keyboard.press("Enter")

    expect(guest.locator("#goals .met")).to_contain_text("Your application")
    expect(guest.get_by_text("Press Enter to answer.")).to_have_count(0)
    host.goto(f"/{room}/")
    expect(host.locator("#grid a.cell")).to_have_text("1")


def test_the_host_sees_that_a_session_is_on_the_screen_and_a_guests_rerun_outlasts_that(
    host, guest, room, product_api
):
    host.goto("/")
    button(host, SEATTLE).click()
    host.get_by_label("More about this session").click()
    button(host, "Put on the screen").click()
    expect(host.locator("#on-screen")).to_contain_text("This session is on the screen")
    guest.goto("/follow/")
    guest.locator("#step-1").click()
    button(guest, "Rerun from here").click()
    guest.get_by_label("System prompt").fill("Mine.")

    button(host, "Take it off").click()

    expect(host.locator("#on-screen")).to_be_empty()
    expect(guest.get_by_role("dialog")).to_contain_text("can no longer be rerun")
    expect(guest.get_by_label("System prompt")).to_have_value("Mine.")
    expect(button(guest, "Run once")).to_have_count(0)
    button(guest.get_by_role("dialog"), "Close").click()
    expect(guest.locator("h1")).to_have_text("No session is on the screen")
    product_api.delete(room)
    expect(guest.locator("h1")).to_have_text("Join a workshop")
    expect(guest.get_by_text("This browser is no longer signed in")).to_be_visible()
    guest.context.clear_cookies()
    guest.reload()
    expect(guest.get_by_text("This browser is no longer signed in")).to_have_count(0)


@pytest.mark.parametrize("was_shown", [True, False])
def test_a_change_on_the_screen_does_not_call_back_a_guest_who_is_leaving(
    guest, room, product_api, was_shown
):
    session = product_api.demo()
    before, after = (session.id, None) if was_shown else (None, session.id)
    product_api.ok(f"{room}/screen", {"session": before}, "PUT")
    guest.goto("/follow/")

    with slowly(guest, "**/lessons/"):
        guest.get_by_role("link", name="Lessons", exact=True).click(no_wait_after=True)
        product_api.ok(f"{room}/screen", {"session": after}, "PUT")

    expect(guest.get_by_role("link", name="The five stages")).to_be_visible()


def test_a_lesson_that_the_host_starts_again_stays_on_the_screen(host, guest):
    host.goto("/lessons/five-stages/")
    button(host, SEATTLE).click()
    expect(last_answer(host)).to_be_visible()
    button(host, "Put on the screen").click()
    expect(host.locator("#on-screen")).to_contain_text("on the screen of Workshop")
    guest.goto("/follow/")
    expect(last_answer(guest)).to_be_visible()

    button(host, "Start again").click()

    expect(guest.get_by_text("Its steps appear here")).to_be_visible()
    expect(button(host, "Take it off")).to_be_visible()


def test_a_password_leaves_a_projector_running_and_signing_out_ends_it(host, new_context, product_api):
    session, projector = product_api.demo(), host.context.new_page()
    projector.goto(f"/watch/{session.id}/present/")
    host.goto("/settings/password/")
    for box in host.locator("[type=password]").all():
        box.fill("a long phrase")
    button(host, "Set it").click()
    expect(host.locator("main")).to_contain_text("The password is set.")
    product_api.ok(f"{session.path}/share", {})  # It has every viewer's access checked again.
    session.turn(text=SEATTLE)
    expect(last_answer(projector)).to_contain_text("16 °C")

    replay = new_context(1280, 800)
    replay.add_cookies(host.context.cookies())
    host.goto("/settings/")
    button(host, "Sign out").click()
    expect(projector.locator("#offline")).to_have_text("You are signed out")
    thief = replay.new_page()
    thief.goto("/settings/")
    expect(thief.get_by_role("heading")).to_have_text("Join a workshop")

    for browser in (thief, host):
        browser.goto("/sign-in/")
        browser.get_by_label("Password").fill("a long phrase")
        button(browser, "Sign in").click()
        expect(browser.get_by_role("heading")).to_have_text("Workshop")
    host.goto("/settings/password/")
    for box in host.locator("[type=password]").all():
        box.fill("another long phrase")
    host.get_by_label("Sign out every other browser").check()
    button(host, "Set it").click()
    expect(host.locator("main")).to_contain_text("The password is set.")
    thief.reload()
    expect(thief.get_by_role("heading")).to_have_text("Join a workshop")


def test_the_host_who_watches_a_guests_program_is_led_to_its_next_run(page, product, product_api, service):
    room = product_api.ok("rooms", {})
    with Api(
        product.url, service, product_api.ok(f"rooms/{room['code']}/join", {"name": "Ann"})["token"]
    ) as guest:
        app = Recorded(guest)
        on_chat(app.url, SEATTLE, False)
        page.goto(product.sign_in_link)
        page.goto(f"/watch/{app.answered()[0]['id']}/")
        on_chat(app.url, "What is the weather in Chicago?", False)

    page.get_by_role("link", name="A newer session has begun.").click()
    expect(last_answer(page)).to_contain_text("Chicago")
