"""Queries that every turn makes, compiled once. The ORM takes ten times longer to build one than SQLite to run it."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, NamedTuple, TypeVar, cast

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet
from django.db.models.expressions import Col

M = TypeVar("M", bound=Model)

Key = uuid.UUID | int | str

_PLACEHOLDER = 0x1234_5678


class _Select(NamedTuple):
    model: Any
    sql: str
    parameters: Sequence[Any]
    # Which key goes in place of each placeholder.
    keys: dict[Key, int]
    names: list[str]
    converters: dict[int, Any]


class Prepared(Generic[M]):
    """A queryset that depends on a few keys, whose types follow it."""

    def __init__(self, query: Callable[..., QuerySet[M, Any]], *kinds: type[Key]) -> None:
        self.query, self.kinds = query, kinds

    def all(self, *keys: Key) -> list[M]:
        return [self._select.model.from_db("default", self._select.names, row) for row in self.rows(*keys)]

    def first(self, *keys: Key) -> M | None:
        return next(iter(self.all(*keys)), None)

    def rows(self, *keys: Key) -> list[list[Any]]:
        select, database = self._select, connections["default"]
        parameters = [
            _stored(keys[select.keys[each]], database) if each in select.keys else each
            for each in select.parameters
        ]
        with database.cursor() as cursor:
            cursor.execute(select.sql, parameters)
            rows = [list(row) for row in cursor.fetchall()]
        for row in rows:
            for position, (functions, column) in select.converters.items():
                for convert in functions:
                    row[position] = convert(row[position], column, database)
        return rows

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
        names = [column.target.attname for column in columns if isinstance(column, Col)]
        return _Select(queryset.model, sql, parameters, keys, names, compiler.get_converters(columns))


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


def increase(model: type[Model], key: uuid.UUID, **amounts: int) -> None:
    """`filter(id=key).update(name=F(name) + amount)`."""
    assignments = ", ".join(f'"{name}" = "{name}" + %s' for name in amounts)
    database = connections["default"]
    with database.cursor() as cursor:
        cursor.execute(
            f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE id = %s',
            [*amounts.values(), _stored(key, database)],
        )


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


def _stored(key: Key, database: BaseDatabaseWrapper) -> Key:
    return key.hex if isinstance(key, uuid.UUID) and not database.features.has_native_uuid_field else key
