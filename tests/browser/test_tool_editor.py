"""Every control of the tool editor, Try it and the import page, pressed for its effect on what is saved or sent."""

import json
import re

from playwright.sync_api import expect

from tests.browser.helpers import button, type_over
from tests.support.api import Chat, schema
from tests.support.service import as_json

TEXT = {"type": "string"}


def named(api, name):
    return [tool for tool in api.ok("tools")["items"] if tool["name"] == name]


def edit(page, api, name):
    page.goto(f"/tools/{named(api, name)[0]['id']}/")


def save(page):
    button(page, "Save").click()
    expect(page).to_have_url(re.compile("/tools/$"))


def row(page, prefix, index):
    return lambda control: page.locator(f"#id_{prefix}-{index}-{control}")


def sent(page, api):
    session = re.search("/sessions/([^/]+)/", page.url)[1]
    return Chat(api, session).read()


def test_every_control_of_a_parameter_reaches_the_schema(page, product_api):
    page.goto("/tools/new/")
    page.locator("#id_name").fill("find_room")
    page.locator("#id_description").fill("Finds a room.")
    code, guest, age, tags, tag, shared, home, gone = (row(page, "rows", index) for index in range(8))
    button(page, "+ Add a parameter").click()
    code("name").fill("code")
    code("description").fill("The code.")
    code("required").uncheck()
    page.get_by_text("Constraints").click()
    typed = {
        "default": "a1",
        "choices": "a1, b2",
        "minimum": "1",
        "maximum": "4",
        "pattern": "^.",
        "format": "x",
    }
    for control, text in typed.items():
        code(control).fill(text)
    code("nullable").check()
    button(page, "+ Add a parameter").click()
    guest("name").fill("guest")
    guest("type").select_option("object")
    button(page, "+ Add a field").click()
    age("name").fill("age")
    age("type").select_option("integer")
    button(page, "+ Add a parameter").click()
    tags("name").fill("tags")
    tags("type").select_option("array")
    button(page, "+ Describe its items").click()
    tag("type").select_option("boolean")
    button(page, "+ Add a shared type").click()
    shared("name").fill("Place")
    button(page, "+ Add a parameter").click()
    home("name").fill("home")
    home("type").focus()
    home("type").select_option("#/$defs/Place")
    button(page, "+ Add a parameter").click()
    gone("name").fill("gone")
    button(page, "Remove this parameter").last.click()
    page.get_by_text("Strict mode", exact=True).click()
    page.get_by_label("Always ask for strict mode").check()

    save(page)

    [tool] = named(product_api, "find_room")
    assert (tool["description"], tool["strict"]) == ("Finds a room.", True)
    assert tool["parameters"] == schema(
        *("guest", "tags", "home"),
        code={
            "type": ["string", "null"],
            "description": "The code.",
            "default": "a1",
            "enum": ["a1", "b2", None],
            "minLength": 1,
            "maxLength": 4,
            "pattern": "^.",
            "format": "x",
        },
        guest=schema("age", age={"type": "integer"}),
        tags={"type": "array", "items": {"type": "boolean"}},
        home={"$ref": "#/$defs/Place"},
    ) | {"$defs": {"Place": {"type": "object", "properties": {}, "additionalProperties": False}}}


