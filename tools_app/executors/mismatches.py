"""Parts of a tool that do not fit its parameters. Such a tool can be saved, but will not do what it says."""

from collections.abc import Iterator

from tools_app.executors import signatures
from tools_app.executors.python import function_name
from tools_app.loop.rules import Rule, fault_in
from tools_app.loop.setup import ToolSpec
from tools_app.schema import fields, operands, validation
from tools_app.schema.editor.advice import Advice
from tools_app.schema.strict_json import JsonObject, dumps, same, with_article
from tools_app.schema.walking import resolved

MAX_OF_A_KIND = 10


async def find(tool: ToolSpec) -> list[Advice]:
    """Advice on each part of a tool that does not fit its parameters.

    The parameters must be a valid schema, and the implementation well-formed or empty.
    """
    defaults = await validation.check_defaults(tool.parameters)
    reason = "It is never filled in, so the tool gets no value for that parameter."
    return in_parts(tool) + [Advice("bad_default", each.message, reason) for each in defaults[:MAX_OF_A_KIND]]


def in_parts(tool: ToolSpec) -> list[Advice]:
    """The mismatches in a tool's rules, marks, source and mock cases. Defaults need the validator, and are left out."""
    in_rules = (each for rule in tool.rules for each in _in_rule(rule, tool.parameters))
    on_optional = (each for rule in tool.rules for each in _on_optional_field(rule, tool.parameters))
    groups = (in_rules, on_optional, _in_sensitive(tool), _in_source(tool), _in_cases(tool))
    return [each for group in groups for each in list(dict.fromkeys(group))[:MAX_OF_A_KIND]]


def _in_rule(rule: Rule, parameters: JsonObject) -> Iterator[Advice]:
    kinds = fields.kinds_at(parameters, rule.field)
    if not fields.is_parameter(parameters, rule.field):
        yield Advice(
            "rule_field",
            f"A rule names {rule.field}, which is not a parameter",
            "A call without that field is denied. Correct the name, or remove the rule.",
        )
    elif fault := fault_in(rule, kinds):
        yield Advice(
            "rule_value",
            f"The rule on {rule.field} cannot be judged: {fault}",
            "Every call is denied. Give the rule a value of the parameter’s type.",
        )
    elif rule.op not in operands.ORDERINGS and not rule.value_from:
        choices = resolved(parameters, fields.top_level(parameters).get(rule.field)).get("enum")
        for value in rule.value if rule.op == "in" else [rule.value]:
            readings = operands.readings(value, kinds)
            is_possible = any(same(each, choice) for each in readings for choice in choices or [each])
            if value is not None and not is_possible:
                yield Advice(
                    "rule_value",
                    f"A rule compares {rule.field} with {dumps(value)[:100]}, which it can never be",
                    "The schema allows no such value, so this comparison decides nothing.",
                )


def _on_optional_field(rule: Rule, parameters: JsonObject) -> Iterator[Advice]:
    demands_presence = rule.op == "!=" and rule.value is None and not rule.value_from
    if not demands_presence and fields.is_optional(parameters, rule.field):
        yield Advice(
            "rule_optional",
            f"A rule names {rule.field}, which a call may leave out",
            "Such a call is denied. Make the parameter required, or give it a default.",
        )


def _in_sensitive(tool: ToolSpec) -> Iterator[Advice]:
    for path in tool.sensitive:
        if not fields.is_parameter(tool.parameters, path, through_arrays=True):
            message = f"{path} is marked as sensitive, but is not a parameter"
            yield Advice("sensitive_path", message, "The value that was meant may be shown in clear.")


def _in_source(tool: ToolSpec) -> Iterator[Advice]:
    if tool.implementation.get("kind") == "python":
        name = function_name(tool.name)
        for fault in signatures.faults(tool.implementation["source"], name, tool.parameters):
            reason = "Such a call fails with a TypeError. Make the signature and the parameters agree."
            yield Advice("signature", f"The function {name} {fault}", reason)


def _in_cases(tool: ToolSpec) -> Iterator[Advice]:
    reason = "The case will not match the calls that it was written for."
    declared = fields.top_level(tool.parameters)
    for case in tool.implementation.get("cases", []):
        for name, value in case.get("when", {}).items():
            kind = fields.kind_of(value)
            if name not in declared and not fields.is_parameter(tool.parameters, name):
                yield Advice("mock_case", f"A mock case names {name}, which is not a parameter", reason)
            elif value is not None and kind not in fields.kinds_at(tool.parameters, name):
                message = f"A mock case expects {name} to be {with_article(kind)}, which it never is"
                yield Advice("mock_case", message, reason)
