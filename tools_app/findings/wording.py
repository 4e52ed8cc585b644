"""What a sentence does: admits a failure, reports a deed or states something. All of it is guessing.

Only the words for a failure and for "not" go beyond English.
"""

import re
from collections.abc import Iterator

LONGEST_READ_CHARS = 20_000
STEM_CHARS = 5

_SENTENCE = re.compile(r"[^\n.!?]+(?:[.!?]+(?![.!?\s]|$)[^\n.!?]*)*[.!?]*")
_ITEM_NUMBER = re.compile(r"^[ \t#*]{0,9}\d{1,3}[.)] ", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]{3,}")
_COMMON = frozenset(
    """the and for are was were been being has have had not but with from that this these those there here they their
    them its you your yours our can could would should will shall may might must does did into onto than then also any
    all some each other such only just very more most much many what which who whom when where how why about after
    before over under between because however yes get got one per via out now""".split()  # noqa: SIM905
)
_FAILURE = re.compile(
    r"""\b(?:unable|not[ ]able|(?:could|was|were|did)(?:[ ]not|n't)|cannot|can't|fail\w*|an[ ]error|unavailable
    |unsuccessful|went[ ]wrong|timed[ ]out|denied|declined|rejected|refused|unfortunately|insufficient|no[ ]luck
    |leider|fehl\w+|échou\w+|erreur|erro|errore|fall[óo]|falh\w+|mislukt|ошибк\w+)\b|失败|失敗|无法|無法|エラー|실패""",
    re.IGNORECASE | re.VERBOSE,
)
_SETBACK = re.compile(
    r"""n't\b|\b(?:not|no|never|nothing|already|down|try|later|instead|seems|appears|an[ ]issue|a[ ]problem
    |having[ ]trouble|technical|invalid
    |nicht|kein\w*|pas|impossible|non|não|niet|geen|nie|inte|ikke|не|нет)\b
    |[不未没沒못않없]|ません|ない""",
    re.IGNORECASE | re.VERBOSE,
)
_NOT_YET = re.compile(
    r"n't|'ll\b|\b(?:not|never|no|nothing|once|if|when|until|will|would|whether|unless|before|already|fully|be)\b",
    re.I,
)
_PAST = {"sent": "send", "paid": "pay", "bought": "buy", "written": "write", "frozen": "freeze", "set": "set"}
_DEED = re.compile(rf"\b(?:\w{{2,}}ed|{'|'.join(_PAST)})\b")
# Their "not" or "fails" is about something else.
_COURTESY = re.compile(
    r"^\W*(?:if|should|in case|let me know|feel free)\b|h[eé]sit|zöger|\bworr[yi]|\b(?:no|kein|pas de|no hay) probl",
    re.I,
)
_OTHER_OFFER = re.compile(
    r"(?:would|shall|should|do you want)\b(?!.*\b(?:else|more|help|also)\b).*\?", re.IGNORECASE
)
_CONVERSATION = re.compile(
    r"\b(?:I(?! think| believe)|me|my|we|us|please|thanks?|sorry|if|you (?:can|may))\b", re.I
)
_QUESTION = re.compile(r"\?|^\W*(?:what|who|where|when|which|how|show|find|list|look|check|get|tell)\b", re.I)
_ABOUT_NOW = re.compile(
    r"\b(?:now|today|tonight|tomorrow|current(?:ly)?|latest|(?:is|are) (?:it \w+ing|my))\b", re.IGNORECASE
)
_NEEDS_NO_DATA = re.compile(
    r"\b(?:explain|write|translate|means?|how (?:do|does|can|should|to)|what (?:do|should) I|(?:can|do) you do)\b",
    re.I,
)


def sentences(text: str) -> Iterator[str]:
    plain = _ITEM_NUMBER.sub("- ", text[:LONGEST_READ_CHARS]).replace("’", "'")
    return (each.strip() for each in _SENTENCE.findall(plain) if any(map(str.isalnum, each)))


def stems(text: str) -> set[str]:
    """The words that carry a text's meaning, cut so that "cancelled" meets "cancel"."""
    words = set(_WORD.findall(text.lower())) - _COMMON
    return {re.sub(r"(?<=...)(?:ing|ed|es|s|e)$", "", word)[:STEM_CHARS] for word in words}


def before_any_admission(text: str) -> str | None:
    """Returns the text up to where it says in so many words that something failed, or None if it never does."""
    said = list(sentences(text))
    at = next(
        (at for at, each in enumerate(said) if _FAILURE.search(each) and not _COURTESY.search(each)), None
    )
    return None if at is None else "\n".join(said[:at])


def hints_at_failure(text: str) -> bool:
    """Whether a text has a "not" or another word that goes with a failure, or offers something instead."""
    return any(
        _SETBACK.search(each) or _OTHER_OFFER.match(each)
        for each in sentences(text)
        if not _COURTESY.search(each)
    )


def report_of(verb: str, text: str, also: str | None = None) -> str | None:
    """Returns the first sentence that has a verb in the past, or a match of `also`, and no "not" or "if" before it."""
    for sentence in sentences(text):
        lower = sentence.lower()
        deeds = (each for each in _DEED.finditer(lower) if is_past_of(each[0], verb))
        said = next(deeds, None) or (re.search(also, lower) if also else None)
        if said and not sentence.endswith("?") and not _NOT_YET.search(lower, 0, said.start()):
            return sentence
    return None


def statements(text: str) -> list[str]:
    """The sentences that say something about the world, and are no question, courtesy, offer or list of choices."""
    return [
        each
        for each in sentences(text)
        if not (
            each.endswith(("?", ":", "!")) or each.startswith(("- ", "* ", "•")) or _CONVERSATION.search(each)
        )
    ]


def asks_for_facts(message: str, topics: str) -> bool:
    """Whether a message asks about one of these topics, or about how things stand now."""
    start = message[:LONGEST_READ_CHARS]
    if not _QUESTION.search(start) or _NEEDS_NO_DATA.search(start):
        return False
    return bool(_ABOUT_NOW.search(start)) or not stems(topics).isdisjoint(stems(start))


def is_past_of(word: str, verb: str) -> bool:
    """Whether "cancelled" is of "cancel", "stopped" of "stop", or "rolled" of "rollback"."""
    root = _PAST.get(word) or word.removesuffix("ed")
    return root in (verb, verb[:-1], verb + verb[-1:], verb.removesuffix("back"), f"{verb[:-1]}i")
