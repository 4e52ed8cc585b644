"""The `serve` command: prepares the database and runs the server."""

import errno
import os
import signal
import socket
from argparse import ArgumentParser
from contextlib import nullcontext, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection
from django.urls import reverse
from uvicorn.supervisors import Multiprocess

from tools_app.management.opening import address_file, opened_in_browser
from tools_app.management.options import add_sources, set_for_workers, use_sources
from tools_app.management.preparing import prepared_database
from tools_app.recording import save_queues
from tools_app.refusal import Refusal
from tools_app.runtime.access.signing_in import link_path
from tools_app.schema import validation

# Not 8000: the user's own Django site or a vLLM server is likely to be there.
DEFAULT_PORT = 8765
SPARE_PORTS = 20
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
# Each with the loopback address by which the host reaches it.
EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Command(BaseCommand):
    help = "Migrate, add the examples to a new workspace, and serve the playground."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, help=f"default: the first free one from {DEFAULT_PORT}")
        parser.add_argument("--host", help="default: 127.0.0.1, or with --shared every address")
        parser.add_argument(
            "--shared", action="store_true", help="let others join; implied by a host beyond loopback"
        )
        parser.add_argument("--no-browser", action="store_true", help="do not open the page")
        parser.add_argument(
            "--workers", type=int, default=1, help="above 1 it needs DATABASE_URL and REDIS_URL"
        )
        parser.add_argument("--lessons", type=Path, metavar="FOLDER", help="lessons of your own")
        add_sources(parser)

    def handle(self, *args: str, host: str | None, port: int | None, shared: bool, **options: Any) -> None:
        workers = _checked_workers(options["workers"])
        host = host or ("0.0.0.0" if shared else "127.0.0.1")
        if shared or host not in LOOPBACK_HOSTS or settings.PLAYGROUND_URL:
            set_for_workers("PLAYGROUND_SHARED", True)
            settings.ALLOWED_HOSTS = ["*"]
        try:
            has_sources = use_sources(options)
            if options["lessons"]:
                set_for_workers("PLAYGROUND_LESSONS", str(options["lessons"].absolute()))
            if settings.PLAYGROUND_LESSONS and not Path(settings.PLAYGROUND_LESSONS).is_dir():
                raise Refusal(f"{settings.PLAYGROUND_LESSONS} is not a folder, so it holds no lessons.")
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        if workers == 1:
            validation.warm_up()

        config = uvicorn.Config(
            "playground.asgi:application",
            log_level="warning",
            lifespan="on",
            proxy_headers=settings.PLAYGROUND_SHARED,
            timeout_graceful_shutdown=2,
            ws_max_size=4096,
            # Compression would cost each socket 300 KB, and compress every frame again for each viewer.
            ws_per_message_deflate=False,
            workers=workers,
            timeout_worker_healthcheck=30,
        )
        # uvicorn passes a signal on once it has shut down, and that is no failure.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with prepared_database(), _listen(host, port) as listener, suppress(KeyboardInterrupt):
            link = self._announce(host, listener.getsockname()[1], has_sources)
            connection.close()
            with nullcontext() if options["no_browser"] else opened_in_browser(link):
                if workers == 1:
                    _Server(config).run([listener])
                else:
                    Multiprocess(config, [listener]).run()
        if save_queues.stop.unsaved:
            raise CommandError("Some recorded requests were not saved.")

    def _announce(self, host: str, port: int, has_sources: bool) -> str:
        """Prints the server's addresses, and returns the link that signs the host in."""
        own = settings.PLAYGROUND_URL or _url(EVERY_ADDRESS.get(host, host), port)
        link = own + link_path(reverse("sources") if has_sources and not settings.PLAYGROUND_SHARED else "")
        with suppress(OSError):  # A full disk must not stop the start.
            address_file().write_text(own)
        if settings.PLAYGROUND_SHARED:
            set_for_workers(
                "PLAYGROUND_LAN_URL", _url(_lan_address() if host in EVERY_ADDRESS else host, port)
            )
        address = settings.PLAYGROUND_URL or settings.PLAYGROUND_LAN_URL or own
        self.stdout.write(f"Tool Playground is at {address}/ (Ctrl+C stops it)")
        self.stdout.write(f"Sign in{' as the host, once,' if settings.PLAYGROUND_SHARED else ''} at {link}")
        if has_sources:
            self.stdout.write(f"Your tools are at {own}{reverse('sources')}")
        self.stdout.write(f"Data is in {settings.PLAYGROUND_HOME}")
        if settings.PLAYGROUND_SHARED and hasattr(os, "geteuid") and os.geteuid() == 0:
            self.stdout.write(
                "Guests can run code in a sandbox here, so run this as an unprivileged user, not root."
            )
        self.stdout.flush()
        return link


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Lets another Ctrl+C end the wait for recorders' backlogs. uvicorn would skip our whole shutdown for it."""
        super().handle_exit(sig, frame)
        save_queues.stop.is_forced, self.force_exit = self.force_exit, False


def _checked_workers(count: int) -> int:
    missing = [name for name in ("DATABASE_URL", "REDIS_URL") if not os.environ.get(name)]
    if count < 1:
        raise CommandError("--workers must be at least 1.")
    if count > 1 and missing:
        raise CommandError(
            "Several workers share their data through PostgreSQL and their news through Redis. "
            f"Set {' and '.join(missing)}."
        )
    return count


def _url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _lan_address() -> str:
    """Returns this machine's address on the network.

    Connecting a UDP socket sends nothing; it only asks which of our addresses leads outwards.
    """
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, suppress(OSError):
        probe.connect(("192.0.2.1", 9))
        return str(probe.getsockname()[0])
    return socket.gethostname()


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
