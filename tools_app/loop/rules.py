"""A tool's business rules: as they are written, and as the gate judges them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from tools_app.loop.judging import rank_of
from tools_app.loop.values import MASK, Value
from tools_app.refusal import Refusal
from tools_app.schema import operands
from tools_app.schema.fields import Kinds, kind_of, kinds_at
from tools_app.schema.strict_json import Json, JsonObject, dumps, with_article

Comparison = Literal["==", "!=", "<", "<=", ">", ">=", "in"]


class Rule(Value):
    """A condition that a call's arguments must meet: `field op value`, or `field op` the session's user."""

    field: str = Field(min_length=1)
    op: Comparison
    value: Json = None
    value_from: Literal["user"] | None = None
    reason: str = ""

    @model_validator(mode="after")
    def _value_suits_comparison(self) -> Self:
        is_ordered = isinstance(self.value, int | float | str) and not isinstance(self.value, bool)
        if self.op == "in" and (self.value_from or not isinstance(self.value, list)):
            raise ValueError("`in` needs a list of values")
        if self.op in operands.ORDERINGS and not (is_ordered or self.value_from):
            raise ValueError(f"`{self.op}` needs a number or a text to compare with")
        return self


class NumberInTextRule(Rule):
    """A rule that compares a number with a text parameter, by the number that the text spells. It is never stored."""

    reads_text_as_number: bool


def in_force(rule: Rule, parameters: JsonObject) -> list[Rule]:
    """The rules that must all hold for a call to meet `rule`, with its value converted to the parameter's type."""
    kinds = kinds_at(parameters, rule.field)
    if fault := fault_in(rule, kinds):
        # A `!=` between two types would allow every call, so the rule becomes `in []`, which denies all.
        reason = f"the rule on {rule.field} cannot be judged: {fault}"
        return [Rule(field=rule.field, op="in", value=[], reason=reason)]
    if rule.value_from:
        return [rule]
    values = [operands.fitted(rule.op, rule.value, kinds)]
    if rule.op == "!=":
        # Where the schema takes both 7 and "7", neither may slip past.
        meant = operands.meanings(rule.value)
        values = [reading for each in meant for reading in operands.readings(each, kinds)] or values
    else:
        rule = rule.model_copy(update={"value": values[0]})
    rules = [rule.model_copy(update={"value": value}) for value in values]
    if "string" in kinds and kind_of(rule.value) == "number":
        by_number = NumberInTextRule(**dict(rule), reads_text_as_number=True)
        if rule.op in operands.ORDERINGS and "number" not in kinds:
            return [by_number]
        # A stored 1.5 may have been written as 1.50.
        if rule.op == "!=" and isinstance(rule.value, float):
            return [*rules, by_number]
    return rules


def check_bounds(rules: list[Rule], parameters: JsonObject) -> None:
    """Refuses a rule with an unclear bound. One that came in a file is kept, and denies every call."""
    for rule in rules:
        if fault := _unclear_bound(rule, kinds_at(parameters, rule.field)):
            raise Refusal(f"The rule on {rule.field} cannot be judged: {fault}.", field="rules")


def fault_in(rule: Rule, kinds: Kinds) -> str:
    """Why a rule cannot be judged for an argument of these types, if that is so."""
    return _masked_value(rule) or _type_clash(rule, kinds) or _unclear_bound(rule, kinds)


def _unclear_bound(rule: Rule, kinds: Kinds) -> str:
    """Why a text parameter cannot be ordered against the rule's value, if that is so."""
    if rule.op not in operands.ORDERINGS or rule.value_from or "string" not in kinds:
        return ""
    bound = operands.fitted(rule.op, rule.value, kinds)
    if not isinstance(bound, str) or rank_of(bound) is not None:
        return ""
    return (
        f"write {dumps(bound)[:100]} as a plain number such as 5000 or 12.50, a date such as 2030-12-31, "
        "or a time such as 09:30"
    )


def _type_clash(rule: Rule, kinds: Kinds) -> str:
    """Why no argument of these types can be compared as the rule asks, if that is so."""
    if rule.value_from:
        operand, fits = "the session's user", bool(kinds & {"string", "number"})
    else:
        values = rule.value if rule.op == "in" else [rule.value]
        usable = kinds & {"string", "number"} if rule.op in operands.ORDERINGS else kinds
        # `!= null` has a use with any type: it demands that the field is there.
        asks_for_presence = rule.op == "!=" and rule.value is None
        fits = asks_for_presence or not values or any(operands.readings(each, usable) for each in values)
        operand = dumps(rule.value)[:100]
    if fits or not kinds:
        return ""
    return f"it compares {' or '.join(map(with_article, sorted(kinds)))} with {operand}"


def _masked_value(rule: Rule) -> str:
    """Says so if the rule came from a masked file, unless it asks for equality, which a mask only makes stricter."""
    return "its value was masked" if rule.op not in ("==", "in") and MASK in dumps(rule.value) else ""
