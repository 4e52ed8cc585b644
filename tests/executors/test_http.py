import gzip
import json

import pytest

from tests.support.api import Api, schema
from tests.support.forms import form_values
from tests.support.replies import chat
from tests.support.servers import ProcessServer
from tests.support.service import Answer, Service, as_json
from tests.support.tls import TlsService
from tools_app import limits

TOKEN = "shop-token-0123456789"


@pytest.fixture
def shop():
    with Service() as running:
        running.otherwise = as_json({"ok": True})
        yield running


@pytest.fixture
def make(api, shop):
    def make(path="/", effect="read", **how):
        return api.tool(
            "act",
            implementation={"kind": "http", "url": shop.url + path, **how},
            effect=effect,
            confirm=False,
        )

    return make


def call(api, tool, **arguments):
    return api.chat(tool).turn(chat(("act", arguments)))


def test_arguments_are_encoded_wherever_they_go(api, shop, make):
    tool = make("/orders/{id}?tenant=ours&q={q}&page={page}")

    call(api, tool, id="@evil/../x?y#z", q="a&b=c", tags=["é", 2], on=True, none=None, tenant="theirs")

    assert (
        shop.asked[0].path
        == "/orders/%40evil%2F..%2Fx%3Fy%23z?tenant=ours&q=a%26b%3Dc&tags=%C3%A9&tags=2&on=true"
    )


@pytest.mark.parametrize(
    "arguments", [{"id": ".."}, {"id": "."}, {"id": ""}, {}, {"id": "1", "X-Trace": "a\r\nb: c"}]
)
def test_an_argument_that_would_change_the_request_is_refused(api, shop, make, arguments):
    done = call(api, make("/orders/{id}/items", header_arguments=["X-Trace"]), **arguments)

    assert (done.errors, shop.asked) == (["tool_error"], [])


@pytest.mark.parametrize(
    ("how", "told"),
    [
        ({"url": "http://{host}/x"}, "part of the host"),
        ({"url": "http://example.com{rest}"}, "part of the host"),
        ({"url": "{url}"}, "part of the host"),
        ({"url": "file:///etc/passwd"}, "http://"),
        ({"url": "http://example.com/{typo}"}, "no parameter named typo"),
        ({"headers": {"Host": "other"}}, "header's name"),
        ({"headers": {"X-Key": "a\nb"}}, "line break"),
        ({"select": "items[?"}, "not JMESPath"),
        ({"styles": {"typo": {"style": "form"}}}, "no parameter named typo"),
        ({"content_type": "text/xml"}, "must be a JSON type"),
        ({"content_type": "application/json\r\nX: y"}, "must be a JSON type"),
    ],
)
def test_a_faulty_tool_is_refused_when_saved(api, how, told):
    response = api.post(
        "tools", json={"name": "a", "implementation": {"kind": "http", "url": "http://example.com", **how}}
    )

    assert response.status_code == 422
    assert told in response.json()["message"]


def test_a_write_sends_a_json_body_and_its_idempotency_key(api, shop, make):
    done = call(api, make("/{id}", "write", method="post", query=["dry"]), id=7, dry=False, cents=5)

    [asked] = shop.asked
    assert (asked.method, asked.path, asked.json) == ("POST", "/7?dry=false", {"cents": 5})
    assert asked.headers["idempotency-key"] == done.of("execution")[0]["idempotency_key"]


def test_one_argument_can_be_the_whole_body(api, shop, make):
    call(api, make(method="DELETE", body="ids"), ids=[1, 2], force=True)

    assert (shop.asked[0].path, shop.asked[0].json) == ("/?force=true", [1, 2])


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (as_json({"detail": "no such order"}, 404), '404 Not Found: {"detail":"no such order"}'),
        (Answer([], 302, {"location": "/elsewhere"}), "redirects are not followed"),
        (
            Answer([gzip.compress(b" " * (limits.TOOL_OUTPUT_BYTES + 1))], 200, {"content-encoding": "gzip"}),
            "limit",
        ),
    ],
)
def test_a_bad_answer_is_a_typed_error(api, shop, make, answer, told):
    shop.answers.append(answer)

    [result] = call(api, make()).values

    assert (result["error"], len(shop.asked)) == ("tool_error", 1)
    assert told in result["message"]


def test_text_is_decoded_as_the_server_says_and_no_content_reports_its_status(api, shop, make):
    shop.answers += [
        Answer([b"caf\xe9"], 200, {"content-type": "text/plain; charset=latin-1"}),
        Answer([], 204, {}),
    ]

    assert [call(api, make()).results[0]["content"] for _ in "12"] == ["café", '{"status":204}']


def test_jmespath_shapes_the_result_within_bounds(api, shop, make):
    shop.otherwise = as_json({"items": [{"name": "b", "price": 2}, {"name": "a", "price": 1}]})

    assert call(api, make(select="sort_by(items, &price)[].name")).values == [["a", "b"]]
    assert call(api, make(select="|".join(["[@,@]"] * 60))).errors == ["tool_error"]


