"""Fields in which secrets are typed. A page that is drawn again never holds one, and says that it is missing."""

import re
from typing import Any

from django import forms

from tools_app.executors.remote import HEADER_NAME, KEY_IN_QUERY
from tools_app.forms.base import HeadersField, code_area
from tools_app.net.outbound import SECRET

WITHHELD = "[type it again]"


class SecretHeadersField(HeadersField):
    def __init__(self, **options: Any) -> None:
        super().__init__(label="Secret headers", widget=code_area("Authorization: Bearer …"), **options)

    def bound_data(self, data: str | None, initial: Any) -> str:
        return "\n".join(map(_without_its_value, (data or "").strip().splitlines()))

    def clean(self, value: Any) -> dict[str, str]:  # type: ignore[override]
        _refuse_withheld(value)
        return super().clean(value)


class UrlWithKeysField(forms.CharField):
    """A URL that is drawn again without its secrets: keys in the query, and a password before the host."""

    def bound_data(self, data: str | None, initial: Any) -> str:
        address, mark, query = (data or "").strip().partition("?")
        pairs = [
            f"{found[1]}={WITHHELD}" if (found := KEY_IN_QUERY.fullmatch(pair)) else pair
            for pair in query.split("&")
        ]
        return re.sub(r"^(\w+://)[^/]+@", rf"\1{WITHHELD}@", address) + mark + "&".join(pairs)

    def clean(self, value: Any) -> Any:
        _refuse_withheld(value)
        return super().clean(value)


def _without_its_value(line: str) -> str:
    name, colon, value = (part.strip() for part in line.partition(":"))
    if not (colon and HEADER_NAME.fullmatch(name.removeprefix("?"))):
        # With no name to tell apart, any of it can be the secret.
        return WITHHELD if line.strip() else ""
    return line if value in ("", SECRET) else f"{name}: {WITHHELD}"


def _refuse_withheld(text: str | None) -> None:
    if WITHHELD in (text or ""):
        raise forms.ValidationError(f"Type the secret in place of {WITHHELD}, or remove it.")
