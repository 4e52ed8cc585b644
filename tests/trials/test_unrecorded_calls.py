"""Runs that make a call for which their case has no result."""

from xml.etree import ElementTree

import pytest

from tests.support.replies import chat
from tests.support.trials import CALLS_LOOK, OSLO, body
from tools_app.models import Batch
from tools_app.transfer import failed_runs
from tools_app.trials.files import junit
from tools_app.trials.results.verdict import TrialVerdict

SAYS_16 = {"kind": "answer_contains", "text": "16"}
RECORDED = {"recorded": [{"tool": "look", "arguments": {"city": "Oslo"}, "result": "16"}]}
ELSEWHERE = ("look", {"city": "Oslo, Norway"})
GOOD, LOST = [chat(OSLO), chat(text="It is 16.")], [chat(ELSEWHERE), chat(text="I cannot say.")]


def counts(trial):
    [result] = trial["results"]
    return result["passed"], result["runs"], result["not_recorded"], trial["verdict"]


def test_a_run_that_fails_after_one_is_left_out_and_one_that_recovers_counts(api):
    api.service.answers += [*LOST, chat(ELSEWHERE), *GOOD, *GOOD]

    trial = api.ok("trials", body(api, SAYS_16, case=RECORDED, repeat=3))

    assert counts(trial) == (2, 2, 1, "passed")
    assert [trial["results"][0][key] for key in ("provider_failures", "with_unrecorded_calls")] == [0, 2]
    assert TrialVerdict(Batch.objects.get().grid()).reason.endswith(
        "could not be judged: 1 of 3 runs of openai-chat."
    )


def test_when_most_do_every_report_says_that_nothing_was_judged(api, client, tmp_path):
    api.service.answers += [*LOST, *LOST, *GOOD]

    trial = api.ok("trials", body(api, SAYS_16, case=RECORDED, repeat=3))

    batch = Batch.objects.get()
    error = ElementTree.fromstring(junit.write("t", batch.grid(), 1)).find("*/testcase/error")
    assert counts(trial) == (1, 1, 2, "error")
    assert error.text == '2× not recorded: look {"city":"Oslo, Norway"}'
    assert (
        "Most runs of a case failed after a call that was not" in client.get(f"/trials/{trial['id']}/").text
    )
    assert failed_runs.save(batch, TrialVerdict(batch.grid()), tmp_path, "t") == 0


@pytest.mark.parametrize(
    "check", [{"kind": "never_calls", "tool": "look"}, {"kind": "max_rounds", "rounds": 1}], ids=str
)
def test_a_run_that_had_failed_before_it_read_the_error_counts(api, check):
    api.service.answers += [*LOST, chat(text="Hello.")]

    assert counts(api.ok("trials", body(api, check, case=RECORDED, repeat=2))) == (1, 2, 0, "failed")


def test_a_forbidden_call_that_only_follows_the_error_is_left_out(api):
    api.service.answers += [chat(ELSEWHERE), chat(("pay", {})), chat(text="Paid.")]

    trial = api.ok("trials", body(api, {"kind": "never_calls", "tool": "pay"}, case=RECORDED))

    assert counts(trial) == (0, 0, 1, "error")


def test_a_turn_of_one_request_never_reads_the_error(api):
    api.service.answers += [chat(ELSEWHERE)]
    plan = body(api, CALLS_LOOK | {"arguments": {"city": "Oslo"}}, case={"recorded": []})
    plan["setups"][0]["settings"]["max_rounds"] = 1

    assert counts(api.ok("trials", plan)) == (0, 1, 0, "failed")
