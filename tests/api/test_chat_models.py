import pytest

from tests.support.api import KEY
from tests.support.replies import APIS, chat, reply
from tests.support.service import Answer, as_json
from tools_app.models import ChatModel


def test_a_key_is_encrypted_and_never_given_back(api):
    model = api.model()

    assert model["has_key"]
    assert KEY not in api.get("models").text + api.get(f"{api.site}/models/{model['id']}/").text
    assert KEY not in str(ChatModel.objects.values().get(id=model["id"]))


def test_a_saved_key_stays_with_its_url(api):
    model = api.model()
    path, body = f"models/{model['id']}", {key: model[key] for key in ("name", "api", "base_url", "model")}

    assert api.ok(path, body | {"model": "other"}, "PUT")["has_key"]
    moved = api.put(path, json=body | {"base_url": f"{api.service.url}/elsewhere"})
    assert (moved.status_code, moved.json()["message"]) == (
        422,
        "The URL has changed, so enter the key again.",
    )
    assert not api.ok(path, body | {"api_key": ""}, "PUT")["has_key"]


def test_a_key_is_read_from_the_environment_only_when_named(api, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")

    for key_env in (None, "OPENAI_API_KEY"):
        api.chat(model=api.model(api_key=None, key_env=key_env)["id"]).turn()
    missing = api.chat(model=api.model(api_key=None, key_env="NOT_SET")["id"]).turn().last

    assert [asked.headers["authorization"] for asked in api.service.asked] == [
        None,
        "Bearer sk-from-the-environment",
    ]
    assert "NOT_SET" in missing["message"]


def test_a_key_sealed_under_another_secret_asks_to_be_entered_again(api, settings):
    session = api.chat()
    settings.SECRET_KEY = "replaced"

    assert "Enter it again" in session.turn().last["message"]


@pytest.mark.parametrize("dialect", APIS)
def test_the_test_button_makes_a_real_tool_call(api, dialect):
    api.service.answers.append(reply(dialect, ("get_weather", {"city": "Oslo"})))

    assert api.ok(f"models/{api.model(dialect)['id']}/test", {})["fault"] is None
    assert b"get_weather" in api.service.asked[0].body


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (as_json({"error": {"message": "Incorrect API key"}}, 401), "key"),
        (
            as_json({"error": {"message": "Not valid", "details": [{"reason": "API_KEY_INVALID"}]}}, 400),
            "key",
        ),
        (Answer([b"404 page not found"], 404, {}), "url"),
        (as_json({"detail": "Not Found"}, 404), "url"),
        (as_json({"error": {"message": "The model `m` does not exist"}}, 404), "model"),
        (as_json({"error": {"message": "The model `llama-tool-use` does not exist"}}, 404), "model"),
        (as_json({"error": "model m does not support tools"}, 400), "tools"),
        (
            as_json({"error": {"message": "The API deployment for this resource does not exist."}}, 404),
            "model",
        ),
        (as_json({"message": "Route POST:/v1beta/models/m not found"}, 404), "url"),
        (as_json({"error": {"message": "No", "code": "invalid_api_key"}}, 403), "key"),
        (chat(text="It is sunny."), "tools"),
        (as_json({"error": {"code": "insufficient_quota"}}, 429), "quota"),
    ],
)
def test_the_test_button_says_what_is_wrong(api, answer, fault):
    api.service.answers.append(answer)

    assert api.ok(f"models/{api.model()['id']}/test", {})["fault"] == fault


@pytest.mark.parametrize(
    ("dialect", "listing", "path"),
    [
        ("openai-chat", {"data": [{"id": "b"}, {"id": "a"}]}, "/v1/models"),
        ("anthropic", {"data": [{"id": "b"}, {"id": "a"}]}, "/v1/models?limit=1000"),
        (
            "gemini",
            {
                "models": [
                    {"name": "models/b"},
                    {"name": "models/a"},
                    {"name": "models/e", "supportedGenerationMethods": ["embedContent"]},
                ]
            },
            "/v1beta/models?pageSize=1000",
        ),
    ],
)
def test_models_are_listed_by_the_server_itself(api, dialect, listing, path):
    api.service.answers.append(as_json(listing))

    assert api.ok(f"models/{api.model(dialect)['id']}/available")["items"] == ["a", "b"]
    assert api.service.asked[0].path == path


def test_a_variable_follows_a_new_url_only_when_it_is_named_again(api):
    model = api.model(api_key=None, key_env="MY_KEY")
    path, moved = f"models/{model['id']}", model | {"base_url": f"{api.service.url}/elsewhere"}

    assert "name the variable MY_KEY again" in api.put(path, json=moved | {"key_env": None}).json()["message"]
    assert api.ok(path, moved, "PUT") == moved


def test_a_secret_header_is_kept_by_its_placeholder_and_stays_with_its_url(api):
    model = api.model(api_key=None, headers={"X-One": "first", "X-Two": "second"})
    path = f"models/{model['id']}"

    api.ok(path, model | {"headers": None}, "PUT")
    api.ok(path, model | {"headers": {"x-one": "[secret]", "X-Three": "third"}}, "PUT")
    moved = api.put(path, json=model | {"headers": None, "base_url": f"{api.service.url}/elsewhere"})
    api.chat(model=model["id"]).turn()

    assert moved.json()["message"] == "The URL has changed, so enter the value of x-one again."
    assert [api.service.asked[0].headers[name] for name in ("x-one", "x-two", "x-three")] == [
        "first",
        None,
        "third",
    ]
    assert api.ok(path, {"name": "Mine", "api": "scripted"}, "PUT")["headers"] == {}


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"base_url": f"https://a.test/v1?api-version=1&key={KEY}"}, "a key belongs"),
        ({"base_url": f"https://a.test/v1?subscription-key={KEY}"}, "a key belongs"),
        ({"base_url": "https://a.test/v1#top"}, "#"),
        ({"headers": {f"X-Key {KEY}": "a"}}, "one word"),
        ({"headers": {"Host": "a.test"}}, "not Host"),
        ({"headers": {"X-Key": f"{KEY}\nX-More: 1"}}, "line break"),
        ({"headers": {"X-Key": " "}}, "empty"),
        ({"headers": {"X-Key": "[secret]"}}, "No value is saved"),
        ({"headers": {"X-Key": "a", "x-key": "b"}}, "same name"),
        ({"headers": {f"X-{number}": "a" for number in range(21)}}, "at most 20"),
    ],
)
def test_a_bad_url_or_header_is_refused_without_repeating_it(api, fields, told):
    response = api.post("models", json={"name": "Mine", "api": "openai-chat", "model": "m"} | fields)

    assert (response.status_code, told in response.json()["message"], KEY in response.text) == (
        422,
        True,
        False,
    )
