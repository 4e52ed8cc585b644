"""Packs wire bodies, the exact bytes that went to a model or came back, for storage.

A request is stored as a difference from the last. Each repeats the history, so whole copies would grow quadratically.
"""

import base64
import json
import re
import zlib
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress

from tools_app import limits
from tools_app.loop.pictures import BASE64_OPENING, id_of
from tools_app.refusal import TooLarge

ANCHOR_BYTES = 256
MAX_SPLITS = 8

# Replace `length` bytes at `start` of the previous body with the text.
Splice = tuple[int, int, str]


_PICTURE = re.compile(rf'(?<=[",])(?:{BASE64_OPENING})[\w+/-]*+=*+(?=")'.encode())
# JSON never holds a raw NUL, so no text in a body can pass for this. The dash says: in URL-safe base64.
_PICTURE_MARK = re.compile(rb"\0(-?)([0-9a-f]{64})\0")


def without_pictures(body: bytes, stored: Container[str]) -> bytes:
    """The body with a short marker in place of each picture whose id is in `stored`."""

    def marked(found: re.Match[bytes]) -> bytes:
        with suppress(ValueError):
            data, dash = base64.urlsafe_b64decode(found[0]), b"-" * (b"_" in found[0] or b"-" in found[0])
            if (key := id_of(data)) in stored and _in_base64(data, dash) == found[0]:
                return b"\0%b%b\0" % (dash, key.encode())
        return found[0]

    return _PICTURE.sub(marked, body) if stored else body


def pictures_named_in(body: bytes) -> list[str]:
    return [key.decode() for _, key in _PICTURE_MARK.findall(body)]


def with_pictures(body: bytes, data: Mapping[str, bytes]) -> bytes:
    """The body with its pictures put back, exactly as it was. A picture that `data` lacks becomes a placeholder."""
    if sum(len(data.get(key, b"")) for key in pictures_named_in(body)) > limits.RECORDED_REQUEST_BYTES:
        raise TooLarge("This body holds more pictures than any request can.")

    def filled(mark: re.Match[bytes]) -> bytes:
        return _in_base64(data[key], mark[1]) if (key := mark[2].decode()) in data else b"<a picture>"

    return _PICTURE_MARK.sub(filled, body)


def _in_base64(data: bytes, is_url_safe: bytes) -> bytes:
    return base64.urlsafe_b64encode(data) if is_url_safe else base64.b64encode(data)


def pack_request(previous: bytes, body: bytes) -> bytes:
    return _compressed(json.dumps(_splices(previous, body, 0, MAX_SPLITS)).encode())


def unpack_request(packed: Iterable[bytes], before: bytes = b"") -> bytes:
    """The body of a session's last request, given the packed differences of all its requests in order.

    With the body of one request as `before`, those of the later ones are enough.
    """
    body = bytearray(before)
    for difference in packed:
        for start, length, text in reversed(json.loads(zlib.decompress(difference))):
            body[start : start + length] = text.encode("latin-1")
    return bytes(body)


def pack_response(body: bytes) -> bytes:
    return _compressed(body)


def unpack_response(packed: bytes) -> bytes:
    return zlib.decompress(packed)


def text_in(packed: bytes) -> str:
    """What a packed body holds, to be searched: a whole response, or what a request changes in the one before."""
    return zlib.decompress(packed).decode(errors="replace")


def _compressed(data: bytes) -> bytes:
    # Setting up zlib's full tables takes ten times longer than compressing a short body.
    packer = zlib.compressobj(wbits=12, memLevel=4) if len(data) < 2**12 else zlib.compressobj()
    return packer.compress(data) + packer.flush()


def _splices(old: bytes, new: bytes, offset: int, splits: int) -> list[Splice]:
    head = _longest(min(len(old), len(new)), lambda known, count: old.startswith(new[known:count], known))
    old, new, offset = old[head:], new[head:], offset + head
    tail = _longest(min(len(old), len(new)), lambda _, count: old.endswith(new[len(new) - count :]))
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    if splits and len(old) > 4 * ANCHOR_BYTES:
        # A change at each end, such as a new system prompt and a new message, leaves the middle in place.
        half = len(old) // 2
        if (found := _nearest(new, old[half : half + ANCHOR_BYTES], half)) is not None:
            left = _splices(old[:half], new[:found], offset, splits - 1)
            return left + _splices(old[half:], new[found:], offset + half, splits - 1)
    return [(offset, len(old), new.decode("latin-1"))] if old or new else []


def _nearest(body: bytes, anchor: bytes, place: int) -> int | None:
    """Where an anchor stands in a body, closest to the place that it had. A text that repeats itself has it often."""
    found = body.find(anchor, place), body.rfind(anchor, 0, place + len(anchor))
    return min((each for each in found if each >= 0), key=lambda each: abs(each - place), default=None)


def _longest(most: int, matches: Callable[[int, int], bool]) -> int:
    """The greatest count up to `most` that matches, by binary search.

    `matches` is given a count that is known to match, and a greater one to try.
    """
    least = 0
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if matches(least, middle) else (least, middle - 1)
    return least
