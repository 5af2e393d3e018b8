"""What a question is after: its subject, its parts, the kind of file, and how far it reaches."""

import re
from dataclasses import dataclass
from enum import Enum

from live_memory.index.parsing.kinds import Kind
from live_memory.index.search.question import Name, named_symbols, path_mentions
from live_memory.index.search.uses_asked import uses_asked
from live_memory.index.terms import STOP_WORDS, both_ends, keywords


def _phrases(*choices: str) -> re.Pattern[str]:
    """Whole words in any case, but no part of a name or a path such as `list_files`."""
    either = "|".join(choices)
    return re.compile(rf"(?<![\w`/.-])(?:{either})(?![\w`/(-]|\.\w)", re.IGNORECASE)


# Verbs such as "list" and "trace" are an order only where a clause begins.
_CLAUSE_START = r"(?:^|(?<=[.?!:;,] )|(?<=\n)|(?<=\bso )|(?<=\band )|(?<=\bplease )|(?<=\byou ))"
_ORDERS = "list|show|give|tell|explain|describe|find|locate|trace|follow|fix|summari[sz]e|walk"
_FRAMING = _phrases(
    rf"{_CLAUSE_START}(?:{_ORDERS}|include|provide|cover|identify|point)(?: me| us)?"
    r"(?= (?:the|an?|all|every|each|it|its|how|what|where|which|why|this|that|through|to)\b"
    r"| (?:exact|specific|file|\w*[_.`])|(?<= me) |(?<= us) )",
    r"(?:(?:exact|specific|full|key|relevant) )?(?:file ?paths?|paths|files?),? "
    r"(?:and|with|&) (?:\w+ )?(?:line numbers?|lines|function names?)",
    r"(?:exact|specific|full) file ?paths",
    r"(?:with|including|cite) (?:the )?(?:file ?paths|line numbers|file:line|citations)",
    r"(?:in|as) an? (?:markdown )?(?:table|(?:bullet(?:ed)? |numbered )?list)(?=[.?!,]|$)",
    r"(?:in|of|across) (?:this|the|our) (?:code ?base|repo(?:sitory)?|project)",
    r"(?:i|we)(?: would|'d)? (?:need|want|like|have) to(?: (?:know|understand|see))?",
    r"(?:i'm|i am|we're|we are) (?:going|planning|trying|about) to",
    r"please|specifically|in particular|briefly|in detail|step by step|(?:where|if) possible",
    r"be (?:brief|concise|thorough|specific)",
)
# What the asker rules out would otherwise be searched for.
_RULED_OUT = re.compile(
    r"(?:(?<=[.?!] )|(?<=\())(?:ignore|skip|exclude|leave out) [^.?!()]{1,80}(?=[.)]|$)", re.I
)

_MENTIONS = {
    Kind.TEST: r"tests?|tested|specs?",
    Kind.EXAMPLE: r"examples?|samples?|demos?|benchmarks?",
    Kind.DOCS: r"docs?|documentation|documented|readme|guides?|tutorials?|changelog|release notes"
    r"|licen[cs]e|contribut\w+|how (?:do|can|should) (?:i|we)",
    Kind.CONFIG: r"config|configured|ci|workflows?|docker\w*|makefile|ya?ml|toml|ini|lint\w*"
    r"|versions?|css|templates?",
    Kind.BULK: r"translat\w+|locales?|lock ?file|vendored|generated (?:code|files?)",
}
_TEST = r"(?:(?:unit|integration|e2e|existing|relevant) )?(?:tests?|specs?)(?: (?:files?|cases?))?"
_ASKS_FOR_TESTS = _phrases(
    rf"(?:which|what|any|its|their|(?:is|are) there(?: an?)?|do we have(?: an?)?) {_TEST}"
    r"(?= *+(?:[.?,]|$)| (?:for|of|that|cover|exercis|check|verif|test|exist|use|call|touch|"
    r"would|will|should|must|do|are|is|fail|break|assert|ha[sv]))(?: \w+)?",
    rf"(?:^|(?:(?:where|what|which) (?:is|are)|find|show(?: me)?|list|and) (?:all )?(?:the )?)"
    rf"{_TEST}(?: (?:for|of|that|covering)|(?= *+(?:[.?]|$)))",
    rf"where (?:is|are) the (?:[\w.`-]+ ){{1,3}}{_TEST}(?= *+(?:[.?]|$))",
    r"(?:is|are) (?:[\w.`()'-]+ ){1,8}(?:tested|covered by (?:an? |any )?tests?)",
    r"(?:what|who|where do (?:i|we)) tests?(?= (?:the |`|\w*[_.(]|(?-i:\w+[A-Z])))",
    rf"(?:does|do) (?:[\w.`()'-]+ ){{1,4}}have (?:an? |any )?{_TEST}",
    rf"^(?!run )(?:(?:find|show(?: me)?|list) (?:the )?)?[\w.`()'-]+ {_TEST}(?=[.?]?$)",
    r"test coverage",
)
_ABOUT_TESTS = _phrases(_TEST, r"tested|cover(?:s|ed|ing|age)?|exercises?")

_CHANGES = _phrases(
    r"(?:add|adding|support|supporting|introduce|create) (?:an? |another |new )(?:new)?\w*",
    r"to (?:add|support|change|remove|rename|replace|move|make)",
    r"wir(?:e|ed|ing)|regist(?:er|ered|ration)|hook(?:ed)? up|plumb\w*",
    r"(?:must|should|to|would|will) (?:i |we |be |also )?(?:change|touch|update)d?",
    r"(?:i|we|i'm|we're) (?:chang|renam|remov|delet|replac)\w+",
    r"breaks?|impact\w*|affect\w*|refactor\w*",
)
_REACHES_FAR = _phrases(
    r"trace|follow|flows?|end.to.end|walk|lifecycle|pipeline|architecture|overview|why",
    r"every(?:where|thing)?|all (?:the )?places|interacts?|relationship|happens?|works?",
)
_LOOKS_UP = re.compile(r"\W*+(?:where|which|what|find|show|is|does)\b", re.IGNORECASE)

