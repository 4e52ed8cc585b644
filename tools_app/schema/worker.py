"""The validation process: one JSON job a line in, one verdict a line out."""

import faulthandler
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

import jmespath
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from tools_app import limits
from tools_app.schema import dialects, messages, pointers
from tools_app.schema.defaults import with_defaults
from tools_app.schema.meta_schemas import meta_schema_of
from tools_app.schema.strict_json import Json, JsonObject
from tools_app.schema.walking import subschemas

MAX_PROBLEMS = 20


def validate(schema: JsonObject, value: Json, subject: str) -> JsonObject:
    validator = dialects.validator_for(schema)
    problems = messages.explain(islice(validator.iter_errors(value), MAX_PROBLEMS), subject)
    if problems:
        return {"problems": problems[:MAX_PROBLEMS]}
    return {"value": with_defaults(validator, schema, value)}


def check(schema: JsonObject) -> JsonObject:
    meta_schema = dialects.dialect_of(schema).META_SCHEMA
    for part in _parts(schema):
        if problems := _meta_problems(json.dumps(part)):
            return {"problems": problems}
    specification = specification_with(meta_schema["$schema"])
    resource = specification.create_resource(schema)
    broken = _broken_refs(resource, Registry().resolver_with_root(resource))
    return {"problems": [{"message": _unresolved(ref)} for ref in islice(broken, 1)]}


def check_defaults(schema: JsonObject) -> JsonObject:
    validator, problems = dialects.validator_for(schema), []
    for place, part in subschemas(schema):
        if place and "default" in part:
            errors = islice(validator.evolve(schema=part).iter_errors(part["default"]), 1)
            for problem in messages.explain(errors, "it")[:1]:
                message = (
                    f"The default of {pointers.dotted(place)} breaks its own schema: {problem['message']}"
                )
                problems.append({"path": pointers.join(place), "message": message})
    return {"problems": problems[:MAX_PROBLEMS]}


def shape(expression: str, value: Json) -> JsonObject:
    shaped, size = jmespath.search(expression, value), 0
    # A short expression can double its input many times over, so measure before anything is built.
    for piece in json.JSONEncoder(allow_nan=False).iterencode(shaped):
        size += len(piece)
        if size > limits.TOOL_OUTPUT_BYTES:
            raise ValueError(f"its value passes the limit of {limits.TOOL_OUTPUT_BYTES:,} bytes")
    return {"value": shaped}


def _parts(schema: JsonObject) -> list[JsonObject]:
    """Splits a schema into its body and each of its `$defs`, so that their checks are cached separately.

    The tools from one OpenAPI document share hundreds of definitions.
    """
    definitions = schema.get("$defs")
    if not isinstance(definitions, dict):
        return [schema]
    draft = {key: value for key, value in schema.items() if key == "$schema"}
    return [schema | {"$defs": {}}, *(draft | {"$defs": {name: each}} for name, each in definitions.items())]


@lru_cache(maxsize=512)
def _meta_problems(text: str) -> list[JsonObject]:
    schema = json.loads(text)
    dialect = dialects.dialect_of(schema)
    validator = dialects.validator_for(meta_schema_of(dialect), formats=["regex"])
    return messages.explain(islice(validator.iter_errors(schema), 1), "the schema")


def _broken_refs(resource: Resource[Json], resolver: Json) -> Iterator[str]:
    if isinstance(resource.contents, dict):
        for ref in filter(None, map(resource.contents.get, ("$ref", "$dynamicRef"))):
            try:
                if not isinstance(resolver.lookup(ref).contents, dict | bool):
                    yield ref
            except Unresolvable:
                yield ref
    for child in resource.subresources():
        yield from _broken_refs(child, resolver.in_subresource(child))


def _unresolved(ref: str) -> str:
    return f"$ref {json.dumps(ref)} points at no part of this schema, and other documents are never fetched"


def _answer(job: JsonObject) -> JsonObject:
    jobs: dict[str, Callable[..., JsonObject]] = {
        each.__name__: each for each in (validate, check, check_defaults, shape)
    }
    name = job.pop("job")
    try:
        return jobs[name](**job)
    except Unresolvable as error:
        message = _unresolved(error.ref)
    except RecursionError:
        message = "the schema refers to itself without end"
    except Exception as error:
        message = str(error) if name == "shape" else f"the schema cannot be used: {error}"
    return {"problems": [{"message": message}]}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        for line in sys.stdin.buffer:
            # This watchdog needs no GIL and no living parent, so nothing can outlast it.
            faulthandler.dump_traceback_later(limits.VALIDATION_SECONDS, exit=True, file=nowhere)
            answer = _answer(json.loads(line))
            faulthandler.cancel_dump_traceback_later()
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
