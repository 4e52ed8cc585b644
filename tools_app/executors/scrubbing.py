"""Keeping credentials out of results, while ordinary words and values stay as they are."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from urllib.parse import quote, unquote

from tools_app.net.outbound import SECRET
from tools_app.schema.strict_json import Json, map_strings

SHORTEST_SECRET = 4

_CREDENTIAL_NAME = re.compile(
    r".*(secret|passw|passphrase).*"
    r"|.*(key|token|pass|pwd|auth|authorization|credentials?|cookie|session|sid|sig|[_-]pat)[_\d]*",
    re.IGNORECASE,
)
# What follows `name=` or a scheme such as Bearer.
_PART_OF_A_HEADER = r"(?:(?<![\w.-])([\w.-]+)=| (?![\w.-]+=[^=]))([^ ;]+)"
_WORD = re.compile(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}")
_FILE_PATH = re.compile(r"(~|\.{1,2})?[/\\]|[A-Za-z]:[/\\]")
_BASE64 = re.compile(r"(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{32,}=*")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{12}|\d{10}|[A-Za-z]{24}")


def secrets_among_headers(headers: Mapping[str, str]) -> list[str]:
    """The values of secret headers, but for a plain word under a name such as X-Environment."""
    return [value for name, value in headers.items() if not _is_plain_setting(name, value)]


def secrets_among_settings(settings: Mapping[str, str]) -> list[str]:
    """The secrets in a server's settings. Nobody marked them as secret or not, so their names and looks decide."""
    return [secret for name, value in settings.items() for secret in _secrets_in(name, value)]


def secrets_among_variables(variables: Mapping[str, str]) -> list[str]:
    """The secrets among environment variables.

    A whole environment is full of ids that look random, so here only names and passwords in URLs count.
    """
    return secrets_among_settings(
        {
            name: value
            for name, value in variables.items()
            if _CREDENTIAL_NAME.fullmatch(name) or "://" in value
        }
    )


def scrubbed(value: Json, secrets: list[str]) -> Json:
    """A value with the secrets hidden in all its strings.

    Servers echo a credential whole, without its scheme or cookie name, or percent-encoded.
    """
    parts = [
        part
        for secret in secrets
        for name, part in re.findall(_PART_OF_A_HEADER, secret)
        if not (name and _is_plain_setting(name, part))
    ]
    telling = [text for text in [*secrets, *parts] if not _is_commonplace(text)]
    forms = {form for text in telling for form in (text, quote(text, safe=""))}
    longest_first = sorted(forms, key=len, reverse=True)
    return map_strings(value, lambda text: reduce(_with_one_hidden, longest_first, text)) if forms else value


def _is_plain_setting(name: str, value: str) -> bool:
    return bool(_WORD.fullmatch(value)) and not _CREDENTIAL_NAME.fullmatch(name)


def _is_commonplace(text: str) -> bool:
    """Whether a secret is too short to hide.

    A stand-in such as `test` or `1234` protects nothing, and turns up in results by chance.
    """
    shortest = 8 if _WORD.fullmatch(text) else 6 if text.isdecimal() else SHORTEST_SECRET
    return len(text) < shortest


def _with_one_hidden(text: str, secret: str) -> str:
    """The text with one secret hidden.

    A short secret counts only where it stands alone, since it may be part of a longer word or number.
    """
    if len(secret) < 8 or _WORD.fullmatch(secret):
        return re.sub(rf"(?<![A-Za-z\d]){re.escape(secret)}(?![A-Za-z\d])", SECRET, text)
    return text.replace(secret, SECRET)


def _secrets_in(name: str, value: str) -> Iterator[str]:
    is_path = _FILE_PATH.match(value)
    if _CREDENTIAL_NAME.fullmatch(name):
        if not is_path or _BASE64.fullmatch(value):
            yield value
    elif not is_path:
        for password in re.findall(r"://[^/:@\s]*:([^/\s]+)@", value):
            yield from (password, unquote(password))
        for key, text in re.findall(r"([\w-]+)=([^\s;&]+)", value):
            if _CREDENTIAL_NAME.fullmatch(key):
                yield text
        yield from (word for word in re.findall(r"[\w+-]+", value) if _RANDOM_RUN.search(word))
