"""Queries that every turn makes, compiled once. The ORM takes ten times longer to build one than SQLite to run it."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)

_PLACEHOLDER = uuid.UUID(int=0x1234_5678_9ABC)


class _Select(NamedTuple):
    model: Any
    sql: str
    parameters: Sequence[Any]
    names: list[str]
    converters: dict[int, Any]


class Prepared(Generic[M]):
    """A queryset that depends on one id."""

    def __init__(self, query: Callable[[uuid.UUID], QuerySet[M, Any]]) -> None:
        self.query = query

    def all(self, key: uuid.UUID) -> list[M]:
        return [self._select.model.from_db("default", self._select.names, row) for row in self.rows(key)]

    def first(self, key: uuid.UUID | None) -> M | None:
        return next(iter(self.all(key)), None) if key else None

    def rows(self, key: uuid.UUID) -> list[list[Any]]:
        select, database = self._select, connections["default"]
        placeholder, actual = _stored(_PLACEHOLDER, database), _stored(key, database)
        with database.cursor() as cursor:
            cursor.execute(
                select.sql, [actual if each == placeholder else each for each in select.parameters]
            )
            rows = [list(row) for row in cursor.fetchall()]
        for row in rows:
            for position, (functions, column) in select.converters.items():
                for convert in functions:
                    row[position] = convert(row[position], column, database)
        return rows

    @cached_property
    def _select(self) -> _Select:
        queryset = self.query(_PLACEHOLDER)
        compiler = queryset.query.get_compiler("default")
        sql, parameters = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        names = [column.target.attname for column in columns]
        return _Select(queryset.model, sql, parameters, names, compiler.get_converters(columns))


def update(model: type[Model], expected: dict[str, Any], changes: dict[str, Any]) -> bool:
    """`filter(**expected).update(**changes)`, for plain values that are not null in `expected`."""
    sql, fields = _update_statement(model, tuple(changes), tuple(expected))
    values, database = [*changes.values(), *expected.values()], connections["default"]
    with database.cursor() as cursor:
        cursor.execute(
            sql,
            [field.get_db_prep_save(value, database) for field, value in zip(fields, values, strict=True)],
        )
        return bool(cursor.rowcount)


def insert(model: type[Model], columns: Sequence[str], key: uuid.UUID, rows: Iterable[Sequence[Any]]) -> None:
    """`bulk_create` without the instances. The first column is `key`; the rest are numbers, text or bytes."""
    names, slots = ", ".join(f'"{column}"' for column in columns), ", ".join(["%s"] * len(columns))
    database = connections["default"]
    with database.cursor() as cursor:
        cursor.executemany(
            f'INSERT INTO "{model._meta.db_table}" ({names}) VALUES ({slots})',
            [(_stored(key, database), *row) for row in rows],
        )


@cache
def _update_statement(
    model: type[Model], changed: tuple[str, ...], expected: tuple[str, ...]
) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in (*changed, *expected)]
    clauses = [f'"{field.column}" = %s' for field in fields]
    assignments, conditions = ", ".join(clauses[: len(changed)]), " AND ".join(clauses[len(changed) :])
    return f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {conditions}', fields


def _stored(key: uuid.UUID, database: BaseDatabaseWrapper) -> uuid.UUID | str:
    return key if database.features.has_native_uuid_field else key.hex
