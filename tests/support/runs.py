"""Small runs as other people's programs write them."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.support.api import Steps, schema
from tools_app.findings import findings
from tools_app.formats import sessions
from tools_app.loop.log import Log

QUESTION, ANSWER, RESULT = "How cold is Oslo?", "It is 4 degrees in Oslo.", '{"degrees":4}'
CITY = schema("city", city={"type": "string"})
DEFINITION = {"name": "get_weather", "description": "The weather in a city.", "parameters": CITY}
START_NS = 1_900_000_000 * 10**9

_ids = count(1)


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def asks(*calls):
    """Each call is an id, a name and its arguments."""
    spelled = [
        {"id": key, "function": {"name": name, "arguments": raw if isinstance(raw, str) else json.dumps(raw)}}
        for key, name, raw in calls
    ]
    return {"role": "assistant", "tool_calls": spelled}


def result(key, content):
    return {
        "role": "tool",
        "tool_call_id": key,
        "content": content if isinstance(content, str) else json.dumps(content),
    }


def used(name, arguments, content):
    key = f"call_{next(_ids)}"
    return [asks((key, name, arguments)), result(key, content)]


def weather(city="Oslo", content=RESULT, answer=ANSWER):
    """A request body that holds a whole conversation."""
    call = [asks(("a", "get_weather", {"city": city})), result("a", content)]
    return {
        "model": "m",
        "tools": [DEFINITION],
        "messages": [user(f"How cold is {city}?"), *call, said(answer)],
    }


def as_lines(*records):
    return "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in records)


def read_all(content):
    """The file's conversation and its sub-agents' runs."""
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    # In a thread, since a browser test leaves an event loop running in this one.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, sessions.read_with_sub_runs(content)).result()


def read(content):
    [saved] = read_all(content)
    return as_steps(saved)


def as_steps(saved):
    steps = [step.model_dump(mode="json") for step in saved.steps]
    return Steps(steps=steps, setup=saved.setup.model_dump(), notes=saved.notes.get(1, ""), title=saved.title)


def found_in(content, level="problem or suspect"):
    return [each for each in findings(Log(read_all(content)[0].steps)) if each.level in level]


def codes_in(content, level="problem or suspect"):
    return [each.code for each in found_in(content, level)]


def assert_is_the_weather_run(run):
    assert [step["text"] for step in run.of("user_message")] == [QUESTION]
    assert [(call["name"], call["arguments"]) for call in run.of("tool_call")] == [
        ("get_weather", {"city": "Oslo"})
    ]
    assert (run.values, run.errors) == ([{"degrees": 4}], [None])
    assert (len(run.of("request")), run.last["kind"], run.last["text"]) == (2, "final_answer", ANSWER)
    assert run["notes"] == ""


def span(key, start_ms, end_ms, attributes, parent="", trace="1", scope="one", events=(), error=None):
    return {
        "scope": scope,
        "traceId": trace.rjust(32, "0"),
        "spanId": key,
        "parentSpanId": parent,
        "name": f"span {key}",
        "startTimeUnixNano": str(START_NS + start_ms * 10**6),
        "endTimeUnixNano": str(START_NS + end_ms * 10**6),
        "attributes": _attributes(attributes),
        "events": [{"name": name, "attributes": _attributes(fields)} for name, fields in events],
        "status": {"code": 2, "message": error} if error else {},
    }


def trace_of(*spans):
    scopes = [
        {
            "scope": {"name": each["scope"]},
            "spans": [{key: value for key, value in each.items() if key != "scope"}],
        }
        for each in spans
    ]
    return {"resourceSpans": [{"scopeSpans": scopes}]}


def _attributes(fields):
    def wrapped(value):
        if isinstance(value, int | float):
            return {"intValue": str(value)} if isinstance(value, int) else {"doubleValue": value}
        return {"stringValue": value if isinstance(value, str) else json.dumps(value)}

    return [{"key": key, "value": wrapped(value)} for key, value in fields.items()]
