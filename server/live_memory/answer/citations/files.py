"""Finds the names of files in a line of prose, real or not, and tells them from hosts and such."""

import bisect
import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from live_memory.index.parsing import kinds
from live_memory.repo.checkout import Checkout
from live_memory.repo.names import printable

# A real name may hold spaces and brackets, so it is looked for this many words back.
MAX_STARTS = 48
MAX_PATH_CHARS = 400

_CHARS = r"A-Za-z0-9_./\\@~+$-"
# Some scripts put no space around a name, so their letters make words of their own.
_WORD = re.compile(
    rf"(?:[{_CHARS}]|(?<=/)\[{{1,2}}[^\]\s/]{{1,40}}\]{{1,2}}|(?<=/)\([\w.-]{{1,40}}\))++"
    r"|[^\W\x00-\x7f]++"
)
_EMPHASIZED = re.compile(r"_.+\.[a-z]+_")
_START = re.compile(rf"(?<![{_CHARS}])\S")
_LINES_FOLLOW = re.compile(r"[`*]{0,2}(?:[:：]~?L?|#L)(\d{1,30})([-–—]L?\d)?")
_CONVENTIONAL = re.compile(
    r"(?!Profile)[A-Z]\w*file(\.\w+)?|(just|make|docker)file|README|LICEN[CS]E|CHANGELOG"
    r"|CODEOWNERS|BUILD|WORKSPACE|NOTICE|configure|gradlew|\.[a-z][\w.-]+"
)
_HOST = re.compile(r"[\w@.-]+\.(com|org|net|io|dev|app|local|internal|svc|test|ai|co|cloud|edu)")
# Countries whose domains are spelt like a kind of file.
_HOST_OR_FILE = re.compile(r"[a-z.-]+\.(rs|sh|pl|cc|tf|ml|pm|re)")
_WEB_PORTS = ("80", "443", "8080", "8443")
# As in `self.lock` or `response.json`.
_ALSO_AN_ATTRIBUTE = re.compile(
    r".*\.(.|log|map|lock|sum|out|dump|patch|diff|html|xml|csv|sql|conf|cfg|properties|move|snap"
    r"|trigger|cls|re|res|el|svg|proto|dat)|(.{1,4}|re(sponse|quest|ply)|express|[A-Z].*)\.json"
)
# Unlike the owner in an image's name, as in `acme/redis:7`.
_USUAL_FOLDERS = ("", "..", "bin", "cmd", "lib", "script", "scripts", "src", "tools")
_SOURCE_FOLDERS = ("app", "lib", "src", "test", "tests")
_PRODUCT = re.compile(r"[A-Z]\w*\.js|(node|next|nuxt|vue|react|express|three|d3|chart)\.js")


@dataclass(frozen=True)
class FileName:
    start: int  # in its line
    end: int
    written: str
    paths: tuple[str, ...]  # the allowed files that it can mean; none if it only looks like one


