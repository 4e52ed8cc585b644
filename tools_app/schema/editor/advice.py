"""Advice on a tool's design, each piece with its reason. None of it stops a tool from being saved."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from tools_app.schema import pointers
from tools_app.schema.editor import api_rules, strict_modes
from tools_app.schema.fields import snake_case
from tools_app.schema.strict_json import JsonObject
from tools_app.schema.walking import fields_of, resolved, subschemas, types_of

MAX_NAMED = 5

_VERBS = """
add analyze answer append apply approve archive ask assign attach book browse build buy calculate call cancel
change charge check clear close compare compute confirm convert copy count create deactivate delete deploy describe
detect disable dismiss download draft edit enable estimate evaluate execute export extract fetch filter find
fork format forward generate get grant import insert invite issue list load lock log login logout look lookup make
manage mark measure merge modify move multiply notify open order parse pay ping place play post predict print
publish push put query read recommend record refresh refund register reject remind remove rename render reply
report request rerun reserve reset resolve restart restore retrieve return revoke roll run save scan schedule
search select send set share ship show sort star start stop store submit subscribe suggest summarize sync tag
take test toggle track transfer translate unlock update upload upsert validate verify view write
"""
_CHANGES = """
add approve book buy cancel charge create delete deploy edit insert merge pay post publish refund remove rename
reset revoke save send set submit transfer update upload upsert write
"""
_FILLER = "a an the this that tool function helper does do it of to for and stuff things data various useful"

IDENTITY = re.compile(
    r"((current|acting|caller|requesting|my)_)?(user|account|customer|tenant|employee|member|org)_?id"
    r"|user|user_?name|user_role|role|(is_)?admin|caller|acting_as|on_behalf_of|permissions?"
)
_RISKY_ARGUMENTS = {
    "identity": (
        IDENTITY,
        "Identity as an argument",
        "The model writes arguments, so it can claim to be anyone. Take the caller from the session, or add a "
        "rule that compares the field with the session’s user.",
    ),
    "credentials": (
        re.compile(
            r"(.*_)?(password|passwd|secret|api_?key|credentials?|(access|auth|api|bearer)_token)|token"
        ),
        "A credential as an argument",
        "It would pass through the model and its logs. Keep it in the tool, such as in a secret header.",
    ),
    "raw_sql": (
        re.compile(r"(.*_)?sql(_.*)?|where_clause"),
        "Raw SQL as an argument",
        "Whoever can steer the model can then read or change any table. Offer fixed queries with parameters.",
    ),
    "file_path": (
        re.compile(r"(.*_)?(file_?name|file_?path|path|directory|dir)|file"),
        "A file path as an argument",
        "../ leads anywhere. Take an id or a choice, and let the tool work out the path.",
    ),
}
_USUALLY_A_CHOICE = re.compile(
    r"(.*_)?(units?|status|state|type|kind|mode|format|priority|direction|level|sort)"
)
_LISTS_CHOICES = re.compile(r"\b(one of|either)\b|['\"`]\w+['\"`],? (or|and) ['\"`]\w+['\"`]", re.IGNORECASE)
_CATCH_ALL_NAME = re.compile(
    r"(do|run|execute|handle|manage|process|perform|call)"
    r"(_(any\w*|action|task|request|command|operation|everything|api|stuff|code))?|manage_.*"
)


@dataclass(frozen=True)
class Advice:
    code: str
    message: str
    reason: str


class Definition(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def parameters(self) -> JsonObject: ...

    @property
    def strict(self) -> bool: ...


def advise(name: str, description: str, parameters: JsonObject, effect: str, confirm: bool) -> list[Advice]:
    """All the advice on one tool's design. The schema must be a valid one."""
    return [
        *_on_apis(name, parameters),
        *_on_name(name),
        *_on_description(name, description),
        *_on_fields(parameters),
        *_on_scope(name, parameters),
        *_on_policy(name, effect, confirm),
    ]


def strict_mode_faults(parameters: JsonObject) -> dict[str, list[str]]:
    return {vendor: list(faults(parameters)) for vendor, faults in strict_modes.BY_VENDOR.items()}


