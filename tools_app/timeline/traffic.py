"""An MCP call's messages, each as a line in words."""

import json
from typing import NamedTuple

from tools_app.executors.http_styles import as_text
from tools_app.loop.trail import Message


class TrafficLine(NamedTuple):
    message: Message
    title: str
    gist: str = ""


def line_of(message: Message) -> TrafficLine:
    try:
        body = json.loads(message.text)
    except ValueError:
        return TrafficLine(message, "a long message")
    match body:
        case {"method": "notifications/message", "params": {"level": level, "data": data}}:
            return TrafficLine(message, f"log, {level}", as_text(data))
        case {"method": "notifications/progress", "params": {"progress": int(done) | float(done)} as told}:
            total = told.get("total")
            share = f"{done:g} of {total:g}" if isinstance(total, int | float) else f"{done:g}"
            return TrafficLine(message, "progress", f"{share} {told.get('message') or ''}".strip())
        case {"method": method}:
            return TrafficLine(message, str(method))
        case {"error": {"message": said}}:
            return TrafficLine(message, "error", str(said))
    return TrafficLine(message, "result")
