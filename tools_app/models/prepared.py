"""Queries that every turn makes, compiled once. The ORM takes ten times longer to build one than SQLite to run it."""

import uuid
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import connections
from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)

_PLACEHOLDER = uuid.UUID(int=0x1234_5678_9ABC)


class Prepared(Generic[M]):
    """Rows of one model, by a queryset that depends on one id."""

    def __init__(self, query: Callable[[uuid.UUID], QuerySet[M]]) -> None:
        self.query = query

    def __call__(self, key: uuid.UUID) -> list[M]:
        model, sql, parameters, converters = self._compiled
        connection = connections["default"]
        placeholder, actual = (
            each if connection.features.has_native_uuid_field else each.hex for each in (_PLACEHOLDER, key)
        )
        with connection.cursor() as cursor:
            cursor.execute(sql, [actual if each == placeholder else each for each in parameters])
            rows = [list(row) for row in cursor.fetchall()]
        for row in rows:
            for position, (functions, column) in converters.items():
                for convert in functions:
                    row[position] = convert(row[position], column, connection)
        return [model.from_db(connection.alias, (), row) for row in rows]

    @cached_property
    def _compiled(self) -> tuple[type[M], str, Sequence[Any], dict[int, Any]]:
        queryset = self.query(_PLACEHOLDER)
        compiler = queryset.query.get_compiler("default")
        sql, parameters = compiler.as_sql()
        return (
            queryset.model,
            sql,
            parameters,
            compiler.get_converters([column for column, *_ in compiler.select]),
        )


def update(row: Model, expected: dict[str, Any], changes: dict[str, Any]) -> bool:
    """`filter(pk=row.pk, **expected).update(**changes)`, for plain values that are not null in `expected`."""
    expected = {"id": row.pk} | expected
    sql, fields = _update_statement(type(row), tuple(changes), tuple(expected))
    with connections["default"].cursor() as cursor:
        cursor.execute(sql, _prepared(fields, [*changes.values(), *expected.values()]))
        return bool(cursor.rowcount)


def insert(rows: Sequence[Model]) -> None:
    """`bulk_create`, for rows whose new keys are not needed."""
    if rows:
        sql, fields = _insert_statement(type(rows[0]))
        with connections["default"].cursor() as cursor:
            cursor.executemany(
                sql, [_prepared(fields, [getattr(row, field.attname) for field in fields]) for row in rows]
            )


@cache
def _update_statement(
    model: type[Model], changed: tuple[str, ...], expected: tuple[str, ...]
) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in (*changed, *expected)]
    clauses = [f'"{field.column}" = %s' for field in fields]
    assignments, conditions = ", ".join(clauses[: len(changed)]), " AND ".join(clauses[len(changed) :])
    return f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {conditions}', fields


@cache
def _insert_statement(model: type[Model]) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns, slots = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({slots})', fields


def _prepared(fields: list[Any], values: list[Any]) -> list[Any]:
    connection = connections["default"]
    return [field.get_db_prep_save(value, connection) for field, value in zip(fields, values, strict=True)]
