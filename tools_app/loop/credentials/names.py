"""Credentials of any shape, known by what they are called: in a settings file, code, a header or a URL."""

import re
import string
from collections.abc import Iterator
from urllib.parse import unquote

SHORTEST_PASSWORD, SHORTEST_KEY = 6, 8
LONGEST_NAME, LONGEST_VALUE = 80, 2000
# Code, variables and hints are short, or show what they are by then.
LONGEST_STAND_IN = 100

# What joins a name to its value, in lower case.
_JOINS = {
    "a typed assignment": r": \w{1,20} = ",
    "a block of YAML": r": [>|]-?\n {1,40}",
    "a shell's default": r":-",
    "an assignment": r"""["']?\]?[ \t]{0,20}(?::=|=>|[:=])[ \t]{0,20}""",
    "an element": r">",
    "a flag": r"(?<=--password) |(?<=--token) |(?<=--api-key) ",
    "a name beside its value": r"""["']?,?\s{0,40}"?value"?[:=] ?""",
}
# These also join much else, so only what looks like a password counts after them.
_LOOSE_JOINS = {
    "the next argument": r"""["'], ?(?:default=)?""",
    "the next cell": r"[`*]{0,2} {1,40}\| `?",
    "the next word": r" (?:is:? )?`?",
}
_NAMING = re.compile(
    r"(key(?:_base)?|token|secret|pass(?:word|wd|phrase)?|pwd|auth(?:orization)?|salt|cookie)(?:_?\d)?"
    rf"({'|'.join(_JOINS.values())}|(?P<loose>{'|'.join(_LOOSE_JOINS.values())})(?=\S{{0,40}}\d))"
)
_IN_A_NAME = string.ascii_letters + string.digits + "_-"
# In quotes; or bare, where only an app password has spaces.
_VALUE = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'|((?:[a-z]{4} ){3}[a-z]{4}(?![\w ])|[^\s"'`\\]*)""")
_END_OF_A_VALUE = re.compile(r"[,;&<)}\]]|\.$")
_END_OF_A_LINE = re.compile(r'[ \t]*(\n|"|$)')
_AFTER_A_SCHEME = re.compile(r"""["']?(?:[A-Za-z]+ )?([\w.~+/-]*=*)""", re.ASCII)
_COOKIES = re.compile(r"""["']?[^"'\n]*""")
_COOKIES_VALUE = re.compile(r"=([^\s;,]{16,})")
_PASSWORD_IN_URL = re.compile(r"""://([^/:@\s"']{0,200}+):(?!\d+[?#,])([^/\s"\\]{4,200})@""")

_PASSWORD_IN_COMMAND = [
    re.compile(r"""curl .{0,300}?(?<!\S)(?:-u|--user) ["']?[^\s:]{1,100}:([^\s"']{6,200})"""),
    re.compile(r"""mysql\w* .{0,300}?(?<!\S)-p["']?([^\s"']{6,200})"""),
    re.compile(r"IDENTIFIED BY '([^'\n]{6,200})'"),
]

_NAMES_A_PASSWORD = re.compile(r"(password|passwd|passphrase|pwd|(db|mail|smtp|admin|user)[_-]?pass)$")
_NAMES_A_KEY = re.compile(
    r"(api|access|account|admin|app|auth|bearer|bot|client|encryption|license|master|private|refresh|secret|security"
    r"|signing|subscription)[ _-]?(key|token)|(session|\bid)[_-]?token|secret$"
)
_NAMES_SOMETHING_ELSE = re.compile(
    r"(cache|continuation|cursor|foreign|gpg|idempotency|issue|next|object|page|partition|primary|project|public"
    r"|publishable|s3|site|sort|storage|sync|[be]os|pad)_?(key|token)|[a-z]pass$|^key$"
)
_LOOKS_RANDOM = re.compile(r"(?=[A-Za-z]{0,7}\d)[A-Za-z\d]{8}|(?:[a-z]{1,3}[A-Z]{1,3}){4}")
_LOOKS_LIKE_A_PASSWORD = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z!@#$%^&*?])[^/(]{8,}")
_HASH_OR_ID = re.compile(r"(0x)?[A-Fa-f\d-]+")
_IDENTIFIER = re.compile(r"[A-Za-z_.-]+")
_WORD = re.compile(r"(?!.*(pass|pwd|secret))[a-z]+")
# What stands where a credential would.
_NO_VALUE = re.compile(
    "|".join(
        {
            "a variable": r"\$[{(].*|\$[A-Za-z_]+|%\(.*|%\w+%|\{.*\}|[A-Z]+(_[A-Z\d]+)+",
            "a call": r"[A-Za-z_][\w.]*[(\[](.*[()\[\]][,;]?|[bfr]?|\w+=[\w.]+,)",
            "a name in code": r"(self|this|settings|config|args|os|process|var)\.[\w.]+|[a-z_]+_token",
            "what follows an empty value": r"[,}\]=].*|[\W_]*",
            "a file or a URL": r"(~|\.{0,2})(/[a-z_.][\w.-]*)+/?|/Users/.*|[A-Za-z]:\\.*|\w+://.*",
            "a password's hash": r"\$(2[aby]|argon2\w*)\$.*",
            "a hint": r"[<\[].*|(?i:(\w+[_-])?your[_ -].*|.*[_-]here|.*xxxx.*)",
            "a mask": r".*(\*\*\*|\.\.\.|[•…]).*",
            # These protect nothing, and masking them would blot out ordinary words.
            "a stand-in": r"(?i:admin|change[-_]?me|default|dummy|example|guest|mysql|not-needed|pass(wd|word)?"
            r"|placeholder|postgres|redis|root|secret|test|unused|user)",
            "a word about the value": r"(?i:boolean|disabled|enabled|hidden|incorrect|invalid|missing|optional"
            r"|redacted|required|string|undefined)",
        }.values()
    )
)


def known_by_name(text: str) -> Iterator[str]:
    for user, password in _PASSWORD_IN_URL.findall(text):
        if password != user and _is_a_value(password):
            yield from (password, unquote(password))
    for command in _PASSWORD_IN_COMMAND:
        yield from filter(_is_a_value, command.findall(text))
    # Every character must keep its place.
    lower, at = text.replace("İ", "I").lower(), 0
    while naming := _NAMING.search(lower, at):
        at = naming.end()
        if naming[1] in ("authorization", "cookie") and not naming["loose"]:
            yield from filter(_looks_like_a_key, _in_header(naming[1], text, at))
        elif value := _value_named(text, naming):
            at += len(value)
            yield value


def _in_header(name: str, text: str, start: int) -> list[str]:
    if name == "cookie":
        return _COOKIES_VALUE.findall(_COOKIES.findall(text, start, start + LONGEST_VALUE)[0])
    return _AFTER_A_SCHEME.findall(text, start, start + LONGEST_VALUE)[:1]


def _value_named(text: str, naming: re.Match[str]) -> str:
    """The value that a name such as DB_PASSWORD or apiKey is given, or "" if it is no credential."""
    before = text[max(naming.start() - LONGEST_NAME, 0) : naming.start()]
    start = naming.start() - len(before) + len(before.removesuffix("API ").rstrip(_IN_A_NAME))
    written = text[start : naming.end(1)]
    name, is_variable = written.lower(), written.isupper()
    if _NAMES_SOMETHING_ELSE.search(name) and not _NAMES_A_PASSWORD.search(name):
        return ""
    given = _VALUE.match(text, naming.end(), naming.end() + LONGEST_VALUE)
    assert given
    value, is_bare = given[1] or given[2] or given[3] or "", given[3] is not None
    if not _is_a_value(value):
        return ""
    is_setting = is_variable and naming[2].strip() in ("=", ":")
    if is_bare:
        value = value.rstrip(",;") if is_setting else _END_OF_A_VALUE.split(value)[0]
    if not _is_a_value(value) or (" " in value and not is_setting):
        return ""
    if naming["loose"] or name == "pass":
        is_named = (
            name == "pass" or _NAMES_A_PASSWORD.search(name) or _NAMES_A_KEY.search(name) or is_variable
        )
        return value if is_named and _LOOKS_LIKE_A_PASSWORD.fullmatch(value) else ""
    if _NAMES_A_PASSWORD.search(name) or (is_variable and name.endswith(("_pass", "secret"))):
        # In code, a bare name is a variable's; in a sentence, a word has others after it.
        is_alone = _WORD.fullmatch(value) and _END_OF_A_LINE.match(text, given.end())
        is_literal = is_setting or not is_bare or is_alone or not _IDENTIFIER.fullmatch(value)
        return value if is_literal and len(value) >= SHORTEST_PASSWORD else ""
    if _NAMES_A_KEY.search(name):
        return value if (is_setting and len(value) >= SHORTEST_KEY) or _looks_like_a_key(value) else ""
    is_likely = is_variable or (
        (name.endswith("token") or name == "auth") and len(value) >= 20 and not _HASH_OR_ID.fullmatch(value)
    )
    return value if is_likely and _looks_like_a_key(value) else ""


def _is_a_value(text: str) -> bool:
    return not _NO_VALUE.fullmatch(text[:LONGEST_STAND_IN])


def _looks_like_a_key(text: str) -> bool:
    return len(text) >= SHORTEST_KEY and bool(_LOOKS_RANDOM.search(text))
