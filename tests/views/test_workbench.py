import re

import pytest

from tests.support.api import schema
from tests.support.forms import form_values
from tests.support.replies import APIS, chat
from tests.support.service import as_json

pytestmark = pytest.mark.postgres

HOSTILE = '<script>alert(1)</script><hx-partial hx-target="body">"\'&'


def shown_steps(html):
    return [int(seq) for seq in re.findall(r'data-seq="(\d+)"', html)]


def test_the_first_visit_opens_a_ready_session_and_later_ones_reuse_it(client, workspace):
    page = client.get("/", follow=True)
    client.cookies.clear()
    client.get("/", follow=True)

    assert "What is the weather in Seattle?" in page.text
    assert len(workspace.sessions.get().offered_tools()) == 4


def test_a_new_session_keeps_the_set_up_of_the_current_one(client, api):
    session = api.chat(api.mock("act"), system="Be brief.", identity={"role": "boss"})
    session.turn()
    client.get(f"/{session.path}/")

    new = api.ok(client.post("/sessions/new/").url.strip("/"))

    assert new["steps"] == []
    assert all(new[key] == session.read()[key] for key in ("model", "tools", "system", "identity"))


def test_one_bad_setting_is_named_and_the_others_are_kept(client, api):
    session = api.chat()
    values = form_values(client.get(f"/{session.path}/")) | {
        "system": "Kept",
        "extra_body": "{oops",
    }

    changed = client.post(f"/{session.path}/setup/", values)

    assert "line 1, column 2" in changed.text
    assert session.read()["system"] == "Kept"


def test_every_view_of_every_kind_of_step_renders_hostile_text_as_text(client, api):
    rules = [{"field": "text", "op": "!=", "value": "no", "reason": HOSTILE}]
    write = api.tool(
        "write", schema(text={"type": "string"}), effect="write", rules=rules, description=HOSTILE
    )
    fails = api.tool(
        "fails", source=f"def fails():\n    print({HOSTILE!r})\n    raise ValueError({HOSTILE!r})"
    )
    session = api.chat(
        write,
        fails,
        api.mock("big", HOSTILE * 99, max_result_bytes=200),
        system=HOSTILE,
        settings={"retries": 1},
    )
    calls = [
        (HOSTILE, {}),
        ("write", HOSTILE),
        ("write", {HOSTILE: 1}),
        ("write", {"text": "no"}),
        ("fails", {}),
        ("big", {}),
    ]
    busy = as_json({"error": HOSTILE}, 503, retry_after="0")
    pending = session.turn(
        chat(*calls, *[("write", {"text": HOSTILE})] * 2, text=HOSTILE), busy, busy, text=HOSTILE
    )["pending"]
    pages = [client.get(f"/{session.path}/")]
    session.decide(pending[0], arguments={"text": HOSTILE * 2})
    session.decide(pending[1], approve=False)
    api.service.answers.append(chat(text=HOSTILE))
    session.post("retry")

    views = ["tab=details", "tab=schema", "tab=response", "tab=data", "tab=request"]
    steps = session.read()["steps"]
    pages += [client.get(f"/{session.path}/steps/{step['seq']}/?{view}") for step in steps for view in views]
    pages += [
        client.get(f"/{session.path}/steps/{steps[-1]['seq']}/?tab=request&api={each}") for each in APIS
    ]
    pages += [
        client.get(path) for path in (f"/{session.path}/", "/sessions/", "/tools/", f"/tools/{write['id']}/")
    ]

    assert len({step["kind"] for step in steps}) == 12
    for page in pages:
        assert page.status_code == 200
        assert "<script>alert" not in page.text
        assert "<hx-partial" not in page.text


def test_the_inspector_marks_the_faulty_value_and_the_new_messages(client, api):
    session = api.chat(api.mock("act", parameters=schema(lot={})))
    done = session.turn(chat(("act", {"lot": 2**53 + 1, "admin": True})))

    validation = client.get(f"/{session.path}/steps/{done.of('validation')[0]['seq']}/").text
    request = client.get(f"/{session.path}/steps/{done.of('request')[1]['seq']}/?tab=request").text

    assert re.search(r'<mark class="bad">[^\n]*admin[^\n]*true</span></mark>', validation)
    assert str(2**53 + 1) in validation
    assert request.count('<mark class="new">') == 2


@pytest.mark.parametrize(
    "path",
    [
        "/tools/",
        "/models/",
        "/sessions/",
        "/settings/",
        "/tools/?page=9&q=%00",
        "/models/new/?preset=scripted",
    ],
)
def test_pages_open_in_an_emptied_workspace(client, workspace, path):
    workspace.tools.all().delete()
    workspace.chat_models.all().delete()

    assert client.get(path).status_code == client.get("/", follow=True).status_code == 200
