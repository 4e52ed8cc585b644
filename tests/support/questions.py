"""Sessions to ask about, and a model's answers."""

from tests.support.replies import reply
from tests.support.runs import as_lines, weather

QUESTION = "Is it too warm?"


def answering(answer, quote="", step=1, reason="Because.", api="openai-chat"):
    return reply(api, ("answer", {"answer": answer, "step": step, "quote": quote, "reason": reason}))


def in_cities(api, *cities):
    """The id of a session about each city."""
    done = api.upload("sessions/import?many=true&tag=cities", as_lines(*map(weather, cities))).json()
    return [each["id"] for each in done["items"]]


def yes_for(*cities):
    """A model that says yes about these cities, and quotes the call."""

    def judge(asked):
        city = next((each for each in cities if f"cold is {each}".encode() in asked.body), None)
        return answering("yes", f'"city": "{city}"', 4) if city else answering("no")

    return judge


def ask(api, model=None, query="", **fields):
    body = {"question": QUESTION, "model": (model or api.model())["id"]} | (fields or {"q": ""})
    return api.ok(f"questions?{query}", body)


def answers_to(api, question, query=""):
    return {each["session"]: each for each in api.ok(f"questions/{question['id']}/answers?{query}")["items"]}
