"""Unpacking gzip, deflate and zstd, never to much more than a limit."""

import gzip
import io
import zlib
from collections.abc import Callable

import zstandard

from tools_app.refusal import Refusal, TooLarge

MOST_ENCODINGS = 3
# zstd's decoder takes no limit, and unpacks this much to at most 16 MB.
_ZSTD_SLICE = 512
_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


def is_packed(data: bytes, content_encoding: str = "") -> bool:
    return bool(_encodings_of(data, content_encoding))


def unpacked(data: bytes, most_bytes: int, content_encoding: str = "") -> bytes:
    """Unpacks a body as its Content-Encoding says or, if it has none, as its first bytes show."""
    if len(encodings := _encodings_of(data, content_encoding)) > MOST_ENCODINGS:
        raise Refusal(f"It is packed more than {MOST_ENCODINGS} times.")
    for encoding in reversed(encodings):
        if encoding not in _UNPACKERS:
            raise Refusal(f"Its Content-Encoding is “{encoding[:40]}”. Use gzip, deflate, zstd or none.")
        try:
            data = _UNPACKERS[encoding](data, most_bytes + 1)
        except (OSError, EOFError, zlib.error, zstandard.ZstdError):
            raise Refusal(f"This {encoding} data is damaged or cut off.") from None
        if len(data) > most_bytes:
            raise TooLarge(f"Unpacked, it is larger than the limit of {most_bytes:,} bytes. Split it.")
    return data


def _encodings_of(data: bytes, content_encoding: str) -> list[str]:
    named = [name for name in content_encoding.lower().replace(",", " ").split() if name != "identity"]
    return named or [name for magic, name in _MAGIC.items() if data.startswith(magic)]


def _gzip(data: bytes, enough: int) -> bytes:
    return gzip.GzipFile(fileobj=io.BytesIO(data)).read(enough)


def _deflate(data: bytes, enough: int) -> bytes:
    unpacker = zlib.decompressobj()
    content = unpacker.decompress(data, enough)
    if len(content) < enough and not unpacker.eof:
        raise EOFError
    return content


def _zstd(data: bytes, enough: int) -> bytes:
    # Not by its stream reader, which takes data that is cut off for whole.
    decoder, content, at = zstandard.ZstdDecompressor(), bytearray(), 0
    while at < len(data) and len(content) < enough:
        frame = decoder.decompressobj()
        while not frame.eof and len(content) < enough:
            if not (piece := data[at : at + _ZSTD_SLICE]):
                raise EOFError
            content += frame.decompress(piece)
            at += len(piece) - len(frame.unused_data)
    return bytes(content)


_UNPACKERS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "zstd": _zstd,
}
