"""jsonschema, corrected to the standard: ECMA-262 patterns and exact multiples.

Importing this changes jsonschema for the whole process, so only the validation worker does.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import regress
from jsonschema import FormatChecker, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry

from tools_app.schema.strict_json import Json, JsonObject

DRAFTS: list[Any] = [
    validators.Draft4Validator,
    validators.Draft6Validator,
    validators.Draft7Validator,
    validators.Draft201909Validator,
    validators.Draft202012Validator,
]


def dialect_of(schema: JsonObject) -> Any:
    """The validator class of the draft that the schema declares."""
    if "$schema" not in schema:
        return DRAFTS[-1]
    for draft in DRAFTS:
        if _bare(draft.META_SCHEMA["$schema"]) == _bare(str(schema["$schema"])):
            return draft
    raise ValueError("$schema must name draft 4, 6, 7, 2019-09 or 2020-12")


def validator_for(schema: JsonObject, formats: list[str] | None = None) -> Validator:
    # An empty registry, because the default one fetches URLs and reads files.
    validator: Validator = dialect_of(schema)(
        schema, registry=Registry(), format_checker=FormatChecker(formats)
    )
    return validator


def _bare(uri: str) -> str:
    return uri.partition("://")[2].removesuffix("#")


@lru_cache(maxsize=512)
def _compile(pattern: str) -> regress.Regex:
    try:
        return regress.Regex(pattern, "u")
    except regress.RegressError:
        # Unicode mode forbids harmless escapes such as `\-`, which are common in real schemas.
        return regress.Regex(pattern)


def _is_pattern(instance: object) -> bool:
    return not isinstance(instance, str) or bool(_compile(instance))


def _multiple_of(
    validator: Validator, divisor: float, instance: Json, _: JsonObject
) -> Iterator[ValidationError]:
    # In binary floating point 19.99 is no multiple of 0.01.
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(divisor)):
        yield ValidationError(f"not a multiple of {divisor}")


# Four keywords call `re.search`, some through private helpers that `validators.extend` cannot reach.
# So those modules are patched, and jsonschema's version is pinned.
_ecma = SimpleNamespace(search=lambda pattern, text: _compile(pattern).find(text))
for _module in ("_keywords", "_legacy_keywords", "_utils"):
    vars(import_module(f"jsonschema.{_module}"))["re"] = _ecma
for _draft in DRAFTS:
    _draft.VALIDATORS["multipleOf"] = _multiple_of
FormatChecker.checkers["regex"] = (_is_pattern, regress.RegressError)
