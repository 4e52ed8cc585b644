"""Request bodies as differences. Each repeats the history, so whole copies would grow quadratically."""

import json
import zlib
from collections.abc import Callable, Iterable

ANCHOR_BYTES = 256
MAX_SPLITS = 4

# Replace `length` bytes at `start` of the previous body with the text.
Splice = tuple[int, int, str]


def pack_request(previous: bytes, body: bytes) -> bytes:
    return _compressed(json.dumps(_splices(previous, body, 0, MAX_SPLITS)).encode())


def unpack_request(packed: Iterable[bytes]) -> bytes:
    """The last of a session's requests, given all of them in order."""
    body = bytearray()
    for difference in packed:
        for start, length, text in reversed(json.loads(zlib.decompress(difference))):
            body[start : start + length] = text.encode("latin-1")
    return bytes(body)


def pack_response(body: bytes) -> bytes:
    return _compressed(body)


def unpack_response(packed: bytes) -> bytes:
    return zlib.decompress(packed)


def _compressed(data: bytes) -> bytes:
    # Setting up zlib's full tables takes ten times longer than compressing a short body.
    packer = zlib.compressobj(wbits=12, memLevel=4) if len(data) < 2**12 else zlib.compressobj()
    return packer.compress(data) + packer.flush()


def _splices(old: bytes, new: bytes, offset: int, splits: int) -> list[Splice]:
    head = _longest(min(len(old), len(new)), lambda count: old.startswith(new[:count]))
    old, new, offset = old[head:], new[head:], offset + head
    tail = _longest(min(len(old), len(new)), lambda count: old.endswith(new[len(new) - count :]))
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    if splits and len(old) > 4 * ANCHOR_BYTES:
        # A change at each end, such as a new system prompt and a new message, leaves the middle in place.
        half = len(old) // 2
        found = new.find(old[half : half + ANCHOR_BYTES])
        if found >= 0:
            left = _splices(old[:half], new[:found], offset, splits - 1)
            return left + _splices(old[half:], new[found:], offset + half, splits - 1)
    return [(offset, len(old), new.decode("latin-1"))] if old or new else []


def _longest(most: int, matches: Callable[[int], bool]) -> int:
    least = 0
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if matches(middle) else (least, middle - 1)
    return least