def test_every_control_of_the_mock_and_the_policy_is_saved(page, product_api):
    edit(page, product_api, "get_order_status")
    type_over(
        page.get_by_label("JSON Schema"), json.dumps(schema("order_id", "owner", order_id=TEXT, owner=TEXT))
    )
    expect(page.locator("#id_rows-1-name")).to_have_value("owner")
    for _ in range(2):
        button(page, "Remove this case").last.click()
    button(page, "+ Add a case").click()
    case = row(page, "cases", 3)
    case("when").fill('{"order_id": "1"}')
    case("outcome").select_option("error")
    case("value").fill("too short")
    page.get_by_label("Otherwise return").fill('{"status": "lost"}')
    page.get_by_label("Delay (ms)").fill("5")
    page.get_by_text("Check its results").click()
    page.get_by_label("Result schema").fill('{"required": ["status"]}')
    page.get_by_label("Write: has side effects").check()
    expect(page.get_by_label("Ask a person before it runs")).to_be_checked()
    page.get_by_label("Ask a person before it runs").uncheck()
    page.get_by_label("Allowed roles").fill("clerk, boss")
    page.get_by_label("Sensitive parameters").fill("owner")
    for index, field in enumerate(["order_id", "owner", "gone"]):
        button(page, "+ Add a rule").click()
        row(page, "rules", index)("field").fill(field)
    button(page, "Remove this rule").last.click()
    row(page, "rules", 0)("op").select_option("in")
    row(page, "rules", 0)("value").fill("10042, 007")
    row(page, "rules", 0)("reason").fill("not yours")
    row(page, "rules", 1)("value_from").select_option("user")
    page.get_by_text("Limits, caching and prompts").click()
    page.get_by_label("Timeout (s)").fill("2.5")
    page.get_by_label("Result size (bytes)").fill("900")
    page.get_by_label("One-click prompts").fill("One\nTwo")
    page.get_by_label("Reuse a read’s result").fill("60")
    button(page, "Save").click()
    expect(page.get_by_text("Only a read can be cached")).to_be_visible()
    page.get_by_label("Read: changes nothing").check()
    page.get_by_label("Ask a person before it runs").check()

    save(page)

    [tool] = named(product_api, "get_order_status")
    first, added = tool["implementation"].pop("cases")
    assert (first["when"], added) == (
        {"order_id": "10042"},
        {"when": {"order_id": "1"}, "error": "too short"},
    )
    wanted = {
        "implementation": {"kind": "mock", "delay_ms": 5, "default": {"status": "lost"}},
        "result_schema": {"required": ["status"]},
        "effect": "read",
        "confirm": True,
        "roles": ["clerk", "boss"],
        "sensitive": ["owner"],
        "rules": [
            {
                "field": "order_id",
                "op": "in",
                "value": ["10042", "007"],
                "value_from": None,
                "reason": "not yours",
            },
            {"field": "owner", "op": "==", "value": None, "value_from": "user", "reason": ""},
        ],
        "timeout_s": 2.5,
        "max_result_bytes": 900,
        "cache_s": 60,
        "prompts": ["One", "Two"],
    }
    assert {key: tool[key] for key in wanted} == wanted


def test_a_rule_typed_as_digits_denies_that_text(page, product_api):
    edit(page, product_api, "get_order_status")
    button(page, "+ Add a rule").click()
    page.get_by_label("Allow only if").fill("order_id")
    page.get_by_label("Is", exact=True).select_option("!=")
    page.get_by_label("Value", exact=True).fill("10042")
    button(page, "Save and try").click()

    for count, order in enumerate(["10042", "10043"], 1):
        page.get_by_label("order_id", exact=True).fill(order)
        button(page, "Run").click()
        expect(page.locator("#steps > .is-tool_result")).to_have_count(count)

    assert sent(page, product_api).errors == ["denied", None]


def test_renaming_a_parameter_warns_while_typing_and_on_saving_until_it_is_mended(page, product_api):
    edit(page, product_api, "refund_order")

    page.locator("#id_rows-1-name").fill("cents")

    expect(page.locator("#advice > summary")).to_contain_text("A rule names amount_cents")
    button(page, "Save").click()
    expect(page.locator("#warnings")).to_be_in_viewport()
    expect(page.locator("#warnings")).to_contain_text("refund_order does not take the parameter cents")
    assert "amount_cents" in named(product_api, "refund_order")[0]["parameters"]["properties"]
    page.get_by_label("Allow only if").fill("cents")
    source = "def refund_order(order_id, cents):\n    return cents\n"
    type_over(page.get_by_label("Source"), source)
    save(page)
    [tool] = named(product_api, "refund_order")
    assert (tool["rules"][0]["field"], tool["implementation"]["source"]) == ("cents", source)


def test_switching_kinds_warns_and_keeps_the_code_unless_told_not_to(page, product_api):
    for name, keeps in [("get_weather", True), ("search_products", False)]:
        [before] = named(product_api, name)
        edit(page, product_api, name)
        page.get_by_label("Mock table").check()
        button(page, "Save").click()
        expect(page.locator("#warnings")).to_contain_text("replaces this tool’s Python code")
        page.get_by_label("Keep the tool as it was last saved").set_checked(keeps)

        save(page)

        changed, *copies = [tool["implementation"] for tool in named(product_api, name)]
        assert (changed["kind"], copies) == ("mock", [before["implementation"]] * keeps)


def test_a_look_at_the_python_starter_costs_no_warning(page, product_api):
    page.goto("/tools/new/")
    page.locator("#id_name").fill("ask_me")
    page.get_by_label("Python").check()
    expect(page.get_by_label("Source")).to_have_value(re.compile("def ask_me"))
    page.get_by_label("You type the result").check()

    save(page)

    assert named(product_api, "ask_me")[0]["implementation"] == {"kind": "manual"}


