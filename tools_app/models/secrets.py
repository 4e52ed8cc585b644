"""Keys at rest: encrypted under the secret key, which lives outside the database."""

import base64
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils.crypto import salted_hmac

from tools_app.refusal import Refusal

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def seal(secret: str) -> str:
    return _cipher(settings.SECRET_KEY).encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str:
    if not sealed:
        return ""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(settings.SECRET_KEY).decrypt(sealed).decode()
    except InvalidToken:
        raise Refusal(
            "The saved key cannot be read, because the secret key has changed. Enter it again."
        ) from None


@cache
def _cipher(secret_key: str) -> "Fernet":
    from cryptography.fernet import Fernet  # It takes 6 MB, and a local model needs no key.

    return Fernet(
        base64.urlsafe_b64encode(salted_hmac("stored secrets", "", secret_key, algorithm="sha256").digest())
    )


def host_token() -> str:
    return settings.PLAYGROUND_TOKEN or salted_hmac("host token", "", algorithm="sha256").hexdigest()
