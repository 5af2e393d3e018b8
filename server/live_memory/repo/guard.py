"""The rules that refuse a path by its name, whether or not git ignores it."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from live_memory.boot import home, scope
from live_memory.boot.errors import Problem
from live_memory.core import claude_settings
from live_memory.repo import attributes, denials
from live_memory.repo.credential_files import is_credential
from live_memory.repo.ignoring import IGNORES_CASE, INTERNALS, rule_lines, top_of
from live_memory.repo.listing import Listing, is_git_folder
from live_memory.repo.names import folders_of, relative
from live_memory.repo.patterns import Patterns, Tree
from live_memory.repo.text import Reason

IGNORE_FILE = ".livememoryignore"

# Ignore patterns by folder, as pairs, so that a set of rules can be the key of a cache.
_Layers = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class _Rules:
    """Patterns that name some paths of a checkout."""

    layers: _Layers
    way_in: str = ""  # from the top of the layers to the checkout
    can_reopen: bool = False
    within: str = ""  # the folder of the checkout in which they hold
    ignores_case: bool = IGNORES_CASE

    def name(self, path: str) -> bool:
        if not self.layers or not path.startswith(self.within):
            return False
        return self._tree.excludes(denials.composed(self.way_in + path))

    @functools.cached_property
    def _tree(self) -> Tree:
        layers = {}
        for folder, lines in self.layers:
            patterns = Patterns(map(denials.composed, lines), self.ignores_case)
            layers[denials.composed(folder)] = patterns
        return Tree(layers, self.can_reopen)


class Guard:
    """Judges the paths of one checkout, and remembers its verdicts."""

    def __init__(
        self,
        surroundings: str,
        refusing: tuple[tuple[Reason, _Rules], ...],
        generated: tuple[_Rules, ...],
    ) -> None:
        """`surroundings` is the path of a root that is a mere folder, such as ~/.aws."""
        self._surroundings = surroundings
        self._refusing = refusing
        self._generated = generated
        self._verdicts: dict[str, Reason | None] = {}

    def refusal(self, path: str) -> Reason | None:
        """Why the path may not be read, if a rule says so."""
        if path not in self._verdicts:
            self._verdicts[path] = self._judge(path)
        return self._verdicts[path]

    def is_generated(self, path: str) -> bool:
        """Whether git's attributes call the path `linguist-generated` or `linguist-vendored`."""
        return any(rules.name(path) for rules in self._generated)

    def _judge(self, path: str) -> Reason | None:
        if not INTERNALS.isdisjoint(path.lower().split("/")):
            return Reason.GIT_INTERNALS
        if is_credential(self._surroundings + path):
            return Reason.CREDENTIAL

        for reason, rules in self._refusing:
            if rules.name(path):
                return reason
        return None


def load_guard(listing: Listing, project: str) -> Guard:
    """The rules as they are on disk now. Verdicts are kept for as long as these stay the same."""
    root = listing.root
    marks = attributes.Attributes(listing)
    refusing = [(Reason.IGNORE_FILE, rules) for rules in _ignore_files(listing, project)]
    refusing += [(Reason.ENCRYPTED, rules) for rules in _marked(marks, attributes.ENCRYPTED)]
    refusing += [(Reason.DENIED, rules) for rules in _settings(listing, project)]

    surroundings = ""
    if not scope.has_git(root):
        surroundings = f"{Path(root).name}/"
        if any(is_git_folder(str(folder)) for folder in (Path(root), *Path(root).parents)):
            refusing.insert(0, (Reason.GIT_INTERNALS, _Rules((("", ("*",)),))))

    in_force = tuple((reason, rules) for reason, rules in refusing if rules.layers)
    generated = (*_marked(marks, attributes.GENERATED), *_marked(marks, attributes.VENDORED))
    return _guard(surroundings, in_force, generated)


_guard = functools.lru_cache(maxsize=8)(Guard)


