from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer


def tab_to(control):
    expect(control).to_be_visible()
    for _ in range(80):
        if control.evaluate("control => control.matches(':focus-visible')"):
            return
        control.page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {control}")


def enter(control, text=None):
    tab_to(control)
    if text:
        control.page.keyboard.type(text)
    control.page.keyboard.press("Enter")


def test_approve_inspect_register_and_review_with_no_mouse(page):
    page.goto("/")
    tab_to(page.get_by_label("Acting as"))
    page.keyboard.type("support")
    enter(button(page, "Refund $12 on order A100."))
    enter(button(page, "Approve"))
    expect(last_answer(page)).to_contain_text("A100")

    page.keyboard.press("ArrowUp")
    expect(page.locator("#inspector h2")).to_contain_text("Final answer")
    page.keyboard.press("ArrowUp")
    enter(button(page.locator("#inspector"), "Data"))
    expect(page.locator("#inspector")).to_contain_text("model_response")

    enter(page.get_by_role("link", name="New tool"))
    tab_to(page.get_by_label("Name", exact=True))
    page.keyboard.type("ping")
    enter(button(page, "Save and try"))
    enter(button(page, "Run"))
    expect(page.locator(".is-tool_result")).to_contain_text('{"ok":true}')

    enter(page.get_by_role("link", name="Sessions"))
    enter(page.get_by_role("link", name="Review").first)
    tab_to(page.get_by_role("slider"))
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#steps > .step:visible")).to_have_count(1)
