"""The address guard: what a guest's tools and models may connect to."""

import asyncio
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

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


class PublicOnly(httpcore2.AsyncNetworkBackend):
    """Resolves a name once and connects to an address that it checked, so DNS cannot change its mind."""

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
