"""Clients whose habits we know: their ids, their injected context, and their ways to word a failure."""

import json

import pytest

from tests.support.api import Chat
from tests.support.recording import PATHS, TOOLS, Recorded, new_call_id, texts
from tests.support.replies import chat, gemini
from tests.support.runs import CITY, said, user
from tests.support.service import as_json

TASK = "Find the callers of total."
REMINDER = "<system-reminder>\nThe port is 7421.\n</system-reminder>"


def text(words, kind="text"):
    return {"type": kind, "text": words}


def tags(session):
    return [each.get("history") for each in session.of("request")]


class TestClaudeCode:
    TOOLS = [{"name": "Agent", "input_schema": {"type": "object"}}]
    OPENING = user([text(REMINDER), text("Fix the cart.")])

    @pytest.fixture
    def app(self, api):
        return Recorded.on(api, "anthropic")

    def ask(self, app, messages, *content, tools=TOOLS, status=200, **headers):
        """The reply, as the next history holds it."""
        billing = text(f"x-anthropic-billing-header: cc_version={len(messages)};")
        body = {"model": "m", "system": [billing, text("Code.")], "tools": tools, "messages": messages}
        reply = said(list(content or [text("Done.")]))
        usage = {"stop_reason": "end_turn", "usage": {"input_tokens": 100, "output_tokens": 1}}
        headers = {"x_claude_code_session_id": "s", "x_stainless_retry_count": "0"} | headers
        app.post(PATHS["anthropic"], body, as_json(reply | usage, status), **headers)
        return reply

    def call(self, **arguments):
        return {"type": "tool_use", "id": new_call_id(), "name": "Agent", "input": arguments}

    def result(self, call, *more):
        return user([{"type": "tool_result", "tool_use_id": call["id"], "content": "ok"}, *more])

    def test_context_is_no_turn_no_title_and_no_change_of_the_prompt(self, app):
        messages, call = [self.OPENING, {"role": "system", "content": "On Linux."}], self.call(prompt="a")
        self.ask(app, messages, call)
        with_a_default = said([call | {"input": {"prompt": "a", "wait": True}}])
        self.ask(
            app, [*messages, with_a_default, self.result(call, text("Tool loaded."))], text("Port 7421.")
        )

        session = app.only(requests=2)
        assert (session["title"], texts(session), session["system"]) == (
            "Fix the cart.",
            ["Fix the cart."],
            "Code.",
        )
        assert [each["texts"] for each in session.of("context")] == [
            [REMINDER, "On Linux."],
            ["Tool loaded."],
        ]
        assert (tags(session), session.of("request")[1]["setup"]) == ([None, None], None)
        assert Chat(app.api, session["id"]).findings() == []

    def test_each_sub_agent_is_linked_to_its_own_call(self, app):
        calls = [self.call(prompt=TASK), self.call(prompt="Read the tests.")]
        self.ask(app, [self.OPENING], *calls)
        for name, task in [("b", "Read the tests."), ("a", TASK)]:
            messages, inner = [user([text(REMINDER), text(task)])], self.call()
            reply = self.ask(app, messages, inner, x_claude_code_agent_id=name)
            self.ask(app, [*messages, reply, self.result(inner)], x_claude_code_agent_id=name)

        main, *others = app.sessions(requests=5)
        links = [(each["title"], each["caller"], each["caller_seq"]) for each in others]
        first, second = (each["seq"] for each in main.of("tool_call"))
        assert sorted(links) == [(TASK, main["id"], first), ("Read the tests.", main["id"], second)]

    def test_a_request_without_tools_stands_beside_the_session(self, app):
        reply = self.ask(app, [self.OPENING])
        self.ask(app, [user("Give this a title.")], tools=[])
        self.ask(app, [self.OPENING, reply, user("Thanks.")])

        main, side = sorted(app.sessions(requests=3), key=lambda each: -each["turns"])
        assert (texts(main), tags(main), side["caller"]) == (
            ["Fix the cart.", "Thanks."],
            [None, None],
            main["id"],
        )

    def test_its_own_retries_stay_together(self, app):
        for status in (529, 529, 200):
            self.ask(app, [self.OPENING], status=status)

        session = app.only(requests=3)
        assert (len(session.of("retry")), len(session.of("context"))) == (2, 1)

    @pytest.mark.parametrize("is_mid_turn", [False, True])
    def test_a_compaction_stays_in_the_session_and_repeats_nothing(self, app, is_mid_turn):
        call = self.call()
        tail = [self.ask(app, [self.OPENING], call), self.result(call)]
        asks = text("Sum up. <example><summary>…</summary></example>")
        self.ask(app, [self.OPENING, tail[0], self.result(call, asks)], text("The cart."))
        summary = user("This session is being continued from another. The cart.")
        messages = [summary, *tail] if is_mid_turn else [summary, user("Fix the cart.")]
        messages += [self.ask(app, messages), user("Thanks.")]
        self.ask(app, messages)

        session = app.only(requests=4)
        assert (tags(session), session.of("retry")) == ([None, None, "compacted", None], [])
        assert texts(session) == ["Fix the cart."] * (2 - is_mid_turn) + ["Thanks."]
        assert (len(session.of("tool_result")), session["totals"]["input_tokens"]) == (1, 400)
        assert (session.of("stray_result"), texts(session, "final_answer")) == ([], ["Done."] * 2)

    def test_a_session_that_was_stored_without_its_id_goes_on(self, app):
        call, body = self.call(), {"model": "m", "tools": self.TOOLS, "messages": [self.OPENING]}
        app.post(PATHS["anthropic"], body, as_json(said([call]) | {"stop_reason": "tool_use"}))
        messages = [self.OPENING, said([call]), self.result(call)]
        self.ask(app, [*messages, self.ask(app, messages), user("Thanks.")])

        assert tags(app.only(requests=3)) == [None] * 3


