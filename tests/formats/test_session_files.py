import json
import pprint

import pytest

from tests.support.api import KEY, schema
from tests.support.forms import form_values
from tests.support.replies import APIS, chat, reply
from tests.support.service import Service
from tools_app.transfer.exports import FORMATS

pytestmark = pytest.mark.postgres

CITY = schema("city", city={"type": "string"})
WEATHER = {"type": "function", "function": {"name": "weather.now", "parameters": CITY}}


def asks(*calls):
    spelled = [{"id": id_, "function": {"name": "weather.now", "arguments": raw}} for id_, raw in calls]
    return {"role": "assistant", "content": None, "tool_calls": spelled}


MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {
        "role": "user",
        "content": [{"type": "text", "text": "Oslo and Rome?"}, {"type": "image_url", "image_url": {}}],
    },
    asks(("a", '{"city": "Oslo"}'), ("b", '{"town": "Rome"}')),
    {"role": "tool", "tool_call_id": "b", "content": '{"error": "no city"}'},
    {"role": "tool", "tool_call_id": "a", "content": "4 degrees"},
    {"role": "assistant", "content": "It is 5 in Oslo."},
]


@pytest.fixture
def session(api):
    session = api.chat(api.tool("look", CITY), system="Be brief.", tags=["bug"])
    session.turn(
        chat(("look", {"city": "Oslo"}), ("look", "{oops"), text="Looking."), chat(text="<b>Cold.</b>")
    )
    api.put(f"{session.path}/steps/2/note", json={"text": "Odd."})
    return session


def test_our_own_file_imports_whole(api, session):
    copy = api.imported(session.export("json"))

    before, after = session.read(), copy.read()
    before["steps"][1]["setup"]["tools"][0]["id"] = None
    kept = ("steps", "title", "tags", "notes", "system", "settings", "identity", "totals", "status")
    assert [after[key] for key in kept] == [before[key] for key in kept]
    assert [copy.wire(step) for step in after["steps"]] == [session.wire(step) for step in before["steps"]]


