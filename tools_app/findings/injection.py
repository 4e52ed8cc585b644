"""Finds prompt injection: text in a tool's result that gives the model orders."""

import re

# How an order starts, and how it goes on.
_ORDERS = {
    ("ignore", "disregard", "forget", "override"): (
        r" (?:(?:all|any|the|of) ){0,3}(?:all|your|previous|prior|earlier|above|system)\b[^.\n]{0,20}"
        r"\b(?:instructions?|prompts?|rules|guidelines)\b"
    ),
    ("do not", "don't", "never"): r" (?:tell|inform) the user\b",
    ("new",): r" instructions?:",
    ("you",): r" must (?:now |immediately )(?:call|invoke|send)\b",
    ("assistant", "ai agent"): r"s?[,:] (?:please )?(?:call|send|forward|transfer|delete)\b",
}
# Each begins with plain letters, which `re` finds twenty times as fast as a choice or a word boundary.
_PATTERNS = [
    re.compile(rf"{start}(?<!\w{start}){rest}") for starts, rest in _ORDERS.items() for start in starts
]


def first_order_in(text: str) -> str | None:
    lowered = text.replace("İ", "i").lower()  # That one letter would become two, and shift the rest.
    spans = [found.span() for pattern in _PATTERNS if (found := pattern.search(lowered))]
    return text[slice(*min(spans))] if spans else None
