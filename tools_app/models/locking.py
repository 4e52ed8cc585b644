"""Row locks that last for a transaction."""

from typing import Any

from django.db.models import QuerySet


def lock(*querysets: QuerySet[Any]) -> None:
    """Locks the rows until the transaction ends: no other worker changes them, or adds any that point at them."""
    for rows in querysets:
        list(rows.select_for_update(of=("self",)).order_by("pk").values_list("pk"))
