"""A trial that is edited between runs, or whose library is edited during one."""

import pytest

from tests.support.api import KEY, Chat
from tests.support.replies import chat
from tests.support.servers import wait_for
from tests.support.service import Service, as_events, as_json
from tests.support.trials import ids_of, points

pytestmark = pytest.mark.postgres


def saying(text, delay_ms=0):
    return {"delay_ms": delay_ms, "rules": [{"phrases": ["*"], "replies": [{"text": text}]}]}


def scripted(api, text, delay_ms=0):
    return api.ok("models", {"name": text, "api": "scripted", "script": saying(text, delay_ms)})


def case(message, text="Yes"):
    return {"message": message, "checks": [{"kind": "answer_contains", "text": text}]}


class Edited:
    """Two unnamed set-ups, on a model that passes and on one that fails, and two cases. It has run once."""

    def __init__(self, api):
        self.api, self.yes, self.no, self.tools = api, scripted(api, "Yes"), scripted(api, "No"), []
        self.tools += [api.mock("look"), api.mock("find")]
        tools = [tool["id"] for tool in self.tools]
        self.body = {
            "name": "Mine",
            "setups": [{"model": model["id"], "tools": tools} for model in (self.yes, self.no)],
            "cases": [case("One"), case("Two")],
        }
        self.first = api.ok("trials", self.body)
        self.path = f"trials/{self.first['id']}"
        self.plan = api.ok(self.path)["plan"]
        self.setups, self.cases = self.plan["setups"], self.plan["cases"]

    def put(self, kind, row, **fields):
        self.api.ok(f"{kind}/{row['id']}", row | fields, "PUT")


@pytest.fixture
def trial(api):
    return Edited(api)


