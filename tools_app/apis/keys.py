"""The environment variables that stand for a server's key in an exported file, program or command."""

import hashlib
import re
from collections.abc import Iterable, Mapping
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
    host = re.sub(r"[^A-Z0-9]+", "_", (urlsplit(base_url).hostname or "").upper())[:40].strip("_")
    # The whole URL counts: a gateway serves several accounts or vendors under one host.
    digest = hashlib.sha256(base_url.encode()).hexdigest()[:8].upper()
    return "_".join(filter(None, [SHARED_VARIABLE, host, digest]))


def header_variable(base_url: str, header: str) -> str:
    return f"{server_variable(base_url)}_{re.sub(r'[^A-Z0-9]+', '_', header.upper())}"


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


def stand_ins(variables: Iterable[str], environment: Mapping[str, str]) -> dict[str, str]:
    """Maps a file's key variable to MODEL_API_KEY, if that is set and may be read in its place.

    It may if the variable is unset, and is the only one of the file's that starts with MODEL_API_KEY.
    """
    ours = {name for name in variables if name.startswith(SHARED_VARIABLE)}
    is_safe = len(ours) == 1 and SHARED_VARIABLE in environment
    return {name: SHARED_VARIABLE for name in ours if is_safe and name not in environment}
