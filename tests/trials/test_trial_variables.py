"""The environment variables that a trial file may read. Nothing here sends a request."""

import json
import re

import pytest

from tools_app.apis.keys import header_variable, server_variable
from tools_app.models import ChatModel
from tools_app.net.outbound import SECRET
from tools_app.refusal import Refusal
from tools_app.trials.files.trial_file import TrialFile
from tools_app.trials.files.variables import check_allowed, with_shared_key

ONE, TWO, OPENAI = "https://one.test/v1", "https://two.test/v1", "https://api.openai.com/v1"


def setup(base_url, key_env="", tools=(), **header_env):
    model = {"api": "openai-chat", "base_url": base_url, "model": "m", "key_env": key_env}
    return {"model": model | {"header_env": header_env}, "tools": list(tools)}


def flags_needed(*setups):
    file = with_shared_key(TrialFile(setups=list(setups)))
    try:
        check_allowed(file, [])
    except Refusal as refusal:
        needed = re.findall(r"--allow-env (\w+)", refusal.message)
        check_allowed(file, needed)
        return needed
    return []


def tool(name, header, kind="http"):
    return {"name": name, "implementation": {"kind": kind, "url": TWO, "headers": {header: SECRET}}}


@pytest.mark.parametrize(
    "own",
    [
        setup(OPENAI, "OPENAI_API_KEY"),
        setup("https://generativelanguage.googleapis.com", "GOOGLE_API_KEY"),
        setup(f"{ONE}/", server_variable(ONE), Team=header_variable(ONE, "Team")),
        setup(ONE),
        {"model": {"api": "scripted", "key_env": "NEVER_READ"}},
    ],
)
def test_a_server_gets_its_own_variables(own):
    assert flags_needed(own) == []


@pytest.mark.parametrize(
    ("foreign", "variable"),
    [
        (setup(OPENAI, "ANTHROPIC_API_KEY"), "ANTHROPIC_API_KEY"),
        (setup(OPENAI, "OPENAI_API_KEY", Team="DATABASE_URL"), "DATABASE_URL"),
        (setup(TWO, server_variable(ONE)), server_variable(ONE)),
        (setup(TWO, Team=header_variable(ONE, "Team")), header_variable(ONE, "Team")),
        (setup(ONE, "MODEL_API_KEY"), "MODEL_API_KEY"),
        (setup("https://anyones.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY"), "AZURE_OPENAI_API_KEY"),
        (setup(ONE, tools=[tool("aws_secret", "Access-Key")]), "AWS_SECRET_ACCESS_KEY"),
        (setup(ONE, tools=[tool("github", "?token")]), "GITHUB_TOKEN"),
        (setup(OPENAI, tools=[tool("openai", "Api-Key", "mcp")]), "OPENAI_API_KEY"),
    ],
)
def test_any_other_variable_must_be_allowed(foreign, variable):
    assert flags_needed(setup(OPENAI, "OPENAI_API_KEY"), foreign) == [variable]


@pytest.mark.parametrize(
    "url",
    [
        "https://api.openai.com.test/v1",
        "https://api-openai.com/v1",
        "http://api.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://one.test/api.openai.com/v1",
        "https://one.test?https://api.openai.com/v1",
    ],
)
def test_a_look_alike_is_not_the_vendor(url):
    assert flags_needed(setup(url, "OPENAI_API_KEY")) == ["OPENAI_API_KEY"]


def test_the_shared_variable_stands_in_for_one_server_only_and_must_be_allowed(monkeypatch):
    one = setup(ONE, server_variable(ONE))
    assert flags_needed(one) == []

    monkeypatch.setenv("MODEL_API_KEY", "shared")
    assert flags_needed(one, one, setup(OPENAI, "OPENAI_API_KEY")) == ["MODEL_API_KEY"]
    assert flags_needed(one, setup(TWO, server_variable(TWO))) == []
    assert flags_needed(one, setup(TWO, server_variable(ONE))) == [server_variable(ONE)]

    monkeypatch.setenv(server_variable(ONE), "own")
    assert flags_needed(one) == []


@pytest.mark.parametrize("route", ["trials/import", "workspace/import"])
def test_an_import_reads_no_variable(api, monkeypatch, route):
    for name in ("SOME_KEY", "LOOK_X_KEY"):
        monkeypatch.setenv(name, "the-hosts-key")
    chosen = setup(ONE, "SOME_KEY", [tool("look", "X-Key")], Team="SOME_KEY")
    file = {"setups": [chosen], "cases": [{"message": "Hi"}]}
    if route == "workspace/import":
        file = api.ok("workspace/export") | {"models": [chosen["model"]], "trials": [json.dumps(file)]}

    assert api.upload(route, json.dumps(file)).is_success

    model = ChatModel.objects.get(base_url=ONE)
    assert (model.api_key(), model.shown_headers) == ("", {})
    look = model.workspace.tools.get(name="look")
    assert look.access_for(look.spec).secrets == {}
