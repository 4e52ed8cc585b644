"""The JSON API, with short words for what the tests do most."""

import json
import os

import httpx2

from tests.support.replies import reply
from tests.support.servers import wait_for

KEY = "sk-a-key-only-for-tests"

# Returns its arguments, and how many times tool code has run in the session.
COUNTER = """
def {name}(**arguments):
    state["runs"] = state.get("runs", 0) + 1
    return dict(arguments, runs=state["runs"])
"""


def schema(*required, **properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def as_host():
    """The header that lets a request to a page or a socket in."""
    return {"authorization": f"Bearer {os.environ['PLAYGROUND_TOKEN']}"}


class Api(httpx2.Client):
    def __init__(self, url, service, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else as_host()
        # It speaks plain HTTP, and loading certificates would take longer than most tests.
        super().__init__(base_url=f"{url}/api/", headers=headers, timeout=30, trust_env=False, verify=False)
        self.site, self.service, self.token = url, service, token

    def ok(self, path, body=None, method=None):
        response = self.request(method or ("GET" if body is None else "POST"), path, json=body)
        assert response.is_success, response.text
        return response.json()

    def tool(self, name, parameters=None, source=None, **fields):
        implementation = {"kind": "python", "source": source or COUNTER.format(name=name)}
        body = {
            "name": name,
            "parameters": parameters or {"type": "object"},
            "implementation": implementation,
        }
        return self.ok("tools", body | fields)

    def mock(self, name, default="ok", delay_ms=0, **fields):
        return self.tool(
            name, implementation={"kind": "mock", "default": default, "delay_ms": delay_ms}, **fields
        )

    def upload(self, path, content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        return self.post(path, content=content)

    def model(self, api="openai-chat", **fields):
        base_url = self.service.url + ("/v1" if api.startswith("openai") else "")
        return self.ok(
            "models", {"name": api, "api": api, "base_url": base_url, "model": "m", "api_key": KEY} | fields
        )

    def chat(self, *tools, api="openai-chat", **fields):
        """A session whose model is played by the service."""
        self.service.otherwise = reply(api, text="Done.")
        body = {"model": self.model(api)["id"], "tools": [tool["id"] for tool in tools]}
        return self.demo(**body | fields)

    def imported(self, content):
        response = self.upload("sessions/import", content)
        assert response.is_success, response.text
        return Chat(self, response.json()["id"])

    def demo(self, **fields):
        return Chat(self, self.ok("sessions", fields)["id"])


class Steps(dict):
    def of(self, kind):
        return [step for step in self["steps"] if step["kind"] == kind]

    @property
    def kinds(self):
        return [step["kind"] for step in self["steps"]]

    @property
    def results(self):
        """In call order."""
        by_call = {step["call"]: step for step in self.of("tool_result")}
        asked = [step["call"] for step in self.of("tool_call")]
        return [by_call[call] for call in asked if call in by_call] if asked else list(by_call.values())

    @property
    def errors(self):
        return [result["error"] for result in self.results]

    @property
    def values(self):
        return [json.loads(result["content"]) for result in self.results]

    @property
    def last(self):
        return self["steps"][-1]


class Chat:
    def __init__(self, api, session_id):
        self.api, self.id, self.path = api, session_id, f"sessions/{session_id}"
        self.page = f"{api.site}/{self.path}/"

    @property
    def case_page(self):
        """Where its last turn is saved as a trial's case."""
        return f"{self.page}steps/{self.read().last['seq']}/case/"

    def read(self):
        return Steps(self.api.ok(self.path))

    def post(self, action, body=None):
        return Steps(self.api.ok(f"{self.path}/{action}", body or {}))

    def change(self, **fields):
        return self.api.ok(self.path, fields, "PATCH")

    def turn(self, *answers, text="Go on.", wait=True):
        self.api.service.answers.extend(answers)
        return self.post("messages" + ("" if wait else "?wait=false"), {"text": text})

    def decide(self, call, approve=True, **fields):
        return self.post(f"calls/{call}/decision", {"approve": approve, **fields})

    def fork(self, step, *answers, **fields):
        self.api.service.answers.extend(answers)
        return Chat(self.api, self.post("fork", {"at": step["seq"], **fields})["id"])

    def export(self, wanted):
        response = self.api.get(f"{self.path}/export", params={"format": wanted})
        assert response.is_success, response.text
        return response.text

    def findings(self):
        return self.api.ok(f"{self.path}/findings")["items"]

    def until(self, kind, count=1):
        return wait_for(lambda: self.read().of(kind)[count - 1 :])[0]

    def wire(self, step):
        return self.api.get(f"{self.path}/steps/{step['seq']}/wire").content

    def sent_results(self):
        """The results in the last Chat Completions request, which must answer its calls in order."""
        messages = self.api.service.last["messages"]
        asked = [call["id"] for message in messages for call in message.get("tool_calls", [])]
        results = [message for message in messages if message["role"] == "tool"]
        assert [result["tool_call_id"] for result in results] == asked
        assert len(set(asked)) == len(asked)
        return [result["content"] for result in results]