def test_a_secret_header_is_sent_but_never_stored_shown_or_echoed(api, client, shop, make, workspace):
    tool = make(headers={"Authorization": f"Bearer {TOKEN}", "Accept": "text/csv"})
    shop.answers += [as_json({"you": f"sent {TOKEN}"}), as_json({"error": f"bad Bearer {TOKEN}"}, 401)]

    done = api.chat(tool).turn(chat(("act", {})), chat(("act", {})))

    assert shop.asked[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert tool["implementation"]["headers"] == {"Authorization": "[secret]", "Accept": "text/csv"}
    assert done.values[0] == {"you": "sent [secret]"}
    stored = str(list(workspace.tools.values()))
    assert (
        TOKEN
        not in json.dumps(done)
        + stored
        + api.get("tools/export").text
        + client.get(f"/tools/{tool['id']}/").text
    )


def test_a_secret_survives_an_edit_but_does_not_follow_the_tool_to_another_server(api, client, shop, make):
    tool = make(headers={"X-Key": TOKEN})
    url = f"/tools/{tool['id']}/"
    values = form_values(client.get(url))

    assert client.post(url, values | {"http-url": shop.url + "/v2"}).status_code == 302
    moved = client.post(url, form_values(client.get(url)) | {"http-url": api.service.url})
    call(api, tool)

    assert "Enter the value of X-Key again" in moved.text
    assert (shop.asked[0].path, shop.asked[0].headers["x-key"]) == ("/v2", TOKEN)


def test_a_copy_made_from_a_placeholder_has_no_secret(api, shop, make):
    copy = api.ok("tools", make(headers={"X-Key": TOKEN}))

    assert "has no value" in call(api, copy).values[0]["message"]
    assert shop.asked == []


def test_a_key_in_the_url_becomes_a_secret_and_is_still_sent(api, shop, make):
    tool = make(f"/w?units=metric&api_key={TOKEN}")

    done = call(api, tool, api_key="theirs", where={"colour": "red"})

    assert shop.asked[0].path == f"/w?units=metric&where%5Bcolour%5D=red&api_key={TOKEN}"
    assert TOKEN not in json.dumps([tool, done])


@pytest.mark.parametrize(
    ("body", "charset", "content"),
    [
        ('{"a":"é"}'.encode("latin-1"), "iso-8859-1", "é"),
        ('{"a":"é"}'.encode("utf-16-le"), "utf-16", "é"),
        (b'{"a":1,"a":2}', "utf-8", "appears twice"),
        (b"{}", "hex", "character set"),
    ],
)
def test_a_reply_is_read_in_its_character_set_or_the_cause_is_named(api, shop, make, body, charset, content):
    shop.answers.append(Answer([body], 200, {"content-type": f"application/json; charset={charset}"}))

    assert content in call(api, make(select="a")).results[0]["content"]


def test_a_tool_with_no_styles_sends_json_brackets_and_defaults(api, shop):
    how = {
        "kind": "http",
        "method": "PATCH",
        "url": shop.url + "/{ids}",
        "query": ["q"],
        "header_arguments": ["h"],
        "omit_defaults": False,
    }
    tool = api.tool(
        "act", schema(ids={}, q={}, h={}, stock={"default": 0}), implementation=how, confirm=False
    )

    call(api, tool, ids=[1, 2], q={"a": [1, 2]}, h=["x"])

    [asked] = shop.asked
    assert (asked.path, asked.headers["h"]) == ("/%5B1%2C2%5D?q%5Ba%5D=1&q%5Ba%5D=2", '["x"]')
    assert asked.json == {"stock": 0}


def test_a_style_must_suit_its_place(api):
    how = {"kind": "http", "url": "http://example.com/{id}", "styles": {"id": {"style": "deepObject"}}}

    response = api.post("tools", json={"name": "a", "parameters": schema(id={}), "implementation": how})

    assert "must be one of: simple, label, matrix" in response.json()["message"]


def test_a_reused_read_tells_a_named_value_from_a_default_that_is_not_sent(api, shop):
    how = {"kind": "http", "url": shop.url, "omit_defaults": True}
    session = api.chat(api.tool("act", schema(n={"default": 1}), implementation=how, cache_s=60))

    for arguments in ({}, {"n": 1}, {}):
        session.turn(chat(("act", arguments)))

    assert [asked.path for asked in shop.asked] == ["/", "/?n=1"]


@pytest.mark.parametrize(
    ("header", "value", "reply", "result"),
    [
        ("X-Api-Key", "test", "the latest test", "the latest test"),
        ("Authorization", "Bearer demo", "demo: Bearer demo", "demo: [secret]"),
        ("X-Environment", "production", "in production", "in production"),
        ("X-Api-Key", "1234", "order 1234", "order 1234"),
        ("X-Api-Key", "a1b2", "a1b2 is not 0xa1b2c3", "[secret] is not 0xa1b2c3"),
        ("X-Api-Key", "swordfish", "swordfish!", "[secret]!"),
        ("X-Tenant", "t/0123+4567", "xt/0123+4567 t%2F0123%2B4567", "x[secret] [secret]"),
        ("Cookie", "language=portuguese; sid=s3cr3t-99", "portuguese s3cr3t-99", "portuguese [secret]"),
        ("Authorization", "Basic dXNlcjpwYXNzd2Q=", "dXNlcjpwYXNzd2Q=", "[secret]"),
    ],
)
def test_secrets_are_scrubbed_and_ordinary_words_are_not(api, shop, make, header, value, reply, result):
    shop.answers.append(as_json({"said": reply}))

    assert call(api, make(headers={header: value})).values == [{"said": result}]


def test_a_header_typed_as_secret_is_secret_whatever_its_name(api, client, shop, make, workspace):
    tool = make()
    page = f"/tools/{tool['id']}/"

    for typed in ({"http-headers": f"X-App-Version: {TOKEN}"}, {}):
        assert client.post(page, form_values(client.get(page)) | typed).status_code == 302
    call(api, tool)

    assert shop.asked[0].headers["x-app-version"] == TOKEN
    assert TOKEN not in str(list(workspace.tools.values())) + client.get(page).text


def test_a_header_typed_as_secret_in_an_import_is_secret(api, client, shop):
    document = json.dumps({"openapi": "3.1.0", "paths": {"/": {"get": {"operationId": "act"}}}})
    typed = {"text": document, "base_url": shop.url, "headers": f"X-App-Version: {TOKEN}"}

    client.post("/tools/import/", typed | {"then": "list", "keep": "0 act"})

    [tool] = [each for each in api.ok("tools")["items"] if each["name"] == "act"]
    call(api, tool)
    assert (tool["implementation"]["headers"], shop.asked[0].headers["x-app-version"]) == (
        {"X-App-Version": "[secret]"},
        TOKEN,
    )


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        ("http-headers", f"X-Key: {TOKEN}"),
        ("http-headers", f"Bearer {TOKEN}"),
        ("http-headers", f"Authorization Bearer {TOKEN}:x"),
        ("http-url", f"http://example.com/?api_key={TOKEN}"),
        ("http-url", f"http://ann:{TOKEN}@example.com/"),
    ],
)
def test_a_refused_save_holds_no_secret_and_cannot_be_repeated_without_it(client, make, field, typed):
    page = f"/tools/{make()['id']}/"
    also_typed = {"name": "not a name", "mcp-headers": f"X-Key: {TOKEN}"}

    refused = client.post(page, form_values(client.get(page)) | also_typed | {field: typed})
    repeated = client.post(page, form_values(refused) | {"name": "act"})

    assert (refused.status_code, TOKEN in refused.text, repeated.status_code) == (422, False, 422)
    assert "A secret is never sent back" in refused.text
    assert "Type the secret in place of" in repeated.text


