"""The vendors' own SDKs, on a recorder whose model is a script or a person."""

import json
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest
from google import genai
from google.genai import types

from tests.support.programs_on_sdks import LOOPS
from tests.support.recording import OSLO, PATHS, Recorded, opening
from tests.support.replies import APIS, chat, gemini, interactions, responses
from tests.support.replies import anthropic as anthropic_reply
from tests.support.runs import asks, result, user
from tests.support.servers import wait_for
from tools_app.apis import DIALECTS, VENDORS
from tools_app.apis.received import ReceivedReply

pytestmark = pytest.mark.postgres


@pytest.fixture
def app(api):
    app = Recorded(api)
    model = api.ok(f"models/{app.recorder['model']}")
    api.ok(f"models/{model['id']}", model | {"script": model["script"] | {"delay_ms": 0}}, "PUT")
    return app


def read(kind, answer):
    received = ReceivedReply(DIALECTS[kind], lambda *_: None, answer.status_code, answer.headers)
    received.add(answer.content)
    return received.reply()


@pytest.mark.parametrize("kind", APIS)
@pytest.mark.parametrize("is_streamed", [True, False])
def test_a_loop_on_each_sdk_runs_on_the_script(app, kind, is_streamed):
    answer = LOOPS[kind](app.url, "Compare the weather in Oslo and Rome.", is_streamed)

    session = app.only(requests=2)
    assert answer == session.last["text"] == "- **Oslo**: 4 °C, sleet\n- **Rome**: 4 °C, sleet"
    assert [value["city"] for value in session.values] == ["Oslo", "Rome"]
    assert session.of("request")[0]["setup"]["model"]["name"] == "Demo (scripted)"
    assert app.problems(session) == []


def test_each_sdk_lists_the_model_and_reads_an_error(app):
    with openai.OpenAI(base_url=f"{app.url}/v1", api_key="unused") as client:
        assert [model.id for model in client.models.list()] == ["scripted"]
        with pytest.raises(openai.NotFoundError, match="has no server"):
            client.embeddings.create(model="m", input="x")
        with pytest.raises(openai.BadRequestError, match="a response that this recorder does not have"):
            client.responses.create(model="m", input="x", previous_response_id="resp_unknown")
    with anthropic.Anthropic(base_url=app.url, api_key="unused") as client:
        assert [model.id for model in client.models.list()] == ["scripted"]
    with genai.Client(api_key="unused", http_options=types.HttpOptions(base_url=app.url)) as client:
        assert [model.name for model in client.models.list()] == ["models/scripted"]


def test_a_program_that_drops_its_calls_is_told_so_and_does_not_loop(app):
    answer = app.chat([user("What is the weather in Oslo?"), result("a", "4")])

    assert "not my reply with the call" in read("openai-chat", answer).text


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ("Error: city is required.", "I could not get the weather: Error: city is required."),
        ({"error": "no city"}, "I could not get the weather: no city."),
        ({"error": {"code": 400, "message": "no city"}}, "I could not get the weather: no city."),
        ({"ok": False, "reason": "no city"}, "I could not get the weather: no city."),
        ({"errors": ["no city"]}, 'I could not get the weather: {"errors":["no city"]}.'),
        ("4 degrees", "`get_weather` returned:\n\n    4 degrees"),
    ],
)
def test_the_demo_answers_however_an_application_words_a_spoiled_calls_result(app, content, answer):
    history = [user("What is the weather in Oslo?"), asks(("a", "get_weather", {})), result("a", content)]

    text = read("openai-chat", app.chat(history)).text

    assert text.startswith(answer)
    assert "{{" not in text


def test_a_browser_may_call_it(app):
    asked = {"access-control-request-headers": "authorization"}

    allowed = app.api.options(app.url + PATHS["openai-chat"], headers=asked).headers

    assert (allowed["access-control-allow-origin"], allowed["access-control-allow-headers"]) == (
        "*",
        "authorization",
    )


@pytest.mark.parametrize("kind", APIS)
def test_a_person_types_the_reply_once(api, kind):
    app = Recorded(api, model=api.ok("models", {"name": "Me", "api": "manual"})["id"])

    def waiting():
        return wait_for(lambda: [each for each in app.listed() if each.read()["awaits_reply"]])[0]

    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(LOOPS[kind], app.url, "Hello.", is_streamed=True)
        typed = waiting().post("reply", {"calls": [{"name": OSLO[0], "arguments": OSLO[1]}]})
        (session := waiting()).post("reply", {"text": "Cold."})

    assert typed.kinds[:3] == ["model_response", "tool_call", "validation"]
    assert answer.result() == app.only(requests=2).last["text"] == "Cold."
    assert api.post(f"{session.path}/reply", json={"text": "Again."}).status_code == 409


def test_a_request_that_waits_for_a_person_ends_with_its_recorder(api):
    app = Recorded(api, model=api.ok("models", {"name": "Me", "api": "manual"})["id"])
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(app.chat, [user("Hello.")])
        [session] = wait_for(app.listed)
        api.delete(app.path)

    assert answer.result().status_code == 404
    assert "deleted" in session.until("error")["message"]


