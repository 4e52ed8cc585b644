"""Trials that were saved before set-ups and cases had ids."""

import re
from pathlib import Path

import pytest

from tests.support.api import Api
from tests.support.servers import ProcessServer, manage, restored
from tests.support.trials import ids_of, points


@pytest.fixture
def old_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "")
    dump = (Path(__file__).parent / "data/trials_without_ids.sql").read_text(encoding="utf-8")
    with restored(home := tmp_path / "home", dump):
        return home


def by_name(api):
    return {each["name"]: api.ok(f"trials/{each['id']}") for each in api.ok("trials")["items"]}


def test_trials_that_were_saved_without_ids_keep_their_history(old_home):
    with ProcessServer(old_home) as server, Api(server.url, None) as api:
        trials = by_name(api)
        resumed = api.ok(f"trials/{trials['Stopped']['id']}/resume", {})
        rerun = api.ok(f"trials/{trials['Edited since']['id']}/run", {})

    since = ["Mine: model", "the case “One”: edited", "the order of the cases"]
    assert {
        name: (t["changed_since_last_run"], t["outdated_by"], points(t)) for name, t in trials.items()
    } == {
        "Unchanged": ([], [], [0, 0]),
        "First deleted": (["Yes: was “Yes (2)”", "the former Yes: deleted"], [], [0]),
        "Model swapped": (["No: model, was “Yes”"], [], [-100]),
        "Edited since": (None, since, [None, None]),
        "Stopped": (None, [], [None]),
    }
    assert [result["setup_id"] for result in trials["Unchanged"]["results"]] == ids_of(
        trials["Unchanged"], "setups"
    )
    assert (resumed["results"][0]["passed"], rerun["changed_since_last_run"], points(rerun)) == (
        2,
        since,
        [-100, None],
    )


def test_a_dump_with_no_ids_can_be_loaded_and_edited(old_home, tmp_path):
    dump, home = tmp_path / "dump.jsonl", tmp_path / "new"
    manage(old_home, "migrate")
    manage(old_home, "dumpdata", "tools_app", "--format", "jsonl", "--output", dump)
    without_ids = re.sub(
        r'(?<=[{,])\\"id\\":\\"[-0-9a-f]{36}\\",(?=\\"(name|message|model)\\":)', "", dump.read_text("utf-8")
    )
    dump.write_text(without_ids, "utf-8")
    manage(home, "migrate")
    manage(home, "loaddata", dump)

    with ProcessServer(home) as server, Api(server.url, None) as api:
        trial = by_name(api)["Unchanged"]
        page = api.get(f"{server.url}/trials/{trial['id']}/cases/{ids_of(trial, 'cases')[0]}/")
        rerun = api.ok(f"trials/{trial['id']}/run", {})

    assert ({result["setup_id"] for result in trial["results"]}, trial["outdated_by"]) == ({None}, [])
    assert (page.status_code, rerun["changed_since_last_run"], points(rerun)) == (200, [], [0, 0])
