import json
import os
import subprocess
import sys

import pytest

from tests.support import mcp_server
from tests.support.replies import APIS, chat
from tests.support.servers import ThreadServer
from tests.support.service import Service, as_json

HOSTILE = "\"\"\"'''\\\nimport sys; sys.exit(9) # $imports {x}"


def plain_reply(dialect, calls=(), text=""):
    """A reply that is not streamed, as the SDKs ask for by default."""
    numbered = [(f"c{index}", name, arguments) for index, (name, arguments) in enumerate(calls)]
    if dialect == "openai-chat":
        asked = [
            {"id": i, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
            for i, n, a in numbered
        ]
        return as_json(
            {"choices": [{"message": {"role": "assistant", "content": text, "tool_calls": asked}}]}
        )
    if dialect == "openai-responses":
        asked = [
            {"type": "function_call", "call_id": i, "name": n, "arguments": json.dumps(a)}
            for i, n, a in numbered
        ]
        return as_json(
            {"output": asked or [{"type": "message", "content": [{"type": "output_text", "text": text}]}]}
        )
    if dialect == "anthropic":
        asked = [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in numbered]
        return as_json({"content": asked or [{"type": "text", "text": text}]})
    parts = [{"functionCall": {"name": n, "args": a}} for _, n, a in numbered] or [{"text": text}]
    return as_json({"candidates": [{"content": {"role": "model", "parts": parts}}]})


@pytest.fixture
def run(api, tmp_path):
    def run(session, dialect, calls, typed="", **variables):
        (tmp_path / "loop.py").write_text(session.export("python"), encoding="utf-8")
        api.service.answers += [plain_reply(dialect, calls), plain_reply(dialect, text="All done.")]
        keys = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"], "key")
        env = {"PATH": os.environ["PATH"], **keys, **variables}
        done = subprocess.run(
            [sys.executable, tmp_path / "loop.py"],
            input=typed,
            capture_output=True,
            text=True,
            env=env,
            timeout=60,
        )
        assert done.stdout.endswith("All done.\n"), done.stderr
        return api.service.asked[-1]

    return run


@pytest.mark.parametrize("dialect", APIS)
def test_the_program_runs_the_tools_behind_their_gates_on_the_vendors_sdk(api, run, dialect):
    session = api.chat(
        *api.ok("tools")["items"], api=dialect, identity={"role": "support_manager"}, system=HOSTILE
    )
    calls = [
        ("get_weather", {"city": "Seattle"}),
        ("get_weather", {"city": "Seattle", "admin": True}),
        ("get_order_status", {"order_id": "10042"}),
        ("refund_order", {"order_id": "A", "amount_cents": 9000}),
        ("refund_order", {"order_id": "A", "amount_cents": 12}),
        ("refund_order", {"order_id": "A", "amount_cents": 13}),
        ("search_products", {}),
        ("drop_tables", {}),
    ]

    sent = run(session, dialect, calls, typed="y\nn\n").body.decode()

    outcomes = [
        "light rain",
        "invalid_arguments",
        "shipped",
        "denied",
        "total_refunded",
        "declined",
        "truncated",
        "unknown_tool",
    ]
    places = [sent.index(outcome) for outcome in outcomes]
    assert places == sorted(places)
    assert json.dumps(HOSTILE)[1:-1] in sent


def test_awkward_names_and_every_kind_of_tool_work(api, run):
    shared_name = "LIMIT = {0}\ndef {1}():\n    global LIMIT\n    LIMIT += 1\n    return LIMIT"
    with Service() as shop, ThreadServer(mcp_server.build().streamable_http_app()) as notes:
        shop.otherwise = as_json({"order": {"n": 3}})
        http = {
            "kind": "http",
            "url": shop.url + "/{id}?v=1",
            "headers": {"X-Key": "a-secret"},
            "select": "order.n",
        }
        tools = [
            api.mock("class", HOSTILE, description=HOSTILE),
            api.mock("json", 1),
            api.tool("one", source=shared_name.format(10, "one")),
            api.tool("print", source=shared_name.format(20, "print")),
            api.tool("get-order", implementation=http),
            api.tool("add", implementation={"kind": "mcp", "url": f"{notes.url}/mcp", "tool": "notes.add"}),
            api.tool("ask", implementation={"kind": "manual"}),
        ]
        arguments = {"get-order": {"id": "a/b", "q": 2}, "add": {"text": "x"}}
        calls = [(tool["name"], arguments.get(tool["name"], {})) for tool in tools]

        sent = run(api.chat(*tools), "openai-chat", calls, typed="typed\n", GET_ORDER_X_KEY="from-env").json

        results = [message["content"] for message in sent["messages"] if message["role"] == "tool"]
        assert results == [HOSTILE, "1", "11", "21", "3", '{"result": 1}', "typed"]
        assert (shop.asked[0].path, shop.asked[0].headers["x-key"]) == ("/a%2Fb?v=1&q=2", "from-env")


def test_the_program_sends_the_request_that_the_playground_does(api, run):
    arguments = {"on": True, "where": {"a": 1}, "none": None, "ids": [1, 2]}
    with Service() as shop:
        how = {"kind": "http", "url": f"{shop.url}/s?q={{q}}&on={{on}}&sort_key=name"}
        session = api.chat(api.tool("look", implementation=how))
        session.turn(chat(("look", arguments)))

        run(session, "openai-chat", [("look", arguments)])

    assert [asked.path for asked in shop.asked] == ["/s?on=true&sort_key=name&where%5Ba%5D=1&ids=1&ids=2"] * 2


def test_tools_whose_imports_differ_share_one_program(api, run):
    sources = {
        "one": "import datetime\ndef one(day: Unknown = 1):\n    return datetime.date(2030, 1, day).year",
        "two": "from datetime import datetime\ndef two():\n    return datetime(2031, 1, 1).year",
        "three": "from __future__ import annotations\ndef three():\n    return 2032",
    }
    session = api.chat(*(api.tool(name, source=source) for name, source in sources.items()))

    run(session, "openai-chat", [(name, {}) for name in sources])

    assert session.sent_results() == ["2030", "2031", "2032"]
