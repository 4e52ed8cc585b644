import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer
from tests.support.service import as_json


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


def test_a_button_has_the_focus_again_after_its_request(page, service):
    service.otherwise = as_json({"data": [{"id": "small"}]})
    page.goto("/models/new/")
    page.get_by_label("Base URL").fill(f"{service.url}/v1")
    button(page, "Test").press("Enter")
    expect(page.locator("#test-problem")).to_contain_text("required")

    button(page, "List the server’s models").press("Enter")

    expect(page.get_by_label("Model", exact=True)).to_have_value("small")
    expect(page.locator("#test-problem")).to_be_empty()
    expect(button(page, "List the server’s models")).to_be_focused()


@pytest.mark.parametrize("width", [360, 1366])
def test_each_prompt_is_in_view_when_it_has_the_focus(new_context, width):
    page = new_context(width, 768).new_page()
    page.goto("/")
    page.locator(".chip").first.click()
    expect(page.locator(".is-final_answer")).to_be_in_viewport()
    page.locator("#send").focus()

    for chip in page.locator(".chip").all():
        page.keyboard.press("Tab")
        expect(chip).to_be_focused()
        expect(chip).to_be_in_viewport(ratio=0.95)
