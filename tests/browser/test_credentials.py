"""A credential in an imported run is masked on its owner's page, until they reveal it."""

from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.support.runs import said, used, user

PASSWORD = "Zx81kqLm2"


def test_a_credential_is_revealed_and_masked_again(page, product_api):
    read = used("read_file", {"path": ".env"}, f"DB=postgres://app:{PASSWORD}@db.example/app")
    page.goto(product_api.imported([user("Check my settings."), *read, said(f"It is {PASSWORD}.")]).page)
    expect(page.locator("main")).to_contain_text("It is ••••.")

    button(page, "Reveal values").click()
    expect(page.locator("main")).to_contain_text(f"It is {PASSWORD}.")

    button(page, "Mask values").click()
    expect(page.locator("main")).to_contain_text("It is ••••.")
