"""The other ways in which clients reach a recorder: Azure's paths, packed bodies, WebSockets and other endpoints."""

import json
import shlex
import tomllib

import anthropic
import openai
import pytest
from google import genai
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.formats.test_compression import PACKERS
from tests.support.api import KEY, Chat
from tests.support.recording import OWN_KEY, PATHS, Recorded, opening, texts
from tests.support.replies import reply
from tests.support.runs import user
from tests.support.servers import wait_for
from tests.support.service import as_json
from tools_app import limits
from tools_app.apis import VENDORS
from tools_app.loop.conversation import Reply
from tools_app.recording import other_requests, snippets

pytestmark = pytest.mark.postgres

CHAT, DATED = PATHS["openai-chat"], "/openai/deployments/prod/chat/completions?api-version=2024-10-21"


def azure_client(app, **options):
    return openai.AzureOpenAI(azure_endpoint=app.url, api_key=OWN_KEY, api_version="2024-10-21", **options)


def whole(kind):
    return as_json(VENDORS[kind].whole(Reply(text="Done."), "m"))


def model_in(session):
    return session.of("request")[0]["setup"]["model"]["model"]


@pytest.mark.parametrize(
    ("base", "path"),
    [
        ("", DATED),
        ("/openai/v1", DATED),
        ("/team/openai/deployments/other?api-version=2023-01-01", f"/team{DATED}"),
        ("/v1", "/v1/chat/completions?api-version=2024-10-21"),
    ],
)
def test_azures_client_is_recorded_and_reaches_its_deployment(api, service, base, path):
    app = Recorded.on(api, base_url=service.url + base)
    service.otherwise = whole("openai-chat")

    with azure_client(app, azure_deployment="prod") as client:
        answer = client.chat.completions.create(model="gpt-4o", messages=[user("Hi")])

    [asked], session = service.asked, app.only(requests=1)
    assert (asked.path, asked.headers["api-key"]) == (path, KEY)
    assert (answer.choices[0].message.content, session.last["text"]) == ("Done.", "Done.")
    assert model_in(session) == "gpt-4o"

    app.listed()[0].fork(session.of("request")[0])
    assert (service.asked[-1].path, service.last) == (path, asked.json)


def test_a_rerun_on_another_model_leaves_azures_deployment(api, service):
    app = Recorded.on(api, base_url=f"{service.url}/openai/v1")
    app.post(DATED, {"messages": [user("Hi")]})
    other = api.model(base_url=f"{service.url}/openai/v1", model="dearer")["id"]

    [request] = app.only(requests=1).of("request")
    app.listed()[0].fork(request, model=other)

    assert (service.asked[-1].path, service.last["model"]) == ("/openai/v1/chat/completions", "dearer")


def test_azures_other_paths_are_recorded_or_counted(api, service):
    app = Recorded.on(api, "openai-responses", base_url=f"{service.url}/openai/v1")
    service.otherwise = whole("openai-responses")

    with azure_client(app) as dated, openai.OpenAI(base_url=f"{app.url}/openai/v1/", api_key="k") as plain:
        for client, text in [(dated, "One"), (plain, "Two")]:
            assert client.responses.create(model="prod", input=text).output_text == "Done."
        dated.embeddings.with_raw_response.create(model="vectors", input="Three")

    assert [each.path.partition("?")[0] for each in service.asked] == [
        *("/openai/responses", "/openai/v1/responses", "/openai/deployments/vectors/embeddings")
    ]
    assert sorted(map(texts, app.sessions(requests=2))) == [["One"], ["Two"]]
    assert wait_for(lambda: api.ok(app.path)["other_requests"]) == {
        "POST /openai/deployments/*/embeddings": 1
    }


def test_a_body_that_names_no_model_is_recorded_under_its_deployment(api):
    app = Recorded(api)

    assert app.post(DATED, {"messages": [user("Hi")]}).json()["model"] == "prod"
    assert model_in(app.only(requests=1)) == "prod"


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_packed_request_passes_as_it_came_and_is_recorded_unpacked(api, service, encoding):
    app, body = Recorded.on(api), json.dumps(opening("openai-chat", "Packed?")).encode()

    assert app.post(CHAT, packed := PACKERS[encoding](body), content_encoding=encoding).is_success

    [asked], session = service.asked, app.only(requests=1)
    assert (asked.body, asked.headers["content-encoding"]) == (packed, encoding)
    assert (texts(session), Chat(api, session["id"]).wire({"seq": 2})) == (["Packed?"], body)


@pytest.mark.parametrize(("encoding", "cause"), [("zstd", "larger than the limit"), ("br", "“br”")])
def test_a_request_that_cannot_be_unpacked_passes_and_the_cause_is_shown(api, encoding, cause):
    app, bomb = Recorded.on(api), PACKERS["zstd"](bytes(limits.RECORDED_REQUEST_BYTES + 1))

    assert app.post(CHAT, bomb, content_encoding=encoding).is_success
    assert cause in app.trouble()


