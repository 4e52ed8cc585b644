"""A model's reply, whole or streamed, without the credentials that its server was given."""

from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.ports import Channel, OnDelta
from tools_app.loop.scrubbing import UNMISTAKABLE_SECRET, Scrubber
from tools_app.schema import strict_json


def scrubbed_reply(reply: Reply, scrubber: Scrubber) -> Reply:
    clean = scrubber.text
    reply.text, reply.reasoning, reply.stop_reason = map(
        clean, (reply.text, reply.reasoning, reply.stop_reason)
    )
    reply.calls = [
        ProposedCall(clean(call.id), clean(call.name), clean(call.arguments), namespace=call.namespace)
        for call in reply.calls
    ]
    reply.vendor_tools = [
        each.model_copy(update={"record": clean(each.record)}) for each in reply.vendor_tools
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
        cut = self.scrubber.safe_length(text)
        self.held[channel] = text[cut:]
        self.on_delta(channel, text[:cut])

    def close(self) -> None:
        for channel, text in self.held.items():
            if text and len(text) < UNMISTAKABLE_SECRET:
                self.on_delta(channel, text)
