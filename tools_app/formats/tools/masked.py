"""A tool with its sensitive values masked, for a file from which it will be imported and used."""

from tools_app.loop.marks import MASK
from tools_app.loop.masking import Mask
from tools_app.loop.rules import Rule
from tools_app.loop.setup import ToolSpec
from tools_app.net.outbound import SECRET
from tools_app.schema.strict_json import dumps


def masked_for_use(tool: ToolSpec, mask: Mask) -> ToolSpec:
    """A masked copy that can still be saved, and that allows no call which the original denies."""
    masked = mask.tool(tool) if mask.values else tool
    if masked == tool:
        return tool
    # A header cannot hold a mask. As a secret with no value, it asks to be entered.
    headers = masked.implementation.get("headers", {})
    hidden = {name: SECRET for name, value in headers.items() if MASK in value}
    implementation = masked.implementation | ({"headers": headers | hidden} if hidden else {})
    return masked.model_copy(
        update={"implementation": implementation, "rules": list(map(_closed, masked.rules))}
    )


def _closed(rule: Rule) -> Rule:
    """In place of `!= ••••`, which would allow every call, a rule that denies all. Other comparisons do already."""
    if rule.op == "!=" and MASK in dumps(rule.value):
        return Rule(field=rule.field, op="in", value=[], reason="the value that this rule forbids was masked")
    return rule