class TestCodex:
    NAMESPACES = [
        {"type": "namespace", "name": "functions", "tools": [{"type": "custom", "name": "exec"}]},
        {
            "type": "namespace",
            "name": "team",
            "tools": [{"type": "function", "name": "spawn", "parameters": {}}],
        },
    ]
    OPENING = [
        {"type": "additional_tools", "role": "developer", "tools": NAMESPACES},
        {"role": "developer", "content": "Code."},
        user("<environment_context>\n<cwd>/shop</cwd>\n</environment_context>"),
        user("Fix the cart."),
    ]

    @pytest.fixture
    def app(self, api):
        return Recorded.on(api, "openai-responses")

    def ask(self, app, items, *output, **headers):
        message = {
            "type": "message",
            "role": "assistant",
            "content": [text("I fixed it successfully.", "output_text")],
        }
        reply = as_json({"output": (output := list(output or [message])), "status": "completed"})
        headers = {"originator": "codex_exec", "thread_id": "t"} | headers
        app.post(PATHS["openai-responses"], {"model": "m", "input": items}, reply, **headers)
        return output

    @pytest.mark.parametrize(("code", "error"), [(0, None), (1, "tool_error")])
    def test_its_tools_are_in_the_input_and_an_exit_code_is_a_failure(self, app, code, error):
        call = {"type": "custom_tool_call", "call_id": new_call_id(), "name": "exec", "input": "run()"}
        printed = json.dumps({"chunk_id": "a", "exit_code": code, "output": "x"}, separators=(",", ":"))
        output = [text("Script completed\nOutput:\n", "input_text"), text(printed, "input_text")]
        result = {"type": "custom_tool_call_output", "call_id": call["call_id"], "output": output}
        self.ask(app, [*self.OPENING, *self.ask(app, self.OPENING, call), result])

        session = app.only(requests=2)
        assert [tool["name"] for tool in session.of("request")[0]["setup"]["tools"]] == ["exec", "spawn"]
        assert (session["title"], session.of("validation")[0]["ok"]) == ("Fix the cart.", True)
        assert (session.of("tool_result")[0]["error"], bool(app.problems(session))) == (error, bool(error))

    @pytest.mark.parametrize("inherits", [False, True])
    def test_a_sub_agent_has_its_task_and_none_of_its_callers_steps(self, app, inherits):
        arguments = json.dumps({"message": TASK})
        call = {
            "type": "function_call",
            "call_id": "c",
            "namespace": "team",
            "name": "spawn",
            "arguments": arguments,
        }
        history = [*self.OPENING, call, {"type": "function_call_output", "call_id": "c", "output": "{}"}]
        self.ask(app, self.OPENING, call)
        self.ask(app, history)
        task = {"type": "agent_message", "author": "/root", "recipient": "/root/a", "content": [text(TASK)]}
        items, ids = [*(history if inherits else self.OPENING[:3]), task], {"x_codex_parent_thread_id": "t"}
        items += self.ask(app, items, thread_id="u", **ids)
        self.ask(app, [*items, task | {"content": [text("More.")]}], thread_id="u", **ids)

        main, child = app.sessions(requests=4)
        assert (child["caller"], child["caller_seq"]) == (main["id"], main.of("tool_call")[0]["seq"])
        assert (texts(child), child.of("tool_call"), child.of("stray_result")) == ([TASK, "More."], [], [])

    def test_the_messages_that_a_compaction_keeps_are_not_said_again(self, app):
        items, summary = self.OPENING, {"type": "compaction", "encrypted_content": "a"}
        for encrypted in "ab":
            self.ask(app, [*items, *self.ask(app, items), {"type": "compaction_trigger"}], summary)
            items = [*self.OPENING, summary | {"encrypted_content": encrypted}, user(f"Then {encrypted}.")]
        self.ask(app, items)

        session = app.only(requests=5)
        assert tags(session) == [None, None, "compacted", None, "compacted"]
        assert (texts(session), session.of("error")) == (["Fix the cart.", "Then a.", "Then b."], [])


