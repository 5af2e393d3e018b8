"""The tools for commits and blame."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from live_memory.answer.tools import base, paths, places
from live_memory.answer.tools.base import Arguments, BadCall, Context, Part, Section, note
from live_memory.answer.tools.places import Place
from live_memory.core.span import Span
from live_memory.repo import changes, diffs
from live_memory.repo.commits import Commit, Repository
from live_memory.repo.names import printable

MAX_COMMITS = 15
MAX_NAMED_FILES = 12
MAX_BODY_LINES = 12
MAX_LINE_CHARS = 300
DEFAULT_BLAMED_LINES, MAX_BLAMED_LINES = 40, 300


class History(Arguments):
    path: str = ""
    ref: str = ""


class Blame(Arguments):
    path: str = Field(min_length=1)
    start: int = 1
    end: int = 0


def git_history(context: Context, given: History) -> list[Section]:
    place = places.named(context, given.path)
    repository = place.repository
    if not given.ref and not repository.commit("HEAD"):
        return [[from_git(note("There are no commits yet."))]]

    after, dots, until = given.ref.replace("...", "..").rpartition("..")
    last = commit_of(repository, until or "HEAD")
    since = f"{commit_of(repository, after or 'HEAD')}.." if dots else ""
    section = _history(place, since, last, MAX_COMMITS)
    return [section or [from_git(note("Nothing found."))]]


def _history(place: Place, since: str, last: str, most: int) -> Section:
    """Up to `most` commits. It follows a single file through its renames."""
    repository = place.repository
    commits = _log(place, since + last, most + 1)
    # A glob must not find out the name of a refused file.
    shown = [commit for commit in commits[:most] if commit.paths or not place.globs]
    section = list(map(described, shown))
    if len(commits) > most:
        path = "" if place.path == "." else f" and path={place.path}"
        return [*section, note(f"(For older commits, give ref={commits[-1].id}{path}.)")]
    if not shown or place.is_everything:
        return section

    oldest = shown[-1]
    renames = repository.renames(oldest.id)
    earlier = [renames[path] for path in oldest.paths if path in renames]
    if not earlier:
        return section
    if repository.checkout.refused(earlier):
        return [
            *section,
            note("(That commit moved an excluded file here, whose past is left out.)"),
        ]
    if len(oldest.paths) > 1:
        moved = f"(That commit moved files here from {_some(earlier)}. Give path for their past.)"
        return [*section, from_git(note(moved))]

    section.append(from_git(note(f"(That commit renamed it from {earlier[0]}.)")))
    before = Place(repository, earlier[0])
    return section + _history(before, since, f"{oldest.id}~1", most - len(commits))


def _log(place: Place, commits: str, most: int) -> list[Commit]:
    if place.globs:
        return place.repository.log_matching(commits, most, place.globs)
    return place.repository.log([commits], most, place.path)


def git_blame(context: Context, given: Blame) -> list[Section]:
    """Git blames HEAD's version, as it would run filters on the one on disk."""
    source = paths.read(context, given.path)
    if source.path.endswith(".ipynb"):
        raise BadCall("A notebook's lines are not those that git knows. Use git_history.")
    start = max(1, given.start)
    end = given.end if given.end > 0 else start + DEFAULT_BLAMED_LINES - 1
    span = Span(start, min(end, start + MAX_BLAMED_LINES - 1, len(source.lines)))
    if span.length < 1:
        raise BadCall(f"No such lines: {source.path} has {len(source.lines)}.")

    repository = Repository(context.disk.checkout, source.path)
    blob = changes.tree(repository, repository.commit("HEAD")).get(source.path, "")
    at_head = diffs.matched(changes.old_lines(repository, source.path, blob), source.lines)
    committed = [at_head[number] for number in span.numbers if number in at_head]
    blamed = {}
    if committed:
        blamed = repository.blame(source.path, Span(committed[0], committed[-1]))

    by_commit = defaultdict(list)
    for number in span.numbers:
        by_commit[blamed.get(at_head.get(number, 0), "")].append(number)
    section = _blamed(repository, source.path, by_commit)
    return [section, base.code(context.disk, source, span)]


def commit_of(repository: Repository, ref: str) -> str:
    commit = repository.commit(ref)
    if not commit:
        raise BadCall(f"No such commit, branch or tag: {ref[:200]}.")
    return commit


def from_git(part: Part) -> Part:
    return replace(part, is_from_git=True)


def described(commit: Commit, with_files: bool = True) -> Part:
    """Each line of the body is quoted, so that none can pass for a heading or for code."""
    subject, *body = commit.message.replace("\r\n", "\n").split("\n")
    first = f"{commit.id} {commit.date} ({commit.author[:60]}) {subject[:MAX_LINE_CHARS]}"
    if with_files and commit.paths:
        first += f": {_some(commit.paths)}"

    text = f"{printable(first)}\n"
    filled = list(filter(str.strip, body))
    for line in filled[:MAX_BODY_LINES]:
        text += f"  > {printable(line[:MAX_LINE_CHARS])}\n"
    if len(filled) > MAX_BODY_LINES:
        text += "  > …\n"
    return Part(text, is_from_git=True)


def _some(names: Sequence[str]) -> str:
    listed = ", ".join(names[:MAX_NAMED_FILES])
    if len(names) > MAX_NAMED_FILES:
        return f"{listed} and {len(names) - MAX_NAMED_FILES} more"
    return listed


def _blamed(repository: Repository, path: str, by_commit: dict[str, list[int]]) -> Section:
    section = []
    if "" in by_commit:
        section.append(from_git(note(f"Lines {_runs(by_commit[''])}: not committed yet")))

    ids = list(filter(None, by_commit))
    for commit in repository.describe(ids) if ids else []:
        full = next(one for one in ids if one.startswith(commit.id))
        part = described(commit, with_files=False)
        section.append(replace(part, text=f"Lines {_runs(by_commit[full])}: {part.text}"))
    return [note(f"Who last changed each line of {path}:"), *section]


def _runs(numbers: list[int]) -> str:
    runs: list[Span] = []
    for number in numbers:
        if runs and runs[-1].end == number - 1:
            runs[-1] = Span(runs[-1].start, number)
        else:
            runs.append(Span(number, number))
    return ", ".join(map(str, runs))
