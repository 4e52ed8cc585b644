"""A small trial for tests to vary."""

from tests.support.api import schema

CITY = schema("city", city={"type": "string"}, unit={"default": "c"})
OSLO = ("look", {"city": "Oslo"})
CALLS_LOOK = {"kind": "calls", "tool": "look"}


def body(api, *checks, tools=None, repeat=1, case=None, **options):
    tools = tools or [
        api.mock("look", {"temperature": 15.8, "sky": "cloudy"}, parameters=CITY),
        api.mock("pay", effect="write"),
    ]
    setup = {"model": api.model()["id"], "tools": [tool["id"] for tool in tools], "settings": {"retries": 0}}
    cases = [{"message": "Oslo?", "checks": list(checks)} | (case or {})]
    return {"setups": [setup], "cases": cases, "repeat": repeat, "concurrency": 1} | options


def ids_of(trial, part):
    return [each["id"] for each in trial["plan"][part]]


def points(trial):
    return [result["change_points"] for result in trial["results"]]


def passed(trial):
    return [result["passed"] for result in trial["results"]]
