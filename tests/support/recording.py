"""Someone's application, talking to a recorder."""

import json
from itertools import count

import httpx2

from tests.support.api import Chat
from tests.support.replies import chat
from tests.support.runs import DEFINITION, QUESTION, asks, result, span, trace_of, user
from tests.support.servers import wait_for
from tools_app.apis import DIALECTS
from tools_app.loop.conversation import UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.setup import ModelSpec, OfferedTool, Setup

OWN_KEY = "the-applications-own-key"
TOOLS = [{"type": "function", "function": DEFINITION}]
OSLO = ("get_weather", {"city": "Oslo"})
PATHS = {
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/m:streamGenerateContent?alt=sse",
    "gemini-interactions": "/v1beta/interactions",
}

_ids = count(1)


def opening(api, text=QUESTION):
    """A streamed request that offers the weather tool."""
    tool = OfferedTool(**DEFINITION, implementation={"kind": "mock"})
    setup = Setup(model=ModelSpec(name="m", api=api, model="m"), tools=[tool])
    return DIALECTS[api].body(Prompt(setup, [UserInput(text)]))


def new_call_id():
    return f"call_{next(_ids):020}"


class Recorded:
    def __init__(self, api, recorder=None, **fields):
        self.api, self.recorder = api, recorder or api.ok("recorders", fields)
        self.id, self.path = self.recorder["id"], f"recorders/{self.recorder['id']}"
        self.url = api.site + httpx2.URL(self.recorder["url"]).path
        self.page = f"/sessions/recorders/{self.id}/"

    @classmethod
    def on(cls, api, kind="openai-chat", **fields):
        """With the service as its model."""
        api.service.otherwise = chat(text="Done.")
        return cls(api, model=api.model(kind, **fields)["id"])

    def through(self, api):
        """The same recorder, as another worker serves it."""
        return Recorded(api, self.recorder)

    def change(self, **fields):
        return self.api.ok(self.path, fields, "PATCH")

    def post(self, path, body, *answers, **headers):
        self.api.service.answers.extend(answers)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.api.post(
            self.url + path,
            content=body if isinstance(body, bytes) else json.dumps(body),
            headers={"authorization": f"Bearer {OWN_KEY}", "content-type": "application/json"} | named,
        )

    def chat(self, messages, *answers, **headers):
        body = {"model": "m", "stream": True, "tools": TOOLS, "messages": messages}
        return self.post(PATHS["openai-chat"], body, *answers, **headers)

    def ask_for_a_call(self, messages, call=OSLO, **headers):
        """The two messages that an application then adds."""
        key = new_call_id()
        assert self.chat(messages, chat(call, ids=[key]), **headers).is_success
        return [asks((key, *call)), result(key, '{"degrees":4}')]

    def trace(self, *spans):
        answer = self.post("/v1/traces", trace_of(*spans))
        assert answer.is_success, answer.text

    def listed(self):
        return [Chat(self.api, each["id"]) for each in self.api.ok(f"sessions?recorder={self.id}")["items"]][
            ::-1
        ]

    def sessions(self, requests, seconds=20):
        """The oldest first, once they hold this many requests in all, and none is under way."""

        def settled():
            read = [each.read() for each in self.listed()]
            is_at_rest = all(each["status"] == "idle" for each in read)
            return is_at_rest and sum(len(each.of("request")) for each in read) >= requests and read

        return wait_for(settled, seconds)

    def answered(self):
        return wait_for(lambda: [read for each in self.listed() if (read := each.read()).of("final_answer")])

    def only(self, requests, seconds=20):
        [session] = self.sessions(requests, seconds)
        assert len(session.of("request")) == requests
        return session

    def problems(self, session):
        found = Chat(self.api, session["id"]).findings()
        return [each["code"] for each in found if each["level"] != "note"]

    def trouble(self):
        return wait_for(lambda: self.api.ok(self.path)["trouble"])


def model_span(key, start_ms, messages, reply, **options):
    """In the OpenInference conventions, with the bodies themselves."""
    response = {"choices": [{"message": reply}], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
    attributes = {
        "openinference.span.kind": "LLM",
        "input.value": {"model": "m", "tools": TOOLS, "messages": messages},
        "output.value": response,
    }
    return span(key, start_ms, start_ms + 10, attributes | options.pop("attributes", {}), **options)


def tool_span(key, start_ms, call_id, output, name="get_weather", took_ms=7, **options):
    attributes = {
        "openinference.span.kind": "TOOL",
        "tool.name": name,
        "tool.id": call_id,
        "output.value": output,
    }
    return span(key, start_ms, start_ms + took_ms, attributes, **options)


def two_rounds(app, question=QUESTION):
    messages = [user(question)]
    app.chat([*messages, *app.ask_for_a_call(messages)])


def texts(session, kind="user_message"):
    return [step["text"] for step in session.of(kind)]