class Files:
    def __init__(self, checkout: Checkout, folder: str = "") -> None:
        """`folder` is where the writer stood, if paths may be relative to it."""
        self._checkout = checkout
        self._folder = folder

    def named_in(self, line: str) -> list[FileName]:
        starts = [found.start() for found in _START.finditer(line)]
        names: list[FileName] = []
        for start, end in _words(line):
            word = line[start:end]
            follows = _LINES_FOLLOW.match(line, end)
            if not (follows or "." in word or "/" in word or word[0].isupper()):
                continue

            name = None
            if "\\" in word or self._may_end_a_name(word):
                last = bisect.bisect_right(starts, start)
                possible = [*starts[max(0, last - MAX_STARTS) : last], start]
                if word.startswith("@"):  # as Claude Code mentions a file
                    possible.append(start + 1)
                name = self._real(line, possible, end)
            if not name and not _is_in_address(line, start) and self._looks_like(word, follows):
                name = FileName(start, end, word, ())
            if not name:
                continue

            while names and names[-1].end > name.start:  # a part of this name
                names.pop()
            names.append(name)
        return names

    def is_invented(self, written: str) -> bool:
        """Whether a name without lines is meant as a file of this checkout, and is none."""
        path = self._relative(written)
        folder, _, name = path.rpartition("/")
        if path.startswith(("/", "~", "$", "@", "../", "path/to/")) or name.startswith("."):
            return False
        if self._by_name.keys() >= set(path.split("/")):  # "a.py/b.py" means either
            return False

        if not name:
            return not self._checkout.left_out(path)

        if not self._is_known_extension(_extension(name)):
            return False
        if not folder and _ALSO_AN_ATTRIBUTE.fullmatch(name):
            return False
        return not _PRODUCT.fullmatch(name) and not self._checkout.left_out(path)

    def is_in_own_folder(self, written: str) -> bool:
        first, slash, _ = self._relative(written).partition("/")
        return bool(slash) and (first in self._top_folders or first in _SOURCE_FOLDERS)

    def _may_end_a_name(self, word: str) -> bool:
        last = word.rpartition("/")[2]
        return last in self._last_words or last.removeprefix("@") in self._last_words

    def _real(self, line: str, starts: list[int], end: int) -> FileName | None:
        """The longest name that ends here: a whole path if there is one, else the end of one."""
        near = starts[bisect.bisect_left(starts, end - MAX_PATH_CHARS) :]
        for look_up in (self._whole, self._ending_in):
            for start in near:
                if paths := look_up(line[start:end]):
                    return FileName(start, end, line[start:end], paths)
        return None

    def _whole(self, written: str) -> tuple[str, ...]:
        if "\\" in written and written in self._escaped:
            return (self._escaped[written],)

        path = self._relative(written)
        if self._folder:
            from_folder = posixpath.normpath(f"{self._folder}/{path}")
            if from_folder in self._checkout.files and path not in self._checkout.files:
                return (from_folder,)
        return (path,) if path in self._checkout.files else ()

    def _ending_in(self, written: str) -> tuple[str, ...]:
        ending = self._relative(written).removeprefix(".../")
        if ending.islower() and ending.isalpha():  # `redis:6379`, beside a script `bin/redis`
            return ()
        same_name = self._by_name.get(ending.rpartition("/")[2], ())
        return tuple(path for path in same_name if path.endswith(f"/{ending}"))

    def _relative(self, written: str) -> str:
        root = self._checkout.root.replace("\\", "/")
        return written.replace("\\", "/").removeprefix(f"{root}/").removeprefix("./")

    def _looks_like(self, word: str, follows: re.Match[str] | None) -> bool:
        path = self._relative(word)
        first, slash, _ = path.partition("/")
        name = path.rpartition("/")[2]
        if _HOST.fullmatch(first):
            return False
        if follows and _HOST_OR_FILE.fullmatch(path) and follows[1] in _WEB_PORTS:
            return False
        if _CONVENTIONAL.fullmatch(name) or self._is_known_extension(_extension(name)):
            return True
        if not follows:
            return path.endswith("/") and first in self._top_folders and self._is_no_folder(path)

        is_range = bool(follows[2])
        if not slash:
            return is_range and bool(_extension(name))
        is_in_a_folder = first in _USUAL_FOLDERS or first in self._top_folders
        return is_range or is_in_a_folder or bool(_extension(name))

    def _is_no_folder(self, ending: str) -> bool:
        return f"/{ending}" not in self._all_folders

    def _is_known_extension(self, extension: str) -> bool:
        return bool(extension) and (_is_common(extension) or extension in self._extensions)

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in self._checkout.files:
            by_name[path.rpartition("/")[2]].append(path)
        return dict(by_name)

    @functools.cached_property
    def _last_words(self) -> set[str]:
        """What a real name ends in: all of it, unless it holds a space or the like."""
        words = set(self._by_name)
        for name in self._by_name:
            if not _WORD.fullmatch(name):
                words.update(_WORD.findall(name)[-1:])
        return words

    @functools.cached_property
    def _extensions(self) -> set[str]:
        return set(map(_extension, self._by_name))

    @functools.cached_property
    def _top_folders(self) -> set[str]:
        return {path.partition("/")[0] for path in self._checkout.files}

    @functools.cached_property
    def _all_folders(self) -> str:
        """One text, in which a part of a path is found at any depth."""
        folders = set(map(posixpath.dirname, self._checkout.files))
        return "\n".join(f"/{folder}/" for folder in folders)

    @functools.cached_property
    def _escaped(self) -> dict[str, str]:
        return {printable(path): path for path in self._checkout.files if not path.isprintable()}


def _words(line: str) -> Iterator[tuple[int, int]]:
    """Without the full stop or the dash that follows."""
    for found in _WORD.finditer(line):
        word = found[0].rstrip(".-\\")
        if _EMPHASIZED.fullmatch(word):
            yield found.start() + 1, found.start() + len(word) - 1
        elif word:
            yield found.start(), found.start() + len(word)


def _is_in_address(line: str, start: int) -> bool:
    """Within a URL, a glob or a template."""
    before = line[max(0, start - MAX_PATH_CHARS) : start]
    word = before.rpartition(" ")[2] + line[start : start + 2]
    is_glob = before.endswith("*") and line[start] in "._/"
    return "://" in word or is_glob or before.endswith(("}", ">"))


def _extension(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    is_extension = dot and extension.isalnum() and extension.islower() and extension[0].isalpha()
    return extension if is_extension else ""


@functools.lru_cache(maxsize=256)
def _is_common(extension: str) -> bool:
    is_data_or_prose = not kinds.may_be_code(f".{extension}")
    return is_data_or_prose or kinds.kind_of(f"file.{extension}", ()) is not kinds.Kind.CONFIG
