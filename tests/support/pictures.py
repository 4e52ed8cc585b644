"""Real pictures, made from nothing."""

import base64
import random
import struct
import zlib


def png(seed=0, side=4):
    """Noise, so that it cannot be compressed, and each seed gives another."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(3 * side) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def encoded(picture):
    return base64.b64encode(picture).decode()


def data_url(picture):
    return f"data:image/png;base64,{encoded(picture)}"