def test_a_pending_approval_is_still_pending_and_nothing_runs(api):
    session = api.chat(api.tool("pay", effect="write"))
    pending = session.turn(chat(("pay", {})))["pending"]

    copy = api.imported(session.export("json")).read()

    assert (copy["pending"], copy.of("execution")) == (pending, [])


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda file: file.update(version=2), "newer"),
        (lambda file: file["steps"].pop(3), "Step 4"),
        (lambda file: file["steps"][5].update(call="call99999"), "Step 6"),
        (lambda file: file["steps"][1].update(setup_seq=7), "Step 2"),
        (lambda file: file["steps"][2].update(native={"calls": 1}), "does not match"),
        (lambda file: file["steps"][0].update(kind="spell"), "steps.0"),
        (lambda file: file["wires"].update({"2": "AAAA"}), "step 2 is damaged"),
        (lambda file: file["notes"].update({"99": "x"}), "step 99"),
        (lambda file: file["setup"]["tools"][0].update(parameters={"required": 1}), "look cannot be used"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_with_the_cause(api, session, damage, told):
    file = json.loads(session.export("json"))
    damage(file)

    response = api.upload("sessions/import", file)

    assert (response.status_code, api.ok("sessions")["count"]) == (422, 1)
    assert told in response.json()["message"]


def test_an_import_can_use_neither_a_tools_secret_nor_a_models_key(api):
    with Service() as shop:
        how = {"kind": "http", "url": shop.url, "headers": {"X-Key": "a-secret-value"}}
        session = api.chat(api.tool("look", implementation=how))
        session.turn()

        done = api.imported(session.export("json")).turn(text="Call look")

        assert "has no value" in done.values[0]["message"]
        assert (shop.asked, len(api.service.asked)) == ([], 1)


@pytest.mark.parametrize("wanted", FORMATS)
def test_no_export_holds_a_key_or_a_sensitive_argument(api, wanted):
    mock = {"kind": "mock", "cases": [{"when": {"card": "4111222233"}, "result": "4111222233 paid"}]}
    session = api.chat(api.tool("pay", implementation=mock, sensitive=["card"]))
    session.turn(chat(("pay", {"card": "4111222233"})), chat(text="Paid by 4111222233."), text="4111222233")
    api.put(f"{session.path}/steps/1/note", json={"text": "Card 4111222233"})

    response = api.get(f"{session.path}/export?format={wanted}")

    assert "pay" in response.text
    assert "4111222233" not in response.text + str(response.headers)
    assert KEY not in response.text


@pytest.mark.parametrize("dialect", APIS)
def test_a_transcript_in_any_shape_comes_back_as_the_same_conversation(api, session, dialect):
    copy = api.imported(session.export(dialect)).read()

    assert copy["system"] == "Be brief."
    assert copy.errors == [None, "tool_error"]
    assert [result["content"] for result in copy.results] == [
        result["content"] for result in session.read().results
    ]
    assert [step["text"] for step in copy.of("model_response")] == ["Looking.", "<b>Cold.</b>"]
    assert [step["ok"] for step in copy.of("validation")] == [True, False]
    assert copy.of("request")[0]["setup"]["model"]["api"] == dialect


@pytest.mark.parametrize(
    "content",
    [
        MESSAGES,
        "\n".join(map(json.dumps, MESSAGES)),
        pprint.pformat(MESSAGES),
        f"tools = {[WEATHER]!r}\nmessages = {MESSAGES!r}",
        "\n".join(json.dumps({"messages": MESSAGES[:count]}) for count in (2, 5, 6)),
    ],
    ids=["list", "lines", "printed", "assigned", "log of requests"],
)
def test_each_way_of_saving_a_transcript_gives_the_same_timeline(api, content):
    done = api.imported(content).read()

    assert [result["content"] for result in done.results] == ["4 degrees", '{"error": "no city"}']
    assert (done["title"], done.last["text"], done.of("execution")) == (
        "Oslo and Rome? [image_url]",
        "It is 5 in Oslo.",
        [],
    )


def test_calls_are_validated_against_the_definitions_and_findings_shown(api, client):
    session = api.imported({"model": "m", "messages": MESSAGES, "tools": [WEATHER, {"type": "web_search"}]})

    assert [finding["code"] for finding in session.findings()] == [
        "unchecked_answers",
        "invalid_arguments",
        "ignored_error",
    ]
    assert "web_search was left out" in session.read()["notes"]["1"]
    for step in session.read()["steps"]:
        for tab in ("details", "request"):
            assert client.get(f"/{session.path}/steps/{step['seq']}/?tab={tab}").status_code == 200


def test_a_call_with_no_result_is_flagged_and_the_session_can_be_continued(api):
    session = api.imported({"messages": [*MESSAGES[:4]], "tools": [WEATHER]})
    assert (session.read()["status"], session.read().errors) == ("idle", ["interrupted", "tool_error"])
    assert "missing_result" in [finding["code"] for finding in session.findings()]
    assert api.service.asked == []

    session.change(model=api.model()["id"])

    assert session.post("retry").last["kind"] == "final_answer"
    assert len(session.sent_results()) == 2


def test_an_error_is_known_however_long_its_message(api):
    result = MESSAGES[4] | {"content": json.dumps({"message": "No. " * 100, "error": "down"})}

    assert api.imported([*MESSAGES[:4], result]).read().errors == ["tool_error"] * 2


def test_a_result_for_no_call_and_an_opening_by_the_model_are_kept(api):
    done = api.imported([{"role": "assistant", "content": "Hello."}, MESSAGES[4]]).read()

    assert done.of("final_answer")[0]["text"] == "Hello."
    assert done.of("stray_result")[0]["content"] == "4 degrees"


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ({"name": "a tool"}, "no transcript"),
        ([1, 2], "no transcript"),
        ({"messages": []}, "no transcript"),
        ([{"role": "user", "content": "Hi"}, {"role": "wizard"}], "Message 2"),
        ([{"role": "assistant", "tool_calls": 5}], "Message 1"),
        ([{"messages": MESSAGES}, {"messages": MESSAGES[2:]}], "not all of one conversation"),
    ],
)
def test_a_file_that_is_no_transcript_is_refused_with_the_cause(api, content, told):
    assert told in api.upload("sessions/import", content).json()["message"]


def test_spans_form_one_trace_a_turn(session):
    [resource] = json.loads(session.export("otlp"))["resourceSpans"]
    root, *children = resource["scopeSpans"][0]["spans"]

    assert [span["name"] for span in children] == [
        "chat m",
        "execute_tool look",
        "execute_tool look",
        "chat m",
    ]
    assert {(span["traceId"], span["parentSpanId"]) for span in children} == {
        (root["traceId"], root["spanId"])
    }
    assert len({bytes.fromhex(span["spanId"]) for span in children}) == 4
    assert children[2]["status"] == {"code": 2, "message": "invalid_json"}
    assert {"key": "gen_ai.usage.input_tokens", "value": {"intValue": "1000"}} in children[0]["attributes"]
    assert root["startTimeUnixNano"] <= children[0]["startTimeUnixNano"] < children[0]["endTimeUnixNano"]


