"""Gives an id to every set-up and case, the same one in a trial's plan and in each run that had it.

Plans are handled as plain JSON, with a matching rule of its own, so that later code cannot change what this does.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from django.db import migrations
from django.db.models import TextField, Value
from django.db.models.functions import Cast

Part = dict[str, Any]


def add_ids(apps: Any, schema_editor: Any) -> None:
    model_names = {str(key): name for key, name in _rows(apps, "ChatModel").values_list("id", "name")}

    def setup_traits(setup: Part) -> list[Any]:
        # A run holds its model and tools whole, and calls an unnamed set-up after its model, as "Demo (2)".
        is_fixed = isinstance(setup["model"], dict)
        model = setup["model_id"] if is_fixed else setup["model"]
        model_name = setup["model"]["name"] if is_fixed else model_names.get(model, "")
        name = "" if re.fullmatch(re.escape(model_name) + r"( \(\d+\))?", setup["name"]) else setup["name"]
        tools = list(dict.fromkeys(tool["id"] if is_fixed else tool for tool in setup["tools"]))
        rest = [tools, setup["system"], setup["identity"], setup["settings"]]
        return [
            [name, model, rest],
            name,
            [model, rest],
            not name and model,
            not name and rest,
            name or model_name,
        ]

    def case_traits(case: Part) -> list[Any]:
        return [{name: value for name, value in case.items() if name != "id"}, case["message"]]

    for trial in _rows(apps, "Trial").values_list("id", flat=True):
        known: dict[str, dict[str, list[Any]]] = {"setups": {}, "cases": {}}
        batches = _rows(apps, "Batch").filter(trial=trial).order_by("created").values_list("id", flat=True)
        for table, key in [*(("Batch", batch) for batch in batches), ("Trial", trial)]:
            plan = _read(apps, table, key)
            known["setups"] = _identify(plan["setups"], known["setups"], setup_traits)
            known["cases"] = _identify(plan["cases"], known["cases"], case_traits)
            _write(apps, table, key, plan)


def remove_ids(apps: Any, schema_editor: Any) -> None:
    for table in ("Batch", "Trial"):
        for key in list(_rows(apps, table).values_list("id", flat=True)):
            plan = _read(apps, table, key)
            for part in [*plan["setups"], *plan["cases"]]:
                part.pop("id", None)
            _write(apps, table, key, plan)


def _identify(
    parts: list[Part], earlier: dict[str, list[Any]], traits_of: Callable[[Part], list[Any]]
) -> dict[str, list[Any]]:
    """Pairs by the closest trait first, and by a looser one only where that leaves no doubt."""
    traits, unclaimed = list(map(traits_of, parts)), dict(earlier)
    ids: dict[int, str] = {}
    for closeness in range(len(traits[0]) if traits else 0):
        old, new = defaultdict(list), defaultdict(list)
        for key, each in unclaimed.items():
            old[json.dumps(each[closeness])].append(key)
        for place, each in enumerate(traits):
            if place not in ids and each[closeness]:
                new[json.dumps(each[closeness])].append(place)
        for trait, places in new.items():
            if closeness == 0 or len(places) == len(old[trait]):
                for place, key in zip(places, old[trait], strict=False):
                    ids[place] = key
                    del unclaimed[key]
    for place, part in enumerate(parts):
        part["id"] = ids.get(place) or str(uuid4())
    return {part["id"]: each for part, each in zip(parts, traits, strict=True)}


def _rows(apps: Any, table: str) -> Any:
    return apps.get_model("tools_app", table).objects


def _read(apps: Any, table: str, key: object) -> Any:
    return json.loads(_rows(apps, table).values_list(Cast("plan", TextField()), flat=True).get(id=key))


def _write(apps: Any, table: str, key: object, plan: Any) -> None:
    text = json.dumps(plan, ensure_ascii=False, separators=(",", ":"))
    _rows(apps, table).filter(id=key).update(plan=Value(text, TextField()))


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0004_model_headers")]
    operations = [migrations.RunPython(add_ids, remove_ids, elidable=True)]
