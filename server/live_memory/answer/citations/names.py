"""Decides whether a quoted name exists, and whether a member belongs to the owner that is given."""

import re
from enum import Enum, auto

from live_memory.answer.citations import platform
from live_memory.answer.citations.lines import words_of
from live_memory.index.exact import references
from live_memory.index.exact.literal import mentions
from live_memory.index.exact.references import Definition
from live_memory.memory.disk import Disk
from live_memory.repo import commits

# Each costs a look-up or two. A reply of the largest size has room for about this many.
MAX_LOOK_UPS = 600
MAX_ANCESTORS = 12
MAX_HOMONYMS = 8
MAX_MODULE_FILES = 40

_COMMIT = re.compile(r"(?=.*[a-f])[0-9a-f]{7,40}")
_TYPE_NAME = re.compile(r"(?<!\w)[A-Z]\w*")
# A mixin, or a type that a Go struct embeds.
_MIXED_IN = re.compile(r"\s*(?:(?:include|extend|prepend|use) [\w:\\, ]+;?|\*?[\w.]+)\s*")
# Here a type gets members from code that its own definition does not mention.
_OPEN_TYPES = (".rs", ".swift", ".kt", ".cs", ".scala", ".dart")


class Verdict(Enum):
    FINE = auto()
    MISSING = auto()
    WRONG_OWNER = auto()


class Names:
    def __init__(self, disk: Disk, history: str) -> None:
        """`history` is what git told the model: it may speak of names that are gone."""
        self._disk = disk
        self._historic = words_of(history)
        self._mentioned: dict[str, bool] = {}
        self._verdicts: dict[str, Verdict] = {}

    def judge(self, name: str) -> Verdict:
        if name not in self._verdicts and len(self._verdicts) < MAX_LOOK_UPS:
            self._verdicts[name] = self._judge(name)
        return self._verdicts.get(name, Verdict.FINE)

    def is_mentioned(self, text: str) -> bool:
        if text not in self._mentioned and len(self._mentioned) < 3 * MAX_LOOK_UPS:
            with self._disk.index.read() as sql:
                self._mentioned[text] = mentions(sql, text)
        return self._mentioned.get(text, True)

    def _judge(self, name: str) -> Verdict:
        parts = re.findall(r"\w+", name)
        if name.isdigit() or self._historic.issuperset(parts) or self.is_mentioned(name):
            return Verdict.FINE
        if len(parts) == 1:
            is_known = platform.has(name) or self._is_revision(name)
            return Verdict.FINE if is_known else Verdict.MISSING

        if platform.is_namespace(parts[0]) and not self._is_ours(parts[0]):
            return Verdict.FINE
        for part in parts:
            if not self.is_mentioned(part) and not platform.has(part):
                return Verdict.MISSING
        if self._is_misplaced(parts[-2], parts[-1]):
            return Verdict.WRONG_OWNER
        return Verdict.FINE

    def _is_revision(self, name: str) -> bool:
        """Only a plain word can be a branch's name here, which spares most calls of git."""
        may_be = _COMMIT.fullmatch(name) or (name.isalnum() and name.islower())
        return bool(may_be) and commits.is_revision(self._disk.checkout, name)

    def _is_ours(self, name: str) -> bool:
        is_a_type = name[0].isupper() and bool(self._types(name))
        return is_a_type or any(path.endswith(f"/{name}.py") for path in self._module_files(name))

    def _is_misplaced(self, owner: str, member: str) -> bool:
        """True only where the member is ours, and nothing can give it to this owner."""
        index = self._disk.index
        defined = references.definitions(index, member)
        if not defined or references.definitions(index, f"{owner}.{member}"):
            return False
        is_free = all("." not in definition.symbol for definition in defined)

        types = self._types(owner)
        if not types or not owner[0].isupper():
            paths = self._module_files(owner)
            return is_free and bool(paths) and not self._any_has(paths, member)

        may_inherit = self._may_have(types, member)
        if may_inherit is None:
            return is_free and not self.is_mentioned(f".{member}(")
        return not may_inherit

    def _may_have(self, types: list[Definition], member: str) -> bool | None:
        """Looks through the types and their ancestors. None if some of those are out of sight."""
        waiting = list(types)
        seen: set[str] = set()
        is_open = False
        while waiting:
            definition = waiting.pop()
            source = self._disk.checkout.try_read(definition.path)
            lines = list(definition.span.of(source.lines)) if source else []
            own_name = definition.symbol.rpartition(".")[2]
            is_own = references.definitions(self._disk.index, f"{own_name}.{member}")
            if is_own or member in words_of("\n".join(lines)):
                return True

            seen.add(own_name)
            is_open = is_open or definition.path.endswith(_OPEN_TYPES)
            for parent in sorted(_parents(own_name, lines) - seen):
                seen.add(parent)
                found = self._types(parent) if len(seen) <= MAX_ANCESTORS else []
                is_open = is_open or not found
                waiting += found
        return None if is_open else False

    def _types(self, name: str) -> list[Definition]:
        found = references.definitions(self._disk.index, name)
        return [definition for definition in found if not definition.is_value][:MAX_HOMONYMS]

    def _module_files(self, name: str) -> list[str]:
        """The files of that name, and those in a folder of that name."""
        paths = []
        for path in self._disk.checkout.files:
            if name in path and name in path.rpartition(".")[0].split("/")[-2:]:
                paths.append(path)
        return paths

    def _any_has(self, paths: list[str], member: str) -> bool:
        if len(paths) > MAX_MODULE_FILES:
            return True
        for source in filter(None, map(self._disk.checkout.try_read, paths)):
            text = "\n".join(source.lines)
            if member in text or re.search(r"(?:import|export) \*|::\*", text):
                return True
        return False


def _parents(name: str, lines: list[str]) -> set[str]:
    """The other types that a definition names in its header, or mixes in."""
    found: set[str] = set()
    in_header = False
    has_begun = False
    for line in lines:
        code = line.strip()
        if not has_begun and name in words_of(code) and not code.startswith(("/", "#", "*")):
            has_begun = in_header = True
        if in_header or _MIXED_IN.fullmatch(line):
            found.update(_TYPE_NAME.findall(line))
        in_header = in_header and code.endswith((",", "(", name))
    return found - {name}
