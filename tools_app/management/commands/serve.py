import errno
import socket
import threading
import webbrowser
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection

from tools_app.examples import ensure_host_workspace
from tools_app.executors import mcp_servers
from tools_app.refusal import Refusal

# Not 8000: the user's own Django site or a vLLM server is likely to be there.
DEFAULT_PORT = 8765
SPARE_PORTS = 20
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


class Command(BaseCommand):
    help = "Migrate, add the examples to a new workspace, and serve the playground."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, help=f"default: the first free one from {DEFAULT_PORT}")
        parser.add_argument("--host", default="127.0.0.1", help="a loopback address; default: %(default)s")
        parser.add_argument("--no-browser", action="store_true", help="do not open the page")
        parser.add_argument("--mcp-config", type=Path, metavar="FILE", help='a JSON file with "mcpServers"')

    def handle(self, *args: str, host: str, port: int | None, no_browser: bool, **options: Any) -> None:
        if host not in LOOPBACK_HOSTS:
            raise CommandError(
                f"The pages have no sign-in, so --host must be one of: {', '.join(LOOPBACK_HOSTS)}."
            )
        if options["mcp_config"]:
            try:
                mcp_servers.configure(options["mcp_config"])
            except Refusal as refusal:
                raise CommandError(refusal.message) from None
        call_command("migrate", verbosity=0, skip_checks=True)
        ensure_host_workspace()
        connection.close()

        config = uvicorn.Config(
            "playground.asgi:application",
            log_level="warning",
            lifespan="on",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
            ws_max_size=4096,
        )
        config.load()
        with _listen(host, port) as listener, suppress(KeyboardInterrupt):
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
            self.stdout.write(
                f"Tool Playground is at {url} (Ctrl+C stops it)\nData is in {settings.PLAYGROUND_HOME}"
            )
            self.stdout.flush()
            if not no_browser:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + SPARE_PORTS) if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family, backlog=2048)
        except (OSError, OverflowError) as error:
            if port is not None or getattr(error, "errno", None) != errno.EADDRINUSE:
                raise CommandError(
                    f"Cannot listen on port {candidate}: {error}. Choose another with --port."
                ) from None
        else:
            # Inherited by each connection. Without it, an answer written in two parts waits 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise CommandError(f"{SPARE_PORTS} ports from {DEFAULT_PORT} are all in use. Choose one with --port.")
