from playwright.sync_api import expect

from tests.browser.helpers import button, expect_steps, last_answer, say
from tests.support.replies import chat

SEATTLE = "What is the weather in Seattle?"


def test_stepping_by_button_and_key_survives_a_reload_and_takes_a_fault(page):
    page.goto("/")
    page.get_by_text("Step and inject").click()
    page.get_by_label("Pause before each stage").check()
    button(page, SEATTLE).click()
    expect(page.locator("#pause")).to_contain_text("send the conversation")
    button(page, "Next").click()
    expect(page.locator("#pause")).to_contain_text("check the call to get_weather")

    page.reload()
    page.keyboard.press("n")
    expect(page.locator("#pause")).to_contain_text("run get_weather")
    page.get_by_label("Inject into the next call").select_option("A timeout")
    button(page, "Continue").focus()
    page.keyboard.press("c")

    expect(last_answer(page)).to_contain_text("did not finish")
    expect(page.locator(".is-tool_result")).to_contain_text("injected: A timeout")
    expect(page.get_by_label("Inject into the next call")).to_have_value("")


def test_a_person_plays_the_model_and_a_tool(page, product_api):
    product_api.tool("ask_depot", implementation={"kind": "manual"})
    page.goto("/models/")
    page.get_by_role("button", name="Manual").click()
    page.get_by_label("ask_depot", exact=True).check()
    say(page, "Any stock?")

    page.get_by_role("link", name="this request").click()
    expect(page.locator("#inspector")).to_contain_text('"Any stock?"')
    button(page, "+ ask_depot").click()
    button(page, "Reply").click()
    page.get_by_label("Result", exact=True).fill('{"left": 3}')
    button(page, "Return it").click()
    page.get_by_label("Your text").fill("There are 30 left.")
    button(page, "Reply").click()

    expect(last_answer(page).locator(".pin")).to_contain_text("states 30, found in no result")


def test_a_result_is_edited_in_a_fork_and_the_two_are_compared(page):
    page.goto("/")
    button(page, SEATTLE).click()
    expect(last_answer(page)).to_contain_text("16 °C")

    page.locator(".is-tool_result").click()
    button(page, "Rerun from here").click()
    editor = page.get_by_label("What the model is told")
    editor.fill(editor.input_value().replace("16", "-4"))
    button(page, "Run once").click()
    expect(last_answer(page)).to_contain_text("-4 °C")
    page.get_by_role("link", name="Compare").click()

    expect(page.locator("#first-difference")).to_contain_text("First difference: content")
    expect(page.locator("#first-difference .is-tool_result")).to_have_count(2)
    expect(page.locator("#first-difference ins")).to_contain_text(["-4"])


def replays(page, count):
    shown = page.locator("#steps > .step:visible")
    page.get_by_label("Position").fill("3")
    expect(shown).to_have_count(3)
    page.get_by_label("Speed").select_option("0.5")
    button(page, "Play").click()
    button(page, "Pause").click()
    assert 3 < shown.count() < count
    page.get_by_label("Speed").select_option("8")
    button(page, "Play").click()
    expect(shown).to_have_count(count)


def test_a_replay_runs_nothing_and_its_export_works_offline(page, product, product_api, service, tmp_path):
    session = product_api.chat(product_api.mock("look", "<img src=x onerror=alert(1)>"))
    count = len(session.turn(chat(("look", {})), chat(text="It is 25."))["steps"])
    page.goto(f"{session.page}review/?step=4")
    page.get_by_text("Add a note").click()
    page.get_by_label("Note", exact=True).fill("Look here.")
    button(page, "Save the note").click()
    expect(page.locator("#step-4 .pin")).to_contain_text("Look here.")
    replays(page, count)
    assert (len(service.asked), len(session.read()["steps"])) == (2, count)

    with page.expect_download() as download:
        page.get_by_role("link", name="One page that replays offline").click()
    download.value.save_as(tmp_path / "session.html")
    product.stop()
    page.goto((tmp_path / "session.html").as_uri())

    replays(page, count)
    page.locator(".is-tool_result").click()
    expect(page.locator("#inspector pre")).to_have_text("<img src=x onerror=alert(1)>")
    expect(page.locator(".step .pin")).to_contain_text(["Look here.", "states 25"])
    product.start()


def test_a_pasted_transcript_opens_and_carries_on(page):
    page.goto("/sessions/import/")
    page.get_by_label("Paste").fill("[{'role': 'user', 'content': 'Hello'}]")
    button(page, "Import").click()
    button(page, "Carry on from here").click()

    expect_steps(page, 6)
    expect(last_answer(page)).to_contain_text("scripted")
