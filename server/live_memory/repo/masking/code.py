"""Code that stands beside a secret's name and looks like a secret, but cannot be one there."""

import re

from live_memory.repo.masking import looks, names
from live_memory.repo.masking.text import REACH, Text

# In Go, as in `json:"password" binding:"min=8"`, up to the value of one of the tags.
_IN_STRUCT_TAG = re.compile(r"""\s`(?:\w++:"[^"`]*+"[ ]++)*+(?P<tag>\w++):"[^"`]*+\Z""")
_TAG_WITH_VALUE = re.compile(r"default|example|value", re.IGNORECASE)

_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*+(?:\??\.[A-Za-z_$][\w$]*+)*+")
# What is assigned after one of these is an expression, so a string would have quotes.
_DECLARATION = re.compile(
    r"(?:\b(?:const|let|var|val|final)[ ][^=\"'`]*+|\b(?:self|this)\.\w++[ ])=[ ]\Z|[ ]:=[ ]\Z"
)
# Whatever its first word is, the others are plain and say what it holds.
_VARIABLE = re.compile(
    r"""[a-z][a-z\d]{1,9}+ (?:[A-Z][a-z]++|_[a-z]++)++
        (?i: (?<=token) | (?<=key) | (?<=secret) | (?<=password) | (?<=credentials) )""",
    re.VERBOSE,
)
_CONSTANT = re.compile(r"[A-Z]++(?:_[A-Z]++)*+_\d\d?")
_ENDS_OPERAND = (",", ";", ")", " }")


def is_code(text: Text, place: range) -> bool:
    content = text.content
    value = content[place.start : min(place.stop, place.start + REACH)]
    before = content[text.line_start(place.start) : place.start]

    if tag := _IN_STRUCT_TAG.search(before):
        says_value = _TAG_WITH_VALUE.search(before, tag.start("tag"))
        return not says_value and not names.bar_for(tag["tag"]) and not looks.is_random(value)

    is_bare = before.endswith((" ", "=", "("))
    if not is_bare or not _IDENTIFIER.fullmatch(value) or looks.is_random(value):
        return False
    if _DECLARATION.search(before):
        return True
    if before.endswith(" = ") and _CONSTANT.fullmatch(value):
        return True
    if not _VARIABLE.fullmatch(value):
        return False

    # In a settings file it could be a password such as `sup3rSecret`, but hardly a token.
    is_token = before.endswith(" = ") and value.lower().endswith(("token", "key"))
    return is_token or content.startswith(_ENDS_OPERAND, place.stop)
