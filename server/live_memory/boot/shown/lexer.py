"""Splits a shell command into words and operators. `shlex` would add half to a hook's run time."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SIGNS = "();<>|&\n"


class Operator(str):
    """A run of signs outside quotes, such as `|` or `&&`."""


def lex(command: str, escape: str, blanks: str) -> list[str]:
    """The shell's `escape` character keeps the next one as it is; `blanks` only separate words."""
    blanks += " \t\r"
    tokens: list[str] = []
    word = ""
    signs = ""

    characters = iter(command + " ")
    for character in characters:
        is_blank = character in blanks
        is_sign = character in _SIGNS and not is_blank
        if signs and not is_sign:
            tokens.append(Operator(signs))
            signs = ""
        if word and (is_blank or is_sign):
            tokens.append(word)
            word = ""

        if is_sign:
            signs += character
        elif character in "'\"":
            word += _quoted(characters, character, escape)
        elif character == escape:
            word += next(characters, "").replace("\n", "")  # a line may be continued
        elif not is_blank:
            word += character
    return tokens


def _quoted(characters: Iterator[str], quote: str, escape: str) -> str:
    text = ""
    for character in characters:
        if character == quote:
            break
        if character == escape and quote == '"':
            character = next(characters, "")
            if character not in (quote, escape):
                text += escape
        text += character
    return text
