"""Opening a file of sessions: packed or not, text or protobuf."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from tools_app import limits
from tools_app.formats import compression
from tools_app.formats.runs.traces import spans
from tools_app.formats.text import records
from tools_app.formats.text.records import OnFault, Record
from tools_app.refusal import TooLarge


def is_packed(source: bytes | str) -> bool:
    return isinstance(source, bytes) and compression.is_packed(source)


def unpacked(source: bytes | str, most_bytes: int) -> bytes | str:
    return compression.unpacked(source, most_bytes) if isinstance(source, bytes) else source


def records_in(source: bytes | str, on_fault: OnFault) -> Iterator[Record]:
    trace = spans.from_protobuf(source) if isinstance(source, bytes) else None
    return iter([Record("", trace)]) if trace else records.of_file(source, on_fault)


@asynccontextmanager
async def deadline() -> AsyncIterator[None]:
    """Limits the time for checking one conversation, whose schemas could each take seconds.

    Raises TooLarge after it.
    """
    try:
        async with asyncio.timeout(limits.IMPORT_SECONDS):
            yield
    except TimeoutError:
        raise TooLarge(
            f"Checking the file took over {limits.IMPORT_SECONDS} s. Import a part of it."
        ) from None
