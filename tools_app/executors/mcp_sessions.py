"""MCP sessions on HTTP servers. Each lasts for a playground session, since a server may keep state in it."""

import time
from collections.abc import Callable
from typing import NamedTuple
from uuid import UUID

from tools_app import fairness, limits, tasks
from tools_app.executors.mcp_config import ServerConfig
from tools_app.executors.mcp_connection import Connection
from tools_app.loop.ports import Access


class SessionKey(NamedTuple):
    session_id: str
    source_key: str
    guest: object
    url: str
    headers: tuple[tuple[str, str], ...]
    may_reach_private: bool


_open: dict[SessionKey, Connection] = {}
_closing = tasks.Registry[Connection, SessionKey]()


def connection_for(server: ServerConfig, secrets: list[str], access: Access) -> Connection:
    headers, guest = tuple(sorted(server.headers.items())), fairness.guest.get()
    key = SessionKey(
        access.session_id, access.source_key, guest, server.url, headers, access.may_reach_private
    )
    if key not in _open or not _open[key].is_open:
        # Each guest makes room among their own, so nobody can end another's session.
        own = [each for each in _open if each.guest == guest and not _open[each].tap.trails]
        most = limits.MCP_SESSIONS if guest is None else limits.GUEST_MCP_SESSIONS
        oldest = sorted(own, key=lambda each: _open[each].last_used, reverse=True)[most - 1 :]
        end(lambda each: each == key or each in oldest)
        _open[key] = Connection(server, secrets, "session", access.may_reach_private)
    return _open[key]


def session_ids() -> set[UUID]:
    return {UUID(key.session_id) for key in _open if key.session_id}


def end(is_meant: Callable[[SessionKey], bool]) -> None:
    for key in list(filter(is_meant, _open)):
        connection = _open.pop(key)
        _closing.start(connection, key, connection.close())


def end_of_session(session_id: UUID) -> None:
    end(lambda key: key.session_id == str(session_id))


def end_idle() -> None:
    since = time.monotonic() - limits.MCP_SESSION_IDLE_SECONDS
    end(lambda key: not _open[key].is_open or _open[key].last_used < since)


async def shut_down() -> None:
    end(lambda _: True)
    await _closing.wait(_closing.owners())
