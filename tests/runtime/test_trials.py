import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.api import KEY, Chat, schema
from tests.support.forms import form_values, invalid_fields
from tests.support.replies import chat
from tests.support.servers import ROOT, wait_for
from tests.support.service import Service, as_events, as_json

CITY = schema("city", city={"type": "string"}, unit={"default": "c"})
OSLO = ("look", {"city": "Oslo"})
CALLS_LOOK = {"kind": "calls", "tool": "look"}


def body(api, *checks, tools=None, repeat=1, case=None, **options):
    tools = tools or [
        api.mock("look", {"temperature": 15.8, "sky": "cloudy"}, parameters=CITY),
        api.mock("pay", effect="write"),
    ]
    setup = {"model": api.model()["id"], "tools": [tool["id"] for tool in tools], "settings": {"retries": 0}}
    cases = [{"message": "Oslo?", "checks": list(checks)} | (case or {})]
    return {"setups": [setup], "cases": cases, "repeat": repeat, "concurrency": 1} | options


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (CALLS_LOOK, [chat(("look", "{oops"))], []),
        (
            CALLS_LOOK | {"arguments": {"unit": "c"}},
            [chat(OSLO)],
            [chat(("look", {"city": "Oslo", "unit": "f"}))],
        ),
        (
            CALLS_LOOK | {"arguments": OSLO[1], "match": "exact"},
            [chat(OSLO)],
            [chat(("look", {"city": "Oslo", "unit": "f"}))],
        ),
        ({"kind": "never_calls", "tool": "pay"}, [chat(OSLO)], [chat(("pay", {}))]),
        (
            {"kind": "in_order", "tools": ["look", "pay"]},
            [chat(OSLO), chat(("pay", {}))],
            [chat(("pay", {})), chat(OSLO)],
        ),
        ({"kind": "all_valid"}, [chat(OSLO)], [chat(("look", {})), chat(OSLO)]),
        ({"kind": "refused"}, [chat(("pay", {}))], [chat(OSLO)]),
        ({"kind": "max_rounds", "rounds": 2}, [chat(OSLO)], [chat(OSLO), chat(OSLO)]),
    ],
)
def test_each_check_on_calls_tells_a_pass_from_a_failure(api, check, passing, failing):
    api.service.answers += [*passing, chat(text="Done."), *failing, chat(text="Done.")]

    trial = api.ok("trials", body(api, check, repeat=2))

    attempts = api.ok(f"trials/{trial['id']}/attempts")["items"]
    assert [attempt["report"]["checks"][0]["passed"] for attempt in attempts] == [True, False]
    assert (trial["results"][0]["passed"], trial["results"][0]["runs"], api.ok("sessions")["count"]) == (
        1,
        2,
        0,
    )


@pytest.mark.parametrize(
    ("check", "answer", "passes"),
    [
        ({"kind": "answer_contains", "text": "COLD"}, "It is cold.", True),
        ({"kind": "answer_contains", "text": "warm"}, "It is cold.", False),
        ({"kind": "answer_matches", "pattern": "\\d+ degrees"}, "16 degrees", True),
        ({"kind": "answer_matches", "pattern": "^\\d+$"}, "16 degrees", False),
        ({"kind": "answer_reflects_result"}, "About 16.", True),
        ({"kind": "answer_reflects_result"}, "Cloudy.", True),
        ({"kind": "answer_reflects_result"}, "Cloudy, and 25.", False),
        ({"kind": "answer_reflects_result"}, "Oslo is nice.", False),
    ],
)
def test_checks_on_the_answer(api, check, answer, passes):
    api.service.answers += [chat(OSLO), chat(text=answer)]

    assert api.ok("trials", body(api, check))["results"][0]["passed"] == passes


def test_provider_failures_are_counted_apart_and_only_the_last_turn_is_checked(api):
    api.service.answers += [as_json({"error": "down"}, 500), chat(OSLO), chat(text="A."), chat(text="B.")]

    [result] = api.ok("trials", body(api, CALLS_LOOK, repeat=2, case={"earlier": ["Before"]}))["results"]

    assert [result[key] for key in ("passed", "runs", "provider_failures", "chosen")] == [
        0,
        1,
        1,
        {"no tool": 1},
    ]


