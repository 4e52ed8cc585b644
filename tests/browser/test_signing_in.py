import pytest
from django.template.loader import render_to_string
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer


@pytest.fixture
def page(new_context):
    return new_context(1280, 800, is_host=False).new_page()


def test_a_whole_loop_is_one_click_from_the_file_that_serve_opens(page, product, tmp_path):
    file = tmp_path / "opening.html"
    file.write_text(render_to_string("entrance/opening.html", {"link": product.sign_in_link}))
    page.goto(file.as_uri())

    button(page, "What is the weather in Seattle?").click()

    expect(last_answer(page)).to_contain_text("16 °C")
    assert "key" not in page.url + page.evaluate("document.referrer")


def test_a_pasted_link_leads_to_the_page_that_was_asked_for_and_signing_out_ends_it(page, product):
    page.goto("/settings/")
    expect(page.locator("main")).to_contain_text("printed in the terminal")
    page.get_by_label("paste the link").fill(f" {product.sign_in_link} ")
    button(page, "Sign in").click()

    button(page, "Sign out").click()

    expect(page.get_by_role("heading")).to_have_text("Sign in as the host")
    page.goto(product.sign_in_link)
    expect(page.get_by_role("alert")).to_contain_text("no longer works")


def test_another_tab_says_that_you_signed_out(page, product):
    page.goto(product.sign_in_link)
    other = page.context.new_page()
    other.goto("/settings/")

    button(other, "Sign out").click()

    expect(page.locator("#offline")).to_have_text("You are signed out")


def test_localhost_leads_on_to_where_the_browser_is_signed_in(page, product):
    page.goto(product.sign_in_link)
    page.goto(f"http://localhost:{product.port}/tools/")

    page.get_by_role("link", name="Go on at 127.0.0.1").click()

    expect(page.get_by_role("link", name="get_weather", exact=True)).to_be_visible()


def test_a_shared_link_needs_no_sign_in_and_once_revoked_offers_no_workbench(page, product_api):
    session = product_api.demo()
    session.turn(text="What is the weather in Seattle?")
    page.goto(product_api.ok(f"{session.path}/share", {})["url"] + "?step=2")
    expect(page.locator("#inspector")).to_contain_text("get_weather")

    product_api.delete(f"{session.path}/share")
    page.reload()

    expect(page.locator("main")).to_contain_text("may have been revoked")
    expect(page.locator("a:not(.skip)")).to_have_count(0)
