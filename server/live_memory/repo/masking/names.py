"""Which names announce a secret, and how much its value then has to look like one."""

import functools
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.text import Text

_LONGEST_NAME = 80
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-ñÑ"
# Every name below holds one of these, in lower case. A pattern that starts with one fixed letter
# is searched for as quickly as a single word, so the words that share a letter share a pass.
_HINTS = (
    re.compile(r"k(?:ey|en(?<=token)|ie(?<=cookie)|(?<=psk)|erc(?<=dockerc))"),
    re.compile(r"p(?:ass|w|do|(?:at|in)(?![a-z])|eruser|le_bind|_bind|\((?<=ftp\())"),
    re.compile(
        r"c(?:re[dt]|rypt(?<=bcrypt)|reate_?user|ontrase|onnect|(?<=mnemonic)|(?<=basic)|(?<=hmac))"
    ),
    re.compile(r"a(?:uth|es\.new|lt(?<=salt)|rer(?<=bearer))"),
    re.compile(r"g(?:in(?<=login)|=(?<=sig=)|n_?in(?<=sign_in|.signin))"),
    re.compile(r"q(?:li(?<=mysqli)|uelize)"),
    re.compile(r"fernet"),
    re.compile(r"jwt"),
)


@dataclass(frozen=True)
class Bar:
    """The least that a value must look like, by where it stands."""

    quoted: Look  # given to the name, as a string
    bare: Look  # given to it without quotes, where it cannot be code
    nearby: Look  # elsewhere on the line, or in a block below

    @property
    def in_code(self) -> Look:
        """Where a bare word may as well be a variable."""
        return max(self.bare, Look.WITH_SYMBOL)


PASSWORD = Bar(Look.WORDS, Look.WITH_DIGIT, Look.WITH_NUMBER)
# A list or a section of them.
PASSWORDS = Bar(Look.WITH_DIGIT, Look.WITH_DIGIT, Look.WITH_DIGIT)
SECRET = Bar(Look.WITH_DIGIT, Look.WITH_DIGIT, Look.WITH_YEAR)
KEY = Bar(Look.WITH_NUMBER, Look.WITH_NUMBER, Look.WITH_YEAR)
# Followed by words that mostly say which one it is, as in DB_PASSWORD_REPLICA.
QUALIFIED = Bar(Look.WITH_NUMBER, Look.WITH_NUMBER, Look.WITH_SYMBOL)
# A call or a section that takes a password among other things.
SIGN_IN = Bar(Look.WITH_YEAR, Look.WITH_YEAR, Look.WITH_SYMBOL)
# It may also be a pin of a chip or of a version.
PIN = Bar(Look.WITH_YEAR, Look.WITH_YEAR, Look.RANDOM)
# Mostly the key of a dictionary or a cache.
ANY_KEY = Bar(Look.WITH_SYMBOL, Look.WITH_SYMBOL, Look.RANDOM)
# Mostly something else, such as the name or the address of a secret.
DOUBTFUL = Bar(Look.RANDOM, Look.RANDOM, Look.RANDOM)

