"""What a note rests on, and whether that holds in this checkout. The verdict is never stored."""

import re
from collections.abc import Iterable, Sequence

from live_memory.index.exact import references
from live_memory.index.terms import STOP_WORDS
from live_memory.memory import blocks, provenance, reliance
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Grounds, Note
from live_memory.memory.reliance import NAME
from live_memory.memory.store.notes import Notes

# Each name costs a look-up whenever the note is judged.
MAX_NAMES = 24
# The words of a long text that are tried as names.
MAX_CANDIDATES = 120
# A note that does not quote a name may still count its users, as in "there are three handlers".
# It can hardly do so for a name with more uses than this.
FEW_USES = 12
# Summing up a name reads every chunk that has it. Past these numbers of chunks it is passed over,
# unless the note answers a question about its uses.
COMMON_IF_QUOTED, COMMON_IF_IMPLIED = 400, 60

_UNKNOWN = "unknown"  # equals no hash
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]+:\d|(?<![\w.-])[\w.-]*/[\w./-]+")


def ground(
    disk: Disk, question: str, text: str, cited: Sequence[Anchor], listed: Sequence[str] = ()
) -> Grounds:
    """`cited` holds the definitions that the note's `text` cites.

    `listed` are the names whose uses the question asked for.
    """
    if disk.index.outdated(disk.checkout):  # it is behind, or another process has moved it on
        return Grounds(tuple(cited), {}, "" if cited else _UNKNOWN, disk.checkout.listed_at)
    if not cited:
        return Grounds(checkout=disk.index.content_digest())
    anchors = _relied_on(disk, text, cited, listed)

    uses = _uses(disk, f"{question}\n{text}", reliance.names_in(disk, cited))
    for name in listed:
        uses[name] = references.usage(disk.index, name).digest
    return Grounds(anchors, uses)


def judge(notes: Notes, disk: Disk, note: Note) -> str:
    """What has changed, in words for the model; empty if the note is current.

    The index has to be whole. A note that could not be grounded when it was made is grounded now.
    """
    grounds = note.grounds
    cause = outdated_by(disk, grounds)
    if cause or not grounds.unsettled_since:
        return cause

    settled = ground(disk, note.question, note.text, grounds.anchors)
    if settled.unsettled_since:
        return "the index"
    for path in paths_behind(disk, settled, apart_from=grounds.anchors):
        if disk.checkout.changed_at(path) > grounds.unsettled_since:
            return path
    notes.settle(note.id, settled, provenance.of_anchors(settled.anchors))
    return ""


def paths_behind(disk: Disk, grounds: Grounds, apart_from: Sequence[Anchor] = ()) -> set[str]:
    """The files that it rests on, but for those of the given anchors that have not changed."""
    paths = {anchor.path for anchor in grounds.anchors}
    for name in grounds.uses:
        paths.update(use.path for use in references.uses(disk.index, name))
    return paths - {anchor.path for anchor in apart_from if disk.is_untouched(anchor)}


def outdated_by(disk: Disk, grounds: Grounds) -> str:
    for anchor in grounds.anchors:
        if disk.locate(anchor) is None:
            return str(anchor)
    for name, digest in grounds.uses.items():
        if references.usage(disk.index, name).digest != digest:
            return f"the use of `{name}`"
    if grounds.checkout and grounds.checkout != disk.index.content_digest():
        return "the checkout"
    return ""


def _relied_on(
    disk: Disk, text: str, cited: Sequence[Anchor], listed: Sequence[str]
) -> tuple[Anchor, ...]:
    """A list of a name's uses holds whatever its definition says."""
    quoted = _quoted(_FILE_NAME.sub(" ", text))
    described = [name for name in quoted if name not in listed]

    code = [*cited, *reliance.quoted_definitions(disk, described, cited)]
    anchors = [*code, *reliance.constants(disk, code)]
    anchors += reliance.files_without_lines(disk, text, quoted, anchors)
    return tuple(dict.fromkeys(anchors))


def _quoted(prose: str) -> list[str]:
    """The names in backticks, and the words that could only be names."""
    in_backticks = NAME.findall(" ".join(_QUOTED.findall(prose)))
    return list(dict.fromkeys([*in_backticks, *sorted(blocks.identifiers(prose))]))[:MAX_CANDIDATES]


def _uses(disk: Disk, text: str, used: Iterable[str]) -> dict[str, str]:
    """Where each name that the note speaks of is used, so that a new caller outdates it."""
    index = disk.index
    prose = _FILE_NAME.sub(" ", text)
    quoted = _quoted(prose)
    words = [word for word in NAME.findall(prose) if word.lower() not in STOP_WORDS]
    implied = [*words[:MAX_CANDIDATES], *list(used)[:MAX_CANDIDATES]]
    defined = references.count_definitions(index, dict.fromkeys([*quoted, *implied]), most=0)

    uses: dict[str, str] = {}
    for name in dict.fromkeys([*quoted, *defined]):
        # A quoted word that is not ours, such as `None`, counts only while it is rare or absent.
        is_ours = name in quoted and name in defined
        if references.is_common(index, name, COMMON_IF_QUOTED if is_ours else COMMON_IF_IMPLIED):
            continue
        usage = references.usage(index, name)
        if is_ours or usage.count <= FEW_USES:
            uses[name] = usage.digest
        if len(uses) >= MAX_NAMES:
            break
    return uses
