"""Sensitive values that are typed into tools and scripts are masked in the files that hold those."""

import json

import pytest

from tests.support.api import schema
from tests.support.replies import chat
from tools_app.loop.values import MASK

pytestmark = pytest.mark.postgres

SSN, UNUSED, SCRIPTED, KEY = "078-05-1120", "219-09-9999", "457-55-5462", "sk-" + "Qx7mT" * 8
VALUES = (SSN, UNUSED, SCRIPTED, KEY)


def held_in(text):
    return [value for value in VALUES if value in text]


@pytest.fixture
def library(api):
    """A value is in a mock's case, another mock's result, a rule, a script, code, a URL and a header."""
    cases = [{"when": {"ssn": each}, "result": "approved"} for each in (SSN, UNUSED)]
    check = api.mock("check", parameters=schema(ssn={"type": "string"}), sensitive=["ssn"])
    check |= {"implementation": {"kind": "mock", "cases": cases}}
    api.ok(f"tools/{check['id']}", check | {"rules": [{"field": "ssn", "op": "!=", "value": UNUSED}]}, "PUT")
    find = api.mock("find", {"ssn": SSN})
    api.tool("ask", source=f"def ask():\n    return len('{KEY}')")
    how = {"kind": "http", "url": f"https://example.test/{KEY}/a", "headers": {"X-Person": SSN}}
    api.ok("tools", {"name": "get", "implementation": how | {"plain_headers": ["X-Person"]}})
    call = {"tool": "check", "arguments": json.dumps({"ssn": SCRIPTED})}
    script = {"rules": [{"phrases": ["*"], "replies": [{"calls": [call]}]}]}
    model = api.ok("models", {"name": "Mine", "api": "scripted", "script": script})
    api.chat(check).turn(chat(("check", {"ssn": SSN})))
    api.chat(find).turn(chat(("find", {})))
    setup = {"model": model["id"], "tools": [check["id"], find["id"]]}
    return api.ok("trials", {"name": "Checks", "setups": [setup], "cases": [{"message": "Hi"}], "repeat": 1})


def test_no_file_holds_them_unless_it_is_asked_for_as_written(api, library):
    paths = ("workspace/export", "tools/export", f"trials/{library['id']}/export")

    masked, written = (
        [held_in(api.get(path + query).text) for path in paths] for query in ("", "?as_written=true")
    )

    assert masked == [[], [], []]
    assert written == [list(VALUES), [SSN, UNUSED, KEY], [SSN, UNUSED, SCRIPTED]]


def test_a_sessions_copy_of_a_mock_loses_the_cases_that_it_never_met(api):
    how = {"kind": "mock", "cases": [{"when": {"ssn": UNUSED, "pin": 7}, "result": "no"}]}
    session = api.chat(
        api.ok(
            "tools",
            {
                "name": "check",
                "parameters": schema(ssn={}, pin={}),
                "implementation": how,
                "sensitive": ["ssn", "pin"],
            },
        )
    )
    session.turn()

    [tool] = json.loads(session.export("json"))["setup"]["tools"]

    assert tool["implementation"]["cases"][0]["when"] == {"ssn": MASK, "pin": MASK}


@pytest.mark.parametrize("query", ["", "?as_written=true"])
def test_the_file_adds_nothing_to_the_workspace_that_it_came_from(api, library, query):
    added = api.upload("workspace/import", api.get(f"workspace/export{query}").content).json()

    assert not any(added.values()), added


def test_masked_tools_import_elsewhere_and_allow_nothing_more(api, workspace, library):
    file = api.get("workspace/export").content
    for rows in (workspace.sessions, workspace.trials, workspace.tools):
        rows.all().delete()

    assert api.upload("workspace/import", file).is_success

    tools = {tool["name"]: tool for tool in api.ok("tools")["items"]}
    assert api.chat(tools["check"]).turn(chat(("check", {"ssn": UNUSED}))).errors == ["denied"]
    assert tools["get"]["implementation"]["headers"] == {"X-Person": "[secret]"}
    assert [tool["name"] for tool in api.ok("tools")["items"]].count("check") == 1


def test_the_page_says_where_they_are(client, library):
    pages = [client.get(path).context for path in ("/settings/download/", f"/trials/{library['id']}/export/")]

    everywhere, in_trial = ({str(holder): parts for holder, parts in page["places"]} for page in pages)

    assert in_trial == {"check": ["rules", "mock cases"], "find": ["mock cases"], "Mine": ["script"]}
    assert everywhere == in_trial | {"ask": ["code"], "get": ["URL", "headers"]}
