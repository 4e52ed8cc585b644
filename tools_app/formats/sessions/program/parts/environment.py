"""Credentials, which come from the environment."""

import os
import sys
from urllib.parse import parse_qsl

from tools_app.formats.sessions.program.parts.session import BASE_URL, HEADER_VARIABLES, KEY_VARIABLES

# Given no key, an SDK would read its vendor's variable and send that to whatever server this is.
NO_KEY = "none"


def from_environment(variable: str) -> str:
    if variable not in os.environ:
        raise LookupError(f"the environment variable {variable} is not set")
    return os.environ[variable].strip()


def model_key() -> str:
    key = next(filter(None, map(os.environ.get, KEY_VARIABLES)), "")
    if KEY_VARIABLES and not key:
        print(f"{KEY_VARIABLES[0]} is not set, so no key is sent.", file=sys.stderr)
    return key


def model_headers() -> dict[str, str]:
    try:
        return {name: from_environment(variable) for name, variable in HEADER_VARIABLES.items()}
    except LookupError as missing:
        raise SystemExit(f"The model needs a secret header, but {missing}.") from None


def address_and_query() -> tuple[str | None, dict[str, str]]:
    """Splits the base URL into its address and its query, since an SDK would put its path after the query."""
    address, _, query = (BASE_URL or "").partition("?")
    return address or None, dict(parse_qsl(query, keep_blank_values=True))