_WORD = re.compile(r"[A-Z]?[a-zñ]+|[A-Z]+(?![a-z])")
# Each is matched against the name's words, joined by spaces. The first that matches decides.
_KINDS = {
    r"pass ?(?:word|wort|wd|phrase|code)|pwd|contrase[nñ]a|mnemonic": PASSWORD,
    r"(?:db|database|admin|root|user|smtp|mail|ftp|ssh|store|key|require) ?pass": PASSWORD,
    r"passwords$": PASSWORDS,
    r"secret(?: ?key)?|\b(?:pass|pw|psk)|(?:db|root|admin|bind)pw|masterauth": SECRET,
    r"(?:api|access|priv|private|secret|sign|signing|encrypt|encryption|crypto|account|master"
    r"|auth|license|licence|app|application|client|consumer|service|shared|session|admin|deploy"
    r"|subscription|hmac|jwt|aes|ssh|tls|ssl|write|server|role|db|database) ?keys?": KEY,
    r"token|credentials?|\bcreds?|authorization|bearer|passwords|secrets|\bsalt"
    r"|dockerconfigjson|dockercfg|(?:git ?hub|git ?lab|gh|azure|ado|devops|docker|jira) pat": KEY,
    r"\w auth$": QUALIFIED,
    r"^(?!.*\b(?:gpio|led|min|max|version)\b).*\bpin(?: code)?$": PIN,
    r"(?:\bmysqli|sequelize|fernet|create ?(?:super ?)?user|sign ?in|(?:simple|ldap) bind(?: s)?"
    r"|hashpw|bcrypt(?: hash(?: sync)?)?|aes new|\bftp)$": SIGN_IN,
    r"auth|authenticate|\blogin|connect|get connection|\bpdo|\b(?:jwt|hmac)(?: \w+)?": SIGN_IN,
    r"\bkey$": ANY_KEY,
    r"keys?|tokens|cookie|\bsig|\bbasic|\w pat$": DOUBTFUL,
}
_PATTERNS = {re.compile(rf".*(?:{words})\b"): bar for words, bar in _KINDS.items()}
# After a secret's name, these leave it the name of that secret.
_QUALIFIERS = re.compile(
    r"(?: (?:value|base|b|str|string|text|plain|raw|hex|data|prod|production|live|dev|test|staging"
    r"|old|new|default|confirm|confirmation|primary|secondary|replica|backup|refresh|previous|admin"
    r"|root|local|qa|uat|ro|rw|readonly))*"
)
# These make it the name of something about the secret.
_ABOUT = re.compile(
    r"\b(?:names?|ids?|urls?|uri|endpoint|path|file|dir|field|label|types?|header|param|pattern"
    r"|pat|regex|re|chars|alphabet|format|length|size|count|limit|ref|prefix|version|hashers?|class"
    r"|algorithm|error|message|text|title|hint|help|description|placeholder|method|provider"
    r"|host|user|username|color|arn|region|project|policy|env|var|namespace|engine|backend|mode"
    r"|rules?|ttl|expiry|timeout|encoding|encoder|score)$"
)
# In Helm and Kubernetes, these hold the name of a Secret or of one of its keys.
_REFERENCE = re.compile(r"\bexisting (?:\w+ )?secret|\b(?:pull|tls|cert) secrets?$")
_LIKELY_REFERENCE = re.compile(r"\b(?:password|credentials|creds) (?:secret|key)$")
_PUBLIC = re.compile(r"\b(?:public|pub|publishable|cache|primary|foreign) ?keys?\b")


@dataclass(frozen=True)
class Name:
    start: int
    end: int
    bar: Bar


def find(text: Text) -> Iterator[Name]:
    places: list[int] = []
    for hint in _HINTS:
        places += [found.start() for found in hint.finditer(text.lower)]

    content = text.content
    end = 0
    for place in sorted(places):
        if place < end:
            continue

        before = content[max(0, place - _LONGEST_NAME) : place]
        after = content[place : place + _LONGEST_NAME]
        start = place - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        end = place + len(after) - len(after.lstrip(_NAME_CHARACTERS))
        if bar := bar_for(content[start:end]):
            yield Name(start, end, bar)


@functools.lru_cache(maxsize=8192)
def bar_for(name: str) -> Bar | None:
    """None for a name that says nothing of secrets."""
    words = _PUBLIC.sub("", _words(name))
    for pattern, bar in _PATTERNS.items():
        found = pattern.match(words)
        if not found:
            continue

        rest = words[found.end() :]
        if _REFERENCE.search(words):
            return DOUBTFUL
        if _LIKELY_REFERENCE.search(words):
            return SIGN_IN
        if _QUALIFIERS.fullmatch(rest):
            return bar
        if bar is SIGN_IN:
            continue
        if bar is PASSWORD and rest.endswith(" user"):  # whose it is
            return SIGN_IN
        if bar is DOUBTFUL or _ABOUT.search(rest):
            return DOUBTFUL
        return SIGN_IN if bar is KEY else QUALIFIED
    return None


def is_descriptive(name: str) -> bool:
    """Whether a field of this name says something about a secret, and is not one."""
    words = _words(name)
    return bool(_ABOUT.search(words) or _REFERENCE.search(words))


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
