"""Writes a call of any kind as an item of OpenAI Responses, and its result as the item which answers that kind."""

from collections.abc import Callable, Iterator, Sequence

from tools_app.apis.openai_responses.messages import is_call
from tools_app.apis.reading import values
from tools_app.loop.conversation import ProposedCall, Reply, Result
from tools_app.loop.pictures import Picture
from tools_app.schema.strict_json import Json, JsonObject

_ARGUMENTS_KEYS = {
    "tool_search_call": "arguments",
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
}


def content_of(text: str, pictures: Sequence[Picture]) -> Json:
    images = [{"type": "input_image", "image_url": each.data_url, "detail": "auto"} for each in pictures]
    return [{"type": "input_text", "text": text}, *images] if images else text


def reply_items(
    turn: Reply, spell: Callable[[ProposedCall, JsonObject | None], JsonObject]
) -> Iterator[JsonObject]:
    """A reply and its results. `spell` writes a call, and is given the model's own item for it if there is one."""
    if turn.native:
        calls = iter(turn.calls)
        items = [spell(next(calls), item) if is_call(item) else item for item in turn.native]
        # A reasoning item is refused without the item that followed it.
        while items and items[-1]["type"] == "reasoning":
            items.pop()
    else:
        items = [{"role": "assistant", "content": turn.text}] if turn.text else []
        items += [spell(call, None) for call in turn.calls]
    yield from items
    for call, result in zip(filter(is_call, items), turn.results, strict=False):
        yield from _result_items(call, result)


def call_item(item: JsonObject, call: ProposedCall) -> JsonObject:
    """An item with a call's id, name and arguments in place of its own."""
    kind, item = item["type"], item | {"call_id": call.id}
    if kind == "function_call":
        return item | {"name": call.name, "arguments": call.arguments}
    if kind == "custom_tool_call":
        return item | {"name": call.name, "input": values.free_text_in(call.as_object)}
    # A computer's call has one `action`, or else fields of its own, such as a list of `actions`.
    key = _ARGUMENTS_KEYS.get(kind, "action" if "type" in call.as_object else "")
    return item | ({key: call.as_object} if key else call.as_object | {"type": kind, "call_id": call.id})


def _result_items(call: JsonObject, result: Result) -> Iterator[JsonObject]:
    """The item that answers a call. A message follows it with any words that its kind has no room for."""
    kind = "tool_search_output" if call["type"] == "tool_search_call" else f"{call['type']}_output"
    head = {"type": kind, "id" if kind == "local_shell_call_output" else "call_id": result.id}
    yield head | result_fields(kind, result)
    if kind in ("computer_call_output", "tool_search_output") and result.is_error:
        yield {"role": "user", "content": f"Call {result.id} failed: {result.content}"}


def result_fields(kind: str, result: Result) -> JsonObject:
    """The fields in which an item of this kind says what a tool returned."""
    match kind:
        case "tool_search_output":
            return {"execution": "client", "status": "completed", "tools": []}
        case "shell_call_output":
            return {"output": _shell_output(result)}
        case "apply_patch_call_output":
            return {"status": "failed" if result.is_error else "completed", "output": result.content}
        case "computer_call_output":
            shown = {"image_url": result.pictures[-1].data_url} if result.pictures else {}
            return {"output": {"type": "computer_screenshot", **shown}}
        case "local_shell_call_output":
            return {"output": result.content}
    return {"output": content_of(result.content, result.pictures)}


def _shell_output(result: Result) -> list[JsonObject]:
    given = values.decoded(result.content)
    if isinstance(given, list) and given and all(values.at_path(each, "outcome") for each in given):
        return given
    stdout, stderr = ("", result.content) if result.is_error else (result.content, "")
    return [
        {"stdout": stdout, "stderr": stderr, "outcome": {"type": "exit", "exit_code": int(result.is_error)}}
    ]
