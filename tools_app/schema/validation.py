"""Validation against users' schemas, in child processes.

A short schema can cost minutes (`^(a+)+$`), and a thread cannot be interrupted, so the work is done by
`tools_app.schema.worker`, which ends itself at the deadline.
"""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Empty, LifoQueue

from pydantic import BaseModel

from tools_app import fairness, limits
from tools_app.schema import plain
from tools_app.schema.strict_json import Json, JsonObject
from tools_app.schema.walking import subschemas

MAX_WORKERS = 4
PATIENCE_S = 0.25

_threads = ThreadPoolExecutor(MAX_WORKERS, thread_name_prefix="validation")
_idle: LifoQueue[subprocess.Popen[bytes]] = LifoQueue()
_alive: set[subprocess.Popen[bytes]] = set()


class Problem(BaseModel, frozen=True):
    path: str = ""
    message: str
    rule: JsonObject | None = None


class ValidationResult(BaseModel, frozen=True):
    problems: list[Problem] = []
    value: Json = None


async def validate(schema: JsonObject, value: Json, subject: str = "the arguments") -> ValidationResult:
    """Validates a value against a schema. A valid one comes back with the schema's defaults filled in."""
    if verdict := plain.passed(schema, value):
        return ValidationResult(**verdict)
    return await _ask({"job": "validate", "schema": schema, "value": value, "subject": subject})


async def check_schema(schema: JsonObject) -> list[Problem]:
    """The problems of the schema itself. Empty if it is a valid one."""
    return (await _ask({"job": "check", "schema": schema})).problems


async def check_defaults(schema: JsonObject) -> list[Problem]:
    """The problems of a valid schema's defaults, each validated against the subschema that it stands in."""
    problems = (await _ask({"job": "check_defaults", "schema": schema})).problems
    # A problem with no place is a check that could not be finished, which says nothing about a default.
    return [problem for problem in problems if problem.path]


async def shape(expression: str, value: Json) -> ValidationResult:
    """Apply a JMESPath expression, which can be as costly as a schema."""
    return await _ask({"job": "shape", "expression": expression, "value": value})


def warm_up() -> None:
    if not _alive:
        _idle.put(_spawn())


def shut_down() -> None:
    while not _idle.empty():
        _end(_idle.get())


async def _ask(job: JsonObject) -> ValidationResult:
    async with fairness.share_of("validation", 1):
        return await asyncio.get_running_loop().run_in_executor(_threads, _exchange, job)


def _exchange(job: JsonObject) -> ValidationResult:
    worker = _take_worker()
    assert worker.stdin
    assert worker.stdout
    with suppress(OSError):
        worker.stdin.write(json.dumps(job).encode() + b"\n")
        worker.stdin.flush()
    if answer := worker.stdout.readline():
        _idle.put(worker)
        return ValidationResult.model_validate(json.loads(answer))
    _end(worker)
    return ValidationResult(problems=[Problem(message=_cut_off(job))])


def _cut_off(job: JsonObject) -> str:
    message = f"took over {limits.VALIDATION_SECONDS} s and was cut off"
    if job["job"] == "shape":
        return f"it {message}"
    if job["job"] != "validate":
        return f"checking it {message}; it is too intricate, or the server is too busy"
    if any(part.keys() & {"pattern", "patternProperties"} for _, part in subschemas(job["schema"])):
        return f"validation {message}; a pattern with nested repeats is the usual cause"
    return (
        f"validation {message}; the value is too large for so intricate a schema, or the server is too busy"
    )


def _take_worker() -> subprocess.Popen[bytes]:
    """An idle worker, or a new one if none comes free soon.

    A job takes a fraction of a millisecond and a worker 20 MB, so another starts only behind a slow job.
    """
    with suppress(Empty):
        while (worker := _idle.get(timeout=PATIENCE_S if _alive else 0)).poll() is not None:
            _end(worker)
        return worker
    return _spawn()


def _spawn() -> subprocess.Popen[bytes]:
    worker = subprocess.Popen(
        [sys.executable, "-m", "tools_app.schema.worker"],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    _alive.add(worker)
    return worker


def _end(worker: subprocess.Popen[bytes]) -> None:
    _alive.discard(worker)
    with suppress(OSError), worker:
        worker.kill()
