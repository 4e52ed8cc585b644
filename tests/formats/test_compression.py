import gzip
import random
import tracemalloc
import zlib

import pytest
import zstandard

from tools_app import limits
from tools_app.formats.compression import unpacked
from tools_app.refusal import Refusal, TooLarge

PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstandard.compress}
DATA = random.Random(1).randbytes(100_000).hex().encode()


@pytest.mark.parametrize("encoding", PACKERS)
def test_data_comes_back_up_to_the_limit_and_never_in_part(encoding):
    packed = PACKERS[encoding](DATA)

    assert unpacked(packed, len(DATA), encoding.upper()) == DATA
    with pytest.raises(TooLarge, match="199,999 bytes"):
        unpacked(packed, len(DATA) - 1, encoding)
    for damaged in (packed[:-2], packed[: len(packed) // 2], DATA):
        with pytest.raises(Refusal, match=f"{encoding} data is damaged or cut off"):
            unpacked(damaged, len(DATA), encoding)


@pytest.mark.parametrize("encoding", ["gzip", "zstd"])
def test_a_file_is_known_by_its_first_bytes_and_may_have_several_parts(encoding):
    parts = [b"a", DATA, b"", b"z"]

    assert unpacked(b"".join(map(PACKERS[encoding], parts)), limits.MB) == b"".join(parts)


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_bomb_is_refused_before_it_fills_the_memory(encoding):
    bomb = PACKERS[encoding](bytes(150 * limits.MB))
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            unpacked(bomb, limits.MB, encoding)
        assert tracemalloc.get_traced_memory()[1] < 60 * limits.MB
    finally:
        tracemalloc.stop()


def test_encodings_are_undone_last_first_and_others_are_named():
    assert unpacked(zstandard.compress(zlib.compress(b"a")), 99, "deflate, identity, zstd") == b"a"
    with pytest.raises(Refusal, match="“br”"):
        unpacked(b"a", 99, "br")
    with pytest.raises(Refusal, match="more than 3 times"):
        unpacked(b"a", 99, "gzip, " * 4)
