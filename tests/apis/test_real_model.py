"""Opt in with `make test-real REAL_MODEL_URL=http://127.0.0.1:8080`."""

import os

import pytest

pytestmark = pytest.mark.real_model


@pytest.mark.parametrize(
    "dialect", os.environ.get("REAL_MODEL_APIS", "openai-chat openai-responses anthropic").split()
)
def test_a_real_model_completes_a_tool_turn(api, workspace, dialect):
    assert "REAL_MODEL_URL" in os.environ, "Set REAL_MODEL_URL to the server's address, without /v1."
    api.timeout = 300
    base_url = os.environ["REAL_MODEL_URL"].rstrip("/") + ("/v1" if dialect.startswith("openai") else "")
    model = api.model(dialect, base_url=base_url, api_key=os.environ.get("REAL_MODEL_KEY", ""))
    name = os.environ.get("REAL_MODEL_NAME") or api.ok(f"models/{model['id']}/available")["items"][0]
    api.ok(f"models/{model['id']}", model | {"model": name}, "PUT")
    session = api.demo(model=model["id"], tools=[str(workspace.tools.get(name="get_weather").id)])

    done = session.turn(text="What is the weather in Seattle?")

    assert done.values[0]["city"] == "Seattle"
    assert done.last["kind"] == "final_answer"
    result = done.values[-1]
    assert any(
        str(fact) in done.last["text"].lower() for fact in (result["temperature"], result["conditions"])
    )
