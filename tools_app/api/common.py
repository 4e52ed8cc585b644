"""What the API's routes share: paging, finding a row, and writing large answers."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar
from uuid import UUID

from django.db.models import Manager, Model, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja.responses import NinjaJSONEncoder
from pydantic import BaseModel, Field, StringConstraints

from tools_app import limits
from tools_app.loop.values import LINE
from tools_app.runtime import bulk
from tools_app.runtime.database import in_writer

M = TypeVar("M", bound=Model)
T = TypeVar("T")

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_CHARS, pattern=LINE)
]


FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Paging(BaseModel):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=1_000_000_000)


class OptionalPaging(BaseModel):
    """Paging for a list that is worked out whole anyway. With no `limit`, all of it is returned."""

    limit: int | None = Field(default=None, ge=1)
    offset: int = Field(default=0, ge=0)


class PageOut(BaseModel, Generic[T]):
    items: list[T]
    count: int


async def page_of(
    rows: QuerySet[M], paging: Paging, present: Callable[[M], T], countable: QuerySet[Any] | None = None
) -> dict[str, object]:
    def read() -> dict[str, object]:
        return {
            "items": list(map(present, rows[paging.offset : paging.offset + paging.limit])),
            "count": (rows if countable is None else countable).count(),
        }

    return await in_writer(read)


def listing(paging: OptionalPaging, items: Sequence[object]) -> dict[str, object]:
    return {"items": items[paging.offset :][: paging.limit], "count": len(items)}


async def as_json(
    is_large: bool, read: Callable[..., object], *args: object, status: int = 200
) -> HttpResponse:
    """Calls `read` and writes its result as a JSON response, both off the event loop.

    It is for an answer that grows with a session, which Ninja would write out on the loop.
    """
    content = await bulk.run(is_large, _written, read, *args)
    return HttpResponse(content, "application/json; charset=utf-8", status)


def _written(read: Callable[..., object], *args: object) -> bytes:
    return json.dumps(read(*args), cls=NinjaJSONEncoder).encode()


async def find(rows: Manager[M] | QuerySet[M], row_id: UUID) -> M:
    return await in_writer(get_object_or_404, rows, pk=row_id)