def test_gemini_clis_sub_agent_and_side_request_are_linked_without_any_id(api):
    app = Recorded.on(api, "gemini")

    def ask(contents, answer, tools=({"functionDeclarations": [{"name": "invoke_agent"}]},)):
        app.post(PATHS["gemini"], {"contents": contents, "tools": tools}, answer, user_agent="GeminiCLI/1")

    def turn(*parts, role="user"):
        return {"role": role, "parts": [{"text": each} if isinstance(each, str) else each for each in parts]}

    call = {"name": "invoke_agent", "args": {"prompt": TASK}}
    history = [turn("<session_context>\nOn Linux.\n</session_context>"), turn("Fix the cart.")]
    ask(history, gemini(tuple(call.values())))
    ask([turn(TASK)], gemini(text="None."))
    result = {"name": "invoke_agent", "response": {"output": "None."}}
    history += [turn({"functionCall": call}, role="model"), turn({"functionResponse": result})]
    ask(history, gemini(text="Fixed."))
    history.append(turn("Fixed.", role="model"))
    ask([*history, turn("Who speaks next?")], gemini(text="The user."), tools=())
    ask([*history, turn("Thanks.")], gemini(text="Bye."))

    main, *others = sorted(app.sessions(requests=5), key=lambda each: -each["turns"])
    assert (texts(main), tags(main)) == (["Fix the cart.", "Thanks."], [None] * 3)
    links = {each["title"]: (each["caller"], each["caller_seq"], len(each["steps"])) for each in others}
    seq = main.of("tool_call")[0]["seq"]
    assert links == {TASK: (main["id"], seq, 4), "Who speaks next?": (main["id"], None, 5)}


def test_smolagents_calls_and_results_in_text_are_calls_and_results(app):
    def ask(messages, city):
        body = {
            "model": "m",
            "stop": ["Observation:", "Calling tools:"],
            "tools": TOOLS,
            "messages": messages,
        }
        app.post(
            PATHS["openai-chat"], body, chat(("get_weather", {"city": city}), ids=[key := new_call_id()])
        )
        return said(
            f"Calling tools:\n{[{'id': key, 'function': {'name': 'get_weather', 'arguments': {'city': city}}}]}"
        )

    messages = [user("New task:\nHow cold?")]
    messages += [ask(messages, "Oslo"), user("Observation:\n4\nError:\nnone")]
    ask(messages, "Nowhere")
    messages[-1] = user(messages[-1]["content"] + "\nError:\nError executing tool 'get_weather'")
    messages += [ask(messages, "Rome"), user("Observation:\n20")]
    ask(messages, "Bergen")

    session = app.only(requests=4)
    assert [each["error"] for each in session.of("tool_result")] == [None, "tool_error", None]
    assert (texts(session), tags(session), app.problems(session)) == (["How cold?"], [None] * 4, [])


def test_tools_of_one_name_are_each_judged_by_their_own_namespace(api):
    app = Recorded.on(api, "openai-responses")
    schemas = {"weather": CITY, "files": {"type": "object", "required": ["path"]}}
    tools = [
        {
            "type": "namespace",
            "name": name,
            "tools": [{"type": "function", "name": "find", "parameters": schema}],
        }
        for name, schema in schemas.items()
    ]
    calls = [
        {
            "type": "function_call",
            "call_id": name,
            "namespace": name,
            "name": "find",
            "arguments": '{"city": "Oslo"}',
        }
        for name in schemas
    ]
    body = {"model": "m", "tools": tools, "input": [user("Find it.")]}
    app.post(PATHS["openai-responses"], body, as_json({"output": calls}))
    body["input"] += [
        *calls,
        *({"type": "function_call_output", "call_id": name, "output": "4"} for name in schemas),
    ]
    app.post(PATHS["openai-responses"], body, as_json({"output": []}))

    session = app.only(requests=2)
    assert [each["name"] for each in session.of("tool_call")] == ["weather__find", "files__find"]
    assert ([each["ok"] for each in session.of("validation")], tags(session)) == ([True, False], [None, None])
