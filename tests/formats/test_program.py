import ast
import json
import subprocess
import sys

import pytest

from tests.support import gate_cases, mcp_server
from tests.support.api import schema
from tests.support.programs import VENDOR_KEYS, plain_reply, results_in, run_program
from tests.support.replies import APIS, chat, reply
from tests.support.servers import ThreadServer
from tests.support.service import Service, as_json
from tools_app.apis import DIALECTS
from tools_app.apis.keys import server_variable
from tools_app.formats.sessions import program
from tools_app.loop.setup import ModelSpec, OfferedTool, Setup

HOSTILE = "\"\"\"'''\\\nimport sys; sys.exit(9) # $imports {x}"


@pytest.fixture
def run(api, tmp_path):
    def run(session, dialect, calls, typed="", truncated=False, **variables):
        first = plain_reply(dialect, calls, truncated=truncated)
        api.service.answers += [first, plain_reply(dialect, text="All done.")]
        done = run_program(session.export("python"), tmp_path, typed, **variables)
        assert done.stdout.endswith("All done.\n"), done.stderr
        return api.service.asked[-1]

    return run


def setup_for(dialect, base_url, *tools):
    return Setup(model=ModelSpec(name="m", api=dialect, base_url=base_url, model="m"), tools=list(tools))


def constant(source, name):
    [found] = [each for each in ast.parse(source).body if ast.unparse(each).startswith(f"{name} = ")]
    return ast.literal_eval(found.value)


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


@pytest.mark.parametrize("dialect", APIS)
def test_the_program_sends_the_settings_that_the_playground_does(api, run, dialect):
    settings = {"tool_choice": "echo", "parallel": False, "max_tokens": 30_000, "temperature": 0.25}
    settings |= {"reasoning_effort": "low", "extra_body": {"seed": 7}}
    session = api.chat(api.tool("echo"), api=dialect, settings=settings)
    session.turn(reply(dialect, ("echo", {})), reply(dialect, text="Done."))

    run(session, dialect, [("echo", {})])

    conversation = {DIALECTS[dialect].history_key, "tools", "stream", "stream_options"}
    sent = [
        {key: value for key, value in each.json.items() if value and key not in conversation}
        for each in api.service.asked[-4:]
    ]
    assert sent[2:] == sent[:2]
    assert (sent[2]["seed"], "echo" in str(sent[2]), "echo" in str(sent[3])) == (7, True, False)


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
        assert results == [HOSTILE, "1", "11", "21", "3", '{"result":1}', "typed"]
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


@pytest.mark.parametrize("dialect", APIS)
def test_the_program_answers_each_call_in_the_table_as_the_loop_does(api, run, dialect):
    cases = gate_cases.spellable_in(dialect)
    session = gate_cases.session_of(api)
    in_the_loop = session.turn(chat(*gate_cases.calls(cases)))

    sent = run(gate_cases.session_of(api, api=dialect), dialect, gate_cases.calls(cases))

    results = results_in(dialect, sent.json)
    assert gate_cases.outcomes(cases, [json.loads(text).get("error") for text in results]) == cases
    assert results == [result["content"] for result in in_the_loop.results]


@pytest.mark.parametrize("dialect", APIS)
def test_a_call_in_a_cut_off_reply_does_not_run_and_a_strict_tool_is_offered_so(api, run, dialect):
    session = api.chat(api.tool("exact", strict=True), api.tool("loose"), api=dialect)

    sent = run(session, dialect, [("exact", {})], truncated=True).json

    assert json.loads(results_in(dialect, sent)[0])["error"] == "truncated_call"
    if dialect == "gemini":
        assert sent["toolConfig"]["functionCallingConfig"]["mode"] == "VALIDATED"
    elif dialect == "gemini-interactions":
        assert sent["generation_config"]["tool_choice"] == "validated"
    else:
        assert [tool.get("function", tool).get("strict", False) for tool in sent["tools"]] == [True, False]


def test_a_write_that_nobody_is_there_to_approve_is_declined(api, run):
    session = api.chat(api.tool("pay", effect="write"))

    sent = run(session, "openai-chat", [("pay", {})]).json

    assert json.loads(results_in("openai-chat", sent)[0])["error"] == "declined"


def test_styles_forms_defaults_and_scrubbing_are_the_playgrounds(api, run):
    arguments = {"ids": [1, 2], "show": ["a", "b"], "name": "a&b c"}
    parameters = schema(ids={}, show={}, name={}, stock={"default": 0})
    with Service() as shop:
        shop.otherwise = as_json({"you": "sent k3y-0123456789"})
        how = {
            "kind": "http",
            "method": "PATCH",
            "url": shop.url + "/{ids}",
            "headers": {"X-Key": "k3y-0123456789"},
            "query": ["show"],
            "content_type": "application/x-www-form-urlencoded",
            "styles": {"ids": {"style": "simple"}, "show": {"style": "pipeDelimited"}},
            "omit_defaults": True,
        }
        rules = [{"field": "stock", "op": "==", "value": 0}]
        session = api.chat(api.tool("change", parameters, implementation=how, rules=rules, confirm=False))
        session.turn(chat(("change", arguments)))

        sent = run(session, "openai-chat", [("change", arguments)], CHANGE_X_KEY="k3y-0123456789").json

    assert [(asked.path, asked.body) for asked in shop.asked] == [("/1,2?show=a%7Cb", b"name=a%26b+c")] * 2
    assert results_in("openai-chat", sent) == ['{"you":"sent [secret]"}']


