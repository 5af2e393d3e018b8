"""Secrets that a well-known function takes by position, or that a function returns."""

import functools
import re
from collections.abc import Iterator

from live_memory.repo.masking import lists, names, values
from live_memory.repo.masking.looks import Look
from live_memory.repo.masking.text import LINE_MARK, REACH

# By the end of a function's name, in lower case and without underscores: which of its arguments
# may be a secret. `names` has to know each name too, or it is never looked at.
_POSITIONS = {
    r"fernet|aes\.new|secretkeyspec|hmac\.(?:new|digest)|hashpw|passwordhash"
    r"|bcrypt(?:\.hash(?:sync)?)?": (0,),
    r"(?:basic|digest|ntlm|proxy|\b)auth|basicauthentication|credentials?|credentials\.basic"
    r"|passwordauthentication(?:token)?|passwordtoken|simplebinds?|createhmac"
    r"|jwt\.(?:sign|verify|encode|decode)|(?:oci|odbc)connect": (1,),
    r"login|authenticate|signin|withemailandpassword|plainauth|create(?:super)?user": (1, 2),
    r"mysqli|sequelize|\bpdo|connect|getconnection|ldapbind|\bftp": (2,),
}
_FUNCTIONS = {re.compile(rf"(?:{name})$"): places for name, places in _POSITIONS.items()}

_OPENS = re.compile(r"[ ]?(?:=[ ]?)?\(")
# What turns a string into bytes or wraps it, as in `[]byte("x")`.
_WRAPPER = re.compile(r"(?:new )?[\w.:\[\]]{1,40}+\(")
_READS_A_SETTING = re.compile(r"env|get|config|setting|propert|fetch|read|open", re.IGNORECASE)
_LONGEST_CALL = 600

# From the name of a function or a property to the string that is all of its body.
_SIGNATURE = r"""(?:(?:[ ]=[ ])?\([^()\n]*+\)[^\n(){}="`]{0,40}?|[ ](?=\{[ ]?get))"""
_BLANK = rf"""(?:{LINE_MARK}|\s|get[ ]?\{{|"{{3}}[^"]*+"{{3}}|(?:\#|//)[ ].*+)*+"""
_RETURNS = re.compile(
    rf"""{_SIGNATURE} (?: :{_BLANK}return[ ] | \s*+\{{{_BLANK}(?:return[ ])? | =>?[ ] )
       | \r?\n[ ]++(?:return[ ])?(?=["'][^\n]*+\n[ ]*+end\b)  # Ruby""",
    re.VERBOSE,
)


def arguments(content: str, name: names.Name) -> Iterator[range]:
    opening = _OPENS.match(content, name.end)
    if not opening:
        return
    positions = _positions(content[name.start : name.end])
    if not positions:
        return

    given = lists.split(content, opening.end(), opening.end() + _LONGEST_CALL)
    # Where two positions are possible, the later one is the password and the other its user.
    for position in reversed(positions):
        if position >= len(given.places):
            continue
        value = _literal(content, given.places[position])
        if value and value.look >= Look.WITH_DIGIT:
            yield value.place
            return


def returned(content: str, name: names.Name) -> Iterator[range]:
    returns = _RETURNS.match(content, name.end, name.end + REACH)
    value = values.read_quoted(content, returns.end()) if returns else None
    if value and value.look >= name.bar.bare:
        yield value.place


@functools.lru_cache(maxsize=1024)
def _positions(function: str) -> tuple[int, ...]:
    plain = function.lower().replace("_", "")
    for pattern, positions in _FUNCTIONS.items():
        if pattern.search(plain):
            return positions
    return ()


def _literal(content: str, argument: range) -> values.Value | None:
    start = argument.start
    wrapper = _WRAPPER.match(content, start, argument.stop)
    if wrapper and not _READS_A_SETTING.search(wrapper[0]):
        start = wrapper.end()
    return values.read_quoted(content, start)
