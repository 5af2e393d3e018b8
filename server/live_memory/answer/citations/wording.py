"""Tells a claim that something exists from a proposal or a denial, by the words around it."""

import re

_NEAR_CHARS = 100

# A few words that lead nowhere else: "add a small helper `x`", but not "add a call to `x`".
_FILLER = (
    r"(?:(?!(?:in|into|to|from|of|inside|after|before|with|on|by|for|via|at|that|which|and|but)\b)"
    r"(?:\(?e\.g\.|[\w'-]+),?\ ){0,5}"
)
# Where a verb gives advice. In "both classes define `x`" it states a fact.
_ADVISING = (
    r"(?:^\s*|[.:;,(*|-]\ ?|\b(?:and|or|then|also|just|first|next|you|we|should|must|can|could"
    r"|would|might|(?:need|have|want|is)\ to)\ )"
)
_KIND = r"function|method|class|file|module|field|helper|test|type|constant|variable|setting|option"
_PROPOSED = re.compile(
    rf"""(?:
      {_ADVISING}(?:add|create|introduce|define|write|implement|declare|extract)\ {_FILLER}
    | {_ADVISING}(?:rename|move|extract|split)\b[^.;]{{0,60}}\ (?:to|into)\ (?:a\ new\ )?
    | \bnew\ (?:\w+\ )?(?:{_KIND})s?(?:,|:|\ at|\ in|\ called|\ named)?\ \(?(?:e\.g\.\ )?
    | \b(?:(?:call|name)\ it|something\ like|hypothetical)[ ]
    | \b(?:suggest|propose|recommend|consider|(?:would|will|ll)\ need)\ {_FILLER}
    | \b(?:could|might)\ (?:also\ )?(?:use|try)[ ]
    | \b(?:built-?in|standard\ library|stdlib|browser|third-party)(?:'s)?\ (?:\w+\ )?
    )[`*]{{0,3}}$""",
    re.IGNORECASE | re.VERBOSE,
)
_DENIED = re.compile(
    r"(?:\b(?:no|nor|neither|without)(?: such)?(?: (?:\w+ )?(?:named|called|of|for|to)| \w+)?"
    r"|(?:\bnot|n't|\bnever) (?:find|have|define|contain|use|call|see)(?: an?y?| the)?"
    r"|\b(?:searched|grepped|looked) for|\bnot found:) [`*]{0,3}$",
    re.IGNORECASE,
)
_ABSENT = re.compile(
    r"[`*]{0,3}(?: \(new\b|(?: \w+)?"
    r" (?:(?:does|do|did)(?: not|n't) (?:exist|appear|occur)"
    r"|(?:is|was|are|were)(?: not|n't) (?:found|defined|present|in th)|not found|no longer exists"
    r"|(?:is|was) (?:missing|absent)))",
    re.IGNORECASE,
)
_NEW = re.compile(r"\b(?:an?|one|two) new [`*]{0,3}$", re.IGNORECASE)
# In "it returns a new `X`", the instance is new and the name is not.
_NEW_INSTANCE = re.compile(
    r"\b(?:(?:create|build|return|make|construct|allocate|spawn|start|open|get|instantiate|throw"
    r"|raise|use|call|receive|yield|send)(?:s|ing)|passes|with|in|into) \w+ new [`*]{0,3}$"
)
_ADVICE_BEFORE = re.compile(r"\b(?:use|try|prefer) [`*]{0,3}$", re.IGNORECASE)
_INSTEAD_AFTER = re.compile(r"[`*]{0,3} (?:instead|from the standard|rather than)\b")
_LISTED = re.compile(r"[`*]{0,3}(?:,? (?:and|or|nor) |, | ?/ ?)[`*]{0,3}")


def is_no_claim(line: str, start: int, end: int) -> bool:
    """Whether the name at `line[start:end]` is proposed, or said not to exist."""
    before = line[max(0, start - _NEAR_CHARS) : start]
    if _NEW.search(before) and not _NEW_INSTANCE.search(before):
        return True
    if _ADVICE_BEFORE.search(before) and _INSTEAD_AFTER.match(line, end):
        return True
    return bool(_PROPOSED.search(before) or _DENIED.search(before) or _ABSENT.match(line, end))


def is_listed_after(line: str, earlier_end: int, start: int) -> bool:
    """Whether two names are of one list, so that what is said of the first holds for both."""
    return bool(_LISTED.fullmatch(line, earlier_end, start))