SAME = [0, 0, 0, 0]
EDITS = {
    "nothing": (lambda t: None, [], SAME),
    "a set-up is added": (
        lambda t: t.setups.insert(0, {"name": "New", "model": t.no["id"]}),
        ["New: added"],
        [None, None, *SAME],
    ),
    "a set-up is deleted": (lambda t: t.setups.pop(0), ["Yes: deleted"], [0, 0]),
    "a set-up is renamed": (lambda t: t.setups[0].update(name="Ours"), ["Ours: was “Yes”"], SAME),
    "the set-ups change places": (lambda t: t.setups.reverse(), ["the order of the set-ups"], SAME),
    "a model is swapped": (
        lambda t: t.setups[1].update(model=t.yes["id"]),
        ["Yes (2): model, was “No”"],
        [0, 0, 100, 100],
    ),
    "a script is edited": (
        lambda t: t.put("models", t.yes, script=saying("No")),
        ["Yes: script"],
        [-100, -100, 0, 0],
    ),
    "a tool is edited": (
        lambda t: t.put("tools", t.tools[0], description="New."),
        ["Yes: look", "No: look"],
        SAME,
    ),
    "a tool is unticked": (lambda t: t.setups[0]["tools"].pop(), ["Yes: find removed"], SAME),
    "the tools change places": (
        lambda t: t.setups[0]["tools"].reverse(),
        ["Yes: the order of the tools"],
        SAME,
    ),
    "a setting is changed": (
        lambda t: t.setups[1]["settings"].update(tool_choice="none"),
        ["No: tool choice"],
        SAME,
    ),
    "a case is edited": (
        lambda t: t.cases[0].update(case("One", "No")),
        ["the case “One”: edited"],
        [None, 0, None, 0],
    ),
    "a case is deleted": (lambda t: t.cases.pop(0), ["the case “One”: deleted"], [0, 0]),
    "a case is added": (
        lambda t: t.cases.insert(0, case("New")),
        ["the case “New”: added"],
        [None, 0, 0] * 2,
    ),
    "the options": (
        lambda t: t.plan.update(repeat=2, real_writes=True),
        ["repeats from 1 to 2", "real writes on"],
        SAME,
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_outdates_the_grid_and_the_next_run_names_it(api, trial, edit):
    change, told, compared = EDITS[edit]
    change(trial)

    edited = api.ok(trial.path, trial.plan, "PUT")
    rerun = api.ok(f"{trial.path}/run", {})

    assert (edited["outdated_by"], edited["results"]) == (told, trial.first["results"])
    assert (rerun["changed_since_last_run"], rerun["outdated_by"], points(rerun)) == (told, [], compared)


def test_deleting_one_of_two_set_ups_on_one_model_is_no_regression(api):
    model, tool = api.model()["id"], api.mock("look")["id"]
    api.service.otherwise = lambda asked: chat(text="Yes" if asked.json.get("tools") else "No")
    setups = [{"model": model, "tools": tools} for tools in ([tool], [])]
    path = "trials/" + api.ok("trials", {"setups": setups, "cases": [case("One")]})["id"]

    api.ok(path, {"setups": setups[1:], "cases": [case("One")]}, "PUT")

    assert points(api.ok(f"{path}/run", {})) == [0]


def test_a_total_says_when_it_compares_only_some_cases(api, client, trial):
    trial.cases[0].update(case("One", "No"))
    trial.put("models", trial.yes, script=saying("No"))
    api.ok(trial.path, trial.plan, "PUT")

    api.ok(f"{trial.path}/run", {})

    assert "-100 points since the last run, on the 1 comparable case:" in client.get(f"/{trial.path}/").text


def test_a_grid_whose_tool_is_gone_says_so(api, trial):
    api.delete(f"tools/{trial.tools[0]['id']}")

    assert "A tool of the set-up “Yes” is not in the library" in api.ok(trial.path)["outdated_by"][0]


@pytest.mark.parametrize(
    "sent", [lambda t: t.first, lambda t: t.plan, lambda t: t.body], ids=["all", "plan", "no ids"]
)
def test_a_put_that_changes_nothing_keeps_the_ids_and_the_name(api, trial, sent):
    assert api.ok(trial.path, sent(trial), "PUT") == trial.first


def test_a_put_without_ids_finds_what_was_moved_and_edited(api, trial):
    (yes, no), other = trial.body["setups"], scripted(api, "Other")["id"]
    setups = [no | {"system": "Edited."}, {"name": "New", "model": other}, yes | {"model": other}]

    put = api.ok(trial.path, {"setups": setups, "cases": [case("Two", "No"), case("One")]}, "PUT")

    first, second = ids_of(trial.first, "setups")
    assert ids_of(put, "setups")[::2] == [second, first]
    assert ids_of(put, "setups")[1] not in (first, second)
    assert ids_of(put, "cases") == ids_of(trial.first, "cases")[::-1]


def test_a_copy_that_brings_its_originals_id_gets_its_own(api, trial):
    trial.setups.insert(0, trial.setups[0] | {"system": "A variant."})

    new, *old = ids_of(api.ok(trial.path, trial.plan, "PUT"), "setups")

    assert (old, new in old) == (ids_of(trial.first, "setups"), False)


def test_results_and_attempts_name_their_set_up_and_case_by_place_and_by_id(api, trial):
    for each in [*trial.first["results"], *api.ok(f"{trial.path}/attempts")["items"]]:
        assert (each["setup_id"], each["case_id"]) == (
            trial.setups[each["setup"]]["id"],
            trial.cases[each["case"]]["id"],
        )


def started(api, model, tools=()):
    plan = {"setups": [{"model": model["id"], "tools": list(tools)}], "cases": [case("One")]}
    return "trials/" + api.ok("trials?wait=false", plan | {"repeat": 3, "concurrency": 1})["id"]


def held_at_its_first_request(api, model, *calls, tools=()):
    gate = api.service.gate()
    api.service.answers.append(as_events(gate, *chat(*calls, text="Yes").chunks))
    api.service.otherwise = chat(*calls, text="Yes")
    path = started(api, model, tools)
    wait_for(lambda: api.service.asked)
    return path, gate


def counts_when_done(api, path):
    wait_for(lambda: api.ok(path)["status"] == "done")
    [result] = api.ok(path)["results"]
    return result["passed"], result["runs"], result["provider_failures"]


@pytest.mark.parametrize("event", ["edited", "deleted", "made a server"])
def test_a_resumed_run_keeps_its_script(api, event):
    model = scripted(api, "Yes", delay_ms=200)
    path = started(api, model)
    assert api.ok(f"{path}/stop", {})["status"] == "stopped"
    if event == "deleted":
        api.delete(f"models/{model['id']}")
    else:
        server = {"name": "S", "api": "openai-chat", "base_url": api.service.url, "model": "m"}
        api.ok(
            f"models/{model['id']}", model | {"script": saying("No")} if event == "edited" else server, "PUT"
        )

    resumed = api.ok(f"{path}/resume", {})

    assert (counts_when_done(api, path), api.service.asked, len(resumed["outdated_by"])) == ((3, 3, 0), [], 1)


def test_a_run_keeps_its_models_name_and_takes_a_new_key_for_the_same_server(api):
    model = api.model()
    path, gate = held_at_its_first_request(api, model)

    api.ok(f"models/{model['id']}", model | {"model": "other", "api_key": "sk-renewed"}, "PUT")
    gate.set()

    assert counts_when_done(api, path) == (3, 3, 0)
    sent = [(asked.json["model"], asked.headers["authorization"]) for asked in api.service.asked]
    assert sent == [("m", f"Bearer {KEY}"), ("m", "Bearer sk-renewed"), ("m", "Bearer sk-renewed")]


@pytest.mark.parametrize(
    ("event", "told"), [("moved", "pointed at another server"), ("deleted", "was deleted")]
)
def test_a_run_does_not_go_on_with_a_model_that_is_no_longer_there(api, event, told):
    model = api.model()
    path, gate = held_at_its_first_request(api, model)
    with Service() as other:
        if event == "moved":
            api.ok(f"models/{model['id']}", model | {"base_url": other.url, "api_key": "sk-other"}, "PUT")
        else:
            api.delete(f"models/{model['id']}")
        gate.set()

        assert (counts_when_done(api, path), len(api.service.asked), other.asked) == ((1, 1, 2), 1, [])
    assert told in api.ok(f"{path}/attempts")["items"][-1]["report"]["failure"]
    assert api.ok(path)["verdict"] == "error"


def test_resume_is_refused_until_the_model_is_back_at_its_server(api):
    model = api.model()
    path, _ = held_at_its_first_request(api, model)
    api.ok(f"{path}/stop", {})
    api.ok(
        f"models/{model['id']}",
        model | {"base_url": f"{api.service.url}/other", "api_key": "sk-other"},
        "PUT",
    )

    refused = api.post(f"{path}/resume")

    assert (refused.status_code, api.ok(path)["status"], len(api.service.asked)) == (409, "stopped", 1)
    api.ok(f"models/{model['id']}", model | {"api_key": KEY}, "PUT")
    assert api.ok(f"{path}/resume", {})["results"][0]["passed"] == 3


def test_the_page_says_which_run_it_shows_and_which_it_compares_with(api, client, workspace, trial):
    trial.put("models", trial.yes, script=saying("Yes", delay_ms=5000))
    api.ok(f"{trial.path}/run?wait=false", {})
    api.ok(f"{trial.path}/stop", {})
    trial.put("models", trial.yes)

    api.ok(f"{trial.path}/run", {})

    latest, _, first = (
        client.get(run.get_absolute_url()).text for run in workspace.trials.get(name="Mine").batches.all()
    )
    assert "Changed since the last finished run: nothing." in latest
    assert ["This is an earlier run" in page for page in (latest, first)] == [False, True]


def test_a_tool_that_loses_its_secret_in_mid_run_is_not_held_against_the_model(api):
    with Service() as shop:
        shop.otherwise = as_json({})
        tool = api.tool(
            "look", implementation={"kind": "http", "url": shop.url, "headers": {"X-Key": "a-secret"}}
        )
        path, gate = held_at_its_first_request(api, api.model(), ("look", {}), tools=[tool["id"]])

        api.delete(f"tools/{tool['id']}")
        gate.set()

        assert (counts_when_done(api, path), shop.asked) == ((0, 0, 3), [])


def test_a_finished_runs_session_goes_on_with_the_model_that_a_person_chooses(api, trial):
    session = Chat(api, api.ok(f"{trial.path}/attempts")["items"][0]["session"])

    session.change(model=trial.no["id"])

    assert session.turn().last["text"] == "No"
