"""Python literals of JSON values: printed ones, or those that a file assigns or passes. It is parsed, never run."""

import ast
import io
import tokenize
import warnings
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from tools_app import limits
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject

_JSON_WORDS = {"true": True, "false": False, "null": None}
_REQUEST_KEYS = {"tools", "functions", "messages", "contents", "input"}


def parse(text: str) -> ast.Module:
    if len(text) > limits.PYTHON_FILE_CHARS:
        raise BadJson(f"Python is read up to {limits.PYTHON_FILE_CHARS:,} characters; save it as JSON")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        raise BadJson(f"as Python, {error.msg} at line {error.lineno or 1}") from None
    except (ValueError, RecursionError, MemoryError):
        raise BadJson("as Python, it is nested too deeply or is not text") from None


class Unreadable(dict[str, str]):
    """Stands for an item of a list that could not be read."""


class PrintedObject(dict[str, Json]):
    """The fields of an object that was printed as `Name(field=…)`."""

    class_name = ""


def class_of(value: Json) -> str:
    return value.class_name if isinstance(value, PrintedObject) else ""


class Literals:
    """Reads literals, and the names that earlier ones were assigned to."""

    def __init__(self, is_lenient: bool = False) -> None:
        # Whether an outermost list may hold a marker in place of an item that is code.
        self.is_lenient = is_lenient
        self.in_list = False
        self.names: dict[str, tuple[Json, int]] = {}
        self.used: set[str] = set()
        self.size = 0

    def value(self, node: ast.expr | None) -> Json:
        match node:
            case ast.Constant(value=None | bool() | int() | float() | str() as constant):
                self._count(1 + len(constant) if isinstance(constant, str) else 1, node)
                return constant
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return -number
            case ast.List(elts=items) | ast.Tuple(elts=items):
                self._count(1, node)
                return self._items(items)
            case ast.BinOp(op=ast.Add()) if self.in_list or self.is_lenient:
                left, right = self.value(node.left), self.value(node.right)
                if type(left) is type(right) and isinstance(left, str | list):
                    return left + right
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[]) if (
                name[0].isupper() and self.in_list
            ):
                # How an SDK's objects print, and how they are built.
                self._count(1, node)
                fields = {each.arg or "": self.value(each.value) for each in node.keywords}
                printed = PrintedObject({key: value for key, value in fields.items() if value is not None})
                printed.class_name = name
                return printed
            case ast.Call(func=ast.Attribute(value=ast.Name(id="datetime"), attr=name)) if self.in_list:
                return self._time(node) if name == "datetime" else None
            case ast.Call(func=ast.Name(id="Decimal" | "UUID"), args=[text]) if self.in_list:
                return self.value(text)
            case ast.Dict():
                return self._object(node)
            case ast.Name(id=name) if name in self.names:
                self.used.add(name)
                self._count(self.names[name][1], node)
                return self.names[name][0]
            case ast.Name(id=name) if name in _JSON_WORDS:
                return _JSON_WORDS[name]
        line = getattr(node, "lineno", 1)
        raise BadJson(
            f"line {line} holds code or an object where a plain value is needed, and code is never run"
        )

    def assign(self, name: str, node: ast.expr) -> None:
        before = self.size
        self.names[name] = self.value(node), self.size - before
        self.used.discard(name)

    def _time(self, call: ast.Call) -> str | None:
        """A `datetime.datetime(…)` call as ISO 8601 text.

        Libraries keep their times in UTC, so the zone is not read.
        """
        with suppress(TypeError, ValueError, OverflowError):
            return datetime(*map(self.value, call.args)).isoformat()
        return None

    def _items(self, nodes: list[ast.expr]) -> list[Json]:
        was_in_list, self.in_list, items = self.in_list, True, []
        try:
            for node in nodes:
                try:
                    items.append(self.value(node))
                except BadJson as fault:
                    if was_in_list or not self.is_lenient or self.size > limits.UPLOAD_BYTES:
                        raise
                    items.append(Unreadable(fault=str(fault)))
        finally:
            self.in_list = was_in_list
        return items

    def _object(self, node: ast.Dict) -> JsonObject:
        self._count(1, node)
        members: JsonObject = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key = self.value(key_node or value_node)
            if not isinstance(key, str) or key in members:
                raise BadJson(f"a key at line {value_node.lineno} is not text, or appears twice")
            members[key] = self.value(value_node)
        return members

    def _count(self, size: int, node: ast.expr) -> None:
        self.size += size
        if self.size > limits.UPLOAD_BYTES:
            raise BadJson(f"its names expand past {limits.UPLOAD_BYTES:,} characters at line {node.lineno}")


def read(text: str, is_bare: bool = False, is_lenient: bool = False) -> Json:
    module = parse(text)
    if is_bare:
        _refuse_joined_strings(text)
    literals, values, faults = Literals(is_lenient), [], []
    for statement in module.body:
        try:
            values += _values_in(statement, literals)
        except RecursionError:
            raise BadJson(f"line {statement.lineno} is nested too deeply") from None
        except BadJson as fault:
            if is_bare or isinstance(getattr(statement, "value", None), ast.List | ast.Dict):
                raise
            faults.append(fault)
    # A request that a file makes is its point; the names beside it are only its parts.
    values = values or [value for name, (value, _) in literals.names.items() if name not in literals.used]
    values = [value for value in values if isinstance(value, dict | list)]
    if not values:
        raise (
            faults[0]
            if faults
            else BadJson("as Python, it holds no dict, no list and no function outside a class")
        )
    strict_json.check(values)
    return values[0] if len(values) == 1 else values


def _values_in(statement: ast.stmt, literals: Literals) -> list[Json]:
    match statement:
        case ast.Expr(value=ast.Call() as call) | ast.Assign(value=ast.Call() as call) if _is_request(call):
            return [_request(call, literals)]
        case ast.Assign(targets=[ast.Name(id=name)], value=node):
            literals.assign(name, node)
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as node):
            literals.assign(name, node)
        case ast.Expr(value=node) if not isinstance(node, ast.Constant):
            return [literals.value(node)]
    return []


def _is_request(call: ast.Call) -> bool:
    return any(keyword.arg in _REQUEST_KEYS for keyword in call.keywords)


def _request(call: ast.Call, literals: Literals) -> JsonObject:
    body = {}
    for keyword in call.keywords:
        with suppress(BadJson):
            body[keyword.arg or ""] = literals.value(keyword.value)
    if not body.keys() & _REQUEST_KEYS:
        raise BadJson(f"the request at line {call.lineno} is built by code, which is never run")
    return body


def _refuse_joined_strings(text: str) -> None:
    """Raises BadJson for two double-quoted strings with no comma between them.

    To Python `["a" "b"]` is one string, but in double quotes it is far likelier JSON that lacks a comma.
    """
    tokens = (
        token for token in tokenize.generate_tokens(io.StringIO(text).readline) if token.type != tokenize.NL
    )
    uses_single_quotes, joined_at, parentheses = False, None, 0
    for before, token in pairwise(tokens):
        parentheses += (before.string == "(") - (before.string == ")")
        uses_single_quotes |= token.string.startswith("'")
        if before.type == token.type == tokenize.STRING and not parentheses:
            joined_at = joined_at or token.start[0]
    if joined_at and not uses_single_quotes:
        raise BadJson(f"a comma is missing at line {joined_at}")