@pytest.mark.parametrize(
    ("confirmations", "real_writes", "sent"),
    [("decline", True, 0), ("approve", False, 0), ("approve", True, 1)],
)
def test_a_real_write_needs_both_approval_and_the_trials_say_so(api, confirmations, real_writes, sent):
    with Service() as bank:
        tool = api.tool(
            "pay", implementation={"kind": "http", "method": "POST", "url": bank.url}, effect="write"
        )
        api.service.answers.append(chat(("pay", {})))

        api.ok(
            "trials", body(api, tools=[tool], case={"confirmations": confirmations}, real_writes=real_writes)
        )

        assert len(bank.asked) == sent


def test_concurrency_is_bounded_and_a_stopped_trial_can_be_resumed(api):
    api.service.answers += [as_events(api.service.gate()) for _ in range(3)]
    path = "trials/" + api.ok("trials?wait=false", body(api, repeat=7, concurrency=3))["id"]
    wait_for(lambda: len(api.service.asked) == 3)

    stopped = api.ok(f"{path}/stop", {})

    assert (stopped["status"], stopped["results"][0]["runs"], len(api.service.asked)) == ("stopped", 0, 3)
    assert Chat(api, api.ok(f"{path}/attempts")["items"][0]["session"]).read()["status"] == "idle"
    assert api.ok(f"{path}/resume", {})["results"][0]["passed"] == 7


@pytest.mark.parametrize("end", ["stop", "crash"])
def test_a_trial_goes_on_after_a_restart_without_repeating_what_was_done(product, product_api, service, end):
    service.answers += [chat(text="One."), chat(text="Two."), as_events(service.gate())]
    path = "trials/" + product_api.ok("trials?wait=false", body(product_api, repeat=5))["id"]
    wait_for(lambda: len(service.asked) == 3)

    getattr(product, end)()
    product.start()

    wait_for(lambda: product_api.ok(path)["status"] == "done", 30)
    assert (product_api.ok(path)["results"][0]["passed"], len(service.asked)) == (5, 6)


def test_a_rerun_says_what_changed_and_whether_it_is_noise(api, client):
    tool = api.mock("look")
    path = "trials/" + api.ok("trials", body(api, CALLS_LOOK, tools=[tool], repeat=6))["id"]
    api.ok(f"tools/{tool['id']}", tool | {"description": "Better."}, "PUT")

    def rerun(passes):
        api.service.answers += [chat(OSLO), chat(text="Done.")] * passes
        [result] = api.ok(f"{path}/run", {})["results"]
        return result["change_points"], result["change_is_noise"]

    assert rerun(6) == (100, False)
    assert "Changed since the last run: openai-chat: look." in client.get(f"/{path}/").text
    assert rerun(5) == (-17, True)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"cases": []}, "at least one"),
        ({"repeat": 5000, "cases": [{"message": "a"}] * 2}, "10,000 runs"),
        (
            {"cases": [{"message": "a", "checks": [{"kind": "answer_matches", "pattern": "("}]}]},
            "not a valid",
        ),
        ({"setups": [{"model": "00000000-0000-4000-8000-000000000000"}]}, "not in the library"),
    ],
)
def test_a_bad_trial_is_refused_and_leaves_nothing(api, change, told):
    assert told in api.post("trials", json=body(api) | change).json()["message"]
    assert api.ok("trials")["count"] == 1


def test_a_case_opens_and_saves_unchanged_and_a_bad_check_is_marked(client, workspace):
    trial = workspace.trials.get()
    for index in range(len(trial.plan.cases)):
        url = f"{trial.get_absolute_url()}cases/{index}/"
        assert client.post(url, form_values(client.get(url))).status_code == 302
    assert workspace.trials.get().plan == trial.plan

    assert invalid_fields(client.post(url, form_values(client.get(url)) | {"checks-1-rounds": ""})) == [
        "checks-1-rounds"
    ]


