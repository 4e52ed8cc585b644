"""Each API through the product, against a server that minds its path and its headers as a real one does."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.api import KEY
from tests.support.replies import APIS, chat, delta, reply
from tests.support.service import Answer, as_events, as_json
from tools_app.models import ChatModel, StepRecord

pytestmark = pytest.mark.postgres

PATHS = {
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/m:streamGenerateContent",
    "gemini-interactions": "/v1beta/interactions",
}
GATEWAY_KEY = "gw-4711-only-for-tests"

each_api = pytest.mark.parametrize("dialect", APIS)


def serve(api, dialect):
    def answer(asked):
        if urlsplit(asked.path).path != PATHS[dialect]:
            return as_json({"detail": "Not Found"}, 404)
        if KEY not in (asked.headers["x-goog-api-key" if "gemini" in dialect else "authorization"] or ""):
            return as_json({"error": {"message": "No key"}}, 401)
        has_result = b"drizzle" in asked.body
        return (
            reply(dialect, text="Take a coat.") if has_result else reply(dialect, ("look", {"city": "Oslo"}))
        )

    api.service.otherwise = answer


def base_url(api, dialect, prefix=""):
    return api.service.url + prefix + ("/v1" if dialect.startswith("openai") else "")


def session_on(api, model):
    return api.demo(model=model["id"], tools=[api.mock("look", "drizzle")["id"]])


@each_api
def test_a_call_its_result_and_the_answer(api, dialect):
    serve(api, dialect)

    done = session_on(api, api.model(dialect)).turn()

    assert [call["arguments"] for call in done.of("tool_call")] == [{"city": "Oslo"}]
    assert (done.results[0]["content"], done.last["text"]) == ("drizzle", "Take a coat.")


@each_api
def test_a_wrong_path_is_named_and_the_turn_goes_on_once_it_is_corrected(api, dialect):
    serve(api, dialect)
    model = api.model(dialect, base_url=base_url(api, dialect, "/wrong"))
    session = session_on(api, model)

    last = session.turn().last
    diagnosis = api.ok(f"models/{model['id']}/test", {})
    listing = api.get(f"models/{model['id']}/available").json()
    api.ok(f"models/{model['id']}", model | {"base_url": base_url(api, dialect), "api_key": KEY}, "PUT")

    assert last["message"].startswith("Not Found\n")
    assert f"404 at {api.service.url}/wrong{PATHS[dialect]}" in last["message"]
    assert (diagnosis["fault"], f"{api.service.url}/wrong" in listing["message"]) == ("url", True)
    assert session.post("retry").last["text"] == "Take a coat."


@each_api
@pytest.mark.parametrize(
    "answer",
    [
        as_json({"error": {"message": "Region not supported"}}, 403),
        Answer([b"<h1>Region not supported</h1>"], 403, {"content-type": "text/html"}),
    ],
)
def test_a_403_is_not_blamed_on_the_key(api, dialect, answer):
    api.service.otherwise = answer
    model = api.model(dialect)

    last = session_on(api, model).turn().last

    assert (last["error"], last["status"], len(api.service.asked)) == ("forbidden", 403, 1)
    assert all(part in last["message"] for part in ("Region not supported", api.service.url, "may be right"))
    assert api.ok(f"models/{model['id']}/test", {})["fault"] == "access"


@each_api
def test_a_gateway_gets_its_query_and_headers_which_are_stored_and_shown_nowhere(api, dialect):
    serve(api, dialect)
    model = api.model(
        dialect, base_url=base_url(api, dialect) + "/?api-version=2026-01", headers={"X-Gateway": GATEWAY_KEY}
    )
    session = session_on(api, model)

    done = session.turn()
    api.get(f"models/{model['id']}/available")

    assert (done.last["text"], model["headers"]) == ("Take a coat.", {"X-Gateway": "[secret]"})
    assert len(api.service.asked) == 3
    for asked in api.service.asked:
        assert dict(parse_qsl(urlsplit(asked.path).query))["api-version"] == "2026-01"
        assert (asked.headers["x-gateway"], asked.headers["api-key"]) == (GATEWAY_KEY, KEY)
    trial = api.ok("trials", {"setups": [{"model": model["id"], "tools": []}], "cases": [{"message": "Hi"}]})
    paths = [
        "models",
        "workspace/export",
        f"{api.site}/models/{model['id']}/",
        f"trials/{trial['id']}/export",
        f"{session.path}/steps/{done.of('request')[0]['seq']}/translation?api={dialect}",
        *(f"{session.path}/export?format={kind}" for kind in ("json", "html", "python")),
    ]
    shown = [api.get(path).raise_for_status().text for path in paths]
    assert GATEWAY_KEY not in json.dumps(shown) + str(list(ChatModel.objects.values()))


def test_a_secret_header_takes_the_place_of_ours(api):
    model = api.model("anthropic", headers={"Authorization": "Basic YTpi", "Anthropic-Version": "2023-06-01"})

    session_on(api, model).turn(reply("anthropic", text="Hi."))

    sent = api.service.asked[0].headers
    assert (sent.get_all("authorization"), sent.get_all("anthropic-version")) == (
        ["Basic YTpi"],
        ["2023-06-01"],
    )


def test_an_echoed_header_is_removed_and_an_ordinary_word_is_left(api):
    headers = {"X-Auth": f"Bearer {GATEWAY_KEY}", "X-Stage": "production"}
    session = session_on(api, api.model(api_key="anything", headers=headers))
    pieces = ["Is anything in production? ", GATEWAY_KEY[:9], GATEWAY_KEY[9:]]

    broken = session.turn(as_events(*(delta(content=piece) for piece in pieces))).last
    whole = session.turn(chat(text="".join(pieces))).last
    refused = session.turn(as_json({"error": f"Bad keys: anything, {GATEWAY_KEY}"}, 401)).last

    assert broken["partial_text"] == whole["text"] == "Is anything in production? [secret]"
    assert refused["message"] == "Bad keys: [secret], [secret]"
    assert not StepRecord.objects.filter(body__contains=GATEWAY_KEY).exists()
