"""Tells a claim that something exists from a proposal or a denial, by the words around it."""

import re

_NEAR_CHARS = 100

# Up to four words that lead nowhere else: "add a small helper `x`", but not "add a call to `x`".
_FILLER = (
    r"(?:(?!(?:in|into|to|from|of|inside|after|before|with|on|by|for|via|at|that|which|and|but)\b)"
    r"[\w'-]+,?\ ){0,4}"
)
_KIND = r"function|method|class|file|module|field|helper|test|type|constant|variable|setting|option"
_PROPOSED = re.compile(
    rf"""(?:
      \b(?:add|adding|create|creating|introduce|define|write|implement|declare|extract)\ {_FILLER}
    | \bnew\ (?:\w+\ )?(?:{_KIND})s?(?:,|:|\ at|\ in|\ called|\ named)?\ \(?
    | \b(?:rename|renaming|move|extract|split)\b[^.;]{{0,60}}\ (?:to|into)\ (?:a\ new\ )?
    | \b(?:call|name)\ it\ | \b(?:e\.g\.|for\ example|something\ like|say),?\ | \bhypothetical[ ]
    | \b(?:could|might|consider)\ (?:also\ )?(?:use\ |using\ |try\ )?
    | \b(?:built-?in|standard|stdlib|native|browser|library|third-party)(?:'s)?\ (?:\w+\ )?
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
    r"[`*]{0,3}(?: \(new\b|(?: \w+)? (?:(?:does|do|did)(?: not|n't) (?:exist|appear|occur)"
    r"|(?:is|was|are|were)(?: not|n't) (?:found|defined|present|in th)|not found|no longer exists"
    r"|(?:is|was) (?:missing|absent)))",
    re.IGNORECASE,
)
_LISTED = re.compile(r"[`*]{0,3}(?:,? (?:and|or|nor)|,) [`*]{0,3}")


def is_no_claim(line: str, start: int, end: int) -> bool:
    """Whether the name at `line[start:end]` is proposed, or said not to exist."""
    before = line[max(0, start - _NEAR_CHARS) : start]
    return bool(_PROPOSED.search(before) or _DENIED.search(before) or _ABSENT.match(line, end))


def is_listed_after(line: str, earlier_end: int, start: int) -> bool:
    """Whether two names are of one list, so that what is said of the first holds for both."""
    return bool(_LISTED.fullmatch(line, earlier_end, start))
