"""Keeping the credentials that we send out of what comes back, while ordinary words and values stay as they are.

Tools, models and recorders all use this. What it removes is never stored, unlike what a mask hides.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from tools_app.loop.encodings import encodings_of
from tools_app.net.outbound import SECRET
from tools_app.schema.strict_json import Json, map_strings

SHORTEST_SECRET = 4
# A secret this long is scrubbed even inside a longer word.
UNMISTAKABLE_SECRET = 8

_CREDENTIAL_NAME = re.compile(
    r".*(secret|passw|passphrase).*"
    r"|.*(key|token|pass|pwd|auth|authorization|credentials?|cookie|session|sid|sig|[_-]pat)[_\d]*",
    re.IGNORECASE,
)
# What follows `name=` or a scheme such as Bearer.
_PART_OF_A_HEADER = r"(?:(?<![\w.-])([\w.-]+)=| (?![\w.-]+=[^=]))([^ ;]+)"
_WORD = re.compile(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}")
_WORD_OR_DATE = re.compile(r"[A-Za-z][a-z]{0,14}|\d{4}-\d\d-\d\d")
_FILE_PATH = re.compile(r"(~|\.{1,2})?[/\\]|[A-Za-z]:[/\\]")
_BASE64 = re.compile(r"(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{32,}=*")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{12}|\d{10}|[A-Za-z]{24}")


class Scrubber:
    """Replaces some secrets wherever a server echoes them: whole, without their scheme or cookie name, or escaped.

    `spares_words` is for a conversation, where a model may well write "production" without quoting a header.
    """

    def __init__(self, secrets: Iterable[str], *, spares_words: bool = False) -> None:
        telling = [
            part
            for secret in secrets
            for part in _parts_of(secret)
            if not (_is_commonplace(part) or (spares_words and _may_be_said(part)))
        ]
        self._forms = sorted({form for part in telling for form in encodings_of(part)}, key=len, reverse=True)

    def text(self, text: str) -> str:
        """The text without secrets, and without any half of a character that was split between chunks."""
        whole = text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return self._replaced(whole)

    def body(self, body: bytes | bytearray, keeps_length: bool = False) -> bytes:
        """The bytes without secrets. With `keeps_length` each becomes asterisks, so that a stated length stays true."""
        return self._replaced(body.decode("latin-1"), keeps_length).encode("latin-1")

    def safe_length(self, text: str) -> int:
        """How much of a text can be passed on before more has come. The rest may be the start of a secret."""
        length = len(text)
        for form in self._forms:
            at = text.find(form[0], max(len(text) - len(form), 0))
            while at >= 0 and not form.startswith(text[at:]):
                at = text.find(form[0], at + 1)
            length = length if at < 0 else min(length, at)
        return length

    def _replaced(self, text: str, keeps_length: bool = False) -> str:
        for form in self._forms:
            stand_in = "*" * len(form) if keeps_length else SECRET
            if len(form) >= UNMISTAKABLE_SECRET and not _WORD.fullmatch(form):
                text = text.replace(form, stand_in)
            else:
                # It counts only where it stands alone, since it may be part of a longer word or number.
                text = re.sub(rf"(?<![A-Za-z\d]){re.escape(form)}(?![A-Za-z\d])", stand_in, text)
        return text


def scrubbed(value: Json, secrets: list[str]) -> Json:
    """A value with the secrets replaced in all its strings."""
    return map_strings(value, Scrubber(secrets).text) if secrets else value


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


def _parts_of(secret: str) -> list[str]:
    parts = re.findall(_PART_OF_A_HEADER, secret)
    return [secret, *(part for name, part in parts if not (name and _is_plain_setting(name, part)))]


def _is_plain_setting(name: str, value: str) -> bool:
    return bool(_WORD.fullmatch(value)) and not _CREDENTIAL_NAME.fullmatch(name)


def _is_commonplace(text: str) -> bool:
    """Whether a secret is too short to hide.

    A stand-in such as `test` or `1234` protects nothing, and turns up in results by chance.
    """
    shortest = UNMISTAKABLE_SECRET if _WORD.fullmatch(text) else 6 if text.isdecimal() else SHORTEST_SECRET
    return len(text) < shortest


def _may_be_said(text: str) -> bool:
    return len(text) < UNMISTAKABLE_SECRET or bool(_WORD_OR_DATE.fullmatch(text))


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