@pytest.mark.parametrize("dialect", APIS)
def test_a_server_gets_its_own_key_headers_and_query(service, tmp_path, dialect):
    service.otherwise = plain_reply(dialect, text="Hello.")
    setup = setup_for(dialect, f"{service.url}/ai?api-version=2030-01-01")
    source = program.write(setup, "Hi.", "OUR_KEY", ["api-key", "X-Team"])
    variables = constant(source, "HEADER_VARIABLES")

    done = run_program(
        source, tmp_path, OUR_KEY="ours", **{variables[name]: f"of-{name}" for name in variables}
    )

    assert done.stdout == "Hello.\n", done.stderr
    [asked] = service.asked
    path, _, query = asked.path.partition("?")
    assert (path.startswith("/ai/"), query) == (True, "api-version=2030-01-01")
    assert (asked.headers["api-key"], asked.headers["x-team"]) == ("of-api-key", "of-X-Team")
    assert any(value.removeprefix("Bearer ") == "ours" for value in asked.headers.values())
    assert not any(key in str(asked.headers) for key in VENDOR_KEYS.values())


@pytest.mark.parametrize("dialect", APIS)
def test_a_local_server_needs_no_key_and_gets_no_vendors(service, tmp_path, dialect):
    service.otherwise = plain_reply(dialect, text="Hello.")

    done = run_program(program.write(setup_for(dialect, service.url), "Hi."), tmp_path)

    assert done.stdout == "Hello.\n", done.stderr
    assert not any(map(service.asked[0].headers.get, ["authorization", "x-api-key", "x-goog-api-key"]))


def test_a_secret_header_can_stand_for_the_key_and_a_missing_one_is_named(service, tmp_path):
    source = program.write(setup_for("openai-chat", service.url), "Hi.", "", ["authorization"])
    [variable] = constant(source, "HEADER_VARIABLES").values()

    without, given = run_program(source, tmp_path), run_program(source, tmp_path, **{variable: "Basic abc"})

    assert (without.returncode, variable in without.stderr, given.stdout) == (1, True, "Done.\n")
    assert [asked.headers.get_all("authorization") for asked in service.asked] == [["Basic abc"]]


@pytest.mark.parametrize(
    ("base_url", "given", "variables"),
    [
        ("https://api.groq.com/openai/v1", None, ["GROQ_API_KEY"]),
        ("https://api.deepseek.com", None, ["DEEPSEEK_API_KEY"]),
        ("https://api.openai.com/v1?x=1", None, ["OPENAI_API_KEY"]),
        (
            "https://api.openai.com.example.test/v1",
            None,
            [server_variable("https://api.openai.com.example.test/v1")],
        ),
        ("http://127.0.0.1:11434/v1", None, []),
        ("http://localhost:9999/v1", None, []),
        ("https://api.groq.com/openai/v1", "MY_KEY", ["MY_KEY"]),
        ("https://api.openai.com/v1", "", []),
        ('http://["""', None, []),
    ],
)
def test_the_key_comes_from_the_variable_of_that_server(base_url, given, variables):
    source = program.write(setup_for("openai-chat", base_url), "Hi.", given)

    assert constant(source, "KEY_VARIABLES") == variables
    assert ("OPENAI_API_KEY" in source) == (variables == ["OPENAI_API_KEY"])


def test_a_tool_is_never_handed_a_vendors_variable():
    how = {"kind": "http", "url": "https://example.test", "headers": {"api-key": "[secret]"}}

    source = program.write(setup_for("anthropic", "", OfferedTool(name="openai", implementation=how)), "Hi.")

    assert "from_environment('OPENAI_API_KEY_2')" in source


@pytest.mark.parametrize("dialect", APIS)
def test_the_program_defines_each_name_that_it_uses_and_needs_few_packages(tmp_path, dialect):
    kinds = [
        {"kind": "mock", "cases": [{"when": {"a": 1}}]},
        {"kind": "http"},
        {"kind": "mcp", "server": "notes"},
    ]
    tools = [
        OfferedTool(name=name, implementation=how)
        for name, how in zip(["size", "loads", "re"], kinds, strict=True)
    ]
    source = program.write(setup_for(dialect, "", *tools), "Hi.")

    linted = subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F", "-"],
        input=source.encode(),
        capture_output=True,
        cwd=tmp_path,
    )

    assert linted.returncode == 0, linted.stdout.decode()
    [install] = [line for line in source.splitlines() if "pip install" in line]
    assert not {"pydantic", "django", "tools_app"} & set(install.split())


@pytest.mark.parametrize("key", [{"api_key": ""}, {"api_key": None, "key_env": "PLAYGROUND_TOKEN"}, {}])
def test_an_exported_session_reads_its_own_models_variables(api, key):
    model = api.model(**key, headers={"X-Team": "a-header-only-for-tests"})
    session = api.demo(model=model["id"])
    session.turn()

    source = session.export("python")

    own = server_variable(model["base_url"])
    assert constant(source, "KEY_VARIABLES") == ([key.get("key_env", own)] if key != {"api_key": ""} else [])
    assert constant(source, "HEADER_VARIABLES") == {"X-Team": f"{own}_X_TEAM"}


def test_a_model_chosen_after_the_last_request_is_the_programs(api):
    model, session = api.model(key_env="PLAYGROUND_TOKEN", api_key=None), api.demo()
    session.turn(text="Hello.")
    session.change(model=model["id"])

    source = session.export("python")

    assert (constant(source, "BASE_URL"), constant(source, "KEY_VARIABLES")) == (
        model["base_url"],
        ["PLAYGROUND_TOKEN"],
    )
