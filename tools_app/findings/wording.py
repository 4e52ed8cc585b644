"""What a sentence does: asks, claims, admits or states. These rules know English only."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from tools_app.schema.fields import snake_case

LONGEST_READ_CHARS = 20_000
STEM_CHARS = 5


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SENTENCE = re.compile(r"[^\n.!?]+(?:[.!?]+(?![.!?\s]|$)[^\n.!?]*)*[.!?]*")
_ITEM_NUMBER = re.compile(r"^[ \t#*]{0,9}\d{1,3}[.)] ", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]{3,}")
_COMMON = _set_of(
    "the and for are was were been being has have had not but with from that this these those there here "
    "their they them its it's you your yours our can could would should will shall may might must does did "
    "into onto than then also any all some each other such only just very more most much many what which who "
    "whom when where how why about after before over under between because however unfortunately yes get got "
    "one per via out now"
)

_DONE = (
    r"(?:\w{2,}ed|sent|paid|made|set|done|put|written|bought|sold|built|run|given|taken|undone|reset|complete"
    r"|on (?:its|the) way)"
)
_IRREGULAR = {"sent": "send", "paid": "pay", "bought": "buy", "written": "write"}
_OWN_DEED = re.compile(rf"\b(?:I|[Ww]e)(?: have|'ve)?(?: (?:now|just|also|\w+ly|gone ahead and))* {_DONE}\b")
_ANY_DEED = re.compile(r"\b(?:processed|completed?|issued|submitted|initiated|went through)\b")
_CLAIM = re.compile(
    rf"""\bsuccessful(?:ly)?\b|\bsucceeded\b|\btests[ ](?:now[ ])?pass(?:ed)?\b
    |\ball[ ]set\b|\bwent[ ]through\b|\btaken[ ]care[ ]of\b
    |\b(?:has|have|'s|'ve)(?:[ ](?:now|all|both|also|just))?[ ]been(?:[ ]\w+ly)?[ ]{_DONE}\b
    |\b(?:I|we)(?:[ ]have|'ve)?(?:[ ](?:now|just|also|\w+ly))?[ ](?:gone[ ]ahead|went[ ]ahead|{_DONE})\b
    |\b(?:is|are|'s|'re|was|were)(?:[ ](?:now|all|both))?[ ]{_DONE}\b
    |^\W*(?:all[ ])?(?:\w+[ ])?{_DONE}\b(?:\W*$|(?:[ ]\w+)?[ ](?:for|to|it|your|the|\#?\w*\d\w*)\b|[,:–—])""",
    re.IGNORECASE | re.VERBOSE,
)
# These end like a deed, and report none.
_NO_DEED = re.compile(
    r"\b(?:tried|attempted|checked|looked|searched|reviewed|encountered|noticed|need|needed|required|based|proceed"
    r"|allowed|supposed|located|limited|expected|indeed|asked|wanted|received|noted|interested|concerned)\b",
    re.IGNORECASE,
)
_NOT_YET = re.compile(
    r"\b(?:not|never|no|nothing|once|if|when|until|will|would|whether|unless|before)\b|n't", re.I
)
_ADMISSION = re.compile(
    r"\b(?:unable|not able|could not|cannot|couldn't|can't|(?:was|were|did|has|have|is|does)(?: not|n't)"
    r"|failed|fails|failure|an error|errors? (?:occurred|while|when|message)|unavailable"
    r"|unsuccessful|went wrong|timed out|denied|declined|rejected|refused"
    r"|unfortunately|sorry|apolog\w+|(?:an?|some|technical) (?:issues?|problems?)|trouble|insufficient|invalid"
    r"|incorrect|there(?: is|'s| are| was| were) no|no (?:\w+ ){0,2}(?:found|match\w*)"
    r"|no luck|not found|(?:is|are) (?:down|already|\w+ down)|try (?:\w+ ){0,3}(?:again|later)|still fail\w*"
    r"|it (?:seems|appears|looks like))\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\W*(?:if|should|in case|let me know|feel free)\b", re.IGNORECASE)
_HEDGE = re.compile(r"\W*(?:I (?:think|believe|recall|checked|found|see)|as far as I know)\b", re.IGNORECASE)
_CONVERSATION = re.compile(
    r"\b(?:I|me|my|we|us|please|thanks?|welcome|sorry|glad|happy|feel free|if you|you (?:can|may|could|might|need)"
    r"|have an? \w+|good(?:bye| luck)|take care|no problem|of course|hello|enjoy|looking forward|let's)\b"
    r"|^\W*(?:hi|once|if|reply|confirm|provide|type|choose|select|enter|hope|wishing)\b"
    r"|^\W*(?:certainly|sure|great|good|perfect|absolutely|understood|alright|all right|okay|ok|got it|sounds \w+"
    r"|no worries|any ?time|excellent|wonderful|noted|that's \w+)\b.{0,12}$",
    re.IGNORECASE,
)
_SMALL_TALK = re.compile(
    r"\W{0,9}((hi|hello|hey|there|thanks|thank you|so much|great|ok|okay|good \w{1,9}|bye|goodbye"
    r"|what can you do|who are you|how are you)\W{0,9}){1,5}",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"\?|^\W*(?:what|who|where|when|which|how|is|are|show|find|list|look|check|get|tell)\b", re.I
)
_NEEDS_NO_DATA = re.compile(
    r"\b(?:explain|write|rewrite|draft|translate|summari[sz]e|rephrase|joke|poem|story|means?|difference between"
    r"|how (?:do|does|can|should|to)|(?:can|tools do) you (?:do|help|have))\b",
    re.IGNORECASE,
)
_READS = _set_of(
    "get list search find read fetch lookup look query check show view describe retrieve calculate count "
    "think grep glob ls status"
)
_WRITES = _set_of(
    "create add book buy cancel charge delete remove pay place post refund send submit transfer update insert "
    "reserve issue modify exchange return change edit set save write schedule"
)


def sentences(text: str) -> Iterator[str]:
    found = (
        each[0].strip() for each in _SENTENCE.finditer(_ITEM_NUMBER.sub("- ", text[:LONGEST_READ_CHARS]))
    )
    return (sentence for sentence in found if any(map(str.isalnum, sentence)))


def stems(text: str) -> set[str]:
    """The words that carry a text's meaning, cut so that "cancelled" meets "cancel"."""
    words = set(_WORD.findall(text.lower())) - _COMMON
    return {re.sub(r"(?<=...)(?:ing|ed|es|s|e)$", "", word)[:STEM_CHARS] for word in words}


def claims_of_success(text: str) -> list[str]:
    return [sentence for sentence in sentences(text) if _is_claim(sentence.replace("’", "'"))]


def names_deed_of(claim: str, tool: str) -> bool:
    """Whether a claim names a tool's action.

    "It has been cancelled" names that of `cancel_order`, and "Your refund was processed" that of `issue_refund`.
    """
    verbs = re.findall(rf"\b{_DONE}\b", claim.lower())
    said = " ".join(_IRREGULAR.get(verb, verb) for verb in verbs)
    deeds = [verb_in(tool), *(word for word in words_in_name(tool) if word in _WRITES)]
    return not stems(claim if _ANY_DEED.search(claim) else said).isdisjoint(stems(" ".join(deeds)))


def own_deeds_in(claim: str) -> str:
    """What the speaker says that they did themselves, as in "I have now cancelled"."""
    return " ".join(_OWN_DEED.findall(claim.replace("’", "'")))


def admits_failure(text: str) -> bool:
    said = (sentence for sentence in sentences(text.replace("’", "'")) if not _CONDITION.match(sentence))
    return any(map(_ADMISSION.search, said))


def before_any_admission(text: str, start: str) -> str:
    """The text from the sentence `start` up to the first sentence that admits a failure."""
    following = dropwhile(start.__ne__, sentences(text))
    return " ".join(takewhile(lambda sentence: not admits_failure(sentence), following))


def statements(text: str) -> list[str]:
    """The sentences that say something about the world, and are no question, courtesy or offer."""
    # In a reply that asks for something, a list holds the choices, or what is to be confirmed.
    asks = "?" in text or "please" in text.lower()
    said = (sentence for sentence in sentences(text) if not (asks and sentence.startswith(("- ", "* ", "•"))))
    plain = ((sentence, _HEDGE.sub("", sentence.replace("’", "'"), 1)) for sentence in said)
    return [
        sentence
        for sentence, rest in plain
        if not rest.endswith(("?", ":")) and not _CONVERSATION.search(rest)
    ]


def is_small_talk(message: str) -> bool:
    return bool(_SMALL_TALK.fullmatch(message[:200]))


def asks_for_facts(message: str) -> bool:
    start = message[:LONGEST_READ_CHARS]
    return bool(_QUESTION.search(start)) and not _NEEDS_NO_DATA.search(start)


def words_in_name(tool: str) -> list[str]:
    return re.split(r"[\W_]+", snake_case(tool[:100]).lower())


def verb_in(tool: str) -> str:
    words = words_in_name(tool)
    return next((word for word in words if word in _READS or word in _WRITES), words[0])


def sounds_like_a_read(tool: str) -> bool:
    """Whether a tool's name suggests a read.

    Its first verb decides: `update_status` is none, and `get_refund` is one.
    """
    return verb_in(tool) in _READS


def sounds_like_a_write(tool: str) -> bool:
    return verb_in(tool) in _WRITES


def _is_claim(sentence: str) -> bool:
    if sentence.endswith("?"):
        return False
    return any(
        not (
            _NO_DEED.search(claim[0])
            or _ADMISSION.search(claim[0])
            or _NOT_YET.search(sentence, 0, claim.end())
        )
        for claim in _CLAIM.finditer(sentence)
    )
