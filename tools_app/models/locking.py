from typing import Any

from django.db.models import QuerySet


def lock(*querysets: QuerySet[Any]) -> None:
    """Until the transaction ends, no other worker changes these rows or adds any that point at them."""
    for rows in querysets:
        list(rows.select_for_update(of=("self",)).order_by("pk").values_list("pk"))
