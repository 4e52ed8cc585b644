"""Opening a file of sessions: packed or not, text or protobuf."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from tools_app import limits
from tools_app.formats.runs.traces import spans
from tools_app.formats.text import records
from tools_app.formats.text.records import OnFault, Record
from tools_app.refusal import Refusal, TooLarge

_GZIP = b"\x1f\x8b"


def is_packed(source: bytes | str) -> bool:
    return isinstance(source, bytes) and source.startswith(_GZIP)


def unpacked(source: bytes | str, most_bytes: int) -> bytes | str:
    if not isinstance(source, bytes) or not is_packed(source):
        return source
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(source)).read(most_bytes + 1)
    except (OSError, EOFError, zlib.error):
        raise Refusal("This gzip file is damaged or cut off.") from None
    if len(content) > most_bytes:
        raise TooLarge(f"Unpacked, the file is larger than the limit of {most_bytes:,} bytes. Split it.")
    return content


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