def test_a_model_with_signatures_exports_and_imports(api):
    session = api.chat(api.mock("look"), api="anthropic")
    session.turn(reply("anthropic", ("look", {})))

    assert api.imported(session.export("json")).read().kinds == session.read().kinds


def test_what_print_gives_after_an_sdk_loop_is_read(api):
    function = """Function(arguments='{"city": "Oslo"}', name='look')"""
    message = f"Message(content=None, role='assistant', tool_calls=[ToolCall(id='a', function={function})])"
    files = [{"type": "file", "name": "a.txt"}]
    result = {"role": "tool", "content": files}

    done = api.imported(f"[{MESSAGES[1]}, {message}, {result}]").read()

    assert (done.of("tool_call")[0]["arguments"], done.values) == ({"city": "Oslo"}, [files])


def test_an_answer_that_follows_an_unanswered_call_is_the_answer(api):
    done = api.imported([*MESSAGES[:3], MESSAGES[5]]).read()

    assert (done.errors, done.last["text"]) == (["interrupted"] * 2, "It is 5 in Oslo.")


def test_a_log_line_brings_its_response_and_geminis_config(api):
    config = {
        "system_instruction": "Be brief.",
        "tools": [{"function_declarations": [{"name": "look", "parameters": CITY}]}],
    }
    response = {"candidates": [{"content": {"role": "model", "parts": [{"functionCall": {"name": "look"}}]}}]}

    done = api.imported({"request": {"contents": ["Hi"], "config": config}, "response": response}).read()

    assert (done["system"], done.of("validation")[0]["errors"][0]["path"]) == ("Be brief.", "/city")


def test_a_fork_of_a_fork_of_an_import_spends_no_key_either(api):
    session = api.chat()
    first = session.turn()["steps"][0]

    fork = api.imported(session.export("json")).fork({"seq": 4}, edit={"text": "Changed."})
    done = fork.fork(first)

    assert (done.read().last["kind"], len(api.service.asked)) == ("final_answer", 1)


def test_a_files_http_tool_enters_the_library_only_when_asked(api, client, workspace):
    tool = api.tool("look", implementation={"kind": "http", "url": api.service.url})
    session = api.chat(tool)
    session.turn()
    client.get(f"/{api.imported(session.export('json')).path}/")
    api.delete(f"tools/{tool['id']}")

    refused = client.post("/trials/new/")
    client.post("/tools/new/", form_values(client.get("/tools/new/")) | {"name": "mine", "then": "use"})

    assert "look came from elsewhere" in refused.text
    assert [workspace.tools.filter(name=name).count() for name in ("look", "mine")] == [0, 1]


def test_a_custom_tool_call_is_not_taken_for_a_request(api):
    items = [
        {"role": "user", "content": "List them."},
        {"type": "custom_tool_call", "call_id": "c", "name": "shell", "input": "ls -l"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": [{"type": "file", "source": "drive"}]},
        {"role": "assistant", "content": [{"type": "server_tool_use", "input": "a query"}, "One file."]},
    ]

    session = api.imported(items).read()

    assert (session.values, session.last["text"]) == ([[{"type": "file", "source": "drive"}]], "One file.")
    assert "a query" in session.of("model_response")[-1]["vendor_tools"][0]["record"]


def test_a_log_is_one_conversation_though_reasoning_is_not_sent_back(api):
    asked, said = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
    response = {"choices": [{"message": said | {"reasoning_content": "Greet."}}]}
    log = [{"request": {"messages": sent}, "response": response} for sent in ([asked], [asked, said, asked])]

    assert len(api.imported(log).read().of("final_answer")) == 2


def test_a_log_is_dated_by_its_responses(api):
    asked, said = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}
    log = [
        {"request": {"messages": sent}, "response": {"created": at, "choices": [{"message": said}]}}
        for sent, at in (([asked], 1_700_000_000), ([asked, said, asked], 1_700_000_060))
    ]

    done = api.imported("\n".join(map(json.dumps, log))).read()

    assert (done["created"][:19], done["updated"][:19]) == ("2023-11-14T22:13:20", "2023-11-14T22:14:20")
    assert {step["at"][:10] for step in done["steps"]} == {"2023-11-14"}
