"""How much a value looks like a secret, whatever its name."""

import base64
import contextlib
import functools
import re
from enum import IntEnum

from live_memory.core.credentials import MASK


class Look(IntEnum):
    """The less a name says, the more its value has to."""

    ORDINARY = 0  # a number, a placeholder, a path, a sentence, or the name of something
    WORDS = 1  # correct-horse
    WITH_DIGIT = 2  # hunter2, Welcome!
    WITH_NUMBER = 3  # summer24, which could be the name of a release or a server
    WITH_YEAR = 4  # Summer2024, which could still be the name of a type
    WITH_SYMBOL = 5  # Summer2024!, Tiger@Moon: no name in any language
    JUMBLED = 6  # Tr0ub4dor
    RANDOM = 7  # made by a machine


SHORTEST = 5
_SHORTEST_WORDS = 8
_SHORTEST_RANDOM = 16
_LONGEST_TYPED = 24

# A quick test of a line: a digit, letters that keep changing case, or consonants that make no word.
MAY_BE_JUMBLED = re.compile(r"[0-9]|[A-Z](?<=[a-z][A-Z])[a-z]?[A-Z]|[b-df-hj-np-tv-xz]{7}")

_PLACEHOLDER = re.compile(
    r"your[_ -]|x{6}|\*{3}|\.{3}|…|placeholder|redacted|change[_ -]?(?:me|this|it)|replace[_ -]?me",
    re.IGNORECASE,
)
_TEMPLATE = re.compile(
    r"\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|[$#]\{[^{}]*\}|\$\([^()]*\)|%\(\w+\)s|%[A-Z_\d]+%|%[sdv]\b"
    r"|\{[a-z_A-Z.\[\]()]*\d?\}|<[A-Za-z_ -]+\d?>|\$[A-Z_]{2,}\d?\b|^\$[a-zA-Z_]+\d?$|@[A-Z_]+@"
)
_NUMBER = re.compile(
    r"[-+]?(?:0[xXbo][\da-fA-F_]{1,16}|[\d_.,]+(?:[eE][-+]?\d+)?)(?:[a-zA-Z%]{1,3}|_?[fiu]\d\d)?"
)
_WELL_KNOWN = re.compile(
    r"""\#[\da-fA-F]{3,8}                           # a colour
      | [v^~<>=]*\d+(?:\.[\dx*]+)+[\w.+-]{0,12}     # a version
      | v?\d+\.\d+\.\d+[-+][\w.+-]+(?:/go\.mod)?    # one with a date or a commit
      | (?:[a-z][\w.-]*+:){1,3}                     # a package at a version
        (?:\d+\.\d[\w.+-]*|\$\{?[\w.]+\}?) (?::[a-z]+)?
      | \d{4}-\d\d-\d\d.* | (?:\d+[dhms])+          # a date, a duration
      | (?:sha\d+[-:/]|h1:).*                       # a checksum
      | [\w.+-]+@[a-z\d.-]+\.[a-z]{2,}              # an e-mail address
      | (?:[a-z][\w+.:-]*://|arn:|urn:).*           # an address
      | (?:[.~@]{0,2}/|[A-Z]:\\)[\w.-]*[a-z]{3}[\w.-]*[/\\][\w./\\*-]*  # a path
      | [\w./\\~-]+\.(?:pem|key|crt|p12|pfx|jks|json|txt|ya?ml|html?|py|[jt]sx?|rs|go|md|png|svg)
    """,
    re.VERBOSE,
)
# What a field has to be, for a validator or a database: `required|min:8`, `size:255;not null`.
_RULE = (
    r"required\w*|nullable|sometimes|confirmed|omitempty|bail|string|unique|regex|not null|column"
    r"|(?:min|max)_?(?:len|length)?|len|length|size|between|digits\w*|[gl]te?|type|same|different"
)
_RULES = re.compile(rf"(?:[a-z_]++(?:[:=][^|,;]*+)?[|,;])*?(?:{_RULE})(?:[|,;:=\[].*)?")
# Words of the trade that hold a digit, so that `Uint8Array` or `OAuth2Token` is a plain name.
_TERM = re.compile(
    r"""(?:(?<![A-Za-z])|(?<![A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]))
        (?: (?i: (?:u?int|float|bytes?|char|utf-?|base|b|aes-?|sha-?|sha3_|rsa|[hrep]s|p|crc|fnv)
                 (?:8|16|32|58|64|85|128|192|224|256|384|512|1024|2048|4096)(?!\d)
               | (?:o?auth|sha|md|pbkdf|argon|blake|saml|http|ipv|web|gpt-?|sqlite|boto)\d(?!\d)
               | (?:ed|x|curve)25519 | x509 | pkcs\d\d? | erc\d{2,4} | (?:rfc|iso)-?\d{4}
               | secp\d{3}[kr]1 | chacha20 | poly1305 | i18n | l10n | a11y | k8s | e2e | 2fa
               | (?:vec|mat|point)[234][dfi]? | (?:core|meta|apps)?v\d(?:pb|(?:alpha|beta)\d)+
               | (?:core|meta|apps)v\d )
          | (?i:[vh]\d|[uif](?:8|16|32|64|128)|s3|ec2|r2|b2|d1)(?![a-z\d])
          | (?i:b2[bc]|[cs]2s|m2m|p2p|u2f|w3c)(?![a-z\d]) )""",
    re.VERBOSE,
)
# A value that speaks of secrets is the name of a field, a variable, a type or an action.
_ECHO = re.compile(r"pass(?:w|phrase|\b|_)|pwd|secret|token|key|credential|auth", re.IGNORECASE)
_CHOSEN_BY_HAND = re.compile(r"[a-z]+|[A-Z][A-Za-z]+\d")  # supersecret, MySecret1
_SETTING_WORDS = re.compile(
    r"required|optional|disabled|enabled|undefined|nullable|included?|sensitive|encrypted"
    r"|same-origin|password|passphrase|string|boolean"
)
# Such as "password" in another language.
_LABEL = re.compile(r"[A-Z]+[a-z]*(?:-[A-Za-z]+)?")
_SMALL_WORDS = re.compile(r"\b(?:the|is|an?|to|of|not|for|be|or|and|in|must)\b")