_PART_BREAK = re.compile(
    r"[?;]\s+|[？；。]|\.\s+(?=[A-Z])|\n *(?:[-*]|\d+[.)])\s|\s\(?\d\)\s"
    r"|(?:,|,? and|,? also) (?=(?:how|what|where|which|why|when|who)\b)"
)
_PRONOUN = "it|its|this|these|those|they|their|them"
_HAS_NO_SUBJECT = re.compile(
    rf"\W*+(?:\w++(?:\W++\w++)?\W*+$|(?:\w++\W++){{0,3}}(?:{_PRONOUN})\b)", re.IGNORECASE
)
_MAX_PARTS = 6  # each costs a query

_CONTINUES = re.compile(r"\W*+(?:and|also|but|(?:what|how) about|same for)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(rf"\W*+(?:\w++\W++){{0,5}}(?:{_PRONOUN}|that(?= *+\W|\s\w+\W*$))\b", re.I)
_CHANGES_IT = re.compile(r"\bif (?:i|we) \w+ (?:it|them)\W*+$", re.IGNORECASE)
_FEW_WORDS = 4  # keywords; a question with more has a subject of its own
_SHORT = 7  # keywords


class Breadth(Enum):
    """With the tokens of evidence that it calls for."""

    NAMED = 3_000  # one definition or file
    PLACE = 10_000  # one place, which has to be found
    BROAD = 26_000  # a trace, a change, a symptom or a subsystem


@dataclass(frozen=True)
class Intent:
    text: str  # as asked, after the question before it if it is a follow-up
    subject: str  # the same without the words that only frame it
    names: tuple[Name, ...]
    parts: tuple[str, ...]  # that can be searched for alone; none if it asks one thing
    kinds: frozenset[Kind]  # of file, that it mentions
    wants_tests: bool
    plans_a_change: bool
    uses_of: tuple[Name, ...]
    breadth: Breadth  # if what it names exists


def read(question: str, previous: str = "") -> Intent:
    """Takes time in proportion to the length of the question."""
    question = question.strip().replace("’", "'")
    text = question
    if previous and _is_follow_up(question):
        text = f"{previous} {question}"

    subject = without_framing(text)
    names = named_symbols(subject)
    parts = _parts(subject)
    wants_tests = asks_for_tests(question) and (not parts or asks_for_tests(parts[0]))
    if wants_tests:  # every test has these words
        subject = _without(_ABOUT_TESTS, subject)
    plans_a_change = bool(_CHANGES.search(question))

    if plans_a_change or _REACHES_FAR.search(question):
        breadth = Breadth.BROAD
    else:
        breadth = _breadth(text, subject, names, parts)
    return Intent(
        text=text,
        subject=subject,
        names=tuple(names),
        parts=tuple(parts),
        kinds=_kinds(question),
        wants_tests=wants_tests,
        plans_a_change=plans_a_change,
        uses_of=tuple(uses_asked(question, names)),
        breadth=breadth,
    )


def asks_for_tests(text: str) -> bool:
    return bool(_ASKS_FOR_TESTS.search(text.strip()))


def without_framing(text: str) -> str:
    return _without(_FRAMING, _without(_RULED_OUT, text))


def _without(phrases: re.Pattern[str], text: str) -> str:
    """Unless that would leave nothing to search for."""
    rest = phrases.sub("", text)
    if STOP_WORDS.issuperset(keywords(rest)):
        return text
    return rest.strip()


def _kinds(question: str) -> frozenset[Kind]:
    """Part of a name counts too, as in `test_login` and `TestLogin`."""
    wanted = _RULED_OUT.sub("", question)
    found = set()
    for kind, words in _MENTIONS.items():
        if re.search(rf"(?<![A-Za-z])(?i:{words})(?![a-z])", wanted):
            found.add(kind)
    return frozenset(found)


def _is_follow_up(question: str) -> bool:
    subject = without_framing(question)
    words = keywords(subject)
    if _CONTINUES.match(question):
        return len(words) <= _SHORT
    if len(words) > _FEW_WORDS or path_mentions(subject):
        return False
    if any(name.certain for name in named_symbols(subject)) and " " in subject:
        return False
    if _POINTS_BACK.match(subject) or _CHANGES_IT.search(subject):
        return True
    return subject.lower().strip("?") in ("why", "how")


def _parts(subject: str) -> list[str]:
    first, *rest = _PART_BREAK.split(subject)
    # "..., and why does it fail?" and "..., and why?" cannot be searched for alone.
    standing = [first] + [part for part in rest if not _HAS_NO_SUBJECT.match(part)]
    found = list(filter(keywords, standing))
    if len(found) < 2:
        return []
    return both_ends(found, _MAX_PARTS)


def _breadth(text: str, subject: str, names: list[Name], parts: list[str]) -> Breadth:
    """By how much the question says besides what it names."""
    named = path_mentions(subject)
    named += [name.text for name in names if name.certain]
    rest = set(keywords(subject)) - set(keywords(" ".join(named)))
    if named and len(rest) <= _FEW_WORDS and not parts:
        return Breadth.NAMED
    if len(rest) <= _SHORT and len(parts) <= 2 and (named or _LOOKS_UP.match(text)):
        return Breadth.PLACE
    return Breadth.BROAD
