"""Kinds of address, and the guard on what a guest's tools and models may connect to."""

import asyncio
import socket
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

import httpcore2

PRIVATE_ADDRESS = "it is a private address, which only the host's own tools and models may reach"

_IPV6_UNICAST = ip_network("2000::/3")
# `is_global` passes these in some Python versions: protocol assignments, tunnels into IPv4, and Azure's host.
_SPECIAL = [
    ip_network(network)
    for network in (
        "192.0.0.0/24",
        "192.88.99.0/24",
        "168.63.129.16/32",
        "2001::/23",
        "2002::/16",
        "3fff::/20",
    )
]


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address) and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    """Whether a URL's host is this machine, as far as its spelling shows. No name is resolved."""
    if address := _spelled_address(host):
        return address.is_loopback or address.is_unspecified
    return f".{host}".removesuffix(".").endswith(".localhost")


@lru_cache(maxsize=64)
def is_local(url: str) -> bool:
    """Whether a server is on this machine or its own network, as far as its URL shows."""
    host = urlsplit(url).hostname or ""
    if address := _spelled_address(host):
        return not is_public(str(address))
    return is_loopback(host) or "." not in host or host.endswith((".local", ".lan", ".docker.internal"))


def _spelled_address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(OSError, ValueError):
        if ":" not in host:
            return IPv4Address(socket.inet_aton(host))  # It also reads short forms, such as 127.1.
        address = IPv6Address(host)
        return address.ipv4_mapped or address
    return None


class PublicOnly(httpcore2.AsyncNetworkBackend):
    """A network backend that connects only to public addresses.

    It resolves a name once and connects to an address that it checked, so DNS cannot change its answer in between.
    """

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,  # noqa: ASYNC109 - httpcore's signature
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise httpcore2.ConnectError(error) from None
        addresses = [str(place[0]) for *_, place in found]
        if not all(map(is_public, addresses)):
            raise httpcore2.ConnectError(PRIVATE_ADDRESS)
        backend = httpcore2.AnyIOBackend()
        for address in addresses[:-1]:
            with suppress(httpcore2.ConnectError):
                return await backend.connect_tcp(address, port, timeout, local_address, socket_options)
        return await backend.connect_tcp(addresses[-1], port, timeout, local_address, socket_options)
