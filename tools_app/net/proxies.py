"""Which proxy a request goes through, by HTTPS_PROXY, HTTP_PROXY and NO_PROXY."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment

import httpx2

from tools_app.net.addresses import is_loopback


def proxy_for(url: httpx2.URL, may_reach_private: bool) -> str | None:
    """The URL of the proxy for a request, or None to connect directly.

    A guest's request never gets one: a proxy would resolve the name itself, out of the address guard's sight.
    """
    if not may_reach_private or is_loopback(url.host):
        return None
    named = getproxies_environment()
    proxy = named.get(url.scheme, "").strip()
    exceptions = named.get("no", "").lower().replace(",", " ").split()
    if not proxy or any(_covers(exception, url) for exception in exceptions):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(exception: str, url: httpx2.URL) -> bool:
    """Whether an entry of NO_PROXY covers a URL.

    An entry is `*`, a range of addresses, or a domain with or without a port.
    """
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(exception.strip("[]"), strict=False)
    host = url.raw_host.decode()
    port = url.port or (443 if url.scheme == "https" else 80)
    names = (host, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    return exception == "*" or any(f".{name}".endswith(f".{exception.lstrip('*.')}") for name in names)