def setup_warnings(api: str, tools: Sequence[Definition], strict: bool) -> list[str]:
    """Why the API would refuse every request that offers these tools. `strict` is the session's setting."""
    vendor = api_rules.VENDORS.get(api.partition("-")[0], "")
    names = Counter(tool.name for tool in tools)
    warnings = [
        f"Two offered tools are named {name}. Untick or rename one." for name in names if names[name] > 1
    ]
    if vendor == "OpenAI" and len(tools) > api_rules.MOST_TOOLS_IN_CHAT:
        most = api_rules.MOST_TOOLS_IN_CHAT
        warnings.append(
            f"{len(tools)} tools are offered, and OpenAI’s Chat Completions takes at most {most}."
        )
    held = [tool.parameters for tool in tools if strict or tool.strict]
    if vendor == "Anthropic" and held[1:] and (total := next(strict_modes.anthropic_together(held), None)):
        warnings.append(f"Anthropic’s strict mode rejects this set of tools: {total}.")
    refused: dict[str, list[tuple[str, str]]] = {}
    for tool in tools:
        for each in api_rules.objections(tool.name, tool.parameters):
            if vendor in each.vendors:
                refused.setdefault(each.code, []).append((tool.name, each.subject))
        is_checked = (strict or tool.strict) and vendor in strict_modes.BY_VENDOR
        if is_checked and (fault := next(strict_modes.BY_VENDOR[vendor](tool.parameters), None)):
            refused.setdefault("strict", []).append((tool.name, fault))
    for code, [(name, fault), *others] in refused.items():
        told = (
            f"’s strict mode rejects {name}: {fault}."
            if code == "strict"
            else f" refuses {name} for {fault}."
        )
        also = f" Likewise {_some([other for other, _ in others])}." if others else ""
        warnings.append(vendor + told + also)
    return warnings


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def _on_apis(name: str, parameters: JsonObject) -> Iterator[Advice]:
    for each in api_rules.objections(name, parameters):
        message = f"{each.subject[0].upper()}{each.subject[1:]} would be refused by {', '.join(each.vendors)}"
        yield Advice(each.code, message, f"Every request that offers the tool then fails. {each.remedy}")


def _on_name(name: str) -> Iterator[Advice]:
    if name and not set(snake_case(name).split("_")[:2]) & set(_VERBS.split()):
        reason = "A verb and its object, as in get_order_status, tells the model what a call will do."
        yield Advice("name_not_verb", "The name does not read as an action", reason)


def _on_description(name: str, description: str) -> Iterator[Advice]:
    telling = set(re.findall(r"\w+", description.lower())) - {*snake_case(name).split("_"), *_FILLER.split()}
    reason = "The model chooses a tool by this text. Say what it does, what it returns and when to use it."
    if not description.strip():
        yield Advice("no_description", "There is no description", reason)
    elif sum(map(len, telling)) < 20:
        yield Advice("vague_description", "The description adds little to the name", reason)


def _on_fields(root: JsonObject) -> Iterator[Advice]:
    found: dict[str, list[str]] = {}
    for place, part in subschemas(root):
        required = set(part.get("required", []))
        if (fields_of(part) or part is root) and part.get("additionalProperties", True) is True:
            found.setdefault("extra_keys", []).append(pointers.dotted(place) or "the top level")
        for name, field in fields_of(part).items():
            for code in _faults(name, resolved(root, field), name in required):
                found.setdefault(code, []).append(pointers.dotted([*place, name]))
    wording = {code: (message, reason) for code, (_, message, reason) in _RISKY_ARGUMENTS.items()} | {
        "extra_keys": (
            "Extra keys are allowed",
            "An invented key such as admin would reach the code. Set additionalProperties to false.",
        ),
        "free_text": (
            "Free text where choices would do",
            "With a list of choices the model need not guess the spelling, and a wrong one is refused.",
        ),
        "no_default": (
            "Optional, with no default",
            "Neither the model nor a reader can tell what leaving it out does.",
        ),
        "undescribed": (
            "No description",
            "The model has only the name to go on for the format and the unit.",
        ),
    }
    for code, (message, reason) in wording.items():
        if names := list(dict.fromkeys(found.get(code, []))):
            yield Advice(code, f"{message}: {_some(names)}", reason)


def _faults(name: str, field: JsonObject, is_required: bool) -> Iterator[str]:
    words, description = snake_case(name), field.get("description", "")
    is_closed = bool(field.keys() & {"enum", "const"})
    for code, (pattern, _, _) in _RISKY_ARGUMENTS.items():
        is_named = pattern.fullmatch(words) or (code == "raw_sql" and re.search(r"\bSQL\b", description))
        if is_named and (code == "identity" or not is_closed):
            yield code
    is_free_text = "string" in types_of(field) and not is_closed and not field.keys() & {"pattern", "format"}
    if is_free_text and (_USUALLY_A_CHOICE.fullmatch(words) or _LISTS_CHOICES.search(description)):
        yield "free_text"
    if not is_required and "default" not in field:
        yield "no_default"
    if not description.strip() and not is_closed:
        yield "undescribed"


def _on_scope(name: str, parameters: JsonObject) -> Iterator[Advice]:
    switches = fields_of(parameters).keys() & {"action", "operation", "command", "function", "endpoint"}
    if switches or _CATCH_ALL_NAME.fullmatch(snake_case(name)):
        reason = "One schema and one policy then cover reads and writes alike. Make a tool for each job."
        yield Advice("catch_all", "This looks like several tools in one", reason)


def _on_policy(name: str, effect: str, confirm: bool) -> Iterator[Advice]:
    if effect == "write" and not confirm:
        reason = "A mistaken or manipulated call takes effect before anyone has seen it."
        yield Advice("unconfirmed_write", "This write asks nobody before it runs", reason)
    if effect == "read" and snake_case(name).partition("_")[0] in _CHANGES.split():
        reason = "Reads run in parallel, without confirmation, and are left out of the audit."
        yield Advice("write_as_read", "The name suggests a write, but it is marked as a read", reason)
