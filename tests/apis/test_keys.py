import os
import re
import subprocess

import pytest

from tests.support.proxy import Proxy, name_proxies
from tools_app.apis.keys import key_variable_for, server_variable
from tools_app.loop.setup import ModelSpec


def variable(base_url, api="openai-chat"):
    return key_variable_for(ModelSpec(name="", api=api, base_url=base_url))


@pytest.mark.parametrize(
    ("base_url", "name"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("", "OPENAI_API_KEY"),
        ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
        ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
        ("https://llm.example.test/v1", "MODEL_API_KEY_LLM_EXAMPLE_TEST_3F45E612"),
        ("http://127.0.0.1:11434/v1", ""),
        ("http://localhost:1234/v1", ""),
        ("http://192.168.1.20:8000/v1", ""),
        ("http://gpu-box:8000/v1", ""),
        ("http://[broken", ""),
    ],
)
def test_the_variable_of_a_model_in_a_log(base_url, name):
    assert variable(base_url) == name


def test_a_model_with_no_server_has_no_variable():
    assert variable("", api="scripted") == variable("", api="manual") == ""


def test_servers_that_look_alike_share_no_variable_with_each_other_or_a_vendor():
    hosts = [
        "a-b.test",
        "a.b.test",
        "a.b.test:8443",
        "a.b.test/team",
        "api.openai.com.test",
        "$(x).test",
        "例.test",
    ]
    urls = [*(f"https://{host}/v1" for host in hosts), "http://api.openai.com/v1"]

    names = set(map(server_variable, urls))

    assert len(names) == len(urls)
    assert all(re.fullmatch(r"MODEL_API_KEY_[A-Z0-9_]+", name) for name in names)


def test_a_trial_file_names_one_variable_a_server_and_none_without_a_key(api):
    other = {"base_url": f"{api.service.url}/other/v1"}
    models = [api.model(), api.model(model="n"), api.model(**other), api.model(api_key=None)]
    plan = {"setups": [{"model": each["id"], "tools": []} for each in models], "cases": [{"message": "Hi"}]}

    text = api.get(f"trials/{api.ok('trials', plan)['id']}/export").text

    first, same, second = re.findall(r"key_env: (\w+)", text)
    assert first == same != second


@pytest.mark.parametrize("host", ["llm-example.test", "llm.example.test.", "ïllm.example.test"])
def test_no_path_gives_a_look_alike_host_the_variable_of_another(host):
    assert re.fullmatch(r"MODEL_API_KEY_LLM_EXAMPLE_TEST_[0-9A-F]{20}", server_variable(f"https://{host}/v1"))


def test_curl_reads_the_servers_own_variable_and_never_another_vendors(api, monkeypatch):
    url = "http://model.test/v1?api-version=1"
    with Proxy(api.service) as proxy:
        name_proxies(monkeypatch, HTTP_PROXY=proxy.address)
        session = api.chat(model=api.model(base_url=url)["id"])
        path = f"{session.path}/steps/{session.turn().of('request')[0]['seq']}/translation"
        curl = api.ok(f"{path}?api=openai-chat")["curl"]
        env = {"PATH": os.environ["PATH"], "http_proxy": proxy.address, "OPENAI_API_KEY": "openais"}
        for keys in ({variable(url): "own", "API_KEY": "typed"}, {"API_KEY": "typed"}):
            subprocess.run(["sh", "-c", curl], env=env | keys, check=True, capture_output=True)

    assert [
        (asked.headers["authorization"], asked.headers["api-key"]) for asked in api.service.asked[1:]
    ] == [
        ("Bearer own", "own"),
        ("Bearer typed", "typed"),
    ]
    assert "ANTHROPIC_API_KEY" in api.ok(f"{path}?api=anthropic")["curl"]
