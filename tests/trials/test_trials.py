import pytest

from tests.support.api import Chat
from tests.support.forms import form_values, invalid_fields
from tests.support.replies import chat
from tests.support.servers import wait_for
from tests.support.service import Service, as_events
from tests.support.trials import CALLS_LOOK, OSLO, body

pytestmark = pytest.mark.postgres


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
    for case in trial.plan.cases:
        url = f"{trial.get_absolute_url()}cases/{case.id}/"
        assert client.post(url, form_values(client.get(url))).status_code == 302
    assert workspace.trials.get().plan == trial.plan

    assert invalid_fields(client.post(url, form_values(client.get(url)) | {"checks-1-rounds": ""})) == [
        "checks-1-rounds"
    ]


def test_a_set_up_and_a_case_open_and_save_unchanged(api, client):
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

    for part in ("setups", "cases"):
        url = f"/trials/{trial['id']}/{part}/{trial['plan'][part][0]['id']}/"
        assert client.post(url, form_values(client.get(url))).status_code == 302
        assert api.ok(f"trials/{trial['id']}")["plan"] == trial["plan"]
