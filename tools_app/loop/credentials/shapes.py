"""Credentials that their vendors made recognisable, such as by a prefix."""

import re
import string
from collections.abc import Iterator

_NO_WORD = r"(?:[A-Za-z\d]{20}|(?=[A-Za-z]{0,11}\d)[A-Za-z\d]{12})"
_SHAPES = {
    "OpenAI, Anthropic and others": rf"sk-(?=[\w-]{{0,80}}?{_NO_WORD})[\w-]{{16,}}",
    "Stripe": r"sk_(?:live|test)_\w{10,}|rk_(?:live|test)_\w{10,}|whsec_\w{24,}",
    "ElevenLabs": r"sk_[A-Za-z\d]{32,}",
    "Google": r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    "AWS": r"AKIA[A-Z\d]{16}\b|ASIA[A-Z\d]{16}\b|ABSK[A-Za-z\d+/]{60,}=*",
    "GitHub, GitLab": r"gh[pousr]_[A-Za-z\d]{30,}|github_pat_\w{30,}|gl(?:pat|rt|dt|ptt)-[\w-]{20,}",
    "Slack": r"xox[abeprs]-[A-Za-z\d-]{15,}|xapp-\d-[A-Za-z\d-]{15,}",
    "Hugging Face, Replicate": r"hf_[A-Za-z\d]{30,}|r8_[A-Za-z\d]{30,}",
    "Groq, xAI, Perplexity, NVIDIA": r"gsk_[A-Za-z\d]{30,}|xai-[A-Za-z\d]{30,}|pplx-[A-Za-z\d]{30,}|nvapi-[\w-]{40,}",
    "LangSmith, Pinecone, Tavily": r"lsv2_(?:pt|sk)_\w{30,}|pcsk_\w{30,}|tvly-[\w-]{24,}",
    "npm, PyPI, Docker": r"npm_[A-Za-z\d]{36,}|pypi-AgE[\w-]{40,}|dckr_pat_[\w-]{20,}",
    "SendGrid, Shopify": r"SG\.[\w-]{16,}\.[\w-]{16,}|shp(?:at|ca|pa|ss)_[A-Fa-f\d]{32}",
    "Notion, Linear, Atlassian": r"ntn_[A-Za-z\d]{30,}|lin_api_[A-Za-z\d]{30,}|ATATT3[\w=-]{40,}",
    "DigitalOcean, Databricks": r"do[opr]_v1_[a-f\d]{64}|dapi[a-f\d]{32}",
    "Supabase, Vault": r"sbp_[a-f\d]{40}|sb_secret_[\w-]{20,}|hvs\.[\w-]{24,}",
    "JSON Web Token": r"eyJ[\w-]{10,2000}+\.eyJ[\w-]{5,}+\.[\w-]{10,}",
}
_SHAPE = re.compile("|".join(_SHAPES.values()), re.ASCII)
# Only long stretches of a key's characters are searched. To find those, each such character is turned into a `k`.
_AS_K = bytes(
    ord("k" if chr(code) in f"{string.ascii_letters}{string.digits}_-.+/=" else " ") for code in range(256)
)
_LONG_STRETCH = re.compile(b"k" * 18 + b"+")
# Also after a percent-escape, or a terminal's colour code.
_START_OF_A_WORD = re.compile(r"(?<![A-Za-z\d])|(?<=%\w\w)|(?<=\dm)")

# Credentials that are known by what stands before them.
_PLACES = {
    "a Bearer token": r"Bearer ((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{12,}(?<!\.)=*)",
    "a token in place of a URL's user, as in Sentry's": r"://((?=[A-Za-z_-]{0,20}\d)[\w-]{20,})@",
    "Telegram": r":(?<=\d{8}:)(AA[\w-]{32,})",
    "Slack's webhooks": r"hooks\.slack\.com/\w+/\w+/\w+/(?:\d+/)?(\w{20,})",
    "Discord's webhooks": r"/api/webhooks/\d+/([\w-]{40,})",
    "a service that wants its key in the path": r"\.(?:infura\.io/v3|alchemy\.com/v2|exchangerate-api\.com/v6"
    r"|zapier\.com/api/mcp/s|ifttt\.com/[\w/]{1,80}/key)/([\w=-]{16,})",
}
_PLACED = [re.compile(each, re.ASCII) for each in _PLACES.values()]
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----(?=[^-]{0,60}?[A-Za-z\d+/]{40})([^-]{0,12000})")
_LINE_OF_A_KEY = re.compile(r"[A-Za-z\d+/]{16,}=*|[A-Za-z\d+/]{6,}=+")


def known_by_shape(text: str) -> Iterator[str]:
    for stretch in _LONG_STRETCH.finditer(text.encode("ascii", "replace").translate(_AS_K)):
        shaped = _SHAPE.finditer(text, *stretch.span())
        yield from (found[0] for found in shaped if _START_OF_A_WORD.match(text, found.start()))
    for place in _PLACED:
        yield from place.findall(text)
    # Line by line, since a tool may number the lines of a file, or show only some.
    for key in _PRIVATE_KEY.findall(text):
        yield from _LINE_OF_A_KEY.findall(key)
