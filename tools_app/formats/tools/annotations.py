"""Python's type annotations as JSON Schema, read from the syntax tree."""

import ast
from contextlib import suppress
from copy import deepcopy

from tools_app.formats.text import python_literals
from tools_app.formats.text.python_literals import Literals
from tools_app.formats.tools.legal_schema import Note
from tools_app.schema import pointers
from tools_app.schema.strict_json import BadJson, Json, JsonObject, type_of

_SEQUENCES = ("list", "List", "Sequence", "Iterable", "set", "Set", "frozenset", "tuple", "Tuple")
_MAPPINGS = ("dict", "Dict", "Mapping")
_SIMPLE: dict[str, JsonObject] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "None": {"type": "null"},
    "Any": {},
    "object": {},
    **{name: {"type": "array"} for name in _SEQUENCES},
    **{name: {"type": "object"} for name in _MAPPINGS},
}
_FORMATS = {"date": "date", "datetime": "date-time", "time": "time", "UUID": "uuid", "EmailStr": "email"}
_FIELD_KEYWORDS = {
    "description": "description",
    "default": "default",
    "pattern": "pattern",
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "min_length": "minLength",
    "max_length": "maxLength",
}
# What the first argument of a call in `Annotated` stands for.
_FIRST_ARGUMENTS = {
    **{"Field": "default", "Doc": "description", "MinLen": "min_length", "MaxLen": "max_length"},
    **{name: name.lower() for name in ("Ge", "Le", "Gt", "Lt")},
}
_EMPTY_VALUES: dict[str, Json] = {"list": [], "dict": {}, "str": ""}

Function = ast.FunctionDef | ast.AsyncFunctionDef
# A name, its annotation and its default.
Parameter = tuple[str, ast.expr | None, ast.expr | None]


