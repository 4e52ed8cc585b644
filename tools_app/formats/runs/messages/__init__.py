"""A list of messages. Each is read by the first reader that recognises it, so a list may mix shapes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from tools_app.apis.reading import values
from tools_app.apis.reading.transcript import Transcript
from tools_app.formats.runs.messages import ai_sdk, bedrock, genai, langchain, pydantic_ai, vendors
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject


class MessageReader(Protocol):
    def recognises(self, message: JsonObject) -> bool: ...

    def read(self, message: JsonObject, transcript: Transcript) -> None: ...


# The vendors' own come last, since most of the others also have a role.
READERS: tuple[MessageReader, ...] = (langchain, pydantic_ai, ai_sdk, bedrock, genai, vendors)
_ROLES = {"human": "user", "ai": "assistant", "user": "user", "assistant": "assistant", "system": "system"}


def is_message(value: Json) -> bool:
    return _reader_of(_from_pair(value)) is not None


def read_all(messages: list[Json], transcript: Transcript, label: str = "Message") -> None:
    for number, message in enumerate(map(_from_pair, messages), 1):
        transcript.place = f"{label} {number}"
        with faults_named(transcript.place):
            transcript.at = values.moment(values.either(message, "timestamp", "created_at", "createdAt"))
            read(message, transcript)


def read_reply(messages: list[Json], transcript: Transcript) -> None:
    """Reads messages as one reply, however many of them it is spread over."""
    with transcript.one_reply():
        read_all(messages, transcript, "Reply")


def read(message: JsonObject, transcript: Transcript) -> None:
    if reader := _reader_of(message):
        reader.read(message, transcript)
        transcript.end_message()
    else:
        transcript.skip("an entry", message)


@contextmanager
def faults_named(place: str) -> Iterator[None]:
    """Turns errors raised inside into a Refusal that names `place`.

    Readers take the types of a shape's fields for granted, so a wrong one surfaces as one of these errors.
    """
    try:
        yield
    except Refusal as refusal:
        raise type(refusal)(f"{place} cannot be read: {refusal.message.removesuffix('.')}.") from None
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Refusal(f"{place} is not in a shape that can be read.") from None


def _reader_of(message: Json) -> MessageReader | None:
    is_object = isinstance(message, dict)
    return next((reader for reader in READERS if is_object and reader.recognises(message)), None)


def _from_pair(message: Json) -> Json:
    """Turns LangChain's `("user", "Hello")` into a message. Anything else is returned as it is."""
    match message:
        case [str(role), str(text)] if role in _ROLES:
            return {"role": _ROLES[role], "content": text}
    return message