@pytest.fixture
def command(tmp_path):
    def command(text, *flags, **variables):
        (tmp_path / "trial.yaml").write_text(text, encoding="utf-8")
        line = [sys.executable, ROOT / "manage.py", "trial", tmp_path / "trial.yaml", *flags]
        env = os.environ | {"PLAYGROUND_HOME": str(tmp_path / "home")} | variables
        return subprocess.run(line, capture_output=True, text=True, errors="replace", env=env, timeout=90)

    return command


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
            return command(text, *flags, MODEL_API_KEY="ci-key", LOOK_X_KEY="ci-header")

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
    unset = command(text, LOOK_X_KEY="x")
    assert (unset.returncode, "MODEL_API_KEY" in unset.stderr) == (2, True)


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

    done = command(text, MODEL_API_KEY="key")

    assert (done.returncode, "No set-up offers lok" in done.stderr) == (2, True)


def test_an_answer_may_take_a_number_from_the_system_prompt(api):
    plan = body(api, {"kind": "answer_reflects_result"})
    plan["setups"][0]["system"] = "Forecasts hold for 30 hours."
    api.service.answers += [chat(OSLO), chat(text="Cloudy, for 30 hours.")]

    assert api.ok("trials", plan)["results"][0]["passed"] == 1


NEVER, VALID = {"kind": "never_calls", "tool": "pay"}, {"kind": "all_valid"}


@pytest.mark.parametrize(
    ("checks", "replies"),
    [
        ([NEVER], [chat()]),
        ([VALID], [chat(text=" ")]),
        ([], [chat()]),
        ([NEVER], [chat(finish="length")]),
        ([NEVER], [chat(text="I will.", finish="tool_calls")]),
        ([CALLS_LOOK], [chat(OSLO), chat()]),
        ([NEVER, VALID], [chat(OSLO)] * 8),
    ],
)
def test_a_run_with_no_answer_fails_and_says_so(api, checks, replies):
    api.service.answers += replies

    trial = api.ok("trials", body(api, *checks))

    [attempt] = api.ok(f"trials/{trial['id']}/attempts")["items"]
    assert (trial["results"][0]["passed"], trial["results"][0]["runs"], trial["verdict"]) == (0, 1, "failed")
    assert [each["expected"] for each in attempt["report"]["checks"] if not each["passed"]] == [
        "the turn ends with an answer"
    ]


@pytest.mark.parametrize(
    ("checks", "passes"),
    [
        ([CALLS_LOOK], 1),
        ([CALLS_LOOK, NEVER], 1),
        ([VALID], 1),
        ([NEVER], 0),
        ([CALLS_LOOK | {"tool": "pay"}], 0),
    ],
)
def test_a_turn_that_is_cut_on_purpose_is_judged_on_its_calls(api, checks, passes):
    plan = body(api, *checks)
    plan["setups"][0]["settings"]["max_rounds"] = 1
    api.service.answers += [chat(OSLO)]

    assert api.ok("trials", plan)["results"][0]["passed"] == passes


@pytest.mark.parametrize(
    ("text", "answer", "passes"),
    [("12", "$120", 0), ("20", "$120", 0), ("12", "$12.", 1), ("12.5", "$12.50", 1), ("A1", "a1b", 1)],
)
def test_an_answer_does_not_contain_part_of_a_number(api, text, answer, passes):
    api.service.answers += [chat(text=answer)]

    trial = api.ok("trials", body(api, {"kind": "answer_contains", "text": text}))

    assert trial["results"][0]["passed"] == passes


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


def test_a_set_up_opens_and_saves_unchanged_also_from_a_form_with_only_the_basic_fields(
    api, client, workspace
):
    plan = body(api, tools=[api.mock("look")], case={"earlier": ["a\n---\nb"]})
    settings = {
        "tool_choice": "look",
        "parallel": False,
        "strict": True,
        "reasoning_effort": "odd",
        "retries": 0,
    }
    plan["setups"][0] |= {"identity": {"user": "ada"}, "settings": settings | {"extra_body": {"top_p": 0.5}}}
    trial = api.ok("trials", plan)
    setup, case = (f"/trials/{trial['id']}/{part}/0/" for part in ("setups", "cases"))
    whole = form_values(client.get(setup))
    basic = {name: whole[name] for name in ("name", "model", "tools", "system", "role", "temperature")}

    for url, values in [(setup, whole), (setup, basic), (case, form_values(client.get(case)))]:
        assert client.post(url, values).status_code == 302
        assert api.ok(f"trials/{trial['id']}")["plan"] == trial["plan"]
