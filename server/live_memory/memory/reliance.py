"""The lines that a note relies on without citing them.

Those are the definitions and files that it names, and the values that its code reads.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from live_memory.core.span import Span
from live_memory.index.exact import references
from live_memory.index.exact.references import Definition
from live_memory.index.exact.use_kinds import UseKind
from live_memory.index.parsing.grammars import grammar_for
from live_memory.index.parsing.kinds import Kind, kind_of
from live_memory.index.search.question import named_files
from live_memory.memory import aliases
from live_memory.memory.anchors import Anchor
from live_memory.memory.disk import WHOLE_DEFINITION_LINES, Disk

# Each costs a look-up whenever the note is judged.
MAX_CONSTANTS = 24
MAX_DEFINITIONS = 12
MAX_FILES = 8
# Of the names in the code. Each costs a look-up when the note is made.
MAX_NAMES = 480
MAX_UNDEFINED = 8
# As in `TRIES = LIMIT`, `LIMIT = BASE` and `BASE = 3`.
MAX_STEPS = 4
# A name with more definitions than this does not say which one is meant.
MAX_HOMONYMS = 3
# With more in the whole checkout, such as `name` or `id` has, they are not even looked at.
MOST_DEFINITIONS = 30

NAME = re.compile(r"(?<!\w)[^\W\d]\w{0,99}(?!\w)")
_COMMENT = re.compile(r'''(?m)(?:^|\s)(?:\#|//|/\*\*?)\s.*|^[ \t]*"""[^"]*"""''')
_TERRAFORM = ".tf"
_IMPORTS_FROM = {"typescript": "javascript", "cpp": "c", "kotlin": "java", "scala": "java"}


def names_in(disk: Disk, anchors: Iterable[Anchor], in_comments: bool = True) -> dict[str, str]:
    """The names that this code holds, each with a file that holds it."""
    found: dict[str, str] = {}
    for anchor in anchors:
        span = disk.locate(anchor)
        source = disk.checkout.try_read(anchor.path)
        if span and source:
            text = "\n".join(span.of(source.lines))
            for name in NAME.findall(text if in_comments else _COMMENT.sub(" ", text)):
                found.setdefault(name, anchor.path)
    return dict(list(found.items())[:MAX_NAMES])


def quoted_definitions(disk: Disk, names: Iterable[str], cited: Sequence[Anchor]) -> list[Anchor]:
    """Those that are not cited. A class is left out, since few notes speak of all its methods."""
    cited_paths = {anchor.path for anchor in cited}
    anchors: list[Anchor] = []
    for name, count in references.count_definitions(disk.index, names, MOST_DEFINITIONS).items():
        if count > MOST_DEFINITIONS or len(anchors) >= MAX_DEFINITIONS:
            continue
        found = references.definitions(disk.index, name)
        if any(_is_cited(disk, definition, cited) for definition in found):
            continue

        meant = [definition for definition in found if definition.path in cited_paths] or found
        if len(meant) == 1 and _is_one_thing(disk, meant[0]):
            anchors += _anchored(disk, meant[0].path, meant[0].span)
    return anchors


def files_without_lines(
    disk: Disk, text: str, quoted: Iterable[str], anchored: Sequence[Anchor]
) -> list[Anchor]:
    """Of each file that is only named, the places that have a quoted name, or else all of it."""
    known = {anchor.path for anchor in anchored}
    named = named_files(text, disk.checkout.files)
    namesakes = Counter(map(posixpath.basename, {*known, *named}))
    wanted = set(quoted)

    anchors: list[Anchor] = []
    for path in named[:MAX_FILES]:
        is_unclear = namesakes[posixpath.basename(path)] > 1 and path not in text
        source = None if path in known or is_unclear else disk.checkout.try_read(path)
        if not source or not source.lines:
            continue

        places: list[Anchor] = []
        for number, line in enumerate(source.lines, 1):
            if any(name in line for name in wanted) and not wanted.isdisjoint(NAME.findall(line)):
                places += disk.anchors_around(source, Span(number, number))
            if len(places) >= MAX_DEFINITIONS:
                break
        anchors += places or [disk.whole(source)]
    return anchors


def constants(disk: Disk, code: Sequence[Anchor]) -> list[Anchor]:
    """The values that this code reads, then those that these read, through any other names."""
    found: dict[Anchor, None] = {}
    used = names_in(disk, code, in_comments=False)
    for _ in range(MAX_STEPS):
        renaming, originals = aliases.behind(disk, used)
        values = [*_values(disk, used | originals), *_bindings(disk, used | originals)]
        new = [anchor for anchor in values if anchor not in found and anchor not in code]
        found |= dict.fromkeys([*new, *renaming])
        if not new or len(found) >= MAX_CONSTANTS:
            break

        # This far from the note, a lower-case word is rather an argument's name or in a string.
        further = names_in(disk, new, in_comments=False)
        used = {name: path for name, path in further.items() if not name.islower()}
    return list(found)[:MAX_CONSTANTS]


def _values(disk: Disk, used: Mapping[str, str]) -> Iterator[Anchor]:
    for name, count in references.count_definitions(disk.index, used, MOST_DEFINITIONS).items():
        if count > MOST_DEFINITIONS:
            continue
        found = references.definitions(disk.index, name)
        values = [definition for definition in found if definition.is_value]

        meant = [value for value in values if value.path == used[name]]
        meant += [block for block in found if _is_terraform_variable(block, used[name])]
        is_passed_on = any(_repeats_its_name(disk, value, name) for value in meant)
        if (is_passed_on or not meant) and _may_be_imported(name, count):
            reachable = [value for value in values if _may_read(used[name], value.path)]
            meant = reachable if len(reachable) <= MAX_HOMONYMS else meant

        for value in meant if len(meant) <= MAX_HOMONYMS else ():
            yield from _anchored(disk, value.path, value.span)


def _bindings(disk: Disk, used: Mapping[str, str]) -> Iterator[Anchor]:
    """The lines that give a value to a constant with no definition, as in a table of exports."""
    in_capitals = [name for name in used if name.isupper() and len(name) > 2]
    defined = references.count_definitions(disk.index, in_capitals, most=0)
    undefined = [name for name in in_capitals if name not in defined]

    for name in undefined[:MAX_UNDEFINED]:
        if references.is_common(disk.index, name, MOST_DEFINITIONS):
            continue
        binding = re.compile(rf"(?:^\s*|[{{,]\s*|\bexports\.){name}\s*[:=](?!=)|\bas {name}\b")
        found = [use for use in references.uses(disk.index, name) if binding.search(use.text)]
        found = [use for use in found if use.kind is not UseKind.MENTION]
        found = [use for use in found if _may_read(used[name], use.path)]
        for use in found if len(found) <= MAX_HOMONYMS else ():
            yield from _anchored(disk, use.path, Span(use.line, use.line))


def _may_be_imported(name: str, definitions: int) -> bool:
    """A lower-case name is more likely a local variable that is called the same."""
    return not name.islower() or definitions == 1


def _may_read(user: str, path: str) -> bool:
    """Source does not take its values from tests, examples, documents or another language."""
    languages = {_language(user), _language(path)} - {""}
    if len(languages) > 1:
        return False

    kind = kind_of(path, ())
    return kind not in (Kind.TEST, Kind.EXAMPLE, Kind.DOCS) or kind is kind_of(user, ())


def _language(path: str) -> str:
    """Empty for a file with no grammar, such as configuration, which any code may read."""
    grammar = grammar_for(path)
    return _IMPORTS_FROM.get(grammar.name, grammar.name) if grammar else ""


def _repeats_its_name(disk: Disk, value: Definition, name: str) -> bool:
    """As `LIMIT = settings.LIMIT` does."""
    source = disk.checkout.try_read(value.path)
    lines = value.span.of(source.lines) if source else ()
    return any(NAME.findall(line).count(name) > 1 for line in lines)


def _is_terraform_variable(block: Definition, user: str) -> bool:
    """It is a block like a resource, but with one label, and it holds for its own folder."""
    if block.is_value or "." in block.symbol:
        return False
    is_beside = posixpath.dirname(block.path) == posixpath.dirname(user)
    return is_beside and block.path.endswith(_TERRAFORM) and user.endswith(_TERRAFORM)


def _is_cited(disk: Disk, definition: Definition, cited: Iterable[Anchor]) -> bool:
    spans = [disk.locate(anchor) for anchor in cited if anchor.path == definition.path]
    return any(span and span.overlaps(definition.span) for span in spans)


def _is_one_thing(disk: Disk, definition: Definition) -> bool:
    source = disk.checkout.try_read(definition.path)
    if not source or definition.span.length > WHOLE_DEFINITION_LINES:
        return False

    for chunk in disk.chunks_at(source, definition.span):
        for inner in chunk.definitions:
            is_inside = inner.span != definition.span and definition.span.contains(inner.span)
            if is_inside and not inner.is_value:
                return False
    return True


def _anchored(disk: Disk, path: str, span: Span) -> list[Anchor]:
    source = disk.checkout.try_read(path)
    if not source or span.end > len(source.lines):
        return []
    return [disk.anchor(source, span)]
