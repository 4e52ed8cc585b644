import pytest

from tests.support.forms import form_values

pytestmark = pytest.mark.postgres


@pytest.fixture
def editors(workspace):
    trial = workspace.trials.get()
    server = workspace.chat_models.create(
        name="m", model="m", api="openai-chat", base_url="http://127.0.0.1:1"
    )
    return {
        "tool": (workspace.tools.first().get_absolute_url(), "description"),
        "script": (workspace.chat_models.get(is_example=True).get_absolute_url(), "name"),
        "server": (server.get_absolute_url(), "name"),
        "case": (f"{trial.get_absolute_url()}cases/{trial.plan.cases[0].id}/", "message"),
        "set-up": (f"{trial.get_absolute_url()}setups/{trial.plan.setups[0].id}/", "name"),
    }


@pytest.mark.parametrize("editor", ["tool", "script", "server", "case", "set-up"])
def test_a_stale_editor_is_warned_once_and_keeps_what_was_typed(client, editors, editor):
    page, field = editors[editor]
    opened = form_values(client.get(page))
    assert client.post(page, opened | {field: "First"}).status_code == 302

    warned = client.post(page, opened | {field: "Second"})

    assert "changed elsewhere" in warned.text
    assert form_values(client.get(page))[field] == "First"
    assert client.post(page, form_values(warned)).status_code == 302
    assert form_values(client.get(page))[field] == "Second"


@pytest.mark.parametrize(("editor", "part"), [("case", "cases"), ("set-up", "setups")])
def test_a_part_is_saved_and_deleted_where_it_has_moved_to(client, workspace, editors, editor, part):
    trial, field = workspace.trials.get(), editors[editor][1]
    _, second, *rest = getattr(trial.plan, part)
    page = f"{trial.get_absolute_url()}{part}/{second.id}/"
    opened = form_values(client.get(page)) | {"tools": getattr(second, "tools", [])}
    client.post(f"{editors[editor][0]}delete/")

    assert client.post(page, opened | {field: "Moved"}).status_code == 302
    assert getattr(workspace.trials.get().plan, part) == [second.model_copy(update={field: "Moved"}), *rest]
    assert client.post(f"{page}delete/", opened).status_code == 409
    assert [client.post(f"{page}delete/").status_code for _ in range(2)] == [302, 302]
    assert getattr(workspace.trials.get().plan, part) == rest
    assert "has been deleted" in client.get(page).text


def test_another_workspace_cannot_reach_a_part_by_its_id(client, workspace, outsider, editors):
    opened = {page: form_values(client.get(page)) for page, _ in (editors["case"], editors["set-up"])}
    workspace.trials.update(workspace=outsider)

    answers = [
        client.post(page + action, values) for page, values in opened.items() for action in ("", "delete/")
    ]

    assert [answer.status_code for answer in answers] == [404] * 4


def test_deleting_what_a_trial_uses_is_warned_of(client, workspace):
    pages = ["/tools/", "/models/"]
    assert all("A trial uses it" in client.get(page).text for page in pages)
    workspace.trials.all().delete()
    assert not any("A trial uses it" in client.get(page).text for page in pages)
