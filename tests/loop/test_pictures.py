"""Pictures: from a tool to the model, into storage and files, and back."""

import base64
import json

import pytest
from anthropic.types import MessageParam
from google.genai.interactions import FunctionResultStep
from google.genai.types import Content
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

from tests.support.api import Chat, schema
from tests.support.pictures import data_url, encoded, png
from tests.support.recording import Recorded
from tests.support.replies import APIS, chat, reply
from tests.support.runs import user
from tests.support.servers import wait_for
from tests.support.service import Answer, Service
from tools_app import limits
from tools_app.apis import DIALECTS
from tools_app.models import Session, StoredPicture

pytestmark = pytest.mark.postgres

SHOT = ("shot", {})
PICTURE = png(side=100)
ENTRIES = {
    "openai-chat": ChatCompletionMessageParam,
    "openai-responses": ResponseInputItemParam,
    "anthropic": MessageParam,
    "gemini": Content,
    "gemini-interactions": FunctionResultStep,
}


@pytest.fixture
def camera():
    with Service() as service:
        service.otherwise = Answer([PICTURE], headers={"content-type": "application/octet-stream"})
        yield service


@pytest.fixture
def shot(api, camera):
    return api.tool("shot", implementation={"kind": "http", "url": camera.url})


def pictures_of(chat_):
    named = [each["id"] for step in chat_.read()["steps"] for each in step.get("pictures", [])]
    return [chat_.api.get(f"{chat_.path}/pictures/{key}").content for key in named]


def sent_pictures(service):
    return service.asked[-1].body.count(b"iVBORw0KGg")


@pytest.mark.parametrize("kind", APIS)
def test_each_api_gets_a_picture_in_its_own_way_and_its_transcript_comes_back_with_it(
    api, shot, service, kind
):
    session = api.chat(shot, api=kind)

    done = session.turn(reply(kind, SHOT))

    last, text = service.last[DIALECTS[kind].history_key][-1], encoded(PICTURE)
    TypeAdapter(ENTRIES[kind]).validate_json(json.dumps(last))
    assert {
        "openai-chat": lambda: last["content"][1]["image_url"]["url"],
        "openai-responses": lambda: last["output"][1]["image_url"],
        "anthropic": lambda: last["content"][0]["content"][1]["source"]["data"],
        "gemini": lambda: last["parts"][0]["functionResponse"]["parts"][0]["inlineData"]["data"],
        "gemini-interactions": lambda: last["result"][1]["data"],
    }[kind]().endswith(text)
    assert done.results[0]["content"] == "[image]"
    assert session.wire(done.of("request")[1]) == service.asked[-1].body
    copy = api.imported(session.export(kind))
    assert (pictures_of(copy), copy.read().results[0]["content"]) == ([PICTURE], "[image]")


def test_sessions_that_differ_only_in_a_picture_differ(api, shot, camera):
    first, second = api.chat(shot), api.chat(shot)
    first.turn(chat(SHOT))
    camera.otherwise = Answer([png()], headers={"content-type": "image/png"})
    second.turn(chat(SHOT))

    page = api.get(f"{first.page}compare/?with={second.id}").text

    assert "First difference</b>: pictures" in page
    assert [f'src="/{each.path}/pictures/' in page for each in (first, second)] == [True, True]


def test_a_picture_is_stored_once_and_goes_with_its_last_session(api, shot, service):
    session = api.chat(shot)
    for _ in range(3):
        done = session.turn(chat(SHOT))
    fork = session.fork(done.last)

    assert (sent_pictures(service), StoredPicture.objects.count()) == (3, 1)
    rows = Session.objects.get(id=session.id).steps.all()
    assert sum(len(row.body) + len(row.wire or b"") for row in rows) < len(PICTURE) / 2
    api.delete(session.path)
    assert pictures_of(fork) == [PICTURE] * 3
    api.delete(fork.path)
    wait_for(lambda: not StoredPicture.objects.exists())


def test_exports_keep_pictures_and_a_forged_one_is_refused(api, shot, service):
    session = api.chat(shot)
    request, sent = session.turn(chat(SHOT)).of("request")[1], service.asked[-1].body
    file, page = session.export("json"), session.export("html")
    curl = api.get(f"{session.page}steps/{request['seq']}/curl/").text
    api.delete(session.path)
    wait_for(lambda: not StoredPicture.objects.exists())

    copy = api.imported(file)

    assert (file.count(encoded(PICTURE)), pictures_of(copy), copy.wire(request)) == (1, [PICTURE], sent)
    assert (f'src="{data_url(PICTURE)}"' in page, encoded(PICTURE) in curl) == (True, True)
    forged = file.replace(encoded(PICTURE), encoded(png(seed=1, side=100)))
    assert "not the one that its step names" in api.upload("sessions/import", forged).text


def test_a_request_holds_the_latest_and_says_how_many_it_leaves_out(api, shot, service):
    session = api.chat(shot)
    session.turn(chat(*[SHOT] * (limits.PICTURES_PER_REQUEST + 2)))

    assert session.turn().of("request")[0]["pictures_left_out"] == 2
    assert sent_pictures(service) == limits.PICTURES_PER_REQUEST
    session.change(settings={"text_only": True})
    assert session.turn().of("request")[0]["pictures_left_out"] == limits.PICTURES_PER_REQUEST + 2
    assert sent_pictures(service) == 0


