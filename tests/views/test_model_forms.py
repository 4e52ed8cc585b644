import pytest

from tests.support.api import KEY
from tests.support.forms import form_values, invalid_fields, with_rows
from tools_app.forms.calls import read_calls, show_calls

pytestmark = pytest.mark.postgres


def test_the_demo_script_opens_and_saves_unchanged(client, workspace):
    model = workspace.chat_models.get()
    url = model.get_absolute_url()

    assert client.post(url, form_values(client.get(url))).status_code == 302
    assert workspace.chat_models.get().script == model.script


def test_a_reply_that_says_nothing_is_marked(client, workspace):
    url = "/models/new/?preset=scripted"
    values = with_rows(form_values(client.get(url)) | {"name": "Mine"}, "rules", {"phrases": "hello"})

    response = client.post(url, with_rows(values, "rules-0-replies", {"when": "error"}))

    assert invalid_fields(response) == ["rules-0-replies-0-text"]
    assert form_values(response)["rules-0-phrases"] == "hello"


def test_a_preset_needs_only_a_key_and_a_model(client, workspace):
    url = "/models/new/?preset=anthropic"

    client.post(url, form_values(client.get(url)) | {"api_key": f" {KEY} ", "model": "claude"})

    model = workspace.chat_models.last()
    assert (model.name, model.api, model.base_url, model.api_key()) == (
        "claude",
        "anthropic",
        "https://api.anthropic.com",
        KEY,
    )


def test_a_changed_url_needs_the_key_again_even_for_a_test(client, api):
    url = f"/models/{api.model()['id']}/"
    values = form_values(client.get(url)) | {"base_url": f"{api.service.url}/other"}

    assert invalid_fields(client.post(url, values)) == ["api_key"]
    assert (
        client.post(f"{url}test/", values).status_code
        == client.post(f"{url}available/", values).status_code
        == 422
    )
    assert api.service.asked == []


def test_a_typed_key_is_not_sent_back_with_the_errors(client, workspace):
    response = client.post(
        "/models/new/",
        {"api": "gemini", "base_url": "nowhere", "model": "m", "api_key": KEY, "headers": f"X-Key: {KEY}"},
    )

    assert invalid_fields(response) == ["base_url"]
    assert KEY not in response.text


def test_a_key_in_the_environment_is_offered_by_name_and_not_chosen(client, workspace, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)

    response = client.get("/models/new/?preset=groq")

    assert 'data-use-variable="GROQ_API_KEY"' in response.text
    assert KEY not in response.text
    assert form_values(response)["key_env"] == ""


def test_the_url_of_a_model_whose_key_is_a_variable_can_be_corrected(client, api):
    model = api.model(api_key=None, key_env="MY_KEY")
    url, corrected = f"/models/{model['id']}/", {"base_url": f"{api.service.url}/v2"}

    client.post(url, form_values(client.get(url)) | corrected)

    assert api.ok(f"models/{model['id']}") == model | corrected


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ('look {\n  "city": "Oslo"\n}', [("look", '{\n  "city": "Oslo"\n}')]),
        (
            'look\n{"a":\ntrue, "b": [\n1,\nnull\n]}\n\n  ping',
            [("look", '{"a":\ntrue, "b": [\n1,\nnull\n]}'), ("ping", "{}")],
        ),
        ("look{\ncity: Oslo\n}", [("look", "{\ncity: Oslo\n}")]),
        ('look {"a": "{"}\n3d_print {}', [("look", '{"a": "{"}'), ("3d_print", "{}")]),
        ('look {"n":\n{{n}}}\nping', [("look", '{"n":\n{{n}}}'), ("ping", "{}")]),
        (
            'look {"a": "cut\nlook {"a": 1\nping not json',
            [("look", '{"a": "cut'), ("look", '{"a": 1'), ("ping", "not json")],
        ),
    ],
)
def test_a_typed_call_may_run_over_lines_or_be_broken(text, calls):
    read = read_calls(text)

    assert [(call.name, call.arguments) for call in read] == calls
    assert read_calls(show_calls(read)) == read


def test_arguments_with_no_tool_before_them_are_marked(client, workspace):
    url = "/models/new/?preset=scripted"
    values = with_rows(form_values(client.get(url)) | {"name": "Mine"}, "rules", {"phrases": "hello"})

    response = client.post(url, with_rows(values, "rules-0-replies", {"when": "always", "calls": '{"a": 1}'}))

    assert invalid_fields(response) == ["rules-0-replies-0-calls"]
