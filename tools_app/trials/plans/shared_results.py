"""The results that a case's conversation shares with its `recorded`.

They are written down once, in `recorded`, so that an edit there is what the model is sent.
"""

from collections.abc import Iterable

from pydantic import TypeAdapter, ValidationError

from tools_app.loop.playback import Recorded
from tools_app.schema.strict_json import Json, JsonObject, contains
from tools_app.trials.plans.context import ContextMessage

CONVERSATIONS = ("history", "so_far")
# What a call in the conversation leaves out, and takes from `recorded`.
SHARED_FIELDS = ("result", "error", "failed", "pictures")

_RECORDED = TypeAdapter(list[Recorded])


class SharedResults:
    def __init__(self, recorded: Iterable[Recorded] | None) -> None:
        self._recorded = list(recorded or ())
        self._first = {each.key: each for each in reversed(self._recorded)}

    def given_to(self, call: Recorded) -> Recorded | None:
        """Returns a call of the conversation with the first result that is recorded for it, if there is one."""
        # A recorded call has its defaults filled in.
        fuller = (
            each
            for each in self._recorded
            if each.tool == call.tool and contains(each.arguments, call.arguments)
        )
        if not (found := self._first.get(call.key) or next(fuller, None)):
            return None
        shared = {name: getattr(found, name) for name in SHARED_FIELDS}
        # A conversation says only whether a result is an error.
        return call.model_copy(update=shared | {"error": "tool_error" if found.error else None})

    def include(self, call: Recorded) -> bool:
        return self.given_to(call) == call


def leave_out(
    written: list[JsonObject], conversation: list[ContextMessage], recorded: list[Recorded] | None
) -> None:
    """Takes the shared results out of a conversation that has been written as plain data."""
    if written and recorded:
        results = SharedResults(recorded)
        for fields, said in zip(written, conversation, strict=True):
            for call_fields, call in zip(fields.get("calls", []), said.calls, strict=True):
                for name in SHARED_FIELDS if results.include(call) else ():
                    call_fields.pop(name, None)


def filled_in(case: Json) -> Json:
    """Returns a case's plain data with the shared results put in. What is malformed is left for validation."""
    if not (isinstance(case, dict) and any(map(case.get, CONVERSATIONS))):
        return case
    try:
        recorded = _RECORDED.validate_python(case.get("recorded") or [])
    except ValidationError:
        return {name: value for name, value in case.items() if name not in CONVERSATIONS}
    results = SharedResults(recorded)

    def whole(call: Json) -> Json:
        match call:
            case {"tool": str(tool), **rest} if "result" not in rest and isinstance(
                rest.get("arguments", {}), dict | str
            ):
                if not (
                    found := results.given_to(
                        Recorded(tool=tool, arguments=rest.get("arguments", {}), result="")
                    )
                ):
                    raise ValueError(
                        f"the conversation's call to {tool[:80]} needs a `result`, or one in `recorded`"
                    )
                return dict(found) | call
        return call

    def with_whole_calls(said: Json) -> Json:
        has_calls = isinstance(said, dict) and isinstance(said.get("calls"), list)
        return said | {"calls": list(map(whole, said["calls"]))} if has_calls else said

    listed = [name for name in CONVERSATIONS if isinstance(case.get(name), list)]
    return case | {name: list(map(with_whole_calls, case[name])) for name in listed}