def session_refusal(root: str, project: str, rules: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether deny or ask rules that only one session has refuse a path of the checkout.

    The rules are as Claude Code writes them, `Read(./private/**)`. Other tools' are ignored.
    """
    return _denied(root, denials.rule_denials(rules, _rule_bases(root, project), project)).name


def _rule_bases(root: str, project: str) -> list[str]:
    """The folders at which a relative rule may start: it holds in every checkout."""
    session = scope.checkout_root(project)
    own = scope.checkout_root(root)
    places = [scope.main_worktree(session), scope.main_worktree(own), session, own, root, project]
    return list(dict.fromkeys(places))


def _ignore_files(listing: Listing, project: str) -> Iterator[_Rules]:
    """The rules of each .livememoryignore, also of one that git ignores."""
    root = listing.root
    yield _Rules(_ignore_layers(root, listing.folders_with(IGNORE_FILE)))
    # In the main checkout too, where they may not be committed.
    if (main := scope.main_worktree(root)) != root:
        yield _Rules(_ignore_layers(main, listing.folders))

    # A part that is asked about directly still obeys the files above it.
    above = [scope.checkout_root(root), scope.checkout_root(project), top_of(root)]
    for outer in dict.fromkeys(above):
        if scope.is_inside(root, outer) and root not in scope.worktrees(outer):
            way_in = f"{relative(root, outer)}/"
            yield _Rules(_ignore_layers(outer, folders_of([way_in])), way_in)


def _ignore_layers(top: str, folders: Iterable[str]) -> _Layers:
    layers = []
    for folder in folders:
        patterns: list[str] = []
        for line in rule_lines(f"{top}/{folder}{IGNORE_FILE}"):
            patterns += _as_meant(line)
        if patterns:
            layers.append((folder, tuple(patterns)))
    return tuple(sorted(layers))


def _as_meant(line: str) -> list[str]:
    """Git lets a pattern with an indent, quotes, `./` or backslashes match nothing, in silence."""
    meant = line.strip().strip("\ufeff")
    if meant.startswith(("#", "!")):
        return [line]

    meant = meant.partition(" #")[0].strip().strip("\"'").replace("\\", "/")
    if meant.startswith("./"):
        meant = meant[1:]
    return list(dict.fromkeys([line, meant]))


def _marked(marks: attributes.Attributes, mark: attributes.Mark) -> Iterator[_Rules]:
    for by_folder in marks.patterns(mark):
        yield _Rules(tuple(by_folder.items()), marks.way_in, can_reopen=True)


def _settings(listing: Listing, project: str) -> Iterator[_Rules]:
    """The session's rules hold in every checkout, and each repository's own hold in it."""
    root = listing.root
    of_session = claude_settings.of_session(project)
    projects = _rule_bases(root, project)
    files = claude_settings.settings_files(*projects)

    denied = denials.read_denials(files, projects)
    data = os.path.realpath(home.data_dir())
    if scope.is_inside(data, root):
        denied.append(denials.below(data, "**"))
    yield _denied(root, denied)

    for inner in listing.repositories[1:]:
        yield from _inner_settings(root, listing.full(inner))

    if sandboxed := denials.sandbox_denials(files, projects):
        yield _denied(root, denials.sandbox_openings(of_session) + sandboxed, can_reopen=True)

    if denials.keeps_to_project(of_session) and scope.is_inside(project, root):
        only_project = [denials.below(root, ""), "!" + denials.below(project, "")]
        yield _denied(root, only_project, can_reopen=True)


def _inner_settings(root: str, inner: str) -> list[_Rules]:
    """Settings that cannot be read cost only the repository that holds them."""
    try:
        files = [file for file in claude_settings.settings_files(inner) if file.scope == "project"]
    except Problem:
        return [_denied(root, [denials.below(inner, "**")])]

    denied = denials.read_denials(files, [inner])
    sandboxed = denials.sandbox_denials(files, [inner])
    if sandboxed:
        sandboxed = [*denials.sandbox_openings(files), *sandboxed]
    return [
        _denied(root, denied, within=inner),
        _denied(root, sandboxed, can_reopen=True, within=inner),
    ]


def _denied(root: str, patterns: list[str], can_reopen: bool = False, within: str = "") -> _Rules:
    layers = (("", tuple(dict.fromkeys(patterns))),) if patterns else ()
    folder = f"{relative(within, root)}/" if within else ""
    return _Rules(layers, f"{denials.absolute(root)}/", can_reopen, folder, ignores_case=True)
