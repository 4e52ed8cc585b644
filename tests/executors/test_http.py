import gzip
import json

import pytest

from tests.support.forms import form_values
from tests.support.replies import chat
from tests.support.service import Answer, Service, as_json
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