_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGITS = re.compile(r"\d+")
_DIGIT_AS_LETTER = re.compile(r"[A-Za-z]\d+[a-z]")
_CONVERSION = re.compile(r"[a-z]{3,}2[a-z]{3,}")
_CASE_TURNS = re.compile(r"[a-z\d](?=[A-Z])|[A-Z]{2}(?=[a-z])")
# A short word or abbreviation, or syllables with no more consonants in a row than English has.
_SPEAKABLE = re.compile(
    r"id|i[nsfo]|o[nfrs]|a[st]|to|by|my|up|db|ui|ctx|cfg|str|msg|xml|html|https?|sql|ssl|tls"
    r"|(?=...)(?!.*(?:q[^u]|[jvxz][^aeiouytcp]))"
    r"(?:[^aeiouy\d]{0,3}+[aeiouy]{1,3}+)++[^aeiouy\d]{0,4}"
)
_UNSPEAKABLE = re.compile(r"[b-df-hj-np-tv-xz]{7}")
_HEX = re.compile(r"(?:0x)?(?=[\da-fA-F-]*\d)[\da-fA-F-]{16,}")
_BLOB = re.compile(r"[\w+/-]{16,}")
_SYMBOL = re.compile(r"[^\w\s./:-]")
_SYMBOL_AS_LETTER = re.compile(r"[A-Za-z][!@#$%^&*]+[A-Za-z]")
# As people meet a rule that asks for a capital, a digit and a symbol.
_WORD_AND_YEAR = re.compile(r"(?:[A-Z][a-z]{2,}+[_-]?){1,3}\d{3,}")
_WORD_AND_SYMBOL = re.compile(
    r"""[A-Z][a-z]{2,}+[A-Za-z_-]*+
        (?: \d++[A-Za-z]*+[!@\#$%&*?] | (?!\$\d$)[!@\#$%&*]++\w ) [\w!@\#$%&*?]*+
      | [a-z]{4,}+[a-z_-]*+ (?: \d{2,}+[!@\#$%&*]++ | [!@]\d{3,}+!? )
      | [!\#]++[A-Z][a-z]{2,}+[A-Za-z]*+\d{2,}+[!@\#$%&*]*+""",
    re.VERBOSE,
)


@functools.lru_cache(maxsize=4096)
def look(value: str) -> Look:
    if len(value) < SHORTEST or MASK in value or _WELL_KNOWN.fullmatch(value):
        return Look.ORDINARY
    if _NUMBER.fullmatch(value) or not re.search("[A-Za-z]", value):
        return Look.ORDINARY

    fixed = _TEMPLATE.sub(" ", value)
    if is_random(fixed):
        return Look.RANDOM
    if _PLACEHOLDER.search(fixed) or _RULES.fullmatch(value):
        return Look.ORDINARY

    plain = _TERM.sub("Term", fixed)
    if fixed != value:  # a template, unless the rest is far from any name
        return Look.JUMBLED if _is_jumbled(plain.replace(" ", "%")) else Look.ORDINARY
    if " " in value:
        return _look_of_phrase(plain)
    if _is_jumbled(plain):
        return Look.JUMBLED
    return _look_of_words(plain)


