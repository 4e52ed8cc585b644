"""The tools in force at a point of a transcript. A request's input can add to those at its top, or take some away."""

from collections import Counter
from collections.abc import Hashable, Iterable

from tools_app.apis.reading.values import at_path, text
from tools_app.loop.setup import full_name
from tools_app.schema.strict_json import Json, JsonObject, dumps, loads


class OfferedTools:
    def __init__(self) -> None:
        self.has_unlisted = False
        # By namespace and name. An entry with no name of its own, such as a list of Gemini's, has a number.
        self._definitions: dict[tuple[str, Hashable], Json] = {}
        self._withdrawn: set[Hashable] = set()

    def add(self, definitions: Iterable[Json]) -> None:
        for each in definitions:
            name = text(at_path(each, "name")) or len(self._definitions)
            self._definitions[text(at_path(each, "namespace")), name] = each
            self._withdrawn.discard(name)

    def withdraw(self, names: Iterable[str] | None) -> None:
        self._withdrawn |= {name for _, name in self._definitions} if names is None else set(names)

    def restore(self, names: Iterable[str]) -> None:
        self._withdrawn -= set(names)

    def as_json(self) -> str:
        """The definitions as JSON text, or "" if there are none. Tools of one name in two namespaces get full names."""
        uses = Counter(name for _, name in self._definitions)
        tools = [
            each | {"name": full_name(namespace, str(name))} if namespace and uses[name] > 1 else each
            for (namespace, name), each in self._definitions.items()
            if name not in self._withdrawn
        ]
        return dumps({"tools": tools, "has_unlisted": self.has_unlisted}) if tools else ""


def by_name(tools: str) -> dict[str, JsonObject]:
    """Those definitions in the JSON text of `OfferedTools` that have a name at their top."""
    listed = loads(tools)["tools"] if tools else []
    return {text(each["name"]): each for each in listed if at_path(each, "name")}