def test_every_control_of_try_it_shapes_the_call(page, product_api):
    parameters = schema(
        **{"page[size]": {"type": "integer"}}, note=TEXT, to=schema(city=TEXT), urgent={"type": "boolean"}
    )
    source = "def send(**arguments):\n    return [arguments, context['user'], context['role']]"
    tool = product_api.tool("send", parameters, source, roles=["porter"])
    page.goto(f"/tools/{tool['id']}/try/")
    page.get_by_label("page[size]", exact=True).fill("3")
    page.get_by_label("If note is empty").select_option('""')
    page.get_by_label("city", exact=True).fill("Oslo")
    page.get_by_label("urgent", exact=True).select_option("true")
    page.get_by_label("Acting as").select_option("porter")
    page.get_by_text("More", exact=True).click()
    page.get_by_label("The session’s user").fill("ann")
    button(page, "Run").click()
    expect(page.locator("#steps > .is-tool_result")).to_have_count(1)
    page.get_by_label("Send this text instead").fill('{"note": "raw"}')
    button(page, "Run").click()
    expect(page.locator("#steps > .is-tool_result")).to_have_count(2)

    assert sent(page, product_api).values == [
        [{"page[size]": 3, "note": "", "to": {"city": "Oslo"}, "urgent": True}, "ann", "porter"],
        [{"note": "raw"}, "ann", "porter"],
    ]
    earlier = page.url
    button(page, "Start again").click()
    expect(page).not_to_have_url(earlier)
    assert sent(page, product_api)["steps"] == []


def test_try_it_follows_a_tool_that_changes_in_another_tab(page, product_api):
    tool = product_api.tool("send", schema(to=TEXT, text=TEXT))
    page.goto(f"/tools/{tool['id']}/try/")
    page.get_by_label("to", exact=True).fill("Ann")
    page.get_by_label("text", exact=True).fill("Hello")
    product_api.ok(f"tools/{tool['id']}", tool | {"parameters": schema(cc=TEXT, body=TEXT, to=TEXT)}, "PUT")

    button(page, "Run").click()

    expect(page.locator("#try-fields")).to_contain_text("what you entered for “text” no longer has a place")
    expect(page.get_by_label("cc", exact=True)).to_have_value("")
    page.get_by_label("body", exact=True).fill("Hi")
    button(page, "Run").click()
    expect(page.locator("#steps > .is-tool_result")).to_have_count(1)
    expect(page.locator("#try-fields")).not_to_contain_text("Nothing was run")
    assert sent(page, product_api).values == [{"body": "Hi", "to": "Ann", "runs": 1}]


def test_the_import_page_lists_what_it_leaves_out_and_adds_what_is_ticked(page, product_api):
    page.goto("/tools/import/")
    page.get_by_label("Paste").fill(
        "@tool(strict=True)\ndef one(): pass\n@tool\ndef two(): pass\ndef three(): pass"
    )
    button(page, "Preview").click()
    expect(page.locator("#preview")).to_contain_text("three is left out. It has no @tool mark")
    expect(page.locator("#preview .tag", has_text="strict")).to_have_count(1)
    page.get_by_label("2 tools found").uncheck()
    button(page, "Add").click()
    expect(page.get_by_text("Tick at least one tool.")).to_be_visible()
    page.get_by_label("one()").check()

    button(page, "Add").click()

    expect(page).to_have_url(re.compile("/tools/$"))
    assert [(tool["name"], tool["strict"]) for tool in product_api.ok("tools")["items"][4:]] == [
        ("one", True)
    ]


def test_a_chosen_file_is_imported_with_its_address_and_headers_and_used(page, product_api, service):
    paths = {"/items": {"get": {"operationId": "list_items", "responses": {}}}}
    document = json.dumps({"openapi": "3.1.0", "info": {"title": "t", "version": "1"}, "paths": paths})
    page.goto("/tools/import/")
    file = {"name": "api.json", "mimeType": "application/json", "buffer": document.encode()}
    page.get_by_label("Or choose a file").set_input_files(file)
    page.get_by_text("For an OpenAPI document").click()
    page.get_by_label("Base URL").fill(service.url)
    page.get_by_label("Secret headers").fill("X-Api-Key: a-key-for-this-test")
    button(page, "Preview").click()

    button(page, "Add and use").click()

    expect(page).to_have_url(re.compile("/sessions/"))
    [tool] = named(product_api, "list_items")
    assert sent(page, product_api)["tools"] == [tool["id"]]
    service.answers.append(as_json([]))
    product_api.ok(f"tools/{tool['id']}/try", {})
    assert service.asked[-1].headers["x-api-key"] == "a-key-for-this-test"
