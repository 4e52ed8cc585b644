"""A tool of the project, whichever way it was written."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Unusable(Exception):
    """Its text says why something cannot be a tool."""


class Failed(Exception):
    """A framework has turned an error into these words for the model."""


class ProjectCall(NamedTuple):
    id: str
    arguments: dict[str, Any]
    # The module's `playground_context`, which stands for what an application hands its tools.
    context: Any


@dataclass
class ProjectTool:
    name: str
    parameters: dict[str, Any]
    # It returns an awaitable if `is_async`.
    run: Callable[[ProjectCall], Any]
    is_async: bool
    # The function or class that a person wrote.
    code: Any
    # Either `description`, or a `docstring` that is still to be read; and `strict` and `effect` where known.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def definition(self) -> dict[str, Any]:
        code = getattr(inspect.unwrap(self.code), "__code__", None) if self.code else None
        place = {"file": code.co_filename, "line": code.co_firstlineno} if code else {}
        return {"name": self.name, "parameters": self.parameters, **self.details, **place}