class SchemaWriter:
    def __init__(self, named: dict[str, ast.stmt], literals: Literals, note: Note) -> None:
        self.named, self.literals, self.note = named, literals, note
        self.definitions: JsonObject = {}

    def whole(self, parameters: list[Parameter], descriptions: dict[str, str]) -> JsonObject:
        schema = self._object(parameters)
        for name, field in schema["properties"].items():
            if descriptions.get(name):
                field.setdefault("description", descriptions[name])
        return schema | ({"$defs": self.definitions} if self.definitions else {})

    def _object(self, parameters: list[Parameter]) -> JsonObject:
        properties, required = {}, []
        for name, annotation, default in parameters:
            if annotation is None:
                self.note(f"{name} has no annotation, so it takes any value.")
            field = properties[name] = self._schema(annotation) if annotation else {}
            if is_field_call(default):
                field |= self._constraints(default, field)
            elif default:
                with suppress(BadJson):
                    field["default"] = self.literals.value(default)
            has_default = "default" in field or (
                default and (not is_field_call(default) or _factory(default))
            )
            if not has_default and _marker(annotation) != "NotRequired":
                required.append(name)
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    def _schema(self, node: ast.expr) -> JsonObject:
        match node:
            case ast.Constant(value=str() as quoted):
                [statement] = python_literals.parse(quoted.strip()).body
                return self._schema(statement.value) if isinstance(statement, ast.Expr) else {}
            case ast.BinOp(op=ast.BitOr()):
                return _union([self._schema(node.left), self._schema(node.right)])
            case ast.Subscript():
                arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
                return self._generic(_name(node.value), arguments)
        return self._named(_name(node))

    def _generic(self, name: str, arguments: list[ast.expr]) -> JsonObject:
        if name == "Literal":
            return _choices(list(map(self.literals.value, arguments)))
        if name in ("Optional", "Union"):
            return _union([*map(self._schema, arguments), *[{"type": "null"}] * (name == "Optional")])
        if name in ("Annotated", "Required", "NotRequired"):
            schema = self._schema(arguments[0])
            for extra in arguments[1:]:
                schema |= self._constraints(extra, schema)
            return schema
        if name in _MAPPINGS:
            return {"type": "object", "additionalProperties": self._schema(arguments[-1]) or True}
        if name.lower() == "tuple" and _name(arguments[-1]) != "...":
            places = list(map(self._schema, arguments))
            return {"type": "array", "prefixItems": places, "minItems": len(places), "maxItems": len(places)}
        return (
            {"type": "array", "items": self._schema(arguments[0])}
            if name in _SEQUENCES
            else self._named(name)
        )

    def _named(self, name: str) -> JsonObject:
        if name in _SIMPLE:
            return dict(_SIMPLE[name])
        if name in _FORMATS:
            self.note(f"A {name} reaches the function as text.")
            return {"type": "string", "format": _FORMATS[name]}
        statement = self.named.get(name)
        if not isinstance(statement, ast.ClassDef | ast.Assign):
            self.note(f"The type {name} is not known here, so it takes any value.")
            return {}
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = (
                self._schema(statement.value) if isinstance(statement, ast.Assign) else self._class(statement)
            )
        return {"$ref": "#" + pointers.join(["$defs", name])}

    def _class(self, node: ast.ClassDef) -> JsonObject:
        lineage = self._lineage(node)
        if not any(_name(base) == "TypedDict" for each in lineage for base in each.bases):
            self.note(f"A {node.name} reaches the function as a plain value, not as an instance.")
        if any(_name(base).endswith("Enum") for base in node.bases):
            return _choices(
                [self.literals.value(each.value) for each in node.body if isinstance(each, ast.Assign)]
            )
        fields: dict[str, Parameter] = {}
        optional: set[str] = set()
        for owner in reversed(lineage):
            is_partial = any(ast.unparse(option) == "total=False" for option in owner.keywords)
            for each in owner.body:
                if isinstance(each, ast.AnnAssign):
                    name = _name(each.target)
                    fields[name] = name, each.annotation, each.value
                    optional |= {name} if is_partial and _marker(each.annotation) != "Required" else set()
        schema = self._object(list(fields.values()))
        return schema | {"required": [name for name in schema["required"] if name not in optional]}

    def _lineage(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """The class, and then those in the file that it inherits from."""
        lineage = [node]
        for each in lineage:
            for base in map(self.named.get, map(_name, each.bases)):
                if isinstance(base, ast.ClassDef) and base not in lineage:
                    lineage.append(base)
        return lineage

    def _constraints(self, node: ast.expr | None, schema: JsonObject) -> JsonObject:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return {"description": node.value}
        constraints: JsonObject = {}
        if isinstance(node, ast.Call):
            given = [(each.arg, each.value) for each in node.keywords] + [
                (_FIRST_ARGUMENTS.get(_name(node.func)), each) for each in node.args[:1]
            ]
            if _factory(node) in _EMPTY_VALUES:
                constraints["default"] = deepcopy(_EMPTY_VALUES[_factory(node)])
            for name, value in given:
                if keyword := _FIELD_KEYWORDS.get(name or ""):
                    keyword = keyword.replace("Length", "Items") if schema.get("type") == "array" else keyword
                    with suppress(BadJson):
                        constraints[keyword] = self.literals.value(value)
        return constraints


def parameters_of(function: Function) -> list[Parameter]:
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [
        *[None] * (len(positional) - len(signature.defaults)),
        *signature.defaults,
        *signature.kw_defaults,
    ]
    return [
        (each.arg, each.annotation, default)
        for each, default in zip([*positional, *signature.kwonlyargs], defaults, strict=True)
    ]


def is_field_call(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and _name(node.func) == "Field"


def names_bound_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Import() | ast.ImportFrom():
            return [(alias.asname or alias.name).partition(".")[0] for alias in statement.names]
        case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            return [node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    return []


def _name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2] or "..."


def _marker(annotation: ast.expr | None) -> str:
    return _name(annotation.value) if isinstance(annotation, ast.Subscript) else ""


def _factory(call: ast.expr) -> str:
    options = call.keywords if isinstance(call, ast.Call) else []
    return next((_name(each.value) for each in options if each.arg == "default_factory"), "")


def _choices(values: list[Json]) -> JsonObject:
    types = {type_of(value) for value in values}
    return ({"type": types.pop()} if len(types) == 1 else {}) | {"enum": values}


def _union(branches: list[JsonObject]) -> JsonObject:
    return {
        "anyOf": [
            each
            for branch in branches
            for each in (branch["anyOf"] if branch.keys() == {"anyOf"} else [branch])
        ]
    }
