import pytest

from tests.support.loop import Loop, calls
from tests.support.replies import chat
from tools_app.loop.setup import OfferedTool


def run(body, **fields):
    implementation = {"kind": "python", "source": f"import datetime, json, time\ndef act():\n    {body}"}
    tool = OfferedTool(name="act", parameters={"type": "object"}, implementation=implementation, **fields)
    return Loop(tool, identity={"user": "u7", "role": "clerk"}).turn(calls(("act", {}))).results[0]


@pytest.mark.parametrize(
    ("body", "content"),
    [
        ("return 'plain text'", "plain text"),
        ("return None", "null"),
        ("return next(n for n in (1, 2, 3) if n > 1)", "2"),
        ("return {'day': datetime.date(2030, 1, 2), 'tags': {'a'}}", '{"day":"2030-01-02","tags":["a"]}'),
        ("return [context['user'], context['role'], len(context['idempotency_key'])]", '["u7","clerk",36]'),
        ("print('x' * 1000000); return 1", "1"),
    ],
)
def test_what_a_function_returns_becomes_the_content(body, content):
    assert run(body)["content"] == content


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("return open('secret-key').read()", "PermissionError"),
        ("import socket", "ModuleNotFoundError"),
        ("return float('nan')", "not JSON compliant"),
        ("return act", "cannot be sent as JSON"),
        ("return act()", "RecursionError"),
        ("return 'x' * 10**10", "MemoryError"),
        ("return 'x' * 9 * 2**20", "larger than the limit"),
        ("state['big'] = 'x' * 2**20", "state is larger"),
        ("a = [1]\n    for _ in range(40): a = [a, a]\n    return a", "MemoryError"),
    ],
)
def test_a_misbehaving_function_is_a_tool_error(body, told):
    result = run(body)

    assert result["error"] == "tool_error"
    assert told in result["content"]


@pytest.mark.parametrize("body", ["while True: pass", "time.sleep(1.1)", "time.sleep(500)"])
def test_a_function_that_takes_too_long_times_out(body):
    assert run(body, timeout_s=0.3)["error"] == "timeout"


def test_the_traceback_and_prints_are_kept_from_the_model():
    result = run("print('looking'); raise ValueError('no such city')")

    assert result["content"] == '{"error":"tool_error","message":"ValueError: no such city"}'
    assert "Line 3, in act" in result["traceback"]
    assert result["printed"] == "looking\n"


def test_state_lasts_for_a_session_and_a_failed_call_changes_none_of_it(api):
    source = (
        "def add(fail):\n    state['n'] = state.get('n', 0) + 1\n    assert not fail\n    return state['n']"
    )
    tool = api.tool("add", source=source)
    first, second = api.chat(tool), api.chat(tool)
    first.turn(chat(("add", {"fail": False}), ("add", {"fail": True})))

    assert first.turn(chat(("add", {"fail": False}))).values == [2]
    assert second.turn(chat(("add", {"fail": False}))).values == [1]


def test_an_async_function_and_a_name_with_a_hyphen_work(api):
    tool = api.tool("get-it", source="async def get_it():\n    return 5")

    assert api.chat(tool).turn(chat(("get-it", {}))).values == [5]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def act():\n    return (", "Line 2: SyntaxError"),
        ("x = 1\n\nimport requests", "Line 3: ModuleNotFoundError"),
        ("def other(): pass", "Define a function named act"),
    ],
)
def test_faults_in_the_source_are_found_when_it_is_saved(api, source, message):
    response = api.post("tools", json={"name": "act", "implementation": {"kind": "python", "source": source}})

    assert (response.status_code, response.json()["message"][: len(message)]) == (422, message)


SHAPES = """
import datetime
from dataclasses import dataclass

@dataclass
class Line:
    sku: str
    day: datetime.date

@dataclass(frozen=True)
class Order:
    lines: list
    paid: bool = False

def act(whole):
    return Order([Line("A1", datetime.date(2030, 1, 2))]) if whole else Order
"""


def test_a_dataclass_is_returned_as_its_fields(api):
    done = api.chat(api.tool("act", source=SHAPES)).turn(
        chat(("act", {"whole": True}), ("act", {"whole": False}))
    )

    assert done.values[0] == {"lines": [{"sku": "A1", "day": "2030-01-02"}], "paid": False}
    assert "cannot be sent as JSON" in done.values[1]["message"]
