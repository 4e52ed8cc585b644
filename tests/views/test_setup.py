import re

from tests.support.forms import form_values
from tests.support.replies import chat
from tools_app.timeline.windows import STEPS_SHOWN


def test_a_whole_stale_form_changes_only_what_was_changed_in_it(client, api):
    session = api.chat(identity={"role": "boss"})
    stale = form_values(client.get(f"/{session.path}/"))
    session.change(identity={"role": "agent"}, settings={"temperature": 1})

    client.post(f"/{session.path}/setup/", stale | {"system": "Mine."})

    setup = session.turn().of("request")[0]["setup"]
    assert (setup["identity"]["role"], setup["settings"]["temperature"], setup["system"]) == (
        "agent",
        1,
        "Mine.",
    )


def test_a_request_says_what_changed_also_at_the_top_of_a_window(client, api):
    tool = api.mock("look", description="Old words.")
    session = api.chat(tool)
    session.turn()
    api.ok(f"tools/{tool['id']}", tool | {"description": "New words."}, "PUT")
    session.change(identity={"role": "boss"}, tools=[tool["id"], api.mock("more")["id"]])
    seq = session.turn().of("request")[0]["seq"]
    while session.turn().last["seq"] < STEPS_SHOWN + 4:
        pass

    assert re.findall("changed: ([^<]+)", client.get(f"/{session.path}/").text) == ["look, more added, role"]
    assert re.search(
        "(?s)description.*<del>Old</del><ins>New</ins> words",
        client.get(f"/{session.path}/steps/{seq}/").text,
    )


def test_the_setup_offers_the_efforts_of_its_api_and_warns_of_strict_mode(client, api):
    session = api.chat(api.ok("tools")["items"][0], api="anthropic")
    page = client.get(f"/{session.path}/").text
    assert ('value="high"' in page, 'value="minimal"' in page, "strict mode" in page) == (True, False, False)

    session.change(model=api.model()["id"], settings={"strict": True})
    assert re.search("strict mode.*get_weather", client.get(f"/{session.path}/").text)


def test_a_forks_inherited_requests_do_not_count_against_its_limit(api):
    original = api.chat(api.mock("look"), settings={"max_rounds": 2})
    done = original.turn(chat(("look", {})), chat(("look", {})))
    assert done.last["error"] == "max_rounds"

    fork = original.fork(done.of("tool_result")[-1], *[chat(("look", {}))] * 2).read()

    assert (len(fork.of("request")), fork.last["error"]) == (4, "max_rounds")


def test_a_deleted_model_can_be_saved_anew_and_anothers_cannot(client, api, outsider):
    model = api.model()
    page = f"/models/{model['id']}/"
    typed = form_values(client.get(page)) | {"name": "Kept"}
    api.delete(f"models/{model['id']}")

    warned = client.post(page, typed)
    client.post(page, form_values(warned))

    assert "deleted elsewhere" in warned.text
    assert api.ok("models")["items"][-1]["name"] == "Kept"
    assert client.post(f"/models/{outsider.chat_models.create(name='x').id}/", typed).status_code == 404
