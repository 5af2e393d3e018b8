"""The names whose every use a question asks for: "who calls X", "what breaks if I change X"."""

import re
from collections.abc import Iterator

from live_memory.index.search.question import Name, named_symbols

_MAX_NAMES = 4
_LIST_CHARS = 200

_QUOTE = r"""(?:[`"“”*]|'(?!s\b)){0,2}"""
_KIND = "function|method|class|type|constant|variable|field|property|helper|macro|setting"
_TYPE = r"`?(?-i:[A-Z])\w{0,80}+`?"
_ASPECT = "signature|name|return|behaviou?r|param|arg|type|value|constructor|call|us[ae]|ref"
_NO_NAME = "the|an?|i|we|you|all|any|every|no|its|their|of|to|is|are|and|or|in|for|from|still"
# Such as "`total`", "Cart's total method" and "the method total on Cart".
_NAME = (
    rf"(?:the )?(?:(?:{_KIND}) (?:called |named )?|\w+ (?=`)|{_TYPE}'s (?!{_ASPECT})"
    rf"|{_TYPE} (?=[\w`]+ method))?"
    rf"{_QUOTE}(?!(?:{_NO_NAME}) )(?P<name>[^\W\d][\w$.:#]{{0,200}}+)(?:\(\))?{_QUOTE}"
    rf"(?: (?:{_KIND})\b)?(?: (?:on|of) (?:the )?(?:class )?{_TYPE}(?: class)?)?"
)
_MORE_NAMES = r"(?:(?:,|,? and|,? or) [\w`.()]+){0,3}"
_LISTED = re.compile(rf"(?:\(\))?`?{_MORE_NAMES}")

# The words that can stand between a subject and its verb.
_AUXILIARIES = (
    r"(?:(?:is|are|was|were|do|does|did|has|have|would|will|can|gets?|got|getting|being|been"
    r"|that|which|else|still|all|ever|even|\w+ly) ){0,4}"
)
_PART = "(?:place|file|function|method|class|classe|module|component|package|test|service|line)s?"
_WHO = (
    rf"(?:(?:who|what)(?:'s)?|which(?: \w+){{1,2}}|(?:what|how many|any)(?: other)? {_PART}"
    rf"|{_PART}(?= that| which| \w+ing)|places|files|code|every(?:where|thing)"
    r"|any(?:one|body|thing)|some(?:one|thing))"
)
_WHERE = (
    r"(?:(?:every|any)?where(?:'s)?|places?|how often|how many times)"
    r"(?: else| in (?:the|this|our) \w+)?"
)
_WE = r"(?:i|we|you|they|someone|(?:the|this|our) (?:code\w*|app\w*|project|repo\w*))(?:'re|'m)?"
_WHERE_WE = rf"(?:{_WHERE} {_AUXILIARIES}|(?:^|(?<=[.?!] ))(?:do|does|are|is) ){_WE}"

_CALL = (
    r"(?:(?:call|import)(?:s|ing)?|(?:us|referenc|invok)(?:es?|ing)"
    r"|(?:depend(?:s|ing|ent)?|rel(?:y|ies|ying)) on|refers? to|makes? use of)"
)
_TOUCH = (
    r"(?:(?:read|extend|implement|construct|trigger)(?:s|ing)?|(?:access|subclass)(?:es|ing)?"
    r"|(?:instantiat|consum|overrid)(?:es?|ing)|inherits? from)"
)
_CALLED = r"(?:used|called|referenced|invoked|imported|instantiated|in use|unused|dead code)\b"
_CALLERS = r"(?:callers?|call[ -]?sites?)"
_USES = rf"(?:{_CALLERS}|usages?|references?|invocations|occurrences|dependents|consumers)"

_CHANGE = (
    r"(?:(?:chang|renam|remov|delet|mov|replac|updat|deprecat|rewrit)(?:e[sd]?|ing)"
    r"|(?:modify|modifie|refactor|edit|alter|touch|dropp?)(?:s|e?d|ing)?|(?:get|got) rid of"
    r"|add(?:ed|ing)? \w+ (?:\w+ )?(?:param\w*|arg\w*|field) to)"
)
_CHANGE_NAME = rf"{_CHANGE} (?:the \w+(?: \w+)? of )?{_NAME}"
_DROP = "(?:rename|remove|delete)d?"
_IF_WE = rf"(?:if|when|before|suppose) {_WE} (?:(?:were|want|wanted|need) to )?{_AUXILIARIES}"

# Each form comes with a part that it cannot match without. Compiling them all would take 40 ms at
# every start, so a form is compiled only when the question holds that part.
_Forms = tuple[tuple[str, str], ...]

