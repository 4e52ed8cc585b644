import json

import pytest

from tests.support.replies import APIS, chat, reply


@pytest.fixture
def original(api):
    session = api.chat(api.tool("count"))
    session.turn(chat(("count", {"n": 1})), chat(text="One."), text="First")
    session.turn(chat(("count", {"n": 2}), ("count", {"n": 3})), chat(text="Three."), text="Second")
    return session


def test_a_fork_from_any_step_ends_well_and_spares_the_original(original):
    before = original.read()

    for step in before["steps"]:
        fork = original.fork(step)

        done = fork.read()
        assert (done["parent"], done.last["kind"], len(done.results)) == (
            original.id,
            "final_answer",
            len(done.of("tool_call")),
        )
        assert fork.wire(done.of("request")[-1]) == original.api.service.asked[-1].body
        fork.sent_results()

    assert original.read() == before


@pytest.mark.parametrize("title", ["Counting", "Rerun: Counting", "Fork: Counting"])
def test_a_forks_title_has_one_prefix(api, original, title):
    api.ok(original.path, {"title": title}, "PATCH")

    assert original.fork(original.read().last).read()["title"] == "Rerun: Counting"


def test_an_edited_message_is_asked_afresh_with_the_state_of_that_step(api, original):
    fork = original.fork(original.read().of("user_message")[1], chat(("count", {})), edit={"text": "Other"})

    assert fork.read().values == [{"n": 1, "runs": 1}, {"runs": 2}]
    assert [each["content"] for each in api.service.last["messages"] if each["role"] == "user"] == [
        "First",
        "Other",
    ]


@pytest.mark.parametrize(
    ("edit", "errors"),
    [({"arguments": {"n": 9}}, [None] * 3), ({"raw_arguments": "{"}, [None, "invalid_json", None])],
)
def test_an_edited_call_passes_the_gates_again_beside_its_sibling(original, edit, errors):
    done = original.fork(original.read().of("tool_call")[1], edit=edit).read()

    assert (done.errors, [call["edited"] for call in done.of("tool_call")]) == (errors, [False, True, False])


def test_an_edited_result_goes_to_the_model_within_its_cap(original):
    fork = original.fork(original.read().results[0], edit={"content": "x" * 20_000})

    assert json.loads(fork.sent_results()[0])["truncated"]


@pytest.mark.parametrize("dialect", APIS)
def test_an_edited_answer_is_what_the_model_is_told_that_it_said(api, dialect):
    session = api.chat(api=dialect)
    fork = session.fork(session.turn(reply(dialect, text="Old words.")).last, edit={"text": "New words."})

    fork.turn()

    assert (b"New words." in api.service.asked[-1].body, b"Old words." in api.service.asked[-1].body) == (
        True,
        False,
    )


@pytest.mark.parametrize("kind", ["tool_call", "validation", "confirmation", "execution"])
def test_a_write_needs_approval_again(api, kind):
    session = api.chat(api.tool("pay", effect="write"))
    session.decide(session.turn(chat(("pay", {})))["pending"][0])

    done = session.fork(session.read().of(kind)[0]).read()

    assert (done["status"], done.of("execution"), done.of("confirmation")) == ("waiting", [], [])


def test_a_rerun_uses_the_tools_as_they_were_unless_asked(api):
    tool = api.mock("look", "old")
    session = api.chat(tool)
    call = session.turn(chat(("look", {}))).of("tool_call")[0]
    api.ok(f"tools/{tool['id']}", tool | {"implementation": {"kind": "mock", "default": "new"}}, "PUT")

    as_it_was = session.fork(call, chat(("look", {})))
    assert as_it_was.sent_results() == ["old", "old"]
    assert session.fork(call, tools="current").sent_results() == ["new"]
    as_it_was.change(tools=[tool["id"]])
    assert as_it_was.turn(chat(("look", {}))).results[0]["content"] == "new"


def test_a_rerun_can_use_another_model(api, original):
    model = api.model("anthropic")

    fork = original.fork(original.read().last, reply("anthropic", text="Mine."), model=model["id"])

    assert (fork.read().last["text"], api.service.asked[-1].path) == ("Mine.", "/v1/messages")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"at": 99}, 404),
        ({"at": 0}, 404),
        ({"at": 1, "edit": {"seq": 4}}, 422),
        ({"at": 1, "edit": {"text": 4}}, 422),
        ({"at": 1, "edit": {"text": " "}}, 422),
        ({"at": 5, "edit": {"ok": False}}, 422),
    ],
)
def test_a_bad_fork_is_refused_and_leaves_nothing(api, original, body, status):
    assert api.post(f"{original.path}/fork", json=body).status_code == status
    assert api.ok("sessions")["count"] == 1


def test_a_comparison_marks_the_edit_first_and_aligns_what_follows_a_missing_round(api):
    session = api.chat(api.mock("look", parameters={"required": ["city"]}))
    steps = session.turn(chat(("look", {})), chat(("look", {"city": "Oslo"})))
    fork = session.fork(steps.of("tool_call")[0], edit={"arguments": {"city": "Oslo"}})

    pairs = api.ok(f"{session.path}/compare/{fork.id}")["items"]

    assert next(pair for pair in pairs if pair["differs"]) == {
        "left": 4,
        "right": 4,
        "changed": ["arguments"],
        "differs": True,
    }
    assert pairs[-1] == {"left": 15, "right": 10, "changed": [], "differs": False}


def test_runs_with_different_arguments_differ(api):
    session = api.chat(api.mock("look"))
    steps = session.turn(chat(("look", {"city": "Bern"})))
    fork = session.fork(steps.of("tool_call")[0], edit={"arguments": {"city": "Oslo"}})

    pairs = api.ok(f"{session.path}/compare/{fork.id}")["items"]

    assert pairs[steps.of("execution")[0]["seq"] - 1]["changed"] == ["arguments"]
