"""What a note rests on, and whether that holds in this checkout. The verdict is never stored."""

import re
from collections.abc import Iterable, Sequence

from live_memory.index import references
from live_memory.index.terms import STOP_WORDS
from live_memory.memory import blocks
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Grounds

# Each name costs a look-up whenever the note is judged.
MAX_NAMES = 24
MAX_CONSTANTS = 24
# The words of a long text that are tried as names.
MAX_CANDIDATES = 120
# A note that does not quote a name may still count its users, as in "there are three handlers".
# It can hardly do so for a name with more uses than this.
FEW_USES = 12
# A name with more definitions than this does not say which one is meant.
MAX_HOMONYMS = 3

_NAME = re.compile(r"(?<!\w)[^\W\d]\w{0,99}(?!\w)")
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]+:\d|(?<![\w.-])[\w.-]*/[\w./-]+")


def ground(disk: Disk, text: str, cited: Sequence[Anchor]) -> Grounds:
    """`text` is the note with its question, and `cited` holds the definitions that it cites."""
    if not cited:
        return Grounds(checkout=disk.index.content_digest())
    used = _names_in(disk, cited)
    constants = _constants(disk, used)
    anchors = tuple(dict.fromkeys([*cited, *constants]))
    return Grounds(anchors, _uses(disk, text, used))


def outdated_by(disk: Disk, grounds: Grounds) -> str:
    """What has changed, in words for the model; empty if the note is current."""
    for anchor in grounds.anchors:
        if disk.locate(anchor) is None:
            return str(anchor)
    for name, digest in grounds.uses.items():
        if references.usage(disk.index, name).digest != digest:
            return f"the use of `{name}`"
    if grounds.checkout and grounds.checkout != disk.index.content_digest():
        return "the checkout"
    return ""


def is_current(disk: Disk, grounds: Grounds) -> bool:
    return not outdated_by(disk, grounds)


def _names_in(disk: Disk, cited: Iterable[Anchor]) -> dict[str, str]:
    """The names that the cited code holds, each with a file that holds it."""
    found: dict[str, str] = {}
    for anchor in cited:
        span = disk.locate(anchor)
        source = disk.checkout.try_read(anchor.path)
        if span and source:
            for name in _NAME.findall("\n".join(span.of(source.lines))):
                found.setdefault(name, anchor.path)
    return dict(list(found.items())[: 4 * MAX_CANDIDATES])


def _constants(disk: Disk, used: dict[str, str]) -> list[Anchor]:
    """The definitions of the constants that the cited code reads."""
    anchors = []
    for name, path in used.items():
        defined = references.definitions(disk.index, name)
        values = [definition for definition in defined if definition.is_value]
        meant = [value for value in values if value.path == path]
        # In another file, a plain word is more likely a local variable that is called the same.
        if not meant and (not name.islower() or "_" in name or len(defined) == 1):
            meant = values
        if len(meant) > MAX_HOMONYMS:
            continue
        for value in meant:
            source = disk.checkout.try_read(value.path)
            if source and value.span.end <= len(source.lines):
                anchors.append(disk.anchor(source, value.span))
        if len(anchors) >= MAX_CONSTANTS:
            break
    return anchors


def _uses(disk: Disk, text: str, used: Iterable[str]) -> dict[str, str]:
    """Where each name that the note speaks of is used, so that a new caller outdates it."""
    prose = _FILE_NAME.sub(" ", text)
    quoted = _NAME.findall(" ".join(_QUOTED.findall(prose)))
    quoted += sorted(blocks.identifiers(prose))
    implied = [word for word in _NAME.findall(prose) if word.lower() not in STOP_WORDS]
    implied = [*implied[:MAX_CANDIDATES], *list(used)[:MAX_CANDIDATES]]

    uses: dict[str, str] = {}
    for name in dict.fromkeys([*quoted[:MAX_CANDIDATES], *implied]):
        defined = references.definitions(disk.index, name)
        if not defined and name not in quoted:
            continue
        usage = references.usage(disk.index, name)
        # A quoted word that is common but not ours, such as `None`, says nothing.
        if usage.count <= FEW_USES or (defined and name in quoted):
            uses[name] = usage.digest
        if len(uses) >= MAX_NAMES:
            break
    return uses