_ABOUT_USES: _Forms = (
    (_CALL, rf"(?:{_WHO}|{_WHERE_WE}) {_AUXILIARIES}{_CALL} {_NAME}"),
    ("read", rf"{_WHO} {_AUXILIARIES}reads? {_NAME}"),
    (
        _CALLED,
        rf"(?:{_WHERE}|is|are|does|do) {_AUXILIARIES}{_NAME}{_MORE_NAMES} {_AUXILIARIES}"
        rf"(?:defined and )?{_CALLED}",
    ),
    (
        rf"{_USES}|uses|users|calls",
        rf"(?:(?:{_USES}|uses|users|calls) (?:of|to|for)|find (?:all )?{_USES}) {_NAME}",
    ),
    (
        _CALLERS,
        rf"(?:^|(?<=does )|(?=\S{{1,200}}'s )){_NAME}(?:'s| have(?: any)?)? {_CALLERS}\b"
        r"(?! of| to)",
    ),
    (_DROP, rf"(?:if {_WE} |(?:can|could) (?:i|we) (?:safely |just )?){_DROP} {_NAME}"),
    (_CHANGE, rf"(?:happens? {_IF_WE}|safe to ){_CHANGE_NAME}"),
    ("safe to", rf"is {_NAME} safe to {_CHANGE}"),
    ("blast radius", rf"blast radius (?:of|for) {_NAME}"),
)
# In "what implements paging?", a plain word is a topic. So these take only what looks like code.
_ABOUT_USES_OF_CODE: _Forms = (
    (_TOUCH, rf"(?:{_WHO}|{_WHERE_WE}) {_AUXILIARIES}{_TOUCH} {_NAME}"),
    (_USES, rf"{_NAME}(?:'s)? {_USES}(?= *+(?:[.?!,;]|$)| (?:in|and|across)\b)"),
    (_CHANGE, rf"if {_WE} (?:were to )?{_CHANGE_NAME}"),
)
# These count where the question also asks what would come of the change.
_ABOUT_A_CHANGE: _Forms = (
    (_CHANGE, rf"(?:{_IF_WE}|(?:i'm|we're|i|we|to|of|by|from|would|will|does) |^){_CHANGE_NAME}"),
    ("change", rf"changes? (?:to|in) {_NAME}"),
    (
        _CHANGE,
        rf"(?:if|when) {_NAME}(?:'s \w+(?: \w+)?)? {_AUXILIARIES}{_CHANGE}(?! (?:the|an?)\b)",
    ),
)
_CONSEQUENCE = re.compile(
    r"\b(?:what|which|who|will|would|does|anything)\b[^?!\n]{0,80}"
    r"\b(?:break|broken|affect|impact|stops? working|(?:needs?|ha(?:s|ve) to) (?:\w+ ){0,2}"
    r"(?:chang|updat|touch))|\b(?:impact|effects?|consequences|risks?|blast radius) of\b",
    re.IGNORECASE,
)

_CLAUSE_END = re.compile(
    r" *+(?:[.?!,;:]|$)|(?<=[.:])|'s\b"
    r"| (?:and|or|in|from|to|across|outside|anywhere|so|at all|now|here|\w+ly"
    r"|what|which|will|would|break|affect|impact)\b"
)
_PRONOUN = re.compile(r"it|this|that|these|those|they|them", re.IGNORECASE)
_USES_OF_IT = re.compile(
    r"\b(?:(?:its|their) (?:callers|uses|usages|call sites)"
    r"|(?:calls|uses) the \w+ (?:i|we) (?:just )?(?:changed|edited|added|wrote))\b",
    re.IGNORECASE,
)


def uses_asked(question: str, names: list[Name]) -> list[Name]:
    """`names` are those that a pronoun in the question can stand for."""
    found: dict[str, Name] = {}
    points_back = bool(_USES_OF_IT.search(question))
    for match in _phrases_in(question):
        if _PRONOUN.fullmatch(_written(match)):
            points_back = points_back or _ends_a_clause(match)
            continue
        for name in _names_at(match):
            found.setdefault(name.text, name)

    if points_back and not found:
        return [name for name in names if name.certain][:_MAX_NAMES]
    return list(found.values())[:_MAX_NAMES]


def _phrases_in(question: str) -> Iterator[re.Match[str]]:
    yield from _matches(_ABOUT_USES, question)

    for match in _matches(_ABOUT_USES_OF_CODE, question):
        is_a_type = _written(match).istitle() and match.start("name") > 0
        if is_a_type or _is_code(match):
            yield match

    if _CONSEQUENCE.search(question):
        yield from _matches(_ABOUT_A_CHANGE, question)


def _matches(forms: _Forms, question: str) -> Iterator[re.Match[str]]:
    for needed, form in forms:
        if re.search(needed, question, re.IGNORECASE):
            yield from re.finditer(rf"(?<![\w.]){form}", question, re.IGNORECASE)


def _names_at(match: re.Match[str]) -> list[Name]:
    """The name that a phrase is about, and those that follow it in a list."""
    qualifier, word = ["", *re.split(r"[.:#]+", _written(match))][-2:]
    is_code = _is_code(match)
    # In "what reads the admin setting that ...", `admin` only starts a description.
    if not (is_code or qualifier or _ends_a_clause(match)):
        return []

    found = [Name(word, qualifier, is_code)]
    end = match.end("name")
    if listed := _LISTED.match(match.string, end, end + _LIST_CHARS):
        found += [name for name in named_symbols(f", {listed[0]}") if name.certain]
    return found


def _written(match: re.Match[str]) -> str:
    return match["name"].rstrip(".:")


def _is_code(match: re.Match[str]) -> bool:
    written = _written(match)
    names = named_symbols(f"of {match[0]} ")
    return any(name.certain and written.endswith(name.text) for name in names)


def _ends_a_clause(match: re.Match[str]) -> bool:
    return bool(_CLAUSE_END.match(match.string, match.end()))