def is_random(value: str) -> bool:
    """Whether it is encoded text, or holds a long run that no one would choose as a name."""
    if _is_encoded_text(value):
        return True
    if len(value) < _SHORTEST_RANDOM:
        return False
    return any(map(_is_random_blob, _BLOB.findall(value)))


def has_jumbled_word(code: str) -> bool:
    plain = _TERM.sub("Term", code)
    return _is_scrambled(plain) or any(map(_is_jumbled_word, _RUN.findall(plain)))


def _is_random_blob(blob: str) -> bool:
    if _HEX.fullmatch(blob):
        return bool(re.search("[a-fA-F]", blob))

    # Letters, digits and case take turns far more often than in any name.
    blob = _TERM.sub("Term", blob)
    pieces = _PIECE.findall(blob)
    turns = len(pieces) - len(_RUN.findall(blob))
    in_words = sum(len(piece) for piece in pieces if len(piece) >= 4 and piece[1:].islower())
    if _DIGITS.search(blob):
        return turns * 4 >= len(blob) > 2 * in_words
    return turns * 3 >= len(blob) > 3 * in_words


def _is_encoded_text(value: str) -> bool:
    if len(value) < 8 or len(value) % 4 or value.islower() or value.isupper():
        return False

    with contextlib.suppress(ValueError):
        decoded = base64.b64decode(value, validate=True).decode("ascii")
        return decoded.removesuffix("\n").isprintable()
    return False


def _is_jumbled(value: str) -> bool:
    if _is_scrambled(value) or any(map(_is_jumbled_word, _RUN.findall(value))):
        return True

    # Symbols may cut it into pieces that are too short to tell.
    if len(value) > _LONGEST_TYPED or value.islower() or value.isupper():
        return False
    return len(_DIGITS.findall(value)) >= 2 and bool(_SYMBOL.search(value))


def _is_scrambled(value: str) -> bool:
    """Whether it is cut, at each change of case, into pieces of which many are no word."""
    if not value.isascii() or len(_CASE_TURNS.findall(value)) < 2 or _ECHO.search(value):
        return False

    pieces = _PIECE.findall(value)
    odd = [piece for piece in pieces if not _SPEAKABLE.fullmatch(piece.lower())]
    odd_length = len("".join(odd))
    return len(odd) >= 3 and odd_length >= 5 and odd_length * 3 >= len("".join(pieces))


def _is_jumbled_word(word: str) -> bool:
    if len(word) < 4 or _CONVERSION.fullmatch(word):
        return False

    letters = _DIGITS.sub("", word)
    if len(letters) == len(word):
        return len(word) >= 12 and bool(_UNSPEAKABLE.search(word))

    if len(letters) < 2 or (len(word) < SHORTEST and word.islower()):
        return False
    if _DIGIT_AS_LETTER.search(word):
        return True
    return len(_DIGITS.findall(word)) >= 2 and not _ECHO.search(word)


def _look_of_phrase(phrase: str) -> Look:
    words = phrase.split()
    spelt = [word for word in words if word.strip(".,:!?()'").isalpha()]
    if len(spelt) * 2 <= len(words) + 1 and any(map(_is_jumbled, words)):
        return Look.JUMBLED

    is_passphrase = len(words) >= 4 and phrase.isascii() and phrase.islower()
    if is_passphrase and not _ECHO.search(phrase) and not _SMALL_WORDS.search(phrase):
        return Look.WORDS
    return Look.ORDINARY


def _look_of_words(value: str) -> Look:
    if _WORD_AND_SYMBOL.fullmatch(value):
        return Look.WITH_SYMBOL
    if _WORD_AND_YEAR.fullmatch(value):
        return Look.WITH_YEAR
    if re.search(r"\d\d", value) or _SYMBOL_AS_LETTER.search(value):
        return Look.WITH_NUMBER

    is_name = _ECHO.search(value) and not _CHOSEN_BY_HAND.fullmatch(value)
    if is_name or _SETTING_WORDS.fullmatch(value):
        return Look.ORDINARY
    if _DIGITS.search(value) or value.endswith(tuple("!@#$%")):
        return Look.WITH_DIGIT

    if len(value) < _SHORTEST_WORDS or value.isupper() or _LABEL.fullmatch(value):
        return Look.ORDINARY
    return Look.WORDS if re.fullmatch(r"[A-Za-z_-]+", value) else Look.ORDINARY
