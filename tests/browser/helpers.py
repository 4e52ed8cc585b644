from contextlib import contextmanager

from playwright.sync_api import expect


@contextmanager
def slowly(page, address):
    """The server has answered at once, but the page gets the answer only after the block."""
    held = []
    page.route(address, lambda route: held.append((route, route.fetch())), times=1)
    yield
    # Long enough for the page to act on what it has heard meanwhile.
    page.wait_for_timeout(2000)
    [(route, response)] = held
    route.fulfill(response=response)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.wait_for_load_state()
    page.keyboard.press("Enter")


def expect_steps(page, count):
    """Steps 1 to `count`, each once and in order."""
    expect(page.locator("#steps .seq")).to_have_text([str(seq) for seq in range(1, count + 1)])


def last_answer(page):
    return page.locator("#steps > .is-final_answer:last-child")


def type_over(editor, text):
    editor.click()
    editor.press("ControlOrMeta+a")
    editor.page.keyboard.insert_text(text)


def join(context, code, name):
    """A new page of this browser's, on which a guest has joined a room."""
    page = context.new_page()
    page.goto(f"/join/{code}/")
    page.get_by_label("Your name").fill(name)
    button(page, "Join").click()
    expect(page.locator("#own-hand")).to_be_visible()
    return page
