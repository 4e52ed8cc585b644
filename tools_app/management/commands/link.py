"""The `link` command: prints a new sign-in link, as for a server that runs in the background."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from playground.home import never_served
from tools_app.management.opening import address_file
from tools_app.runtime.access.signing_in import link_path


class Command(BaseCommand):
    help = "Print a link that signs a browser in as the host. Run it with the server's environment variables."
    requires_system_checks = []

    def handle(self, *args: str, **options: Any) -> str:
        try:
            return (settings.PLAYGROUND_URL or address_file().read_text()) + link_path()
        except FileNotFoundError:
            raise CommandError(never_served()) from None
        except DatabaseError as error:
            raise CommandError(f"The database cannot be used: {error}") from None
