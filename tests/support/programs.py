"""Runs an exported program as a user would, against a model that a local service plays."""

import json
import multiprocessing
import os
import runpy
import subprocess
import sys

from tests.support.service import Answer, as_json

VENDOR_KEYS = {name: f"key-in-{name}" for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")}


def plain_reply(dialect, calls=(), text="", truncated=False):
    """A reply that is not streamed, as the SDKs ask for by default. Arguments may be raw text."""
    raw = [each if isinstance(each, str) else json.dumps(each) for _, each in calls]
    named = list(enumerate(name for name, _ in calls))
    if dialect == "openai-chat":
        asked = [
            {"id": f"c{i}", "type": "function", "function": {"name": n, "arguments": raw[i]}}
            for i, n in named
        ]
        message = {"role": "assistant", "content": text, "tool_calls": asked}
        return as_json(
            {"choices": [{"message": message, "finish_reason": "length" if truncated else "stop"}]}
        )
    if dialect == "openai-responses":
        asked = [
            {"type": "function_call", "call_id": f"c{i}", "name": n, "arguments": raw[i]} for i, n in named
        ]
        said = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
        return as_json({"output": asked or said, "status": "incomplete" if truncated else "completed"})
    if dialect == "anthropic":
        asked = [{"type": "tool_use", "id": f"c{i}", "name": n, "input": f"<{i}>"} for i, n in named]
        reason = "max_tokens" if truncated else "end_turn"
        reply = {"content": asked or [{"type": "text", "text": text}], "stop_reason": reason}
    elif dialect == "gemini-interactions":
        asked = [{"type": "function_call", "id": f"c{i}", "name": n, "arguments": f"<{i}>"} for i, n in named]
        said = [{"type": "model_output", "content": [{"type": "text", "text": text}]}]
        reply = {"steps": asked or said, "status": "incomplete" if truncated else "completed"}
    else:
        parts = [{"functionCall": {"name": n, "args": f"<{i}>"}} for i, n in named] or [{"text": text}]
        reason = "MAX_TOKENS" if truncated else "STOP"
        reply = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}]}
    body = json.dumps(reply)
    for index, arguments in enumerate(raw):
        body = body.replace(f'"<{index}>"', arguments)
    return Answer([body.encode()], 200, {"content-type": "application/json"})


def results_in(dialect, request):
    """The text of each result in a request that follows one round of calls."""
    if dialect == "openai-chat":
        return [message["content"] for message in request["messages"] if message["role"] == "tool"]
    if dialect == "openai-responses":
        return [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]
    if dialect == "anthropic":
        return [block["content"] for block in request["messages"][-1]["content"]]
    if dialect == "gemini-interactions":
        return [step["result"] for step in request["input"] if step["type"] == "function_result"]
    parts = request["contents"][-1]["parts"]
    return [text for part in parts for text in part["functionResponse"]["response"].values()]


def run_program(source, folder, typed="", **variables):
    """Runs it as `__main__` in a new process, forked from one that has imported the SDKs, which takes seconds."""
    (folder / "loop.py").write_text(source, encoding="utf-8")
    (folder / "stdin").write_text(typed, encoding="utf-8")
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([__name__, "anthropic", "google.genai", "openai", "openai.resources"])
    program = forks.Process(
        target=_run, args=[folder, {"PATH": os.environ["PATH"], **VENDOR_KEYS, **variables}], daemon=True
    )
    program.start()
    program.join()
    printed = ((folder / name).read_text("utf-8") for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess("loop.py", program.exitcode, *printed)


def _run(folder, variables):
    os.environ.clear()
    os.environ.update(variables)
    sys.argv = [str(folder / "loop.py")]
    sys.stdin = (folder / "stdin").open(encoding="utf-8")
    sys.stdout, sys.stderr = ((folder / name).open("w", encoding="utf-8") for name in ("stdout", "stderr"))
    runpy.run_path(sys.argv[0], run_name="__main__")
