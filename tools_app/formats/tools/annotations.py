"""Python's type annotations as JSON Schema, read from the syntax tree."""

import ast
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal

from tools_app.formats.text import python_literals
from tools_app.formats.text.python_literals import Literals
from tools_app.formats.tools.legal_schema import Note
from tools_app.schema import pointers
from tools_app.schema.strict_json import BadJson, Json, JsonObject, loads, type_of

SEQUENCES = ("list", "List", "Sequence", "Iterable", "set", "Set", "frozenset", "tuple", "Tuple")
MAPPINGS = ("dict", "Dict", "Mapping")
WRAPPERS = ("Annotated", "Required", "NotRequired")
SIMPLE: dict[str, JsonObject] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "Decimal": {"type": "number"},
    "bool": {"type": "boolean"},
    "None": {"type": "null"},
    "Any": {},
    "object": {},
    **{name: {"type": "array"} for name in SEQUENCES},
    **{name: {"type": "object"} for name in MAPPINGS},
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
                    field["default"] = self._value(default)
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
        name, arguments = parts_of(node)
        return self._generic(name, arguments) if arguments else self._named(name)

    def _generic(self, name: str, arguments: list[ast.expr]) -> JsonObject:
        if name == "Literal":
            return _choices(list(map(self.literals.value, arguments)))
        if name in ("Optional", "Union"):
            return _union([*map(self._schema, arguments), *[{"type": "null"}] * (name == "Optional")])
        if name in WRAPPERS:
            schema = self._schema(arguments[0])
            for extra in arguments[1:]:
                schema |= self._constraints(extra, schema)
            return schema
        if name in MAPPINGS:
            return {"type": "object", "additionalProperties": self._schema(arguments[-1]) or True}
        if name.lower() == "tuple" and name_of(arguments[-1]) != "...":
            places = list(map(self._schema, arguments))
            return {"type": "array", "prefixItems": places, "minItems": len(places), "maxItems": len(places)}
        return (
            {"type": "array", "items": self._schema(arguments[0])} if name in SEQUENCES else self._named(name)
        )

    def _named(self, name: str) -> JsonObject:
        if name in SIMPLE:
            return dict(SIMPLE[name])
        if name in _FORMATS:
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
        if _is_enum(node):
            return _choices(list(self._members(node).values()))
        lineage = lineage_of(node, self.named)
        optional = {
            name
            for owner in lineage
            if any(ast.unparse(option) == "total=False" for option in owner.keywords)
            for name, annotation, _ in fields_in([owner])
            if _marker(annotation) != "Required"
        }
        schema = self._object(fields_in(lineage))
        return schema | {"required": [name for name in schema["required"] if name not in optional]}

    def _members(self, enum: ast.ClassDef) -> JsonObject:
        values: JsonObject = {}
        for member in (each for each in enum.body if isinstance(each, ast.Assign)):
            name = name_of(member.targets[0])
            if name_of(member.value) != "auto()":
                values[name] = self.literals.value(member.value)
            elif "StrEnum" in map(name_of, enum.bases):
                values[name] = name.lower()
            else:
                values[name] = max((each for each in values.values() if isinstance(each, int)), default=0) + 1
        return values

    def _value(self, node: ast.expr) -> Json:
        """A literal, a member of one of the file's enums or a `Decimal`, as JSON. Raises BadJson for other code."""
        match node:
            case ast.Attribute(value=ast.Name(id=owner), attr=member):
                enum = self.named.get(owner)
                if isinstance(enum, ast.ClassDef) and _is_enum(enum) and member in self._members(enum):
                    return self._members(enum)[member]
            case ast.Call(func=function, args=[digits]) if name_of(function) == "Decimal":
                text = str(self.literals.value(digits))
                # Only a number that JSON carries exactly, since the default is what the code then gets.
                if type(number := loads(text)) in (int, float) and Decimal(str(number)) == Decimal(text):
                    return number
        return self.literals.value(node)

    def _constraints(self, node: ast.expr | None, schema: JsonObject) -> JsonObject:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return {"description": node.value}
        constraints: JsonObject = {}
        if isinstance(node, ast.Call):
            given = [(each.arg, each.value) for each in node.keywords] + [
                (_FIRST_ARGUMENTS.get(name_of(node.func)), each) for each in node.args[:1]
            ]
            if _factory(node) in _EMPTY_VALUES:
                constraints["default"] = deepcopy(_EMPTY_VALUES[_factory(node)])
            for name, value in given:
                if keyword := _FIELD_KEYWORDS.get(name or ""):
                    keyword = keyword.replace("Length", "Items") if schema.get("type") == "array" else keyword
                    with suppress(BadJson):
                        constraints[keyword] = self._value(value)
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


def parts_of(annotation: ast.expr) -> tuple[str, list[ast.expr]]:
    """A type's name and its arguments. Quotes are taken off, and `A | B` is a Union."""
    match annotation:
        case ast.Constant(value=str() as quoted):
            [statement] = python_literals.parse(quoted.strip()).body
            return parts_of(statement.value) if isinstance(statement, ast.Expr) else ("Any", [])
        case ast.BinOp(left, ast.BitOr(), right):
            return "Union", [left, right]
        case ast.Subscript(generic, inside):
            return name_of(generic), inside.elts if isinstance(inside, ast.Tuple) else [inside]
    return name_of(annotation), []


def lineage_of(node: ast.ClassDef, named: dict[str, ast.stmt]) -> list[ast.ClassDef]:
    """The class, and then those in the file that it inherits from."""
    lineage = [node]
    for each in lineage:
        for base in map(named.get, map(name_of, each.bases)):
            if isinstance(base, ast.ClassDef) and base not in lineage:
                lineage.append(base)
    return lineage


def fields_in(lineage: list[ast.ClassDef]) -> list[Parameter]:
    """A class's fields, the inherited ones first."""
    declared = (each for owner in reversed(lineage) for each in owner.body if isinstance(each, ast.AnnAssign))
    fields = {name_of(each.target): each for each in declared if _marker(each.annotation) != "ClassVar"}
    return [(name, each.annotation, each.value) for name, each in fields.items()]


def is_field_call(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and name_of(node.func) == "Field"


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


def name_of(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2] or "..."


def _is_enum(node: ast.ClassDef) -> bool:
    return any(name_of(base).endswith("Enum") for base in node.bases)


def _marker(annotation: ast.expr | None) -> str:
    return name_of(annotation.value) if isinstance(annotation, ast.Subscript) else ""


def _factory(call: ast.expr) -> str:
    options = call.keywords if isinstance(call, ast.Call) else []
    return next((name_of(each.value) for each in options if each.arg == "default_factory"), "")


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
