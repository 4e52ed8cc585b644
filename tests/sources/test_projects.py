"""`serve --tools`: the library follows the files, and a tool that misbehaves harms nothing else."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.support.projects import SHOP
from tests.support.replies import chat
from tests.support.servers import ROOT, is_alive, wait_for

TOTAL = chat(("order_total", {"order_id": "A1"}))
UNRULY = """
    import os, pathlib, re, subprocess, sys, time
    calls = []

    def count():
        calls.append(1)
        return len(calls)

    def hang(how: str):
        print("hanging")
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        pathlib.Path("pids").write_text(f"{os.getpid()} {child.pid}")
        if how == "in C":
            re.fullmatch("(a+)+$", "a" * 99 + "b")
        while True:
            pathlib.Path("beat").write_text(str(time.time()))
            time.sleep(0.01)

    def wait_for_go():
        while not os.path.exists("go"):
            time.sleep(0.01)
        return "went"

    def crash():
        import ctypes
        ctypes.string_at(0)
"""


def hanging_processes(project):
    path = project.folder / "pids"
    return [psutil.Process(int(pid)) for pid in wait_for(lambda: path.exists() and path.read_text().split())]


def test_a_save_reaches_the_library_and_the_next_call_and_the_policy_stays(project, service):
    with project.write(SHOP).served(service, "--tools", "shop/tools.py") as api:
        first = api.named("order_total")
        assert (first["effect"], first["confirm"]) == ("write", True)
        session = api.reading("order_total", roles=["agent"])
        before = session.turn(TOTAL)

        project.edit("shop/store.py", "4999", "5000")
        project.edit("shop/tools.py", "Give the total", "Give the sum")
        after = session.turn(TOTAL)

        tool, offered = api.named("order_total"), after.of("request")[0]["setup"]["tools"][0]
        assert (before.values, after.values, after.results[0]["printed"]) == (
            [4999],
            [5000],
            "looking up A1\n",
        )
        assert (tool["id"], tool["roles"], tool["effect"]) == (first["id"], ["agent"], "read")
        assert offered["description"] == tool["description"] == "Give the sum of an order."
        assert (
            before.results[0]["version"]
            != after.results[0]["version"]
            == offered["implementation"]["version"]
        )
        assert "changed: the code of shop/tools.py" in api.get(session.page).text.replace("order_total, ", "")


def test_a_syntax_error_stops_calls_until_the_next_save_mends_it(project, service):
    with project.write(SHOP).served(service, "--tools", "shop.tools") as api:
        project.edit("shop/store.py", "}", "")
        wait_for(lambda: api.source()["status"] == "failed")
        assert api.source()["last_error"]["place"] == "shop/store.py, line 1"
        assert "shop/store.py, line 1: SyntaxError" in api.result("order_total", order_id="A1")["content"]
        assert "gone" not in api.named("order_total")

        project.edit("shop/store.py", "4999", "1}")
        wait_for(lambda: api.source()["status"] == "ready")
        assert api.result("order_total", order_id="A1")["content"] == "1"


def test_a_module_that_is_imported_late_or_is_still_missing_is_followed(project, service):
    project.write(
        {"tools.py": "import early\ndef value():\n    from late import X\n    return X\n", "late.py": "X = 1"}
    )
    with project.served(service, "--tools", "tools.py") as api:
        assert api.source()["status"] == "failed"
        project.write({"early.py": ""})
        first = api.result("value")
        project.edit("late.py", "1", "2")
        second = api.result("value")

        assert (first["content"], second["content"]) == ("1", "2")
        assert first["version"] != second["version"]
        assert [each["subject"] for each in api.source()["last_changes"]] == ["late.py"]


def test_a_tool_that_disappears_is_marked_and_not_offered_until_it_is_back(project, service):
    with project.write(SHOP).served(service, "--tools", "shop/tools.py") as api:
        session, first = api.reading("order_total"), api.named("order_total")
        project.edit("shop/tools.py", "def order_total", "def total")
        session.turn()

        assert "tools" not in service.last
        assert api.named("order_total")["gone"]
        assert {each["subject"]: each["event"] for each in api.source()["last_changes"]} == {
            "total": "added",
            "order_total": "gone",
            "shop/tools.py": "edited",
        }
        project.edit("shop/tools.py", "def total", "def order_total")
        assert session.turn(TOTAL).values == [4999]
        assert api.named("order_total") == first


def test_a_call_that_waited_through_a_save_asks_again(project, service):
    with project.write(SHOP).served(service, "--tools", "shop/tools.py") as api:
        session = api.chat(api.named("order_total"))
        [call] = session.turn(TOTAL)["pending"]
        project.edit("shop/store.py", "4999", "7")

        assert session.decide(call)["pending"] == [call]
        assert "The tool has changed since the request" in api.get(session.page).text
        assert session.decide(call).values == [7]


def test_a_rerun_of_an_old_version_says_that_other_code_ran(project, service):
    with project.write(SHOP).served(service, "--tools", "shop/tools.py") as api:
        session = api.reading("order_total")
        first = session.turn(TOTAL)["steps"][0]
        project.edit("shop/store.py", "4999", "7")
        session.turn()

        rerun = session.fork(first, TOTAL)

        assert rerun.read().values == [7]
        assert "the code changed after the request" in api.get(rerun.page).text


def test_a_reload_ends_reuse_also_when_it_fails(project, service):
    with project.write(SHOP).served(service, "--tools", "shop/tools.py") as api:
        session = api.chat(api.set("order_total", effect="read", confirm=False, cache_s=600))
        assert len(session.turn(TOTAL, TOTAL).of("execution")) == 1

        api.ok(f"sources/{api.source()['id']}/sync", {"restart": True})
        assert len(session.turn(TOTAL, TOTAL).of("execution")) == 1

        (project.folder / "shop/tools.py").unlink()
        assert session.turn(TOTAL).errors == ["tool_error"]


def test_the_definition_is_the_codes_and_a_deleted_tool_stays_deleted(project, service):
    with project.write(SHOP).served(service, "--tools", "shop/tools.py") as api:
        tool = api.named("order_total")
        refused = api.put(f"tools/{tool['id']}", json=tool | {"description": "Mine."})
        assert (refused.status_code, "comes from shop/tools.py" in refused.text) == (422, True)

        api.delete(f"tools/{tool['id']}")
        source = f"sources/{api.source()['id']}"
        assert api.ok(f"{source}/sync", {"restart": True})["tools"] == []
        assert len(api.ok(f"{source}/sync", {"add": ["order_total"]})["tools"]) == 1
        assert api.delete(source).status_code == 409


@pytest.mark.slow
def test_ids_outlast_a_restart_and_another_project_gets_its_own(project, service):
    project.write(SHOP | {f"other/{name}": text for name, text in SHOP.items()})
    with project.served(service, "--tools", "shop/tools.py") as api:
        tool = api.set("order_total", effect="read", confirm=False)
    with project.served(service, "--tools", "shop.tools") as api:
        assert api.named("order_total") == tool
        copy = api.ok("tools", tool | {"description": "Another wording."})
        assert api.chat(copy).turn(TOTAL).values == [4999]
    with project.served(service, "--tools", "other/shop/tools.py") as api:
        old, new = api.ok("sources")["items"]
        assert (old["status"], new["status"]) == ("stopped", "ready")
        assert api.ok(f"tools/{new['tools'][0]}")["effect"] == "write"
        for each in (tool, copy):
            assert "project/shop/tools.py" in api.chat(each).turn(TOTAL).results[0]["content"]
        assert api.delete(f"sources/{old['id']}").status_code == 204
        assert api.get(f"tools/{tool['id']}").status_code == 404


@pytest.mark.parametrize("ending", ["timeout", "cancelled"])
def test_a_timeout_and_stop_end_the_work_and_keep_what_was_printed(project, service, ending):
    with project.write({"tools.py": UNRULY}).served(service, "--tools", "tools.py") as api:
        assert [api.result("count")["content"] for _ in "12"] == ["1", "2"]
        session = api.reading("hang", timeout_s=2 if ending == "timeout" else 60)
        session.turn(chat(("hang", {"how": "in C"})), wait=False)
        processes = hanging_processes(project)
        if ending == "cancelled":
            session.post("stop")
        result = session.until("tool_result")

        assert (result["error"], result["printed"]) == (ending, "hanging\n")
        wait_for(lambda: not any(map(is_alive, processes)), 5)
        wait_for(lambda: session.read()["status"] == "idle")
        assert api.result("count")["content"] == "1"


def test_stopping_one_call_lets_another_sessions_finish(project, service):
    with project.write({"tools.py": UNRULY}).served(service, "--tools", "tools.py") as api:
        hanging, patient = api.reading("hang", timeout_s=60), api.reading("wait_for_go", timeout_s=60)
        hanging.turn(chat(("hang", {"how": "in Python"})), wait=False)
        processes = hanging_processes(project)
        patient.turn(chat(("wait_for_go", {})), wait=False)
        patient.until("execution")
        assert api.result("count")["content"] == "1"

        hanging.post("stop")
        assert api.result("count")["content"] == "1"
        last_beat = (project.folder / "beat").read_text()
        api.result("count")
        assert (project.folder / "beat").read_text() == last_beat
        (project.folder / "go").touch()

        assert patient.until("tool_result")["content"] == "went"
        wait_for(lambda: not any(map(is_alive, processes)), 5)


@pytest.mark.slow
def test_a_crash_fails_its_call_and_the_next_one_runs(project, service):
    with project.write({"tools.py": UNRULY}).served(service, "--tools", "tools.py") as api:
        result = api.result("crash")

        assert "Segmentation fault" in json.loads(result["content"])["message"]
        assert "in crash" in result["printed"]
        assert api.result("count")["content"] == "1"


@pytest.mark.parametrize("ending", ["crash", "stop"])
@pytest.mark.slow
def test_no_process_outlives_the_playground(project, service, ending):
    flags = project.write({"tools.py": UNRULY}).with_pages()
    with project.served(service, "--tools", "tools.py", *flags) as api:
        api.reading("hang", timeout_s=60).turn(chat(("hang", {"how": "in C"})), wait=False)
        hanging_processes(project)
        api.reading("misbehave", timeout_s=60).turn(chat(("misbehave", {"how": "hang"})), wait=False)
        wait_for((project.folder / "hanging").exists)
        family = psutil.Process(api.product.process.pid).children(recursive=True)
        assert len(family) >= 4

        getattr(api.product, ending)()

        wait_for(lambda: not any(map(is_alive, family)), 5)


def test_only_the_host_runs_it_and_only_what_was_named_at_start(project, service):
    project.write(SHOP | {"unnamed.py": "open('ran', 'w')\ndef order_total(order_id): ..."})
    with project.served(service, "--tools", "shop/tools.py", "--shared", "--host", "127.0.0.1") as api:
        session, tool = api.reading("order_total"), api.named("order_total")
        session.turn(TOTAL)
        elsewhere = api.ok(
            "tools", tool | {"implementation": tool["implementation"] | {"module": "unnamed.py"}}
        )
        imported = api.imported(session.export("json"))
        room = api.ok("rooms", {})
        with type(api)(
            api.site, service, api.ok(f"rooms/{room['code']}/join", {"name": "Ann"})["token"]
        ) as guest:
            forged = guest.demo(tools=[guest.ok("tools", tool)["id"]])
            tried = guest.ok(f"tools/{forged.read()['tools'][0]}/try", {"arguments": {"order_id": "A1"}})

        results = [
            api.chat(elsewhere).turn(TOTAL).results[0],
            imported.fork(imported.read().of("tool_call")[0]).read().results[0],
            next(step for step in tried["steps"] if step["kind"] == "tool_result"),
        ]
        reasons = ["is not running", "Use the library’s", "is not running"]
        assert [reason in each["content"] for reason, each in zip(reasons, results, strict=True)] == [
            True
        ] * 3
        assert not (project.folder / "ran").exists()
        assert "guests cannot use" in api.post("rooms", json={"tools": [tool["id"]]}).text


def test_a_trial_file_runs_the_projects_code_as_it_is_now(project, service):
    with project.write(SHOP).served(service, "--tools", "shop/tools.py") as api:
        replies = [{"calls": [{"tool": "order_total", "arguments": '{"order_id": "A1"}'}]}]
        model = api.ok(
            "models",
            {"name": "m", "api": "scripted", "script": {"rules": [{"phrases": ["*"], "replies": replies}]}},
        )
        setup = {"model": model["id"], "tools": [api.set("order_total", effect="read", confirm=False)["id"]]}
        case = {"message": "Total?", "checks": [{"kind": "answer_contains", "text": "4999"}]}
        trial = api.ok("trials", {"setups": [setup], "cases": [case]})
        project.edit("shop/store.py", "}", ";")
        wait_for(lambda: api.source()["status"] == "failed")
        assert "shop/store.py, line 1" in api.post("trials", json={"setups": [setup], "cases": [case]}).text
        project.edit("shop/store.py", ";", "}")
        project.write({"trial.yaml": api.get(f"trials/{trial['id']}/export").text})

    def run(*flags):
        command = [sys.executable, ROOT / "manage.py", "trial", "trial.yaml", *flags]
        ran = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, timeout=90)
        return ran.returncode, ran.stderr

    assert run("--tools", "shop/tools.py", "--python", sys.executable)[0] == 0
    assert run() == (
        2,
        "CommandError: The trial takes tools from shop/tools.py. Name it with --tools or --mcp-config.\n",
    )
    project.edit("shop/store.py", "4999", "1")
    assert run("--tools", "shop/tools.py")[0] == 1
    project.edit("shop/store.py", "}", "")
    code, said = run("--tools", "shop/tools.py")
    assert (code, "shop/store.py, line 1" in said) == (2, True)


@pytest.mark.parametrize(
    ("flags", "said"),
    [(["--tools", "none.py"], "is not there"), (["--tools", "shop", "--python", "none"], "is not a program")],
)
def test_a_flag_that_cannot_work_is_refused_at_start(project, tmp_path, flags, said):
    command = [sys.executable, ROOT / "manage.py", "serve", "--no-browser", *flags]
    env = os.environ | {"PLAYGROUND_HOME": str(tmp_path / "home")}

    ran = subprocess.run(
        command, cwd=project.write(SHOP).folder, env=env, capture_output=True, text=True, timeout=60
    )

    assert (ran.returncode, said in ran.stderr, "Traceback" in ran.stderr) == (1, True, False)


def test_a_workspace_file_brings_its_policy_to_the_source_and_makes_no_duplicates(project, service):
    flags = ("--tools", "shop/tools.py", *project.write(SHOP).with_pages())
    with project.served(service, *flags) as api:
        tools = [api.set(name, roles=["agent"]) for name in ("order_total", "where")]
        api.chat(*tools).turn()
        file, count = api.get("workspace/export").content, api.ok("tools")["count"]
        project.edit("shop/store.py", "4999", "1")
        wait_for(lambda: api.named("order_total") != tools[0])
        assert api.upload("workspace/import", file).json()["tools"] == 0
    with project.served(service) as api:
        for source in api.ok("sources")["items"]:
            api.delete(f"sources/{source['id']}")
        api.upload("workspace/import", file)

    with project.served(service, *flags) as api:
        assert api.ok("tools")["count"] == count
        for name in ("order_total", "where"):
            assert (api.named(name)["roles"], "source" in api.named(name)) == (["agent"], True)
