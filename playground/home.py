"""The data folder and the secret key kept in it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

KEY_FILE = "secret-key"


def named_folder() -> Path:
    """Returns where the data folder is, or would be."""
    folder = Path(os.environ.get("PLAYGROUND_HOME") or user_data_path("tool-playground", appauthor=False))
    return folder.expanduser().absolute()


def has_secret_key() -> bool:
    return bool(os.environ.get("PLAYGROUND_SECRET_KEY")) or os.access(named_folder() / KEY_FILE, os.F_OK)


def never_served() -> str:
    """Returns what to tell someone who asks for a link to a data folder that no server has used."""
    return (
        f"No server has been started on {named_folder()}. "
        "Start one, or set PLAYGROUND_HOME and the other variables that yours uses."
    )


def data_folder() -> Path:
    folder = named_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"The data folder cannot be used: {error}. Set PLAYGROUND_HOME.") from None
    return folder


def secret_key(folder: Path) -> str:
    path = folder / KEY_FILE
    try:
        if not path.exists():
            _write_new_key(path)
        key = path.read_text().strip()
    except (OSError, UnicodeDecodeError) as error:
        raise ImproperlyConfigured(f"The secret key in {path} cannot be used: {error}.") from None
    if not key:
        # A new key is not made unasked, since it could not read what the old one sealed.
        raise ImproperlyConfigured(
            f"The file {path} is empty. Restore it from a backup, or delete it to get a new key; "
            "saved API keys and secret headers must then be entered again."
        )
    return key


def _write_new_key(path: Path) -> None:
    # Linking a finished file means two processes starting together agree on one whole key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_urlsafe(48))
        draft.flush()
        path.hardlink_to(draft.name)
