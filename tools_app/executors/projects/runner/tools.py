"""A tool of the project, whichever way it was written."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Unusable(Exception):
    """Raised when something cannot be a tool. Its text says why."""


class Failed(Exception):
    """A call's error that is already worded for the model, by a framework or by us, and so gets no traceback."""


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
