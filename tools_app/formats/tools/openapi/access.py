"""Where an operation is served, and the credentials that it needs there."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from tools_app.executors.http_messages import PLACEHOLDER
from tools_app.formats.tools.legal_schema import Note
from tools_app.formats.tools.openapi.schemas import followed
from tools_app.schema.strict_json import JsonObject

# A name that can never resolve, so nothing is sent anywhere by accident.
NO_SERVER = "https://set-the-server.invalid"


def url_of(server: JsonObject, path: str, base_url: str, note: Note) -> str:
    """An operation's URL, from the document's server and the operation's path.

    A base URL replaces the server. One that is only a host goes before a server that is only a path.
    """
    defaults = {name: str(variable["default"]) for name, variable in server.get("variables", {}).items()}
    declared = PLACEHOLDER.sub(lambda found: defaults.get(found[1], found[0]), server.get("url", ""))
    has_host = bool(re.match(r"(https?:)?//", declared, re.IGNORECASE))
    own = urljoin(NO_SERVER, declared if has_host else "/" + declared.lstrip("/"))
    root, own_path = urlsplit(base_url or own), urlsplit(own).path.rstrip("/")
    root_path = root.path.rstrip("/") or ("" if has_host else own_path)
    if not root_path.endswith(own_path):
        note(f"The document’s server has the path {own_path}, which your base URL leaves out.")
    if not (base_url or has_host):
        note("The document names no host. Give a base URL, or edit the tool’s URL.")
    path, _, query = path.partition("?")
    query = "&".join(filter(None, [query, root.query]))
    return root._replace(path=root_path + path, query=query, fragment="").geturl()


def key_parameters(document: JsonObject) -> set[tuple[str, str]]:
    """The place and lower-case name of each parameter that carries a key."""
    return {
        (scheme["in"], scheme["name"].lower())
        for scheme in _schemes(document).values()
        if scheme.keys() >= {"in", "name"}
    }


def credential_headers(document: JsonObject, operation: JsonObject) -> Iterator[str]:
    """Yields the headers that the operation's first security requirement needs, unless it can do without any."""
    ways = operation.get("security", document.get("security")) or [{}]
    for name in ways[0] if all(ways) else ():
        scheme = _schemes(document).get(name, {})
        yield header_for(scheme["in"], scheme["name"]) if "in" in scheme else "Authorization"


def header_for(place: str, name: str) -> str:
    """What to type under a tool's headers to send a parameter."""
    return {"query": f"?{name}", "cookie": f"Cookie: {name}=…"}.get(place, name)


def _schemes(document: JsonObject) -> JsonObject:
    declared = document.get("securityDefinitions") or document.get("components", {}).get("securitySchemes")
    # A scheme in another file is no reason to refuse an operation.
    return {
        name: followed(document, scheme)
        for name, scheme in (declared or {}).items()
        if isinstance(scheme, dict) and scheme.get("$ref", "#").startswith("#")
    }
