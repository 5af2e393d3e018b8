"""What `learn` adds to search: python -m benchmarks.learning REPOSITORY SESSIONS_DIR

With embeddings off: `learn` reads the earlier half of the sessions. Each prompt of the later half
is then searched in the last commit before its day. A prompt counts if the agent went on to open a
file that was new to the session and that the prompt does not name. It is a hit if the first five
unopened files hold one.

`search` knows only the prompt. An ask also knows its session's files at hand. To find those, the
later half is played into a second memory, whose trails suggest nothing.
"""

import itertools
import math
import posixpath
import statistics
from dataclasses import dataclass, field
from operator import attrgetter
from unittest import mock

from benchmarks.common import paths, sandbox
from benchmarks.hints import DAY_S, check_out
from live_memory.boot.inbox import Record
from live_memory.boot.tool import MAX_QUESTION_CHARS
from live_memory.core import settings
from live_memory.index.search.retrieve import Query, retrieve
from live_memory.memory import past_prompts, trails
from live_memory.memory.suggestions import Suggestions
from live_memory.transcripts import sessions
from live_memory.transcripts.events import Prompt, Reply, Skipped
from tests.support.local import Local

FILES = 5


@dataclass
class Turn:
    at: float
    session: str
    prompt: str
    known: frozenset = frozenset()  # what its session had opened before
    needed: set = field(default_factory=set)

    @property
    def day(self):
        return int(self.at // DAY_S * DAY_S)


def turns_of(past_sessions):
    """Each prompt once, in order of time, with the files that were new to its session."""
    turns = {}
    for session in past_sessions:
        name = session.file.stem
        turn, opened = Turn(0, name, ""), set()
        for event in session.events(Skipped()):
            if isinstance(event, Prompt):
                turn = turns[event.at] = Turn(event.at, name, event.text, frozenset(opened))
            elif isinstance(event, Reply) and not event.agent:
                new = {path for call in event.calls for path in session.opened(call, event.cwd)}
                new -= opened
                opened |= new
                turn.needed |= {p for p in new if posixpath.basename(p) not in turn.prompt}
    return sorted(turns.values(), key=attrgetter("at"))


def reads_of(past_sessions):
    """What the hooks would have posted, for subagents too, in order of time."""
    reads = []
    for session in past_sessions:
        for event in session.events(Skipped()):
            for call in event.calls if isinstance(event, Reply) else ():
                for path in session.opened(call, event.cwd):
                    reads.append(Record(event.at, "read", path, 1, 0, session.file.stem))
    return sorted(reads, key=attrgetter("at"))


def files_at_hand(live, turn, reads, files):
    """Plays the `reads` up to this prompt, removing them, and then the prompt itself."""
    with live.store.write(), mock.patch("time.time", return_value=turn.at):
        while reads and reads[0].at < turn.at:
            if (record := reads.pop(0)).path in files:
                trails.follow(live.store.trails, record)
        trails.record_prompt(live.store.trails, settings.load(), turn.session, turn.prompt, turn.at)
        return trails.at_hand(live.store.trails, turn.session)


def borrow_history(box, repository):
    objects = box.git("rev-parse", "--absolute-git-dir", cwd=repository).strip() + "/objects"
    box.write(".git/objects/info/alternates", objects + "\n")
    box.git("branch", "source", box.git("rev-parse", "HEAD", cwd=repository).strip())


def is_hit(state, query, turn):
    hits = retrieve(state.index, state.checkout, query).hits
    unopened = list(dict.fromkeys(hit.path for hit in hits if hit.path not in turn.known))
    return not turn.needed.isdisjoint(unopened[:FILES])


def score(state, turn, at_hand):
    """Whether it is a hit by search alone, after `learn`, and then with the files at hand."""
    query = Query(turn.prompt[:MAX_QUESTION_CHARS])
    with mock.patch("time.time", return_value=turn.at):
        suggestions = Suggestions(state.store.trails, query.text, state.checkout.files)
        queries = (query, suggestions.added_to(query), suggestions.added_to(query, at_hand))
        return [is_hit(state, one, turn) for one in queries]


def report(label, before, after):
    """The sign test gives the chance of so uneven a split, if `learn` made no difference."""
    pairs = list(zip(before, after, strict=True))
    won, lost = pairs.count((False, True)), pairs.count((True, False))
    tail = sum(math.comb(won + lost, count) for count in range(min(won, lost) + 1))
    chance = min(1, 2 * tail / 2 ** (won + lost))
    print(f"{label}: {statistics.mean(after):.2f} ({won} won, {lost} lost, p = {chance:.3f})")


def main():
    repository, folder = paths(__doc__, "repository", "sessions_dir")
    found = sessions.find(str(repository), str(folder))
    earlier, later = found[: len(found) // 2], found[len(found) // 2 :]
    turns, reads = turns_of(later), reads_of(later)

    with sandbox() as box, sandbox() as second, Local(second).state() as live:
        borrow_history(box, repository)
        local = Local(box)
        check_out(box, turns[0].day)
        with local.state() as state:
            learned = past_prompts.learn(state.store, state.checkout.files, earlier)
        print(f"{learned.trails} trails from {learned.sessions} sessions")

        scores = []
        for day, turns_that_day in itertools.groupby(turns, key=attrgetter("day")):
            check_out(box, day)
            box.cli("index", timeout=1800)
            with local.state() as state:
                for turn in turns_that_day:
                    at_hand = files_at_hand(live, turn, reads, state.checkout.files)
                    if turn.needed & state.checkout.files.keys():
                        scores.append(score(state, turn, at_hand))

    alone, by_prompt, with_files = zip(*scores, strict=True)
    print(f"{len(scores)} prompts, search alone: {statistics.mean(alone):.2f}")
    report("after learn, by the prompt", alone, by_prompt)
    report("after learn, with the files at hand", alone, with_files)


if __name__ == "__main__":
    main()
