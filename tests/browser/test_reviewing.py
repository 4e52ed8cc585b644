"""Searching, tagging, sharing and masking saved sessions, and taking a workspace along."""

from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.support.api import Api, schema
from tests.support.replies import chat

CARD = "4000123412341234"


def test_a_search_shows_what_matched_and_is_still_there_after_back(page, product_api):
    hit = product_api.chat(product_api.mock("look", "We stock nine Products."), tags=["stock"])
    hit.turn(chat(("look", {})), text="First")
    product_api.chat().turn(text="Second")
    page.goto("/sessions/")
    results = page.locator("#results li")

    page.get_by_label("Search sessions").fill("product")
    expect(results.locator(".excerpt")).to_have_text(["We stock nine Products."])
    page.get_by_role("link", name="First", exact=True).click()
    expect(page.locator("#inspector h2")).to_contain_text("Tool result")
    page.go_back()
    expect(page.get_by_label("Search sessions")).to_have_value("product")
    expect(results).to_have_count(1)

    page.goto("/sessions/")
    page.get_by_text("Filters").click()
    expect(page.get_by_label("Tool").locator("option")).to_have_text(["Any", "look"])
    page.get_by_label("Tag", exact=True).select_option("stock")
    expect(results).to_have_count(1)
    expect(page).to_have_url("/sessions/?tag=stock")


def test_a_refused_tag_or_link_leaves_the_page_and_what_was_typed(page, product_api):
    session, many = product_api.chat(), ", ".join(f"a rather long tag {number}" for number in range(40))
    session.turn()
    page.goto(f"{session.page}review/")
    page.get_by_label("Tags").fill(many)
    button(page, "Save").click()
    expect(page.locator("#review-panel")).to_contain_text("Tags can have 500 characters")
    expect(page.get_by_label("Tags")).to_have_value(many)
    page.get_by_label("Tags").fill("Bug, week 2")
    button(page, "Save").click()
    expect(page.get_by_label("Tags")).to_have_value("bug, week 2")
    assert session.read()["tags"] == ["bug", "week 2"]

    page.get_by_role("link", name="Compare").click()
    page.get_by_role("textbox").fill("not a link")
    button(page, "Compare").click()
    expect(page.locator(".errorlist")).to_contain_text("not the link of a session")
    expect(page.get_by_role("textbox")).to_have_value("not a link")


def test_an_open_shared_page_follows_a_new_mark_and_closes_when_revoked(page, new_context, product_api):
    tool = product_api.mock("pay", parameters=schema(card={}))
    session = product_api.chat(tool)
    session.turn(chat(("pay", {"card": CARD})), text=f"Pay with {CARD}")
    product_api.put(f"{session.path}/steps/1/note", json={"text": f"Is {CARD} real?"})
    page.goto(f"{session.page}review/")
    button(page, "Make a read-only link").click()
    viewer = new_context(1280, 800).new_page()
    # An audience waits a random time before it asks for findings, but not for these.
    viewer.add_init_script("Math.random = () => 100")
    viewer.goto(f"{page.locator('#share-url').inner_text()}?step=4")
    for part in ("#inspector", "#step-1 .pin"):
        expect(viewer.locator(part)).to_contain_text(CARD)

    product_api.ok(f"tools/{tool['id']}", tool | {"sensitive": ["card"]}, "PUT")

    expect(viewer.locator("body")).not_to_contain_text(CARD)
    expect(viewer).to_have_title("Pay with •••• · Tool Playground")
    button(page, "Reveal values").click()
    expect(page.locator("#step-4")).to_contain_text(CARD)
    button(page, "Mask values").click()
    expect(page.locator("#step-4")).not_to_contain_text(CARD)
    button(page, "Revoke").click()
    expect(viewer.locator("#offline")).to_have_text("This session is no longer available")


def test_a_note_edited_while_masked_keeps_the_real_value(page, product_api):
    session = product_api.chat(product_api.mock("pay", sensitive=["card"]))
    session.turn(chat(("pay", {"card": CARD})))
    product_api.put(f"{session.path}/steps/1/note", json={"text": f"Is {CARD} real?"})
    page.goto(f"{session.page}?step=1")
    page.get_by_text("Edit the note").click()
    page.get_by_label("Note", exact=True).fill("Is •••• real? Yes.")
    button(page, "Save the note").click()

    expect(page.locator("#step-1 .pin")).to_contain_text("Is •••• real? Yes.")
    assert session.read()["notes"] == {"1": f"Is {CARD} real? Yes."}


def test_the_copied_token_opens_the_api(page, context, product):
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/settings/")
    button(page, "Copy the token").click()
    expect(button(page, "Copied")).to_be_visible()

    token = page.evaluate("navigator.clipboard.readText()")
    assert token
    with Api(product.url, None, token) as api:
        assert api.get("tools").status_code == 200


def test_a_deleted_session_comes_back_with_its_workspace_and_only_once(page, product_api):
    session = product_api.chat()
    session.turn(text="Keep me")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/settings/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download my workspace").click()
    page.goto(session.page)
    page.get_by_label("More about this session").click()
    button(page, "Delete session").click()
    expect(page.locator("main")).to_contain_text("Deleted “Keep me”.")

    for notice in ("Added 1 session.", "Everything in that file is here already."):
        page.goto("/settings/import/")
        page.get_by_label("Or choose a file").set_input_files(download.value.path())
        button(page, "Import").click()
        expect(page.locator("main")).to_contain_text(notice)
    expect(page.get_by_role("link", name="Keep me", exact=True)).to_have_count(1)


def test_a_lesson_starts_again(page, product_api):
    first = product_api.ok("lessons/identity/check", {})["session"]
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/lessons/identity/")
    with page.expect_navigation():
        button(page, "Start again").click()
    assert product_api.ok("lessons/identity/check", {})["session"] != first
