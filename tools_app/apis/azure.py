"""The paths of Azure's clients, which put a prefix of their own before those of OpenAI's APIs."""

import re
from urllib.parse import urlsplit

_PREFIX = r"/openai(?:/v1|/deployments/(?P<deployment>[^/]+))?"
_AT_START, _AT_END = re.compile(rf"^{_PREFIX}(?=/)"), re.compile(rf"{_PREFIX}$")


def without_prefix(path: str) -> str:
    return _AT_START.sub("", path)


def deployment_in(path: str) -> str:
    return (found["deployment"] or "") if (found := _AT_START.match(path)) else ""


def is_plain(path: str) -> bool:
    """Whether the deployment that a path names, if any, is a mere name."""
    return bool(re.fullmatch(r"(\w[\w.-]*)?", deployment_in(path), re.ASCII))


def root_for(path: str, base_url: str) -> str | None:
    """Returns the URL under which a model's server takes an Azure client's path as it is.

    None if the path is not Azure's, or if the base URL ends in a bare /v1, as those of other servers do.
    """
    url = urlsplit(base_url)
    root = _AT_END.sub("", url.path)
    if not _AT_START.match(path) or (root == url.path and root.endswith("/v1")):
        return None
    # The client gives the version that goes with its path.
    query = "&".join(pair for pair in url.query.split("&") if not pair.startswith("api-version="))
    return url._replace(path=root, query=query).geturl()
