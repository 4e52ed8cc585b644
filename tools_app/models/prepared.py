"""Queries that every turn makes, compiled once. The ORM takes ten times longer to build one than SQLite to run it.

Only this module and `playground/handlers.py` use Django's private names, and only for what each turn needs.
`tests/runtime/test_prepared.py` holds it against the ORM, so an upgrade that breaks it fails there.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar, cast

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet
from django.db.models.expressions import Col

M = TypeVar("M", bound=Model)

Key = uuid.UUID | int | str
StoredRow = tuple[Any, ...]

_PLACEHOLDER = 0x1234_5678


class _Table(NamedTuple):
    """Where one model's columns are in a row."""

    model: Any
    names: list[str]
    columns: slice
    # The position of its id, which is null where a join found nothing.
    id_at: int


class _Select(NamedTuple):
    sql: str
    parameters: Sequence[Any]
    # Which key goes in place of each placeholder.
    keys: dict[Key, int]
    tables: list[_Table]
    converters: dict[int, Any]


class Prepared(Generic[M]):
    """A query whose SQL is compiled once, and then run with different keys.

    `query` builds the queryset from the keys, and `kinds` are their types. `related` is one path for `select_related`.
    """

    def __init__(self, query: Callable[..., QuerySet[M, Any]], *kinds: type[Key], related: str = "") -> None:
        self.query: Callable[..., QuerySet[M, Any]] = (
            (lambda *keys: query(*keys).select_related(related)) if related else query
        )
        self.kinds, self.links = kinds, related.split("__") if related else []

    def all(self, *keys: Key) -> list[M]:
        return list(map(self.instance_from, self.stored(*keys)))

    def first(self, *keys: Key) -> M | None:
        return next(iter(self.all(*keys)), None)

    def rows(self, *keys: Key) -> list[list[Any]]:
        rows = self.stored(*keys)
        return list(map(self.row_from if self._select.converters else list, rows))

    def stored(self, *keys: Key) -> list[StoredRow]:
        """The rows as the database gives them. They are cheap to compare with earlier ones."""
        select, database = self._select, connections["default"]
        parameters = [
            _stored(keys[select.keys[each]], database) if each in select.keys else each
            for each in select.parameters
        ]
        with database.cursor() as cursor:
            cursor.execute(select.sql, parameters)
            return cast(list[StoredRow], cursor.fetchall())

    def row_from(self, stored: StoredRow) -> list[Any]:
        row, database = list(stored), connections["default"]
        for position, (functions, column) in self._select.converters.items():
            for convert in functions:
                row[position] = convert(row[position], column, database)
        return row

    def instance_from(self, stored: StoredRow) -> M:
        row = self.row_from(stored)
        chain = [
            model.from_db("default", names, row[columns])
            for model, names, columns, id_at in self._select.tables
            if row[id_at] is not None
        ]
        for link, (holder, related) in zip(self.links, pairwise(chain), strict=False):
            setattr(holder, link, related)
        return cast(M, chain[0])

    @cached_property
    def _select(self) -> _Select:
        placeholders = [
            uuid.UUID(int=number) if kind is uuid.UUID else cast(type[int | str], kind)(number)
            for number, kind in enumerate(self.kinds, _PLACEHOLDER)
        ]
        queryset = self.query(*placeholders)
        compiler = queryset.query.get_compiler("default")
        sql, parameters = compiler.as_sql()
        keys = {_stored(each, compiler.connection): index for index, each in enumerate(placeholders)}
        assert keys.keys() <= set(parameters), "A key must reach the database as it was given."
        columns = [column for column, *_ in compiler.select]
        tables = list(_tables([column.target for column in columns if isinstance(column, Col)]))
        return _Select(sql, parameters, keys, tables, compiler.get_converters(columns))


def _tables(fields: list[Any]) -> Iterator[_Table]:
    start = 0
    for model, own in groupby(fields, attrgetter("model")):
        names = [field.attname for field in own]
        id_at = start + names.index("id") if "id" in names else start
        yield _Table(model, names, slice(start, start := start + len(names)), id_at)


def update(model: type[Model], expected: dict[str, Any], changes: dict[str, Any]) -> bool:
    """Does `filter(**expected).update(**changes)`, and returns whether a row matched.

    The values must be plain ones, and not null in `expected`.
    """
    sql, fields = _update_statement(model, tuple(changes), tuple(expected))
    values, database = [*changes.values(), *expected.values()], connections["default"]
    with database.cursor() as cursor:
        cursor.execute(sql, _for_saving(fields, values, database))
        return bool(cursor.rowcount)


def create(model: type[Model], values: dict[str, Any]) -> None:
    """Does `objects.create(**values)`. They must be all the columns, but for an id that the database chooses."""
    fields: list[Any] = [model._meta.get_field(name) for name in values]
    database = connections["default"]
    with database.cursor() as cursor:
        sql = _insert_statement(model, tuple(field.column for field in fields))
        cursor.execute(sql, _for_saving(fields, values.values(), database))


def increase(model: type[Model], key: uuid.UUID, **amounts: int) -> None:
    """Adds to columns of one row, as `filter(id=key).update(name=F(name) + amount)` does."""
    assignments = ", ".join(f'"{name}" = "{name}" + %s' for name in amounts)
    database = connections["default"]
    with database.cursor() as cursor:
        cursor.execute(
            f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE id = %s',
            [*amounts.values(), _stored(key, database)],
        )


def insert(model: type[Model], columns: Sequence[str], key: uuid.UUID, rows: Iterable[Sequence[Any]]) -> None:
    """Inserts rows, as `bulk_create` does but without instances.

    The first column is `key`; the rest are numbers, text or bytes.
    """
    database = connections["default"]
    stored = _stored(key, database)
    with database.cursor() as cursor:
        cursor.executemany(_insert_statement(model, tuple(columns)), [(stored, *row) for row in rows])


def _for_saving(fields: Iterable[Any], values: Iterable[Any], database: BaseDatabaseWrapper) -> list[Any]:
    return [
        value if type(value) in (str, int, bool) else field.get_db_prep_save(value, database)
        for field, value in zip(fields, values, strict=True)
    ]


@cache
def _insert_statement(model: type[Model], columns: tuple[str, ...]) -> str:
    names, slots = ", ".join(f'"{column}"' for column in columns), ", ".join(["%s"] * len(columns))
    return f'INSERT INTO "{model._meta.db_table}" ({names}) VALUES ({slots})'


@cache
def _update_statement(
    model: type[Model], changed: tuple[str, ...], expected: tuple[str, ...]
) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in (*changed, *expected)]
    clauses = [f'"{field.column}" = %s' for field in fields]
    assignments, conditions = ", ".join(clauses[: len(changed)]), " AND ".join(clauses[len(changed) :])
    return f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {conditions}', fields


def _stored(key: Key, database: BaseDatabaseWrapper) -> Key:
    return key.hex if isinstance(key, uuid.UUID) and not database.features.has_native_uuid_field else key