SIGNATURE = "c2lnbmVk"
THOUGHTS = {
    "gemini-interactions": {"text": "Hmm.", "signature": SIGNATURE},
    "openai-responses": {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE},
    "anthropic": {"thinking": "Hmm.", "signature": SIGNATURE},
    "gemini": {"text": "Hmm.", "signature": SIGNATURE},
}
SPOILED = {
    "broken_json": ("get_weather", '{"city":"Oslo",', "invalid_json"),
    "missing_argument": ("get_weather", "{}", "invalid_arguments"),
    "extra_argument": ("get_weather", '{"city":"Oslo","admin":true}', "invalid_arguments"),
    "unknown_tool": ("get_weather_v2_invented", '{"city":"Oslo"}', "unknown_tool"),
}


@pytest.mark.parametrize("kind", APIS)
@pytest.mark.parametrize("fault", SPOILED)
def test_a_fault_spoils_the_next_call_of_the_script_once(app, kind, fault):
    app.change(fault=fault)
    questions = ["Hello.", "What is the weather in Oslo?", "What is the weather in Oslo?"]

    plain, spoiled, sound = (read(kind, app.post(PATHS[kind], opening(kind, text))) for text in questions)

    name, arguments, refusal = SPOILED[fault]
    assert (plain.calls, spoiled.calls[0].name) == ([], name)
    assert spoiled.calls[0].arguments.replace(" ", "") == arguments
    assert (sound.calls[0].name, json.loads(sound.calls[0].arguments)) == OSLO
    session = app.sessions(requests=3)[1]
    [call] = session.of("tool_call")
    assert (call["injected"], json.loads(call["replaced"]), session.last["refusal"]) == (
        fault,
        OSLO[1],
        refusal,
    )
    assert app.api.ok(app.path)["fault"] is None


@pytest.mark.parametrize("kind", APIS)
@pytest.mark.parametrize("is_streamed", [True, False])
def test_a_fault_leaves_the_rest_of_a_real_reply_as_it_was(api, kind, is_streamed):
    app, build_body = (
        Recorded.on(api, kind),
        {
            "openai-responses": responses,
            "anthropic": anthropic_reply,
            "gemini": gemini,
            "gemini-interactions": interactions,
        },
    )
    calls = (OSLO, ("get_weather", {"city": "Rome"}))
    answer = (
        build_body[kind](*calls, text="Looking.", thought=THOUGHTS[kind])
        if kind in build_body
        else chat(*calls)
    )
    real = read(kind, app.post(PATHS[kind], opening(kind), answer))
    if not is_streamed:
        answer.chunks = [json.dumps(VENDORS[kind].whole(real, "m")).encode()]
        answer.headers = {"content-type": "application/json", "content-length": str(len(answer.body))}
    app.change(fault="extra_argument")

    spoiled = read(kind, app.post(PATHS[kind], opening(kind), answer))

    assert [json.loads(call.arguments) for call in spoiled.calls] == [
        {"city": "Oslo", "admin": True},
        {"city": "Rome"},
    ]
    assert [call.id for call in spoiled.calls] == [call.id for call in real.calls]
    assert (spoiled.text, spoiled.reasoning, spoiled.usage) == (real.text, real.reasoning, real.usage)
    assert (SIGNATURE in json.dumps(spoiled.native)) == (kind in THOUGHTS)


def test_of_many_requests_at_once_one_gets_the_fault(api, service):
    app = Recorded.on(api)
    service.otherwise = chat(OSLO)
    app.change(fault="unknown_tool")

    with ThreadPoolExecutor(10) as pool:
        answers = list(pool.map(lambda _: app.chat([user("Hi")]).content, range(10)))

    assert answers.count(service.otherwise.body) == 9


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_scripted_call_has_the_form_of_its_tool(api, is_streamed):
    calls = [{"tool": "patch", "arguments": '{"input": "a diff"}'}, {"tool": "a__find"}]
    script = {"rules": [{"phrases": ["Go"], "replies": [{"calls": calls}]}]}
    app = Recorded(api, model=api.ok("models", {"name": "Script", "api": "scripted", "script": script})["id"])
    find = {"type": "function", "name": "find", "parameters": {"type": "object"}}
    tools = [
        {"type": "custom", "name": "patch"},
        *({"type": "namespace", "name": each, "tools": [find]} for each in "ab"),
    ]
    with openai.OpenAI(base_url=f"{app.url}/v1", api_key="unused") as client:
        reply = client.responses.create(model="m", input="Go.", tools=tools, stream=is_streamed)
        patch, found = (list(reply)[-1].response if is_streamed else reply).output

    assert (patch.type, patch.input, found.namespace, found.name) == (
        "custom_tool_call",
        "a diff",
        "a",
        "find",
    )
    assert [each["ok"] for each in app.only(requests=1).of("validation")] == [True, True]
