"""The environment variables that stand for a server's key in an exported file, program or command."""

import hashlib
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from tools_app.apis import DIALECTS
from tools_app.apis.presets import preset_at
from tools_app.loop.setup import ModelSpec
from tools_app.net.addresses import is_local

SHARED_VARIABLE = "MODEL_API_KEY"


def server_variable(base_url: str) -> str:
    """The name of the variable for a server's key.

    It is the vendor's usual one for a vendor's own server, and for any other a name that no second server has.
    """
    if preset := preset_at(base_url):
        return preset.key_variables[0]
    host = urlsplit(base_url).hostname or ""
    spelled = re.sub(r"[^A-Z0-9]+", "_", host.upper())[:40].strip("_")
    # a-b.test is spelled as a.b.test is, and its owner could try paths until a short digest matched too.
    digits = 8 if spelled.lower().replace("_", ".") == host else 20
    # The whole URL counts: a gateway serves several accounts or vendors under one host.
    digest = hashlib.sha256(base_url.encode()).hexdigest()[:digits].upper()
    return "_".join(filter(None, [SHARED_VARIABLE, spelled, digest]))


def header_variable(base_url: str, header: str) -> str:
    return f"{server_variable(base_url)}_{re.sub(r'[^A-Z0-9]+', '_', header.upper())}"


def own_variables(base_url: str, headers: Iterable[str]) -> set[str]:
    """The variables whose names say that they are for this server: its key's, and those of these headers."""
    usual = preset.key_variables if (preset := preset_at(base_url)) else ()
    return {server_variable(base_url), *usual, *(header_variable(base_url, header) for header in headers)}


def key_variable_for(model: ModelSpec) -> str:
    """The key's variable for a model known only from a log.

    Empty for a local server, and for a model with no server.
    """
    if model.api not in DIALECTS:
        return ""
    base_url = model.base_url or DIALECTS[model.api].default_base_url
    try:
        return "" if is_local(base_url) else server_variable(base_url)
    except ValueError:
        return ""  # An imported log can hold anything as its URL.
