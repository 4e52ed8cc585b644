"""Every page, on a phone and two laptops, light and dark: each control can be reached, and axe-core finds nothing."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.urls import resolve
from playwright.sync_api import expect

from tests.browser.accessibility import COLOUR_RULES, violations_on
from tests.browser.helpers import button, last_answer
from tests.support.api import schema
from tests.support.questions import answering, ask
from tests.support.recording import Recorded, two_rounds
from tests.support.replies import chat
from tests.support.reruns import failed_refund
from tests.support.runs import weather
from tests.support.servers import SHARED

SIZES = [(360, 640), (1024, 700), (1280, 800)]
LONG = "A title that goes on for much longer than there is room for beside the buttons of its page, and on"
DOWNLOADS = ("export/", "wire/", "download/", "openapi.json", "loop.py", ".csv")
SMALLEST_TITLE_PX = 150

# Names each control that is cut off by the window or lies under something else, once scrolled to.
MISPLACED = """(scope) => {
  const faults = [];
  const { clientWidth, clientHeight, scrollWidth } = document.documentElement;
  if (scrollWidth > clientWidth) faults.push(`the page is ${scrollWidth} px wide`);
  for (const control of scope.querySelectorAll("a[href], button, summary, select, textarea, input")) {
    if (!control.checkVisibility({ visibilityProperty: true }) || control.matches(".skip")) continue;
    if (!control.closest(".menu[open]")) control.scrollIntoView({ block: "center", inline: "nearest" });
    const box = control.getClientRects()[0];
    const [x, y] = [box.left + box.width / 2, (Math.max(box.top, 0) + Math.min(box.bottom, clientHeight)) / 2];
    const top = document.elementFromPoint(x, y);
    const name = `${control.tagName} ${control.ariaLabel ?? (control.name || control.textContent.trim())}`;
    const isLine = control.matches("a") && getComputedStyle(control).display === "inline";
    const isClipped = box.left < -1 || (box.right > clientWidth + 1 && !control.matches(".chip"));
    if (!top || isClipped || !box.width) faults.push(`${name} is outside the window`);
    else if (!control.contains(top) && !(isLine && top.contains(control)))
      faults.push(`${name} is under ${top.outerHTML.slice(0, 80)}`);
  }
  return faults;
}"""

pytestmark = pytest.mark.serve(*SHARED)


def photograph(page):
    if folder := os.environ.get("SCREENSHOTS"):
        name = f"{page.viewport_size['width']}-{len(list(Path(folder).glob('*'))):03}.png"
        page.screenshot(path=Path(folder) / name, full_page=True)


def faults_on(page):
    page.wait_for_load_state()
    expect(page.locator(".htmx-request")).to_have_count(0)
    photograph(page)
    body = page.locator("body")
    faults = violations_on(page) + body.evaluate(MISPLACED)
    for title in page.locator("h1:visible").all():
        if title.evaluate(f"h1 => h1.clientWidth < Math.min(h1.scrollWidth, {SMALLEST_TITLE_PX})"):
            faults.append("the title has no room")
    for menu in page.locator(".menu:visible").all():
        menu.locator("summary").first.click()
        faults += menu.evaluate(MISPLACED)
        page.keyboard.press("Escape")
    page.evaluate(
        "document.querySelectorAll('details:not(.menu, #advice)').forEach(fold => fold.open = true)"
    )
    if (toggle := page.locator("#toggle-setup")).is_visible():
        toggle.click()
    faults += body.evaluate(MISPLACED) + faults_in_the_dark(page)
    return [f"{page.url}: {fault}" for fault in dict.fromkeys(faults)]


def faults_in_the_dark(page):
    page.emulate_media(color_scheme="dark")
    photograph(page)
    faults = violations_on(page, runOnly=COLOUR_RULES)
    page.emulate_media(color_scheme="light")
    return faults


def crawl(page, paths):
    """Goes to each of these, and to one page of every route that they lead to."""
    faults, queue, routes = [], list(paths), {resolve(urlsplit(path).path).route for path in paths}
    for path in queue:
        assert page.goto(path).ok, path
        if "?step=" in path:
            expect(page.locator("#inspector header")).to_be_visible()
        if path in ("/tools/", "/sessions/?finding=any"):
            page.get_by_role("checkbox").first.check()
        faults += faults_on(page)
        for link in page.evaluate(
            "[...document.links].filter(a => a.host === location.host).map(a => a.pathname)"
        ):
            if not link.endswith(DOWNLOADS) and (route := resolve(link).route) not in routes:
                routes.add(route)
                queue.append(link)
    return faults, routes


@pytest.mark.parametrize("size", SIZES, ids=lambda size: str(size[0]))
def test_every_control_of_every_page_can_be_reached(new_context, product, product_api, size):
    api, host, guest = product_api, new_context(*size).new_page(), new_context(*size).new_page()
    link = product.sign_in_link
    pay = api.mock(
        "pay", parameters=schema("card", card={"type": "string"}), effect="write", sensitive=["card"]
    )
    api.mock("pay")
    session = api.chat(pay, title=LONG, tags=["a tag"])
    session.turn(chat(("pay", {"card": "4000123412341234"})), text=LONG)
    fork = session.fork({"seq": 1})
    trial = api.ok("trials", {"name": LONG, "setups": [{}, {}], "cases": [{"message": LONG, "checks": []}]})
    room = api.ok("rooms", {"name": LONG, "models": [session.read()["model"]], "tokens_per_guest": 100})
    shared, screen = (
        urlsplit(api.ok(f"{session.path}/share", {})["url"]).path,
        f"/rooms/{room['code']}/screen/",
    )

    imported = api.upload("sessions/import?many=true", weather(LONG, answer="It is 25.")).json()["items"][0][
        "id"
    ]
    listed = urlsplit(api.ok("links", {"sessions": [session.id, imported]})["url"]).path

    api.service.answers.append(answering("yes", "It is 25", reason=LONG))
    question = ask(api, question=LONG, sessions=[imported])

    waiting, recorded = Recorded(api, name=LONG), Recorded.on(api)
    two_rounds(recorded, LONG)
    recorded.answered()

    faults = crawl(guest, [shared, listed, "/sign-in/", f"/join/{room['code']}/"])[0]
    guest.goto(f"/join/{room['code']}/")
    guest.get_by_label("Your name").fill("Ann")
    button(guest, "Join").click()
    button(guest, "Raise hand").click()
    for path in ("/follow/", "/settings/", "/lessons/identity/", "/lessons/write-the-loop/"):
        guest.goto(path)
        faults += faults_on(guest)
    host.goto(link)
    host.goto(screen)
    faults += faults_on(host)
    api.ok(f"rooms/{room['code']}/screen", {"session": session.id}, "PUT")
    expect(host.locator("#steps > .step").last).to_be_attached()
    starts = [
        *("/", f"/{session.path}/", f"/{session.path}/?step=4", f"/{session.path}/review/?step=2", "/tools/"),
        *(f"/{session.path}/compare/?with={fork.id}", f"/{session.path}/compare/", "/sessions/?q=title"),
        *(f"/trials/{trial['id']}/", f"/tools/{pay['id']}/", "/models/new/?preset=scripted", "/models/new/"),
        *("/lessons/diagnose/", session.case_page, screen),
        f"/rooms/{room['code']}/?lesson=identity",
        *("/sessions/questions/new/", f"/sessions/questions/{question['id']}/"),
        *(waiting.page, recorded.page, "/sessions/recorders/"),
        *("/sessions/?finding=any", f"/sessions/{imported}/review/?finding=any&step=9"),
    ]
    found, routes = crawl(host, starts)

    assert not faults + found, "\n".join(faults + found)
    assert len(routes) > 30


def is_in_view(locator):
    return locator.evaluate(
        """element => {
          const box = element.getBoundingClientRect();
          return element.contains(document.elementFromPoint(box.left + box.width / 2, box.top + 12));
        }"""
    )


@pytest.fixture
def signed_in(new_context, product):
    def open_page(size):
        page = new_context(*size).new_page()
        page.goto(product.sign_in_link)
        return page

    return open_page


@pytest.mark.parametrize("size", SIZES[:2], ids=lambda size: str(size[0]))
def test_the_inspector_leaves_its_step_in_view_and_moves_to_the_next(signed_in, product_api, size):
    page, session = signed_in(size), product_api.chat(product_api.mock("look"))
    count = len(session.turn(chat(("look", {})))["steps"])
    page.goto(session.page)
    page.locator(f"#step-{count}").click()

    for seq, move in [(count, "Previous"), (count - 1, "Previous"), (count - 2, "Next"), (count - 1, "Next")]:
        expect(page.locator("#inspector h2")).to_contain_text(f"{seq} ·")
        expect(page.locator(".step.selected")).to_be_in_viewport(ratio=0.5)
        assert is_in_view(page.locator(".step.selected"))
        button(page, f"{move} step").click()


def test_on_a_phone_the_steps_have_room_and_what_matters_is_in_view(signed_in, product_api):
    page = signed_in(SIZES[0])
    page.goto("/lessons/five-stages/")
    for answer in ("Your application", "Two", "Its name, description and schema"):
        page.get_by_role("radio", name=answer).check()
    button(page, "What is the weather in Seattle?").click()
    expect(last_answer(page)).to_be_in_viewport()
    expect(page.get_by_role("link", name="Next lesson")).to_be_in_viewport()
    assert page.locator("#scroller").bounding_box()["height"] > 250

    page.goto(f"/tools/{product_api.mock('ping')['id']}/try/")
    expect(button(page, "Run")).to_be_in_viewport(ratio=1)
    button(page, "Run").click()
    expect(page.locator(".is-tool_result")).to_be_in_viewport()
    assert page.locator("#scroller").bounding_box()["height"] > 250

    button(page, "Arguments").click()
    expect(button(page, "Run")).to_be_visible()

    session = product_api.chat(product_api.mock("pay", effect="write"))
    for _ in range(4):
        session.turn()
    session.turn(chat(("pay", {})))
    page.goto(f"{session.page}?step=1")
    expect(page.locator("#step-1")).to_be_in_viewport()
    button(page, "Waiting for you").click()
    expect(button(page, "Approve")).to_be_in_viewport()
    page.reload()
    expect(page.locator("#inspector header")).to_be_visible()
    expect(button(page, "Approve")).to_be_in_viewport()

    page.goto(f"{session.page}review/")
    button(page, "Findings").click()
    expect(page.locator("#remarks")).to_be_hidden()
    expect(button(page, "Good")).to_be_in_viewport()


@pytest.mark.parametrize("size", SIZES[::2], ids=lambda size: str(size[0]))
def test_every_control_of_a_rerun_can_be_reached(signed_in, product_api, size):
    api, page = product_api, signed_in(size)
    session, model = api.imported(failed_refund()), api.model()["id"]
    api.mock("get_order", description=LONG)
    changes = {"system": LONG, "descriptions": {"get_order": LONG}, "edit": {"content": LONG}, "model": model}
    step = session.read().results[1]
    fork = session.fork(step, chat(("get_order", {"id": "Z9"})), **changes)
    trial = api.ok(f"{session.path}/repeat", {"at": step["seq"], "repeat": 2} | changes)
    url, plan = f"/trials/{trial['id']}/", trial["plan"]
    page.goto(f"{session.page}?step={step['seq']}")
    button(page.locator("#inspector"), "Rerun from here").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    photograph(page)
    page.get_by_role("dialog").get_by_text("Settings").click()
    faults = page.get_by_role("dialog").evaluate(MISPLACED) + violations_on(page) + faults_in_the_dark(page)

    page.goto(url)
    faults += faults_on(page)
    api.service.answers.append(chat(("get_order", {"id": "Z9"})))
    api.ok(f"trials/{trial['id']}/run", {})
    parts = [f"cases/{plan['cases'][0]['id']}/", f"setups/{plan['setups'][1]['id']}/", "cases/paste/"]
    for path in (fork.page, f"{session.page}compare/?with={fork.id}", url, *(url + part for part in parts)):
        page.goto(path)
        faults += faults_on(page)

    assert not faults, "\n".join(faults)
