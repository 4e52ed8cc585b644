"""Code that turns a call's JSON into the types that a function's annotations name, such as dates and dataclasses."""

import ast
from dataclasses import dataclass, field

from tools_app.formats.text import python_literals
from tools_app.formats.tools import annotations
from tools_app.formats.tools.annotations import Function, lineage_of, name_of, parameters_of

_FROM_TEXT = ("date", "datetime", "time")
_COLLECTIONS = {"set": "set", "Set": "set", "frozenset": "frozenset", "tuple": "tuple", "Tuple": "tuple"}
_JSON_ATTRIBUTES = {name for kind in (str, list, dict) for name in dir(kind)}
# What the instances of libraries' base classes have, besides their own fields and methods.
_INHERITED = {"value", "name", "model_dump", "model_dump_json", "model_copy", "dict", "json", "_asdict"}


@dataclass
class Conversions:
    """The conversions for one function. Each leaves a value alone that is not JSON, such as a default."""

    named: dict[str, ast.stmt]
    # The statements that open the function's body.
    lines: list[str] = field(default_factory=list)
    imports: dict[str, None] = field(default_factory=dict)
    # The source of the function that converts to a class, by the class's name. Empty if it needs none.
    helpers: dict[str, str | None] = field(default_factory=dict)
    # The file's dataclasses that those functions make.
    classes: set[str] = field(default_factory=set)
    # For each type that the sandbox cannot make, the attributes that only an instance would have.
    unmade: dict[str, set[str]] = field(default_factory=dict)

    def add_for(self, function: Function, without: list[str]) -> None:
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        for name, annotation, _ in parameters_of(function):
            if annotation and name in used and name not in without:
                read = {n.attr for n in nodes if isinstance(n, ast.Attribute) and name_of(n.value) == name}
                if (converted := self._of(annotation, name, read - _JSON_ATTRIBUTES)) != name:
                    self.lines.append(f"{name} = {converted}")

    def around(self, source: str) -> str:
        """The source with the imports and the helpers that the conversions use."""
        parts = ["\n".join(self.imports), source.strip(), *self.helpers.values()]
        return "\n\n\n".join(filter(None, parts)) + "\n"

    def missing_in(self, source: str) -> str:
        """The name of a type that the sandbox cannot make and that the source needs an instance of, if any."""
        read = {
            node.attr for node in ast.walk(python_literals.parse(source)) if isinstance(node, ast.Attribute)
        }
        return next((name for name, attributes in self.unmade.items() if attributes & read), "")

    def _of(self, node: ast.expr, value: str, read: set[str], aliases: tuple[str, ...] = ()) -> str:
        """An expression that converts `value`, or `value` itself. `read` has the attributes that are read on it."""

        def inner(annotation: ast.expr, item: str) -> str:
            return self._of(annotation, item, read, aliases)

        name, arguments = annotations.parts_of(node)
        if name in ("Optional", "Union"):
            kinds = [each for each in arguments if name_of(each) != "None"]
            converted = [inner(each, value) for each in kinds]
            if len(kinds) > 1 and set(converted) != {value}:
                self.unmade[" or ".join(map(name_of, kinds))] = read | self._fields_among(kinds)
            return converted[0] if len(kinds) == 1 else value
        if name in annotations.WRAPPERS and arguments:
            return inner(arguments[0], value)
        if name in annotations.SEQUENCES:
            if name.lower() == "tuple" and arguments and name_of(arguments[-1]) != "...":
                items = f"[{', '.join(inner(each, f'{value}[{at}]') for at, each in enumerate(arguments))}]"
            else:
                item = inner(arguments[0], "each") if arguments else "each"
                items = value if item == "each" else f"[{item} for each in {value}]"
            made = f"{_COLLECTIONS[name]}({items})" if name in _COLLECTIONS else items
            return _if_json(made, value, "list")
        if name in annotations.MAPPINGS and arguments:
            key, item = "int(key)" if name_of(arguments[0]) == "int" else "key", inner(arguments[-1], "each")
            made = f"{{{key}: {item} for key, each in {value}.items()}}"
            return value if (key, item) == ("key", "each") else _if_json(made, value, "dict")
        statement = self.named.get(name)
        if isinstance(statement, ast.ClassDef):
            return self._of_class(statement, value)
        if isinstance(statement, ast.Assign) and name not in aliases:
            return self._of(statement.value, value, read, (*aliases, name))
        return self._of_library_type(name, value, read)

    def _of_library_type(self, name: str, value: str, read: set[str]) -> str:
        if name in _FROM_TEXT:
            self.imports["import datetime as _datetime"] = None
            return _if_json(f"_datetime.{name}.fromisoformat({value})", value, "str")
        if name == "Decimal":
            self.imports["import decimal as _decimal"] = None
            return _if_json(f"_decimal.Decimal(str({value}))", value, "(int, float)")
        if name not in annotations.SIMPLE and name != "Literal":
            self.unmade[name] = self.unmade.get(name, set()) | read
        return value

    def _of_class(self, node: ast.ClassDef, value: str) -> str:
        lineage = lineage_of(node, self.named)
        is_typed_dict = any(name_of(base) == "TypedDict" for each in lineage for base in each.bases)
        marks = {name_of(getattr(mark, "func", mark)) for mark in node.decorator_list}
        # In the sandbox, a dataclass does not inherit fields.
        if not is_typed_dict and (node.bases or "dataclass" not in marks):
            self.unmade[node.name] = self._fields_among([ast.Name(node.name)]) | _INHERITED
            return value
        if node.name not in self.helpers:
            self.helpers[node.name] = None  # A class may have a field of its own type.
            self.helpers[node.name] = self._helper(node, lineage, is_typed_dict)
        return (
            value if self.helpers[node.name] == "" else _if_json(f"_to_{node.name}({value})", value, "dict")
        )

    def _helper(self, node: ast.ClassDef, lineage: list[ast.ClassDef], is_typed_dict: bool) -> str:
        lines = []
        for name, annotation, _ in annotations.fields_in(lineage):
            place = f'fields["{name}"]'
            if annotation and (converted := self._of(annotation, place, set())) != place:
                lines += [f'if "{name}" in fields:', f"    {place} = {converted}"]
        if is_typed_dict and not lines:
            return ""
        if not is_typed_dict:
            self.classes.add(node.name)
        lines.append("return fields" if is_typed_dict else f"return {node.name}(**fields)")
        return "\n    ".join([f"def _to_{node.name}(fields):", *lines])

    def _fields_among(self, kinds: list[ast.expr]) -> set[str]:
        """The names of the fields and methods of those types that are the file's own classes."""
        classes = [
            each for each in map(self.named.get, map(name_of, kinds)) if isinstance(each, ast.ClassDef)
        ]
        statements = (
            line for each in classes for owner in lineage_of(each, self.named) for line in owner.body
        )
        return {name for statement in statements for name in annotations.names_bound_by(statement)}


def _if_json(converted: str, value: str, kind: str) -> str:
    return value if converted == value else f"{converted} if isinstance({value}, {kind}) else {value}"
