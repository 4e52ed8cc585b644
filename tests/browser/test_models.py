"""Every control on the Models pages that changes something."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer, say
from tests.support.api import KEY
from tests.support.replies import chat
from tests.support.service import as_json

HEADER = "gw-4711-only-for-tests"

pytestmark = pytest.mark.serve(AZURE_OPENAI_API_KEY=KEY)


def saved(product_api, name):
    [model] = [each for each in product_api.ok("models")["items"] if each["name"] == name]
    return model


def save(page):
    button(page, "Save").click()
    expect(page.get_by_role("heading", name="Add a model", level=2)).to_be_visible()


def sent_by_test_button(page, service):
    service.answers.append(chat(("get_weather", {"city": "Oslo"})))
    button(page, "Test").click()
    expect(page.locator("#diagnosis")).to_contain_text("It works.")
    return service.asked[-1]


def test_a_model_is_deleted_only_after_the_question(page, product_api):
    product_api.model(name="Spare")
    page.goto("/models/")

    page.once("dialog", lambda dialog: dialog.dismiss())
    button(page, "Delete Spare").click()
    assert product_api.ok("models")["count"] == 2
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete Spare").click()

    expect(page.get_by_text("Deleted Spare.")).to_be_visible()
    assert product_api.ok("models")["count"] == 1


def test_the_manual_model_is_added_once_and_takes_a_call_over_three_lines(page, product_api):
    for _ in range(2):
        page.goto("/models/")
        page.get_by_role("button", name="Manual").click()
        page.wait_for_url("**/sessions/**")
    say(page, "Hello")

    page.get_by_label("Your calls").fill('get_weather {\n"city": "Seattle"\n}')
    button(page, "Reply").click()

    expect(page.locator("#steps > .is-tool_result")).to_contain_text(["light rain"])
    assert saved(product_api, "You, by hand")["api"] == "manual"


def test_azure_is_set_up_with_a_variable_and_a_listed_model_and_its_url_is_corrected(
    page, product_api, service
):
    page.goto("/models/")
    page.get_by_role("link", name="Azure OpenAI").click()
    page.get_by_label("Base URL").fill(f"{service.url}/wrong?api-version=1")
    page.get_by_label("API", exact=True).select_option("openai-chat")
    service.answers.append(as_json({"detail": "Not Found"}, 404))
    button(page, "Use this key").click()
    expect(page.locator("#available")).to_contain_text(f"{service.url}/wrong/models?api-version=1")
    service.answers.append(as_json({"data": [{"id": "small"}, {"id": "large"}]}))
    button(page, "List the server’s models").click()
    page.get_by_label("2 on this server").select_option("small")
    page.get_by_label("Name in the workbench").fill("Ours")
    save(page)

    page.get_by_role("link", name="Ours").click()
    page.get_by_label("Base URL").fill(f"{service.url}/openai?api-version=1")
    button(page, "Save and use").click()
    say(page, "Hello")

    expect(last_answer(page)).to_contain_text("Done.")
    asked = service.asked[-1]
    assert (asked.path, asked.json["model"]) == ("/openai/chat/completions?api-version=1", "small")
    assert (asked.headers["api-key"], saved(product_api, "Ours")["key_env"]) == (KEY, "AZURE_OPENAI_API_KEY")


def test_a_secret_header_outlasts_a_refused_save_and_is_then_kept_or_removed(page, product_api, service):
    page.goto("/models/new/")
    page.get_by_label("Base URL").fill(service.url)
    page.get_by_text("Other ways to give the key").click()
    page.get_by_label("Secret headers").fill(f"X-Gateway: {HEADER}")
    with page.expect_response("**/models/new/") as refused:
        button(page, "Save").click()
    expect(page.get_by_label("Model", exact=True)).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("Secret headers")).to_be_visible()
    assert HEADER not in refused.value.text()
    page.get_by_label("Model", exact=True).fill("gated")
    save(page)

    page.get_by_role("link", name="gated").click()
    expect(page.get_by_label("Secret headers")).to_have_value("X-Gateway: [secret]")
    assert sent_by_test_button(page, service).headers["x-gateway"] == HEADER
    page.get_by_label("Secret headers").fill("")
    save(page)

    assert saved(product_api, "gated")["headers"] == {}


def test_a_saved_key_is_replaced_and_removed(page, product_api, service):
    url = f"/models/{product_api.model(name='Keyed')['id']}/"
    page.goto(url)
    page.get_by_label("API key").fill("sk-the-second-key")
    save(page)

    page.goto(url)
    assert sent_by_test_button(page, service).headers["authorization"] == "Bearer sk-the-second-key"
    page.get_by_text("Other ways to give the key").click()
    page.get_by_label("Remove the saved key").check()
    save(page)

    assert not saved(product_api, "Keyed")["has_key"]


@pytest.fixture
def script_url(product_api):
    rules = [
        {"phrases": [phrase], "replies": [{"text": f"{phrase} {number}"} for number in (1, 2, 3)]}
        for phrase in ("one", "two", "three")
    ]
    model = product_api.ok("models", {"name": "Mine", "api": "scripted", "script": {"rules": rules}})
    return f"/models/{model['id']}/"


def texts(product_api):
    return [
        [reply["text"] for reply in rule["replies"]] for rule in saved(product_api, "Mine")["script"]["rules"]
    ]


@pytest.mark.parametrize("width", [1280, 360])
def test_rules_and_replies_are_moved_and_removed_and_a_refused_save_keeps_their_order(
    new_context, product_api, script_url, width
):
    page = new_context(width, 800).new_page()
    page.goto(script_url)
    one, two, three = (
        page.locator(".movable", has=page.locator(f"summary code:text-is('{name}')"))
        for name in ("one", "two", "three")
    )
    two.locator("summary").first.click()
    button(two, "Remove this rule").click()
    button(three, "Move this rule up").click()
    page.keyboard.press("Enter")
    expect(button(three, "Move this rule up")).to_be_focused()
    one.locator("summary").first.click()
    button(one, "Move this reply down").first.click()
    button(one, "Remove this reply").last.click()
    button(one, "+ Add a reply").click()
    one.get_by_label("Say").last.fill("new")
    button(one, "Move this reply up").last.click()
    button(page, "+ Add a rule").click()
    button(page, "Move this rule up").last.click()

    page.get_by_label("Name", exact=True).fill("")
    button(page, "Save").click()
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    expect(page.locator(".script-rule > summary:visible")).to_have_text(["three", "New rule", "one"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_label("Name", exact=True).fill("Mine")
    save(page)

    assert texts(product_api) == [["three 1", "three 2", "three 3"], ["one 2", "new", "one 1"]]


def test_every_field_of_a_script_is_saved_and_a_call_keeps_its_lines(page, product_api):
    arguments = '{\n  "city": "{{city}}"\n}'
    page.goto("/models/")
    page.get_by_role("link", name="Scripted it follows").click()
    page.get_by_label("Name", exact=True).fill("Mine")
    page.get_by_label("Pause before each reply").fill("5")
    button(page, "+ Add a rule").click()
    page.get_by_label("When the message holds").fill("visit {city}\ngo to {city}")
    page.get_by_label("One-click prompt").fill("Visit St. Louis")
    page.get_by_label("Call", exact=True).fill(f"get_weather {arguments}")
    button(page, "+ Add a reply").click()
    page.get_by_label("When", exact=True).last.select_option("error")
    page.get_by_label("Say").last.fill("No luck in {{city}}.")
    page.get_by_text("More conditions").last.click()
    page.get_by_label("Only if a result holds").last.fill("station")
    page.get_by_label("Only if this is offered").last.fill("get_weather.city")
    save(page)
    page.get_by_role("link", name="Mine").click()
    button(page, "Save and use").click()

    button(page, "Visit St. Louis").click()

    expect(last_answer(page)).to_contain_text("No luck in St. Louis.")
    script = saved(product_api, "Mine")["script"]
    [rule] = script["rules"]
    first, second = rule["replies"]
    assert (script["delay_ms"], rule["phrases"]) == (5, ["visit {city}", "go to {city}"])
    assert first["calls"] == [{"tool": "get_weather", "arguments": arguments}]
    assert (second["when"], second["sees"], second["needs"]) == ("error", "station", "get_weather.city")


def test_a_second_tab_is_warned_before_it_overwrites_a_script(context, product_api, script_url):
    first, second = context.new_page(), context.new_page()
    for page in (first, second):
        page.goto(script_url)
    button(first, "Move this rule down").first.click()
    save(first)

    button(second, "Move this rule up").last.click()
    button(second, "Save").click()
    expect(second.get_by_text("This was changed elsewhere")).to_be_visible()
    assert [replies[0] for replies in texts(product_api)] == ["two 1", "one 1", "three 1"]
    save(second)

    assert [replies[0] for replies in texts(product_api)] == ["one 1", "three 1", "two 1"]
