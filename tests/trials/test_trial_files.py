"""Trials as files, and the command that runs them."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.api import KEY
from tests.support.replies import chat
from tests.support.servers import ROOT
from tests.support.service import Service, as_json
from tests.support.trials import CALLS_LOOK, OSLO, body
from tools_app.apis.keys import server_variable
from tools_app.net.outbound import SECRET

pytestmark = pytest.mark.postgres


@pytest.fixture
def command(tmp_path):
    def command(text, *flags, **variables):
        (tmp_path / "trial.yaml").write_text(text, encoding="utf-8")
        line = [sys.executable, ROOT / "manage.py", "trial", tmp_path / "trial.yaml", *flags]
        env = os.environ | {"PLAYGROUND_HOME": str(tmp_path / "home")} | variables
        return subprocess.run(line, capture_output=True, text=True, errors="replace", env=env, timeout=90)

    return command


def test_a_write_needs_its_secret_only_if_it_runs_and_is_then_announced_first(command):
    with Service() as bank:
        how = {"kind": "http", "method": "POST", "url": f"{bank.url}/pay", "headers": {"X-Key": SECRET}}
        script = {"rules": [{"phrases": ["go"], "replies": [{"calls": [{"tool": "pay"}]}]}]}
        tools = [{"name": "pay", "implementation": how, "confirm": False}]
        file = {
            "setups": [{"model": {"api": "scripted", "script": script}, "tools": tools}],
            "cases": [{"message": "go", "checks": [{"kind": "calls", "tool": "pay"}]}],
        }

        held = command(json.dumps(file))
        assert (held.returncode, "really run" in held.stderr, bank.asked) == (0, False, [])

        text = json.dumps(file | {"real_writes": True})
        assert "--allow-env PAY_X_KEY" in command(text, PAY_X_KEY="ci-header").stderr
        real = command(text, "--allow-env", "PAY_X_KEY", PAY_X_KEY="ci-header")
        assert real.stderr.splitlines()[0].endswith(f"writes really run in this trial: pay to {bank.url}.")
        assert [each.headers["x-key"] for each in bank.asked] == ["ci-header"]


def test_an_exported_trial_holds_no_secret_and_guards_a_ci(api, command, tmp_path):
    with Service() as shop:
        how = {"kind": "http", "url": shop.url, "headers": {"X-Key": "a-header-secret"}}
        tool = api.tool("look", implementation=how, sensitive=["card"])
        card = CALLS_LOOK | {"arguments": {"card": "4111222233"}}
        trial = body(api, CALLS_LOOK, tools=[tool], repeat=2, case={"message": "Oslo <&\x1b>?"})
        with_card = trial | {"cases": [{"message": "Use 4111222233", "checks": [card]}]}
        text, masked = (
            api.get(f"trials/{api.ok('trials', each)['id']}/export").text for each in (trial, with_card)
        )
        assert [secret for secret in (KEY, "a-header-secret", "4111222233") if secret in text + masked] == []

        def half_passing(*flags):
            api.service.answers += [chat(OSLO)]
            allowed = ("--allow-env", "MODEL_API_KEY", "--allow-env", "LOOK_X_KEY")
            return command(text, *flags, *allowed, MODEL_API_KEY="ci-key", LOOK_X_KEY="ci-header")

        strict, lenient = (
            half_passing("--junit", tmp_path / "out/junit.xml"),
            half_passing("--min-pass-rate", "50%"),
        )

        assert (strict.returncode, lenient.returncode, "2 of 2 runs" in strict.stderr) == (1, 0, True)
        assert (api.service.asked[-1].headers["authorization"], shop.asked[0].headers["x-key"]) == (
            "Bearer ci-key",
            "ci-header",
        )
    assert (
        ElementTree.parse(tmp_path / "out/junit.xml")
        .find("*/testcase/failure")
        .get("message")
        .startswith("1/2 passed")
    )
    assert not (tmp_path / "home").exists()
    unset = command(text, "--allow-env", "LOOK_X_KEY", LOOK_X_KEY="x")
    assert (unset.returncode, "MODEL_API_KEY" in unset.stderr) == (2, True)


def test_a_variable_that_is_not_allowed_stops_the_command_before_any_request(api, command, tmp_path):
    model = {"api": "openai-chat", "base_url": api.service.url, "model": "m"}
    setups = [{"model": model}, {"model": model | {"key_env": "OTHER_SECRET"}}]
    report = tmp_path / "junit.xml"

    done = command(
        json.dumps({"setups": setups, "cases": [{"message": "Hi"}]}), "--junit", report, OTHER_SECRET="x"
    )

    assert (done.returncode, api.service.asked) == (2, [])
    assert f"OTHER_SECRET to {api.service.url}." in done.stderr
    assert (
        ElementTree.parse(report).find("*/testcase/error").get("message").endswith("--allow-env OTHER_SECRET")
    )


def test_the_example_trial_exports_imports_and_runs(api):
    [example] = api.ok("trials")["items"]
    text = api.get(f"trials/{example['id']}/export").text

    copy = api.upload("trials/import", text.replace("delay_ms: 350", "delay_ms: 0")).json()

    results = api.ok(f"trials/{copy['id']}/run", {})["results"]
    assert [result["passed"] for result in results] == [4, 4, 0, 4, 4, 4, 4, 4]
    assert api.ok("tools")["count"] == 4


def test_an_imported_trial_cannot_read_the_environment(api, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "the-hosts-key")
    model = {"api": "openai-chat", "base_url": api.service.url, "model": "m", "key_env": "SOME_KEY"}
    trial = api.upload(
        "trials/import", json.dumps({"setups": [{"model": model}], "cases": [{"message": "Hi"}]})
    ).json()

    api.ok(f"trials/{trial['id']}/run", {})

    assert "authorization" not in api.service.asked[0].headers


def test_the_trial_in_the_manual_is_readable(api):
    trial = api.upload("trials/import", (ROOT / "docs/description-trial.yaml").read_bytes()).json()

    assert [setup["name"] for setup in trial["plan"]["setups"]] == ["Vague", "Precise"]


@pytest.mark.parametrize(
    ("check", "hint"),
    [({"tool": "look"}, "needs a `kind`"), ({"kind": "answer_matches", "pattern": "(?i)oslo"}, "(?i:…)")],
)
def test_a_slip_in_a_file_is_named_with_its_cure(api, check, hint):
    file = {"setups": [], "cases": [{"message": 10042, "checks": [check]}]}

    assert hint in api.upload("trials/import", json.dumps(file)).json()["message"]


def test_one_pass_among_provider_failures_does_not_satisfy_a_ci(api, command):
    trial = api.ok("trials", body(api, {"kind": "never_calls", "tool": "lok"}, repeat=3))
    text = api.get(f"trials/{trial['id']}/export").text
    api.service.answers += [chat(text="Hi."), *[as_json({"error": {"message": "Down"}}, 400)] * 2]

    done = command(text, **{server_variable(f"{api.service.url}/v1"): "key"})

    assert (done.returncode, "No set-up offers lok" in done.stderr) == (2, True)


def test_runs_that_lacked_a_recorded_result_neither_fail_nor_satisfy_a_ci(api, command):
    plan = body(api, {"kind": "answer_contains", "text": "16"}, case={"recorded": []})
    text = api.get(f"trials/{api.ok('trials', plan)['id']}/export").text
    api.service.answers += [chat(OSLO), chat(text="I cannot say.")]

    done = command(text, "--allow-env=MODEL_API_KEY", "--min-pass-rate=0", MODEL_API_KEY="key")

    assert (done.returncode, 'not recorded: look {"city":"Oslo"}' in done.stdout) == (2, True)
    assert done.stdout.splitlines()[-1].startswith("NOT JUDGED: Most runs of a case failed after a call")


def half_right(message="Two"):
    """A file whose one set-up passes one case of two."""
    model = {"api": "scripted", "script": {"rules": [{"phrases": ["*"], "replies": [{"text": "Łódź"}]}]}}
    cases = [
        {"message": each, "checks": [{"kind": "answer_contains", "text": text}]}
        for each, text in [("One", "Łódź"), (message, "Oslo")]
    ]
    return json.dumps({"setups": [{"name": "Żółw", "model": model}], "cases": cases})


@pytest.mark.parametrize(
    ("text", "rate", "code", "said", "faults"),
    [
        (half_right(), "50%", 0, "PASSED: Every set-up reached 50%.", []),
        (half_right(), "50.5%", 1, "FAILED: Żółw is below 50.5%.", ["failure"]),
        ("cases: [", "1", 2, "", ["error"]),
    ],
    ids=["reached", "below", "unreadable"],
)
def test_the_exit_code_and_both_reports_give_one_verdict(command, tmp_path, text, rate, code, said, faults):
    (report := tmp_path / "junit.xml").write_text("An earlier report.")

    done = command(text, "--min-pass-rate", rate, "--junit", report, PYTHONIOENCODING="utf-8")

    found = [each.tag for each in ElementTree.parse(report).iter() if each.tag in ("failure", "error")]
    assert (done.returncode, done.stdout.rstrip().rpartition("\n")[2], found) == (code, said, faults)
    assert ("FAILED" in done.stdout) == (code == 1)


def test_output_that_cannot_hold_a_letter_escapes_it(command, tmp_path):
    report = tmp_path / "junit.xml"

    done = command(
        half_right("Łódź 東京"), "--min-pass-rate", "0", "--junit", report, PYTHONIOENCODING="cp1252"
    )

    assert (done.returncode, "\\u6771\\u4eac: 0/1 passed" in done.stdout) == (0, True)
    assert ElementTree.parse(report).findall("*/testcase")[1].get("name") == "Łódź 東京"


def test_a_report_that_cannot_be_written_is_known_before_any_request(api, command, tmp_path):
    model = {"api": "openai-chat", "base_url": api.service.url, "model": "m"}

    done = command(
        json.dumps({"setups": [{"model": model}], "cases": [{"message": "Hi"}]}), "--junit", tmp_path
    )

    assert (done.returncode, api.service.asked) == (2, [])


def test_the_page_and_the_api_give_the_commands_verdict(api, client):
    path = "trials/" + api.upload("trials/import", half_right()).json()["id"]

    assert api.ok(f"{path}/run", {})["verdict"] == "failed"
    assert "Żółw is below 100%." in client.get(f"/{path}/").text


def test_the_verdict_lists_every_set_up_that_failed(api, client):
    plan = json.loads(half_right())
    plan["setups"] = [plan["setups"][0] | {"name": name} for name in "ABC"]
    path = "trials/" + api.upload("trials/import", json.dumps(plan)).json()["id"]

    api.ok(f"{path}/run", {})

    assert "A, B and C are below 100%." in client.get(f"/{path}/").text


def test_an_exported_trial_imports_whole(api, client, workspace):
    settings = {
        "tool_choice": "look",
        "parallel": False,
        "temperature": 0,
        "extra_body": {"stop": None, "n": "1"},
    }
    plan = body(api, repeat=2, real_writes=True, concurrency=3)
    [setup] = plan["setups"]
    setup |= {"system": " no\n \n\tyes\r\n", "identity": {"user": "007", "role": ""}, "settings": settings}
    setup["model"] = api.model(name="m" * 100)["id"]
    checks = [CALLS_LOOK | {"arguments": {}, "match": "exact"}, {"kind": "answer_contains", "text": "1e3"}]
    plan["setups"] = [setup, setup | {"tools": setup["tools"][::-1]}, setup | {"name": "null", "tools": []}]
    plan["cases"] = [
        {"message": "true", "earlier": ["a\n---\nb"], "checks": checks, "confirmations": "approve"}
    ] * 2
    original = workspace.trials.get(id=api.ok("trials", plan)["id"])
    manual = api.ok("models", {"name": "Me", "api": "manual"})["id"]
    original.name = "Pasted\twith a tab"
    original.revise(setups=[*original.plan.setups, {"model": manual}])
    text = api.get(f"trials/{original.id}/export").text

    copy = workspace.trials.get(id=api.upload("trials/import", text).json()["id"])

    ids = {part: {"__all__": {"id"}} for part in ("setups", "cases")}
    assert copy.plan.model_dump(exclude=ids) == original.plan.model_dump(exclude=ids)
    assert (copy.name, api.get(f"trials/{copy.id}/export").text) == ("Pasted with a tab", text)