def test_an_unknown_model_is_not_taken_for_the_wrong_api(api):
    app = Recorded.on(api, "openai-responses")
    error = as_json({"error": {"message": "No model is named gtp.", "code": "model_not_found"}}, 404)

    got = app.chat([user("Hi")], error)

    assert (got.status_code, got.content) == (404, error.body)
    assert "No model is named gtp." in app.only(requests=1).last["message"]


def test_a_websocket_is_told_to_use_http_and_is_counted(api):
    app, refusals = Recorded.on(api), []
    for url in (app.url, f"{api.site}/r/unknown"):
        with pytest.raises(InvalidStatus) as refused:
            connect(url.replace("http", "ws", 1) + "/v1/responses", proxy=None)
        refusals.append(refused.value.response)

    assert [each.status_code for each in refusals] == [426, 404]
    assert "by HTTP" in json.loads(refusals[0].body)["error"]["message"]
    assert wait_for(lambda: api.ok(app.path)["other_requests"]) == {"WebSocket /v1/responses": 1}
    assert api.ok(app.path)["trouble"] is None


def test_other_requests_are_counted_on_the_page_without_their_ids_or_keys(api):
    app = Recorded.on(api)
    for path in ("/v1/embeddings?key=a-secret", "/v1/batches/batch_1/cancel", "/v1/batches/batch_2/cancel"):
        app.post(path, {}, as_json({}))
    app.post("/v1/logs", {})
    app.post(CHAT, opening("openai-chat"), reply("openai-chat", text="Done."))
    app.only(requests=1)

    counts = {"POST /v1/batches/*/cancel": 2, "POST /v1/embeddings": 1, "POST /v1/logs": 1}
    assert {"other_requests": counts, "unrecorded": 0}.items() <= api.ok(app.path).items()
    assert "<code>POST /v1/batches/*/cancel</code>&nbsp;×&nbsp;2" in api.get(api.site + app.page).text


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/v1/messages/count_tokens", "/v1/messages/count_tokens"),
        ("/v1beta/models/gemini-2.5-pro%3AcountTokens", "/v1beta/models/*:countTokens"),
        ("/v1/models/ft:gpt:acme:x1", "/v1/models/*"),
        ("/v1/responses/resp_abc/input_items", "/v1/responses/*/input_items"),
        ("/v1/files/report", "/v1/files/*"),
        ("/sk-abc/<b>/" + "a/" * 500, "/*/*/a/a/a/a"),
    ],
)
def test_a_label_keeps_only_an_apis_own_words(path, shown):
    assert other_requests.label("GET", path) == f"GET {shown}"


def test_past_the_limit_new_paths_count_together():
    counts = other_requests.added({}, {str(number): 1 for number in range(limits.OTHER_PATHS_COUNTED + 5)})

    counts = other_requests.added(counts, {"0": 2, "new": 1})

    assert (len(counts), counts["0"], counts["Others"]) == (limits.OTHER_PATHS_COUNTED + 1, 3, 6)


def test_a_stand_in_counts_the_tokens_that_its_replies_report(api):
    app = Recorded(api)
    with (
        anthropic.Anthropic(base_url=app.url, api_key="k") as claude,
        openai.OpenAI(base_url=f"{app.url}/v1", api_key="k") as gpt,
        genai.Client(api_key="k", http_options={"base_url": app.url}) as gemini,
    ):
        used = claude.messages.create(model="m", max_tokens=9, messages=[user("Hi")]).usage.input_tokens

        assert claude.messages.count_tokens(model="m", messages=[user("Hi")]).input_tokens == used
        assert gpt.responses.input_tokens.count(model="m", input="Hi").input_tokens == used
        assert gemini.models.count_tokens(model="m", contents="Hi").total_tokens == used
        with pytest.raises(openai.NotFoundError, match="has no server"):
            gpt.embeddings.create(model="m", input="Hi")


def test_a_stand_in_holds_a_conversation_that_begins_empty(api):
    app = Recorded(api)
    with openai.OpenAI(base_url=f"{app.url}/v1", api_key="k") as client:
        conversation = client.conversations.create()
        for text in ("One", "Two"):
            client.responses.create(model="m", conversation=conversation.id, input=text)
        with pytest.raises(openai.BadRequestError, match="must begin empty"):
            client.conversations.create(items=[user("Hi")])

    assert texts(app.only(requests=2)) == ["One", "Two"]


@pytest.mark.parametrize("needs_own_key", [True, False])
def test_codex_gets_the_same_provider_from_its_command_line_and_its_file(needs_own_key):
    codex = snippets.CLIENTS["codex"]
    shell, file = (codex.lines(each, "http://[::1]/r/a", needs_own_key) for each in ("shell", "toml"))

    config = tomllib.loads(file)
    provider = config["model_providers"][config["model_provider"]]
    assert (provider["base_url"], "env_key" in provider) == ("http://[::1]/r/a/v1", needs_own_key)
    assert shlex.split(shell.replace("\\\n", ""))[4::2] == [
        f"model_providers.playground.{name}={value}" for name, value in provider.items()
    ]
