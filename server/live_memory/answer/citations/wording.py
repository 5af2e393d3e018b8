"""Tells a claim that something exists from a proposal or a denial, by the words around it."""

import re

_NEAR_CHARS = 160

# A few words that lead nowhere else: "add a small helper `x`", but not "add a call to `x`".
_FILLER = (
    r"(?:(?!(?:in|into|to|from|of|inside|after|before|with|on|by|for|via|at|that|which|and|but)\b)"
    r"(?:\(?e\.g\.|[\w'-]+),?\ ){0,5}"
)
# Where a verb gives advice. In "both classes define `x`" it states a fact.
_ADVISING = (
    r"(?:^\s*|[.:;,(*|-]\ ?|\b(?:and|or|then|also|just|first|next|you|we|should|must|can|could"
    r"|would|might|(?:need|have|want|is)\ to)\ |'d\ )"
)
_KIND = r"function|method|class|file|module|field|helper|test|type|constant|variable|setting|option"
_PROPOSED = re.compile(
    rf"""(?:
      {_ADVISING}(?:add|create|introduce|define|write|implement|declare|extract)\ {_FILLER}
    | {_ADVISING}(?:rename|move|copy|extract|split)\b(?:[^.;]|\.\w){{0,60}}
      \ (?:to|into)\ (?:a\ new\ )?
    | \bnew\ (?:\w+\ )?(?:{_KIND})s?(?:,|:|\ at|\ in|\ called|\ named|,?\ like|,?\ such\ as)?
      \ \(?(?:e\.g\.\ )?
    | \bby\ (?:creating|introducing|writing)\ (?:an?\ (?:\w+\ ){{0,2}})?
    | \b(?:name\ the\ \w+|save\ (?:it|this)\ as|name\ (?:would|could|might)\ be)[ ]
    | \b(?:(?:call|name)\ it|something\ like|hypothetical)[ ]
    | \b(?:suggest|propose|recommend|consider|(?:would|will|ll)\ need)\ {_FILLER}
    | \b(?:could|might)\ (?:also\ )?(?:use|try)[ ]
    | \b(?:built-?in|standard\ library|stdlib|browser|third-party)(?:'s)?\ (?:\w+\ )?
    )[`*]{{0,3}}$""",
    re.IGNORECASE | re.VERBOSE,
)
_CREATES = re.compile(
    rf"{_ADVISING}(?:add|create|introduce|define|write|implement|extract|make|put|place)\ ",
    re.IGNORECASE | re.VERBOSE,
)
# After such a verb: "a `Row` class", "a function that parses, called `parse`".
_INTRODUCED = re.compile(
    rf"\b(?:an?(?: \w+)? (?:{_KIND})(?: like| such as)?|an?"
    r"|called|named|say,?|e\.g\.,?) [`*]{0,3}$"
)
_TO_BE_MADE = re.compile(
    r"[`*]{0,3}(?: \w+)? (?:(?:would|will|could|should) be (?:an? |the )?new\b"
    r"|\(?(?:\w+ ){0,3}(?:to|must|should|would) be (?:created|written|introduced)"
    r"|(?:would|could) (?:hold|be a (?:good|natural))"
    r"|\(?(?:to create|you create|proposed|suggested)\b|[-–—] new\b)"
)
_INTO = r"(?:in|into|under|at|to)(?: (?:\w+ ){0,3}?(?:like|such as|e\.g\.|say),?)? [`*]{0,3}$"
_WOULD_GO = re.compile(
    r"(?:(?:\b(?:would|should|could|can|might|will|must)|'d|\bneeds? to) (?:\w+ )?"
    r"(?:go|live|sit|fit|be (?:added|placed|put|created|written))|\bbelongs?"
    rf"|\b(?:new \w+|tests?) go(?:es)?) (?:\w+ly |best |well )?{_INTO}"
    rf"|\btests? (?:\w+ ){{0,4}}would be {_INTO}"
    r"|\b(?:place|home|location) (?:\w+ ){0,4}would be [`*]{0,3}$",
    re.IGNORECASE,
)
# What goes into a file that is there already, and what can well be a file of its own.
_AN_EDIT = re.compile(r"\b(?:fix|change|patch|edit|check|call|guard|line|breakpoint)\b", re.I)
_OWN_FILE = re.compile(
    rf"(?:(?:\w+ ){{0,3}}(?:tests?|specs?|migrations?|new)|it|them|this)\b.*\b{_INTO}", re.I
)
_PLACED = re.compile(rf"\b{_INTO}")
_EXAMPLE = re.compile(
    r"\b(?:would|could|should|might|try|replace|change|instead|example|e\.g|like|such as|write)\b",
    re.IGNORECASE,
)
_NEW_CODE = re.compile(
    r"\b(?:create|add|new|would|could|should|example|suggest\w*|propos\w+|sketch|write|put|save)\b",
    re.IGNORECASE,
)
_NEW_LIST = re.compile(
    rf"\b(?:to (?:create|add)|new (?:{_KIND})e?s?|create|add (?:these|the following)(?: \w+)?"
    r"|create (?:these|the following|two|three)(?: \w+){0,2})[:* ]*+$",
    re.IGNORECASE,
)
_BULLET = re.compile(r"\s*+\S{1,4} ++[`*]{0,3}")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?] ")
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
    before = _before(line, start)
    if _NEW.search(before) and not _NEW_INSTANCE.search(before):
        return True
    if _ADVICE_BEFORE.search(before) and _INSTEAD_AFTER.match(line, end):
        return True
    if _INTRODUCED.search(before) and _CREATES.search(_sentence_before(line, start)):
        return True
    if _PROPOSED.search(before) or _TO_BE_MADE.match(line, end):
        return True
    return bool(_DENIED.search(before) or _ABSENT.match(line, end))


def is_a_destination(line: str, start: int) -> bool:
    """Whether the file that is named here is where something new would go."""
    sentence = _sentence_before(line, start)
    if would_go := _WOULD_GO.search(sentence):
        return not _AN_EDIT.search(sentence[: would_go.start()])

    for verb in _CREATES.finditer(sentence):
        is_created_there = "create" in verb[0].lower() and _PLACED.search(sentence)
        if is_created_there or _OWN_FILE.match(sentence, verb.end()):
            return True
    return False


def is_example(line: str, start: int) -> bool:
    """Whether the snippet that starts here is offered, and not quoted."""
    return bool(_EXAMPLE.search(_sentence_before(line, start)))


def introduces_new_code(lead_in: str) -> bool:
    return bool(_NEW_CODE.search(lead_in[-_NEAR_CHARS:]))


def is_listed_as_new(lead_in: str, line: str, start: int) -> bool:
    """Whether the name opens an item under such words as "Files to create:"."""
    is_list_of_new = _NEW_LIST.search(lead_in[-_NEAR_CHARS:])
    return bool(is_list_of_new and _BULLET.fullmatch(line, 0, start))


def is_listed_after(line: str, earlier_end: int, start: int) -> bool:
    """Whether two names are of one list, so that what is said of the first holds for both."""
    return bool(_LISTED.fullmatch(line, earlier_end, start))


def _sentence_before(line: str, start: int) -> str:
    return _SENTENCE_END.split(_before(line, start))[-1]


def _before(line: str, start: int) -> str:
    """Without the marks of bold text."""
    return line[max(0, start - _NEAR_CHARS) : start].replace("**", "")
