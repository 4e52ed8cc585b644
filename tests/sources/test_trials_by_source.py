"""A trial in CI that reads its tools from the repository."""

import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support.projects import SHOP
from tests.support.replies import chat
from tests.support.servers import ROOT, wait_for

GOOD, WORSE = "Give the total of an order.", "Do something."
FLAGS = ("--tools", "shop/tools.py")


def reads_the_description(asked):
    """It calls the first tool only if its description says what it is for."""
    tool, last = asked.json["tools"][0]["function"], asked.json["messages"][-1]
    if last["role"] == "tool":
        return chat(text=f"It is {last['content']}.")
    if "total" in tool["description"]:
        return chat((tool["name"], {"order_id": "A1"}))
    return chat((tool["name"], {})) if "pages" in tool["description"] else chat(text="I do not know.")


@pytest.fixture
def command(project, service, tmp_path):
    service.otherwise = reads_the_description
    project.write(SHOP)

    def command(*flags, **options):
        line = [
            sys.executable,
            ROOT / "manage.py",
            "trial",
            "trial.yaml",
            "--allow-env=MODEL_API_KEY",
            *flags,
        ]
        env = os.environ | {"PLAYGROUND_HOME": str(tmp_path / "ci"), "MODEL_API_KEY": "ci-key"}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run(line, cwd=project.folder, env=env, text=True, timeout=90, **streams)

    return command


def write_trial(project, service, *tools, case=None, **setup):
    model = {"api": "openai-chat", "base_url": f"{service.url}/v1", "model": "m"}
    cases = [
        {"message": "Total of A1?", "checks": [{"kind": "answer_contains", "text": "4999"}]} | (case or {})
    ]
    file = {"repeat": 2, "setups": [{"model": model, "tools": tools} | setup], "cases": cases}
    (project.folder / "trial.yaml").write_text(json.dumps(file))


def test_the_command_fails_when_only_a_docstring_got_worse(project, service, command, tmp_path):
    folder = tmp_path / "failures"
    with project.served(service, *FLAGS) as api:
        setup = {
            "model": api.model()["id"],
            "tools": [api.set("order_total", effect="read", confirm=False)["id"]],
        }
        case = {"message": "Total of A1?", "checks": [{"kind": "answer_contains", "text": "4999"}]}
        trial = api.ok("trials", {"setups": [setup], "cases": [case], "repeat": 2})
        text = api.get(f"trials/{trial['id']}/export").text
        project.write({"trial.yaml": text})
        assert (GOOD in text, command(*FLAGS).returncode) == (False, 0)

        project.edit("shop/tools.py", GOOD, WORSE)
        ran = command(*FLAGS, "--save-failures", folder)

        assert (ran.returncode, "0/2 passed" in ran.stdout) == (1, True)
        files = sorted(folder.iterdir())
        assert [path.name for path in files] == [f"trial-setup1-case1-run{run}.json" for run in (1, 2)]
        session = api.imported(files[0].read_bytes())
        assert session.read().of("request")[0]["setup"]["tools"][0]["description"] == WORSE
        assert "Expected: the answer contains “4999”. Got: I do not know." in session.export("json")

        wait_for(lambda: api.named("order_total")["description"] == WORSE)
        history = api.get(f"{api.site}/tools/{setup['tools'][0]}/history/").text
        assert (f"<ins>{WORSE}</ins>" in history, "(shop/tools.py:3)" in history) == (True, True)
        copy = api.upload("trials/import", text).json()
        assert copy["plan"]["setups"][0]["tools"] == setup["tools"]

    (folder / "other-setup1-case1-run1.json").write_text("Mine.")
    project.edit("shop/tools.py", WORSE, GOOD)
    assert command(*FLAGS, "--save-failures", folder).returncode == 0
    assert [path.name for path in folder.iterdir()] == ["other-setup1-case1-run1.json"]


def test_recorded_results_in_the_file_take_the_place_of_the_code(project, service, command):
    recorded = [{"tool": "order_total", "arguments": {"order_id": "A1"}, "result": 4999}]
    project.edit("shop/store.py", "4999", "1")
    write_trial(project, service, {"source": "tools.py"}, case={"recorded": recorded})

    assert command(*FLAGS).returncode == 0


def test_the_command_says_when_the_codes_descriptions_are_not_what_it_tests(project, service, command):
    write_trial(project, service, {"source": "tools.py"}, descriptions={"order_total": GOOD})
    assert "its own description of order_total" in command(*FLAGS).stderr

    write_trial(project, service, {"name": "order_total", "implementation": {"kind": "mock"}})
    assert "names no tool by its source" in command(*FLAGS).stderr


def test_a_server_of_a_config_file_is_a_source_too(project, service, command):
    flags, checks = project.with_pages(), [{"kind": "answer_contains", "text": "production"}]
    write_trial(
        project,
        service,
        {"source": "pages", "tool": "where", "policy": {"effect": "read"}},
        case={"checks": checks},
    )
    assert command(*flags).returncode == 0

    project.edit("pages.py", "Say where the pages are kept.", WORSE)

    assert command(*flags).returncode == 1


@pytest.mark.parametrize(
    ("tool", "setup", "told"),
    [
        ({"source": "other.py"}, {}, "Name it with --tools or --mcp-config. Running now: shop/tools.py."),
        (
            {"source": "shop/tools.py", "tool": "total"},
            {},
            "no tool total that can be used. It has: order_total.",
        ),
        ({"source": "shop/tools.py", "policy": {"description": "x"}}, {}, "description is not among"),
        ({"source": "shop/tools.py", "policy": {"effect": "reads"}}, {}, "tools.0.policy.effect"),
        ({"source": "shop/tools.py"}, {"descriptions": {"total": "x"}}, "a description for total"),
    ],
)
def test_a_file_that_does_not_fit_the_source_could_not_run(project, service, command, tool, setup, told):
    write_trial(project, service, tool, **setup)

    ran = command(*FLAGS)

    assert (ran.returncode, told in ran.stderr, service.asked) == (2, True, []), ran.stderr


def test_a_terminal_gets_one_line_of_progress(project, service, command):
    write_trial(project, service, {"source": "shop/tools.py", "policy": {"effect": "read"}})
    ours, theirs = pty.openpty()

    code = command(*FLAGS, stderr=theirs).returncode

    drawn = os.read(ours, 10_000).decode()
    for end in (ours, theirs):
        os.close(end)
    assert (code, drawn.count("\n"), f"\r[{'#' * 20}] 2 of 2 runs" in drawn) == (0, 1, True)
