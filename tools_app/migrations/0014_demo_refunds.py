"""The demo script took “$12” after an order's number for 12 cents. Each unedited copy gets new rules for refunds."""

import hashlib
import json
from typing import Any

from django.db import migrations

# The SHA-256 of the released script's rules, and the place of those for refunds.
RELEASED_RULES = "04132a5da33a9d3a36a1f42c18af8c2c12711d73d6cd5528f21e0bdbf5d7e517"
REFUND_RULES = slice(6, 8)

HOW_MUCH = {
    "needs": "refund_order",
    "text": "How much should I refund? Write “Refund”, one amount in dollars or cents, and one order.",
}
NOT_SURE = {
    "needs": "refund_order",
    "text": "I am not sure that you want a refund, so I made none. "
    "To get one, write just “Refund”, the amount and the order.",
}
NEGATED = ["not * refund", "'t * refund", "’t * refund", "dont * refund", "never * refund", "no refund"]
UNCLEAR = [
    "refund * $ * cents",
    "refund * dollars * cents",
    "refund * $ * $",
    "refund * order * order",
    "refund * -$",
    "refund * minus",
    "refund * thousand",
    "refund * million",
]
IN_DOLLARS = [
    "refund * ${dollars:word} order {order:id}",
    "refund * {dollars:word} dollars * order {order:id}",
    "refund * order {order:id} ${dollars:word}",
    "refund * order {order:id} * {dollars:word} dollars",
    "order {order:id} refund * ${dollars:word}",
]
IN_CENTS = [
    "refund * {cents:word} cents * order {order:id}",
    "refund * order {order:id} * {cents:word} cents",
]


def replace_refund_rules(apps: Any, schema_editor: Any) -> None:
    models = apps.get_model("tools_app", "ChatModel").objects
    for key, stored in models.filter(api="scripted").values_list("id", "script"):
        script = json.loads(stored)
        rules = script.get("rules", [])
        if hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest() != RELEASED_RULES:
            continue
        dollars, cents = rules[REFUND_RULES]
        rules[REFUND_RULES] = [
            {"phrases": NEGATED, "replies": [NOT_SURE]},
            {"phrases": UNCLEAR, "replies": [HOW_MUCH]},
            dollars | {"phrases": IN_DOLLARS},
            cents | {"phrases": IN_CENTS},
            {"phrases": ["refund * order"], "replies": [HOW_MUCH]},
        ]
        models.filter(id=key).update(script=json.dumps(script, ensure_ascii=False))


class Migration(migrations.Migration):
    dependencies = [("tools_app", "0013_leases")]

    operations = [migrations.RunPython(replace_refund_rules, migrations.RunPython.noop, elidable=True)]
