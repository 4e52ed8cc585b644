"""A credential that a run came across is masked by every way out, and still sent by a rerun."""

import json
import subprocess
import sys
from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.urls import reverse

from tests.support.api import Chat
from tests.support.leaks import leaks_of
from tests.support.pictures import data_url, png
from tests.support.recording import Recorded, model_span
from tests.support.replies import chat
from tests.support.runs import said, used, user
from tools_app.loop.masking import Mask
from tools_app.loop.values import MASK
from tools_app.models import Session

KEY, PASSWORD = "sk-ant-api03-" + "Qx7mT" * 18, "Zx81kqLm2"
ENV = f"ANTHROPIC_API_KEY={KEY}\nDB=postgres://app:{PASSWORD}@db.example/app\nREGION=north"
READ = [user("Check my settings."), *used("read_file", {"path": ".env"}, ENV)]
ANSWER = f"Your database takes {PASSWORD}."


def imported(api):
    return api.imported([*READ, said(ANSWER)])


def recorded(api):
    app = Recorded.on(api)
    app.chat(READ, chat(text=ANSWER))
    return Chat(api, app.only(requests=2)["id"])


def driven(api):
    session = api.chat(api.mock("read_file", {"text": ENV}, effect="write", confirm=False))
    session.turn(chat(("read_file", {})), chat(text=ANSWER), text=f"Is {KEY} in my settings?")
    return session


@pytest.mark.parametrize("run", [imported, recorded, driven])
def test_what_a_tool_read_from_a_settings_file_is_masked_by_every_way_out(api, run):
    session = run(api)

    assert leaks_of(api, session, KEY[13:40], PASSWORD) == []
    assert f"postgres://app:{MASK}@db.example/app" in session.export("json")
    assert [api.ok(f"sessions?q={word}")["count"] for word in (PASSWORD, "north")] == [0, 1]


def test_the_owner_can_reveal_it_and_a_rerun_sends_what_was_sent(api, client):
    session = imported(api)
    client.post(f"/{session.path}/reveal/")

    rerun = session.fork(session.read().of("request")[-1], chat(text=ANSWER), model=api.model()["id"])

    assert PASSWORD in client.get(f"/{session.path}/").text
    assert api.service.asked[-1].json["messages"][-1]["content"] == ENV
    assert PASSWORD not in rerun.export("html")


def test_a_key_that_a_spans_error_quotes_is_masked(api):
    app = Recorded(api)
    app.trace(model_span("a", 0, [user("Hi")], None, error=f"Incorrect API key provided: {KEY}"))
    session = Chat(api, app.only(requests=1)["id"])

    assert f"Incorrect API key provided: {MASK}" in session.export("json")
    assert leaks_of(api, session, KEY[13:40]) == []
    assert KEY not in api.get(f"{api.site}/{app.path}/").text


def test_a_key_that_is_only_in_a_title_a_note_or_the_next_prompt_is_masked_and_survives_an_edit(api):
    session = api.chat()
    session.turn()
    session.change(title=f"With {KEY[:60]}")
    api.put(f"{session.path}/steps/1/note", json={"text": f"Real? {KEY}"})

    assert session.change(title=f"Once with {MASK}")["title"] == f"Once with {KEY[:60]}"
    assert leaks_of(api, session, KEY[13:40]) == []
    session.change(system=f"DB_PASSWORD={PASSWORD}")
    assert PASSWORD not in session.export("json") + session.export("python")


def test_a_key_in_a_part_of_a_request_that_the_log_lacks_is_shown_only_in_its_owners_exact_bytes(api):
    app = Recorded.on(api)
    message = user("Hi") | {"extra": {"debug": KEY}}
    app.chat([message], chat(text="Hello."))
    session = Chat(api, app.only(requests=1)["id"])

    assert leaks_of(api, session, KEY[13:40]) == [f"{session.page}steps/2/wire/"]
    assert json.loads(session.export("json"))["wires"] == {}


def test_a_session_from_before_credentials_were_masked_is_searched_again(api):
    session = imported(api)
    api.ok("sessions?q=north")
    row = Session.objects.get()
    Session.objects.update(mask=Mask(), indexed_mask="")
    row.terms.create(workspace=row.workspace, started=row.created, text=PASSWORD.lower(), seq=1)

    stored = MigrationLoader(connection).project_state().apps
    import_module("tools_app.migrations.0017_masks_find_credentials").outdate_masks(stored, None)

    assert api.ok(f"sessions?q={PASSWORD}")["count"] == 0
    assert PASSWORD not in session.export("json")


def test_a_credential_costs_a_session_none_of_its_pictures(api):
    picture = {"type": "image_url", "image_url": {"url": data_url(png())}}
    session = api.imported([user([{"type": "text", "text": ENV}, picture]), said("Fine.")])

    exported = json.loads(session.export("json"))

    [picture_id] = exported["pictures"]
    assert api.get(f"{session.page}pictures/{picture_id}/").content == png()
    assert PASSWORD not in str(exported)


def test_a_trial_file_holds_no_credential_of_its_cases(api):
    case = {"message": f"Use {KEY}", "recorded": [{"tool": "read_file", "arguments": {}, "result": ENV}]}
    trial = api.ok(
        "trials?wait=false", {"setups": [{"model": api.model()["id"], "tools": []}], "cases": [case]}
    )

    file = api.get(f"trials/{trial['id']}/export").text

    assert [text in file for text in (KEY, PASSWORD, "REGION=north")] == [False, False, True]


def test_a_shared_list_a_rooms_screen_and_an_export_of_many_hold_none(api, settings):
    settings.PLAYGROUND_SHARED = True
    session, code = imported(api), api.ok("rooms", {})["code"]
    link = api.ok("links", {"sessions": [session.id]})["url"]
    api.ok(f"rooms/{code}/screen", {"session": session.id}, "PUT")

    texts = [
        api.get(f"{link}{session.id}/").text,
        api.get(api.site + reverse("screen", args=[code])).text,
        api.post("sessions/export", json={"sessions": [session.id]}).text,
    ]

    assert [(f"takes {MASK}" in text, PASSWORD in text) for text in texts] == [(True, False)] * 3


def test_a_failed_run_that_ci_keeps_holds_none(api, tmp_path):
    api.service.otherwise = chat(text=ENV)
    model = {"api": "openai-chat", "base_url": f"{api.service.url}/v1", "model": "m"}
    case = {"message": "Hi", "checks": [{"kind": "answer_contains", "text": "south"}]}
    trial = {"format": "tool-playground/trial", "version": 1, "name": "t", "repeat": 1, "cases": [case]}
    (tmp_path / "t.yaml").write_text(json.dumps(trial | {"setups": [{"model": model, "tools": []}]}))
    options = ["--save-failures", tmp_path / "kept", "--junit", tmp_path / "junit.xml"]

    done = subprocess.run(
        [sys.executable, "manage.py", "trial", tmp_path / "t.yaml", *options], capture_output=True, text=True
    )

    [kept] = (tmp_path / "kept").iterdir()
    assert "REGION=north" in kept.read_text()
    assert KEY[13:40] not in kept.read_text() + (tmp_path / "junit.xml").read_text() + done.stdout
