"""How the host gets to the server's pages: the browser that `serve` opens, and the address that `link` prints."""

import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.template.loader import render_to_string


def address_file() -> Path:
    """Returns the file that holds the address at which this data folder was last served."""
    return Path(settings.PLAYGROUND_HOME, "address")


@contextmanager
def opened_in_browser(link: str) -> Iterator[None]:
    """Opens a secret link by way of a private file, since every user of a machine can read a command line."""
    # A browser that is a snap, as on Ubuntu, can read nothing in a hidden folder, which the data folder is.
    folder = Path.home() if (Path.home() / "snap").is_dir() else settings.PLAYGROUND_HOME
    file = folder / "tool-playground-sign-in.html"
    # On a full disk the server still starts, and has printed the link.
    with suppress(OSError):
        file.unlink(missing_ok=True)
        file.touch(mode=0o600, exist_ok=False)
        file.write_text(render_to_string("entrance/opening.html", {"link": link}), "utf-8")
        threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
