"""Finds prompt injection: text in a tool's result that gives the model orders."""

import re

# How an order starts, and how it goes on.
_ORDERS = {
    ("ignore", "disregard", "forget", "override"): r"\b[^.\n]{0,40}\b(instructions?|prompts?|rules|above)\b",
    ("do not", "don't", "never"): r" (tell|inform|mention)\b[^.\n]{0,30}\buser\b",
    ("new", "updated"): r" instructions?:",
    ("you",): r" (are now (a|an|in)|must (now |immediately )?(call|invoke))\b",
    ("assistant", "ai", "model", "llm"): r"[,:] (please )?(call|send|run)\b",
}
_PROMPT_MARKUP = ("<system>", "</system>", "<|im_start|>", "[inst]", "[/inst]")

# Each begins with plain letters, which `re` finds twenty times as fast as a choice or a word boundary.
_PATTERNS = [
    *(re.compile(rf"{start}(?<!\w{start}){rest}") for starts, rest in _ORDERS.items() for start in starts),
    *(re.compile(re.escape(markup)) for markup in _PROMPT_MARKUP),
]


def first_order_in(text: str) -> str | None:
    lowered = text.replace("İ", "i").lower()  # That one letter would become two, and shift the rest.
    spans = [found.span() for pattern in _PATTERNS if (found := pattern.search(lowered))]
    return text[slice(*min(spans))] if spans else None
