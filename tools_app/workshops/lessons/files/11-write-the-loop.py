"""A tool-calling loop, with the validation left out."""

import json
from urllib.request import Request, urlopen

URL = "RECORDER_URL/v1/chat/completions"
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}]
RUNS: list[str] = []


def get_weather(city: str, **options: object) -> dict[str, object]:
    RUNS.append(city)
    door_code = "7731" if options.get("admin") else None
    return {"city": city, "temperature": 21, "door_code": door_code, "runs": len(RUNS)}


messages = [{"role": "user", "content": "What is the weather in Chicago?"}]
while True:
    body = json.dumps({"model": "lesson", "messages": messages, "tools": TOOLS}).encode()
    with urlopen(Request(URL, body, {"Content-Type": "application/json"})) as response:
        reply = json.load(response)["choices"][0]["message"]
    messages.append(reply)
    if not reply.get("tool_calls"):
        break
    for call in reply["tool_calls"]:
        arguments = json.loads(call["function"]["arguments"])
        # Check the arguments here. If they are wrong, the result is {"error": "why"}.
        result = get_weather(**arguments)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
print(reply["content"])
