"""A real HTTP server on loopback that answers as it is told, and remembers what it was asked."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    # Bytes are sent in turn; at an Event the answer waits until the test sets it.
    chunks: list
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})

    @property
    def body(self):
        return b"".join(chunk for chunk in self.chunks if isinstance(chunk, bytes))


def as_json(value, status=200, **headers):
    named = {name.replace("_", "-"): text for name, text in headers.items()}
    return Answer([json.dumps(value).encode()], status, {"content-type": "application/json", **named})


def as_events(*events):
    return Answer(
        [f"data: {json.dumps(event)}\n\n".encode() if isinstance(event, dict) else event for event in events]
    )


@dataclass
class Asked:
    method: str
    path: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Service(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.asked, self.gates = deque(), [], []
        self.otherwise = as_json({"choices": [{"message": {"content": "Done."}, "finish_reason": "stop"}]})

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        for gate in self.gates:
            gate.set()
        self.shutdown()
        self.server_close()

    def gate(self):
        self.gates.append(threading.Event())
        return self.gates[-1]

    @property
    def last(self):
        return self.asked[-1].json


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.asked.append(asked := Asked(self.command, self.path, self.headers, body))
        answer = self.server.answers.popleft() if self.server.answers else self.server.otherwise
        answer = answer(asked) if callable(answer) else answer
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in answer.chunks:
                self.wfile.write(chunk) if isinstance(chunk, bytes) else chunk.wait(30)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

    def log_message(self, *_):
        pass