def test_a_header_cannot_be_both_secret_and_plain(client, make):
    page = f"/tools/{make()['id']}/"
    typed = {"http-headers": f"X-Key: {TOKEN}", "http-plain_headers": "x-key: other"}

    assert "also under Secret headers" in client.post(page, form_values(client.get(page)) | typed).text


def test_a_misshapen_style_gets_an_example(client, make):
    page = f"/tools/{make()['id']}/"

    refused = client.post(page, form_values(client.get(page)) | {"http-styles": '{"ids": "simple"}'})

    assert "Write the style of ids like this" in refused.text


def test_tls_works_with_a_trusted_certificate_and_names_the_fault_of_another(tmp_path, service):
    with (
        TlsService(tmp_path / "trusted.pem") as trusted,
        TlsService(tmp_path / "unknown.pem") as unknown,
        ProcessServer(tmp_path / "home", env={"SSL_CERT_FILE": str(trusted.certificate)}) as product,
        Api(product.url, service) as api,
    ):
        trusted.otherwise = as_json({"ok": True})
        urls = [trusted.url, unknown.url, trusted.url.replace("127.0.0.1", "localhost")]
        how = {"kind": "http", "headers": {"X-Key": TOKEN}}

        worked, untrusted, misnamed = (
            call(api, api.tool("act", implementation=how | {"url": url})).values[0] for url in urls
        )

    assert (worked, [asked.headers["x-key"] for asked in trusted.asked]) == ({"ok": True}, [TOKEN])
    assert (untrusted["error"], unknown.asked) == ("tool_error", [])
    assert "certificate verify failed: self" in untrusted["message"]
    assert "not valid for 'localhost'" in misnamed["message"]