@pytest.mark.parametrize(
    ("body", "media_type", "content"),
    [
        (b"<svg onload='x'/>", "image/svg+xml", "<svg onload='x'/>"),
        (b"<script>x</script>", "image/png", "[file left out: it is not a PNG, JPEG, GIF or WebP image]"),
        (png() + bytes(limits.PICTURE_BYTES), "image/png", "[image left out: 3,932,"),
    ],
    ids=["svg", "mislabelled", "too large"],
)
def test_only_raster_pictures_within_the_limit_are_kept(api, shot, camera, body, media_type, content):
    camera.otherwise = Answer([body], headers={"content-type": media_type})

    [done] = api.chat(shot).turn(chat(SHOT)).results

    assert (done["content"].startswith(content), "pictures" in done) == (True, False)


def test_the_sandbox_returns_a_picture_as_a_data_url(api):
    tool = api.tool("shot", source=f"def shot(): return {{'title': 'A', 'page': {data_url(png())!r}}}")
    session = api.chat(tool)

    assert session.turn(chat(SHOT)).values == [{"title": "A", "page": "[image]"}]
    assert pictures_of(session) == [png()]


def test_a_number_may_come_from_a_picture_so_it_is_not_called_made_up(api, shot):
    session = api.chat(shot)

    session.turn(chat(SHOT), chat(text="The page shows 4,312 orders."))

    assert [each["code"] for each in session.findings()] == ["unchecked_answers"]


def test_a_session_with_sensitive_values_shows_and_exports_no_picture(api, shot):
    card = schema("card", card={"type": "string"})
    session = api.chat(shot, api.mock("pay", parameters=card, sensitive=["card"]))
    key = session.turn(chat(SHOT)).results[0]["pictures"][0]["id"]
    address = f"{session.page}pictures/{key}/"
    assert api.get(address).headers["content-type"] == "image/png"

    session.turn(chat(("pay", {"card": "4000123412341234"})))

    assert api.get(address).status_code == 422
    assert "picture hidden" in api.get(session.page).text
    assert [wanted for wanted in ("json", "html", "anthropic") if "iVBOR" in session.export(wanted)] == []
    assert api.imported(session.export("json")).turn().last["kind"] == "final_answer"


def pictured(block):
    return [{"type": "text", "text": "Look."}, block]


ANTHROPIC = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encoded(png())}}
URL_SAFE = base64.urlsafe_b64encode(png()).decode()
CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "shot", "arguments": "{}"}}]}
SHAPES = {
    "chat": ("user_message", [user(pictured({"type": "image_url", "image_url": {"url": data_url(png())}}))]),
    "gemini sdk": (
        "user_message",
        [{"role": "user", "parts": [{"inline_data": {"mime_type": "image/png", "data": URL_SAFE}}]}],
    ),
    "gemini reply": (
        "model_response",
        [user("Draw."), {"role": "model", "parts": [{"inlineData": {"data": URL_SAFE}}]}],
    ),
    "bedrock": (
        "tool_result",
        [
            user("Go."),
            CALL,
            user(
                [
                    {
                        "toolResult": {
                            "toolUseId": "c",
                            "content": [{"image": {"source": {"bytes": encoded(png())}}}],
                        }
                    }
                ]
            ),
        ],
    ),
    "mcp blocks": (
        "tool_result",
        [
            user("Go."),
            CALL,
            {
                "role": "tool",
                "tool_call_id": "c",
                "content": pictured({"type": "image", "data": encoded(png()), "mimeType": "image/png"}),
            },
        ],
    ),
    "beside a result": (
        "user_message",
        [user("Go."), CALL, user([ANTHROPIC, {"type": "tool_result", "tool_use_id": "c", "content": "ok"}])],
    ),
    "pydantic-ai": (
        "tool_result",
        [
            user("Go."),
            CALL,
            {
                "kind": "request",
                "parts": [
                    {
                        "part_kind": "tool-return",
                        "tool_call_id": "c",
                        "content": {"kind": "binary", "data": URL_SAFE, "media_type": "image/png"},
                    }
                ],
            },
        ],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_imported_picture_goes_with_the_step_that_held_it(api, shape):
    kind, messages = SHAPES[shape]

    session = api.imported(messages)

    assert [step["kind"] for step in session.read()["steps"] if "pictures" in step] == [kind]
    assert pictures_of(session) == [png()]


def test_a_picture_at_an_address_is_never_fetched(api, camera):
    block = {"type": "image_url", "image_url": {"url": camera.url}}

    session = api.imported([user(pictured(block)), {"role": "assistant", "content": "A cat."}])

    assert (session.read().of("request")[0]["unseen"], pictures_of(session), camera.asked) == (
        ["an image or a file"],
        [],
        [],
    )


def test_a_recorded_picture_is_shown_and_stored_once_and_tells_conversations_apart(api, service):
    recorded = Recorded.on(api)
    first, other = (
        [user(pictured({"type": "image_url", "image_url": {"url": data_url(each)}}))]
        for each in (PICTURE, png())
    )
    recorded.chat(first)
    recorded.chat(other)
    recorded.chat([*first, {"role": "assistant", "content": "Done."}, user("And?")])
    sent = service.asked[-1].body

    session = Chat(api, max(recorded.sessions(3), key=lambda each: len(each["steps"]))["id"])
    assert (pictures_of(session), session.wire(session.read().of("request")[1])) == ([PICTURE], sent)
    rows = Session.objects.get(id=session.id).steps.all()
    assert sum(len(row.body) + len(row.wire or b"") for row in rows) < len(PICTURE) / 2
