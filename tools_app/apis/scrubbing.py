"""Keeping a server's credentials out of what it sends back."""

import re
from collections.abc import Iterable

from tools_app.loop.ports import Channel, OnDelta, ProposedCall, Reply
from tools_app.net import outbound
from tools_app.schema import strict_json

# A word or a date. A model may well write "anything" or "production" without quoting its key or a header.
_ORDINARY = re.compile(r"[A-Za-z][a-z]{0,14}|\d{4}-\d\d-\d\d")


class Scrubber:
    def __init__(self, credentials: Iterable[str], *, spares_words: bool = False) -> None:
        # A server may echo `Bearer abc` as `abc`.
        words = {
            word for each in credentials for word in each.split() if len(word) >= outbound.SHORTEST_SECRET
        }
        secrets = (word for word in words if not (spares_words and _ORDINARY.fullmatch(word)))
        self.secrets = sorted(secrets, key=len, reverse=True)

    def text(self, text: str) -> str:
        """The text without secrets, and without any half of a character that was split between chunks."""
        whole = text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return outbound.scrub(whole, self.secrets)

    def body(self, body: bytes | bytearray) -> bytes:
        return outbound.scrub(body.decode("latin-1"), self.secrets).encode("latin-1")

    def reply(self, reply: Reply) -> Reply:
        clean = self.text
        reply.text, reply.reasoning, reply.stop_reason = map(
            clean, (reply.text, reply.reasoning, reply.stop_reason)
        )
        reply.calls = [
            ProposedCall(clean(call.id), clean(call.name), clean(call.arguments)) for call in reply.calls
        ]
        reply.native = strict_json.loads(clean(strict_json.dumps(reply.native)))
        return reply


class ScrubbedStream:
    """Passes on a reply as it arrives. What may be the start of a secret waits for the next piece."""

    def __init__(self, scrubber: Scrubber, on_delta: OnDelta) -> None:
        self.scrubber, self.on_delta = scrubber, on_delta
        self.held: dict[Channel, str] = {}

    def add(self, channel: Channel, text: str) -> None:
        text = self.scrubber.text(self.held.get(channel, "") + text)
        starts = (
            at
            for secret in self.scrubber.secrets
            for at in range(max(len(text) - len(secret), 0), len(text))
            if secret.startswith(text[at:])
        )
        cut = min(starts, default=len(text))
        self.held[channel] = text[cut:]
        self.on_delta(channel, text[:cut])

    def close(self) -> None:
        for channel, text in self.held.items():
            if text and len(text) < outbound.SHORTEST_SECRET:
                self.on_delta(channel, text)
