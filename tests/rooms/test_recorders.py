"""A guest's recorder can spend no more than the guest can, whatever its requests say."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.formats.test_compression import PACKERS
from tests.lessons.learner import Learner
from tests.lessons.test_own_loop import SOLUTION, run
from tests.support.api import KEY
from tests.support.programs_on_sdks import LOOPS
from tests.support.recording import OSLO, PATHS, Recorded, model_span, opening
from tests.support.replies import APIS, chat, reply, responses
from tests.support.runs import said, user
from tests.support.servers import wait_for
from tests.support.service import Answer, as_events, as_json
from tools_app import limits

pytestmark = pytest.mark.postgres

PICTURE = "http://127.0.0.1/large.png"


@pytest.fixture
def lent(api, join):
    def lent(kind="openai-chat", **budgets):
        api.service.otherwise = reply(kind, text="Done.")
        model = api.model(kind, model="cheap")["id"]
        lent.room = api.ok("rooms", {"models": [model], "output_tokens": 100} | budgets)
        return Recorded(join(lent.room), model=model)

    return lent


def used(api, room):
    [guest] = api.ok(f"rooms/{room['code']}/guests")["items"]
    return guest["requests_used"], guest["tokens_used"]


def test_a_guest_records_on_the_script_and_the_host_sees_the_session(api, join):
    app = Recorded(join(room := api.ok("rooms", {})))

    assert "sleet" in LOOPS["openai-chat"](app.url, "What is the weather in Oslo?", is_streamed=False)
    assert api.ok(f"rooms/{room['code']}/guests")["items"][0]["session"] == app.only(requests=2)["id"]
    assert api.ok(f"sessions?recorder={app.id}")["count"] == 0


@pytest.mark.parametrize("kind", APIS)
def test_a_rerun_of_a_request_keeps_to_the_lent_models_limits(api, service, lent, kind):
    app = lent(kind)
    limits_asked = dict.fromkeys(["max_tokens", "max_completion_tokens", "max_output_tokens"], 99_999)
    greedy = opening(kind) | limits_asked | {"model": "dear", "service_tier": "dear"}
    app.post(PATHS[kind].replace("/m:", "/dear:"), greedy, anthropic_beta="dear", openai_beta="dear")
    [request] = app.only(requests=1).of("request")

    rerun = app.listed()[0].fork(request)

    _, sent = service.asked
    assert not any(word in f"{sent.path} {sent.headers} {sent.body}" for word in ("dear", "99999"))
    assert (rerun.read().of("request")[0]["sent_as"], used(api, lent.room)[0]) == ("amended", 2)


@pytest.mark.parametrize("kind", APIS)
def test_the_lent_models_name_and_output_limit_hold(api, service, lent, kind):
    app, many = lent(kind), 99_999
    greedy = dict.fromkeys(
        ["max_tokens", "max_completion_tokens", "max_output_tokens", "n", "n_predict"], many
    )
    greedy |= {"model": "dear", "models": ["dear"], "service_tier": "dear"}
    greedy["generation_config"] = {"max_output_tokens": many, "candidateCount": many, "temperature": 1}
    path = PATHS[kind].replace("/m:", "/dear:") + ("&" if "?" in PATHS[kind] else "?") + "model=dear"

    got = app.post(path, opening(kind) | greedy, anthropic_beta="dear", x_portkey_config="dear")

    [asked] = service.asked
    whole = f"{asked.path} {asked.headers} {asked.body}"
    assert got.content == service.otherwise.body
    assert ("cheap" in whole, "dear" in whole, str(many) in whole, KEY in whole) == (True, False, False, True)
    assert b":100" in asked.body
    setup = app.only(requests=1).of("request")[0]["setup"]
    assert (setup["model"]["model"], setup["settings"]["max_tokens"]) == ("cheap", 100)
    wait_for(lambda: used(api, lent.room) == (1, 1100))


@pytest.mark.parametrize("options", [None, {"include_usage": False}, {"include_obfuscation": False}])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_stream_is_charged_its_usage_which_the_program_did_not_ask_for_and_does_not_get(
    api, service, lent, options, line_end
):
    app, events = lent(), [each.replace(b"\n", line_end) for each in chat(text="usage").chunks]
    whole = b"".join(events)
    in_pieces = Answer([whole[at : at + 7] for at in range(0, len(whole), 7)])

    got = app.post(PATHS["openai-chat"], opening("openai-chat") | {"stream_options": options}, in_pieces)

    assert service.last["stream_options"] == (options or {}) | {"include_usage": True}
    assert got.content == b"".join([*events[:-2], events[-1]])
    wait_for(lambda: used(api, lent.room) == (1, 1100))


def test_an_error_reaches_a_program_that_did_not_ask_for_usage(lent):
    got = lent().chat([user("Hi")], error := as_json({"error": {"message": "Slow down."}}, 429))

    assert (got.status_code, got.content) == (429, error.body)


@pytest.mark.parametrize("kind", APIS)
def test_a_reply_without_usage_is_charged_what_was_reserved(api, service, lent, kind):
    app, answer = lent(kind), reply(kind, text="Yes.")
    answer.chunks = [chunk.replace(b'"usage', b'"other') for chunk in answer.chunks]

    app.post(PATHS[kind], opening(kind), answer)

    assert app.only(requests=1).last["text"] == "Yes."
    assert used(api, lent.room) == (1, len(service.asked[0].body) + 100)


@pytest.mark.parametrize(
    ("kind", "costly"),
    [
        ("openai-chat", {"messages": [user([{"type": "image_url", "image_url": {"url": PICTURE}}])]}),
        ("openai-chat", {"messages": 7}),
        ("openai-responses", {"tools": [{"type": "web_search"}]}),
        ("openai-responses", {"input": [user([{"type": "input_file", "file_id": "the-hosts"}])]}),
        ("openai-responses", {"input": [{"id": "msg_of_the_host"}]}),
        ("openai-responses", {"previous_response_id": "resp_of_the_host"}),
        ("openai-responses", {"conversation": "conv_of_the_host"}),
        ("anthropic", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        ("anthropic", {"messages": [user([{"type": "tool_result", "content": [{"type": "document"}]}])]}),
        ("gemini-interactions", {"tools": [{"type": "google_search"}]}),
        ("gemini-interactions", {"agent": "deep-research"}),
        ("gemini-interactions", {"input": {"type": "video", "uri": PICTURE}}),
        ("gemini-interactions", {"input": [{"type": "function_result", "result": [{"type": "image"}]}]}),
        ("gemini-interactions", {"response_format": {"type": "image"}}),
        ("gemini-interactions", {"previous_interaction_id": "v1_of_the_host"}),
        ("gemini", {"tools": {"google_search": {}}}),
        ("gemini", {"cached_content": "the-hosts"}),
        ("gemini", {"contents": {"parts": {"fileData": {"fileUri": PICTURE}}}}),
    ],
)
def test_what_would_cost_more_than_its_bytes_is_refused(service, lent, kind, costly):
    got = lent(kind).post(PATHS[kind], opening(kind) | costly)

    assert (got.status_code in (400, 403), service.asked) == (True, [])


def test_a_guests_own_earlier_response_can_be_named_and_is_paid_for(service, lent):
    app, kind = lent("openai-responses", tokens_per_guest=3400), "openai-responses"

    def respond(name, previous):
        answer = responses(text="Yes.")
        answer.chunks[-1] = answer.chunks[-1].replace(b'{"output"', b'{"id": "%b", "output"' % name)
        return app.post(PATHS[kind], {"input": "And?", "previous_response_id": previous}, answer)

    assert [respond(*each).status_code for each in [(b"a", None), (b"b", "a"), (b"c", "b")]] == [
        200,
        200,
        429,
    ]


def test_the_budget_holds_under_requests_at_once_and_its_end_is_shown(api, service, lent):
    app = lent(requests_per_guest=2)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda text: app.chat([user(text)]), "abcd"))

    refused = [each for each in answers if each.status_code == 429]
    assert (len(service.asked), len(refused)) == (2, 2)
    assert (refused[0].json()["error"]["code"], refused[0].headers["x-should-retry"]) == (
        "budget_exhausted",
        "false",
    )
    assert sorted(each.last.get("error", "") for each in app.sessions(4)) == [
        "",
        "",
        *["budget_exhausted"] * 2,
    ]


def test_no_other_path_or_api_passes_and_the_list_has_only_the_lent_model(service, lent):
    app = lent()

    assert [app.post(path, {"input": "x"}).status_code for path in ("/v1/embeddings", "/v1/responses")] == [
        404,
        400,
    ]
    assert app.api.get(f"{app.url}/v1/files").status_code == 404
    assert [each["id"] for each in app.api.get(f"{app.url}/v1/models").json()["data"]] == ["cheap"]
    assert service.asked == []


def test_it_ends_when_the_model_is_taken_back_or_the_guest_removed(api, service, lent, settings):
    app, room = lent(), f"rooms/{lent.room['code']}"
    api.ok(room, {"models": []}, "PATCH")
    assert "no longer lends" in app.chat([user("Hi")]).text

    settings.PLAYGROUND_SHARED = False
    assert app.chat([user("Hi")]).status_code == 404
    settings.PLAYGROUND_SHARED = True
    api.delete(f"{room}/guests/{api.ok(f'{room}/guests')['items'][0]['id']}")

    assert (app.chat([user("Hi")]).status_code, service.asked) == (404, [])


def test_a_guest_reaches_neither_an_unlent_model_nor_a_private_address(api, service, join):
    guest = join(api.ok("rooms", {}))

    assert guest.post("recorders", json={"model": api.model()["id"]}).status_code == 404
    assert Recorded.on(guest).chat([user("Hi")]).status_code == 502
    assert service.asked == []


def test_a_guests_quotas_hold_over_all_their_recorders(service, lent, monkeypatch):
    app, gate = lent(), service.gate()
    other = Recorded(app.api)
    service.otherwise = as_events(gate, *chat(OSLO).chunks)
    with ThreadPoolExecutor(limits.GUEST_RUNS) as pool:
        for _ in range(limits.GUEST_RUNS):
            pool.submit(app.chat, [user("Hi")])
        wait_for(lambda: len(service.asked) == limits.GUEST_RUNS)
        assert other.chat([user("Hi")]).status_code == 429
        gate.set()
    app.sessions(requests=limits.GUEST_RUNS)

    assert other.chat([user("x" * limits.GUEST_RECORDED_REQUEST_BYTES)]).status_code == 413
    monkeypatch.setitem(limits.GUEST_ROWS, "sessions", limits.GUEST_RUNS + 1)
    with pytest.raises(AssertionError, match="A guest can keep 5 sessions"):
        other.trace(*(model_span("a", 0, [user(each)], said("Yes."), trace=each) for each in "12"))
    monkeypatch.setattr(limits, "GUEST_BYTES", 100)
    assert "A guest can keep" in other.chat([user("Hi")]).text
    assert other.listed() == []


class TestTheLessonWithAProgram:
    @pytest.fixture
    def room(self, api):
        return api.ok("rooms", {})

    @pytest.fixture
    def guest(self, join, room):
        Learner(guest := join(room), "write-the-loop")
        return guest

    def test_the_host_sees_how_it_goes_while_the_guest_has_no_page_open(self, api, room, guest, tmp_path):
        def standing():
            return api.ok(f"rooms/{room['code']}/guests")["items"][0]

        assert standing()["session"] is None
        for _ in range(5):
            run(guest, tmp_path)
        assert wait_for(lambda: standing()["stuck"]) == "5 turns with no progress"

        run(guest, tmp_path, SOLUTION)
        wait_for(lambda: standing()["passed"] == 1)
        assert not standing()["stuck"]

    def test_it_goes_on_at_home(self, api, guest, tmp_path, settings):
        run(guest, tmp_path, 'result = {"error": "no"}')
        Recorded(guest, guest.ok("recorders")["items"][0]).answered()
        learner, file = Learner(api, "write-the-loop"), guest.get("workspace/export").content

        settings.PLAYGROUND_SHARED = False
        for _ in range(2):
            assert api.post("workspace/import", content=file).is_success

        assert learner.unmet_goals() == [3]
        assert [each["is_observed"] for each in api.ok("sessions")["items"]] == [True]
        assert "refused too" in api.get(f"{api.site}/lessons/write-the-loop/").text


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_packed_request_on_azures_path_gets_the_lent_model_and_a_bomb_gets_nothing(service, lent, encoding):
    app, path = lent(), "/openai/deployments/dear/chat/completions?api-version=1"
    bodies = json.dumps(opening("openai-chat")).encode(), b" " * (limits.GUEST_RECORDED_REQUEST_BYTES + 1)

    got = [app.post(path, PACKERS[encoding](body), content_encoding=encoding) for body in bodies]

    [asked] = service.asked
    assert [each.status_code for each in got] == [200, 413]
    assert (asked.path, asked.json["model"]) == (PATHS["openai-chat"], "cheap")
    assert "content-encoding" not in asked.headers
    assert app.only(requests=1).of("request")[0]["setup"]["model"]["model"] == "cheap"
