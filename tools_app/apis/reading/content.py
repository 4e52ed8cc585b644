"""The parts of a message that are words or media. Every shape has these, under names of its own."""

import re
from collections.abc import Iterator

from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import either
from tools_app.loop.pictures import bytes_in
from tools_app.schema.strict_json import Json, JsonObject, dumps

_TEXT_TYPES = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal", "text-plain")
_MEDIA_WORDS = ("image", "audio", "video", "file", "document", "media", "binary", "blob", "uri")
_MEDIA_KEYS = ("inlineData", "inline_data", "fileData", "file_data", "image", "document", "video")
# They steer a cache, sign a thought or say how to take a medium, and say nothing themselves.
_SILENT_KEY = re.compile(
    r"cachePoint|thought_?signature|\w+metadata|media_?(resolution|processing)", re.IGNORECASE
)
_PAYLOAD_KEYS = {"text", "source", "image_url", "file_id", "file_data", "file_url"}
_MOST_KEYS_OF_A_BLOCK = 5


def parts_of(content: Json) -> Iterator[JsonObject]:
    for part in content if isinstance(content, list) else [content] if content else []:
        if isinstance(part, dict):
            # An SDK's dump lists every field that a part could have.
            yield {key: value for key, value in part.items() if value is not None}
        elif part is not None:
            yield {"text": part if isinstance(part, str) else dumps(part)}


def words_in(part: JsonObject, transcript: Transcript) -> str:
    """The text of one part of a message. Media become a word in brackets, so that their place is not lost."""
    if (text := _text_in(part)) is not None:
        return text
    if medium := _medium_of(part):
        transcript.show(part, f"[{medium}]")
        return f"[{medium}]"
    if not all(map(_SILENT_KEY.fullmatch, part)):
        transcript.skip("a part", part)
    return ""


def all_words(content: Json, transcript: Transcript) -> str:
    parts = content["parts"] if isinstance(content, dict) and "parts" in content else content
    return "\n".join(filter(None, (words_in(part, transcript) for part in parts_of(parts))))


def result_text(content: Json, transcript: Transcript) -> str:
    """A tool result's content as text. It may be a list of parts, or plain data that was left unserialised."""
    if content is None or isinstance(content, str):
        return content or ""
    is_parts = isinstance(content, list) and content and all(map(_is_content_block, content))
    return all_words(content, transcript) if is_parts else dumps(content)


def data_with_pictures(content: Json, transcript: Transcript) -> Json:
    """A result that is data, alone or in a list, with a word in place of each picture."""
    if isinstance(content, list):
        return [data_with_pictures(item, transcript) for item in content]
    is_picture = isinstance(content, dict) and _medium_of(content) and bytes_in(content)
    return words_in(content, transcript) if is_picture else content


def text_of(content: Json) -> str:
    return all_words(content, Transcript())


def _text_in(part: JsonObject) -> str | None:
    if part.get("type") in _TEXT_TYPES or ("type" not in part and "text" in part):
        text = either(part, "text", "refusal", "content") or ""
        return text if isinstance(text, str) else dumps(text)
    return None


def _medium_of(part: JsonObject) -> str | None:
    kind = part.get("type") or part.get("kind")
    if isinstance(kind, str):
        return kind if any(word in kind for word in _MEDIA_WORDS) else None
    return next((key for key in _MEDIA_KEYS if key in part), None)


def _is_content_block(value: Json) -> bool:
    if not isinstance(value, dict) or "type" not in value or len(value) > _MOST_KEYS_OF_A_BLOCK:
        return False
    is_known = value["type"] in _TEXT_TYPES or _medium_of(value)
    return bool(is_known and (value.keys() & _PAYLOAD_KEYS or bytes_in(value))) and isinstance(
        value.get("source", {}), dict
    )
