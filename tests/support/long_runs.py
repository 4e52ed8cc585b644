"""Transcripts as coding agents leave them: one turn, with a great many calls."""

import json

READ_FILE = {
    "type": "function",
    "function": {
        "name": "read_file",
        "description": "Read one file of the project.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    },
}


def last_seq_of(messages):
    """A call and its result are two messages and five steps."""
    return messages // 2 * 5 - 1


def long_turn(messages, wrong_calls=(), result_chars=400):
    """A wrong call names a tool that was not offered."""
    history = [{"role": "user", "content": "Find out why the build fails."}]
    for number in range(messages // 2 - 1):
        function = {
            "name": "read_folder" if number in wrong_calls else "read_file",
            "arguments": json.dumps({"path": f"src/part_{number}.py"}),
        }
        call = {"id": f"call_{number}", "type": "function", "function": function}
        content = f"value_{number} = compute()\n" * result_chars
        history += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": content[:result_chars]},
        ]
    history.append({"role": "assistant", "content": "An import is missing."})
    return {"tools": [READ_FILE], "messages": history}
