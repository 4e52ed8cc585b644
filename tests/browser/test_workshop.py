import sys

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer
from tests.support.servers import ROOT, ProcessServer

SEATTLE = "What is the weather in Seattle?"


@pytest.fixture
def product(tmp_path):
    command = [sys.executable, ROOT / "manage.py", "serve", "--shared", "--host", "127.0.0.1"]
    with ProcessServer(tmp_path / "home", command) as server:
        yield server


def test_a_host_and_two_guests_one_on_a_phone(page, product, new_context):
    host = page
    host.on("dialog", lambda dialog: dialog.accept())
    host.goto(product.next_address())
    button(host, "Sign in").click()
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
    expect(bo.locator("#goals")).to_contain_text("Passed.")
    assert bo.evaluate("document.documentElement.scrollWidth") <= 390
    expect(host.get_by_role("row", name="Bo")).to_contain_text("The five stages ✓")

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
    ann.get_by_text("Fork into your workspace").click()
    ann.get_by_label("Arguments").fill('{"city": "Chicago"}')
    button(ann, "Fork").click()
    expect(last_answer(ann)).to_contain_text("21 °C")

    host.goto(room_page)
    button(host, "Put on the screen: Ann").click()
    expect(last_answer(screen)).to_contain_text("21 °C")
    button(host, "Remove Ann").click()
    expect(screen.locator("main")).to_contain_text(link)
    ann.reload()
    expect(ann.get_by_role("heading")).to_have_text("Join a workshop")


def test_a_projector_lets_go_of_a_session_that_another_room_still_shows(page, product, product_api):
    page.goto(product.next_address())
    button(page, "Sign in").click()
    session, codes = product_api.demo(), [product_api.ok("rooms", {})["code"] for _ in range(2)]
    for code in codes:
        product_api.ok(f"rooms/{code}/screen", {"session": session.id}, "PUT")
    page.goto(f"/rooms/{codes[0]}/screen/")
    session.turn(text=SEATTLE)
    expect(last_answer(page)).to_contain_text("16 °C")

    product_api.ok(f"rooms/{codes[0]}/screen", {"session": None}, "PUT")

    expect(page.locator("main")).to_contain_text(f"/join/{codes[0]}/")
