"""Pictures in a conversation. A step names each by a hash, and its bytes are stored apart, once.

Every later request repeats a picture, as does every fork, so a workspace keeps one copy of its bytes.
"""

import base64
import hashlib
import re
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from tools_app import limits
from tools_app.loop.values import Value
from tools_app.schema.strict_json import Json

MediaType = Literal["image/png", "image/jpeg", "image/gif", "image/webp"]

# Where a picture stood in a result's text.
LABEL = "[image]"
# How those four formats begin in base64, also in its URL-safe form.
BASE64_OPENING = "iVBORw0KGg|[/_]9j[/_]|R0lGOD|UklGR"

# The bytes decide, since servers mislabel them and the APIs refuse a wrong label.
_SIGNATURES: dict[MediaType, bytes] = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_ENCODED = re.compile(rf"(?:data:[^,]{{0,100}};base64,)?(?={BASE64_OPENING})")
_IMAGE_BLOCKS = ("image", "image_url", "input_image")
_BLOCK_DEPTH = 3


class Picture(Value):
    # The SHA-256 of its bytes. Empty where it is withheld, since a picture cannot be masked.
    id: str = Field(pattern=r"^([0-9a-f]{64})?$")
    media_type: MediaType
    size: int = Field(ge=0)
    # Held only while the picture is new, or about to be sent or exported.
    data: SkipJsonSchema[bytes] = Field(default=b"", exclude=True, repr=False)

    @classmethod
    def of(cls, data: bytes) -> Self | None:
        """The picture with these bytes, or None unless they are PNG, JPEG, GIF or WebP and within the size limit."""
        media_type = media_type_of(data)
        if not media_type or len(data) > limits.PICTURE_BYTES:
            return None
        return cls(id=id_of(data), media_type=media_type, size=len(data), data=data)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Picture) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def with_data(self, data: Mapping[str, bytes]) -> Self:
        """A copy with the bytes that `data` holds under its id, or with no bytes."""
        return self.model_copy(update={"data": data.get(self.id, b"")})

    @property
    def base64(self) -> str:
        """The bytes in base64 or, if they are not loaded, a placeholder for a request that is only shown."""
        return base64.b64encode(self.data).decode() if self.data else f"<{self.size:,} bytes>"

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class PictureExtractor:
    """Takes the pictures out of one result."""

    def __init__(self) -> None:
        self.pictures: list[Picture] = []

    def add(self, data: bytes) -> str:
        """Keeps a picture, and returns the text that takes its place: a label, or why it was left out."""
        if not media_type_of(data):
            return "[file left out: it is not a PNG, JPEG, GIF or WebP image]"
        if not (picture := Picture.of(data)):
            return f"[image left out: {len(data):,} bytes, and the limit is {limits.PICTURE_BYTES:,}]"
        if len(self.pictures) >= limits.PICTURES_PER_STEP:
            return f"[image left out: a result holds at most {limits.PICTURES_PER_STEP}]"
        self.pictures.append(picture)
        return LABEL

    def take_from(self, value: Json) -> Json:
        """Takes data URLs and image blocks out of a tool's return value, and returns it with text in their place."""
        if isinstance(value, str):
            return self.add(data) if value.startswith("data:") and (data := bytes_in(value)) else value
        if isinstance(value, dict):
            if _is_image_block(value):
                return self.add(bytes_in(value))
            return {key: self.take_from(child) for key, child in value.items()}
        if not isinstance(value, list):
            return value
        before, items = len(self.pictures), list(map(self.take_from, value))
        if len(self.pictures) == before:
            return items
        texts = [item.get("text") if _is_text_block(item) else item for item in items]
        return "\n".join(texts) if all(isinstance(text, str) for text in texts) else items


def kept_by_an_edit(pictures: list[Picture], was: str, now: str) -> list[Picture]:
    """The pictures that a step keeps when its text is edited from `was` to `now`.

    It keeps all or none, since every label reads the same. A text that lost one no longer says which picture is which.
    """
    return pictures if now == was or now.count(LABEL) >= max(was.count(LABEL), 1) else []


def id_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def media_type_of(data: bytes) -> MediaType | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, data)), None)


def bytes_in(part: Json, depth: int = _BLOCK_DEPTH) -> bytes:
    """The bytes of the picture that a text or a block holds in base64, under any vendor's keys. Empty if none."""
    if isinstance(part, dict) and depth:
        return next(filter(None, (bytes_in(child, depth - 1) for child in part.values())), b"")
    if not isinstance(part, str) or not (opening := _ENCODED.match(part)):
        return b""
    try:
        return base64.urlsafe_b64decode(part[opening.end() :] + "==")
    except ValueError:
        return b""


def _is_image_block(value: dict[str, Json]) -> bool:
    """Whether a content block holds an image's data. The type "image" alone, or a link to one, does not count."""
    return value.get("type") in _IMAGE_BLOCKS and bool(value.get("is_binary") or bytes_in(value))


def _is_text_block(value: Json) -> bool:
    return isinstance(value, dict) and value.get("type") in ("text", "input_text")
