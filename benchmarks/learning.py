"""What `learn` adds to search: python -m benchmarks.learning REPOSITORY SESSIONS_DIR

With embeddings off: `learn` reads the earlier half of the sessions. Each prompt of the later half
is then searched in the last commit before its day. A prompt counts if the agent went on to open a
file that was new to the session and that the prompt does not name. It is a hit if the first five
unopened files hold one. Nothing is learned from the later half.

An ask also knows the files at hand, for which the session's own last files stand here. `search`
knows only the prompt. Each is scored before and after `learn`.
"""

import itertools
import math
import posixpath
import statistics
from dataclasses import dataclass, field, replace
from operator import attrgetter
from unittest import mock

from benchmarks.common import paths, sandbox
from benchmarks.hints import DAY_S, check_out
from live_memory.boot.tool import MAX_QUESTION_CHARS
from live_memory.index.search.retrieve import Query, retrieve
from live_memory.memory import past_prompts
from live_memory.memory.reading import FILES_AT_HAND
from live_memory.memory.suggestions import Suggestions
from live_memory.transcripts import sessions
from live_memory.transcripts.events import Prompt, Reply, Skipped
from tests.support.local import Local

FILES = 5


@dataclass
class Turn:
    at: float
    prompt: str
    known: tuple = ()  # what its session had opened before, newest first
    needed: set = field(default_factory=set)

    @property
    def day(self):
        return int(self.at // DAY_S * DAY_S)


def turns_of(past_sessions):
    """Each prompt once, in order of time, with the files that were new to its session."""
    turns = {}
    for session in past_sessions:
        turn, opened = Turn(0, ""), ()
        for event in session.events(Skipped()):
            if isinstance(event, Prompt):
                turn = turns[event.at] = Turn(event.at, event.text, opened)
            elif isinstance(event, Reply) and not event.agent:
                now = [path for call in event.calls for path in session.opened(call, event.cwd)]
                new = set(now).difference(opened)
                opened = tuple(dict.fromkeys([*reversed(now), *opened]))
                turn.needed |= {p for p in new if posixpath.basename(p) not in turn.prompt}
    return sorted(turns.values(), key=attrgetter("at"))


def borrow_history(box, repository):
    objects = box.git("rev-parse", "--absolute-git-dir", cwd=repository).strip() + "/objects"
    box.write(".git/objects/info/alternates", objects + "\n")
    box.git("branch", "source", box.git("rev-parse", "HEAD", cwd=repository).strip())


def first_files(state, query, known):
    hits = retrieve(state.index, state.checkout, query).hits
    return set(list(dict.fromkeys(hit.path for hit in hits if hit.path not in known))[:FILES])


def score(state, turn, knows_the_files_at_hand):
    """Whether a needed file is among the first, before and after `learn`."""
    files = state.checkout.files
    query = Query(turn.prompt[:MAX_QUESTION_CHARS])
    if knows_the_files_at_hand:
        recent = [path for path in turn.known if path in files]
        query = replace(query, recent=tuple(recent[:FILES_AT_HAND]))
    with mock.patch("time.time", return_value=turn.at):
        learned = Suggestions(state.store.trails, query.text, files).added_to(query)
    return tuple(
        bool(first_files(state, one, turn.known) & turn.needed) for one in (query, learned)
    )


def report(label, scores):
    """The sign test gives the chance of so uneven a split, if `learn` made no difference."""
    before, after = map(statistics.mean, zip(*scores, strict=True))
    won, lost = scores.count((False, True)), scores.count((True, False))
    tail = sum(math.comb(won + lost, count) for count in range(min(won, lost) + 1))
    chance = min(1, 2 * tail / 2 ** (won + lost))
    print(
        f"{label}, {len(scores)} prompts: {before:.2f} before learn, {after:.2f} after"
        f" ({won} won, {lost} lost, p = {chance:.3f})"
    )


def main():
    repository, folder = paths(__doc__, "repository", "sessions_dir")
    found = sessions.find(str(repository), str(folder))
    earlier, later = found[: len(found) // 2], turns_of(found[len(found) // 2 :])

    with sandbox() as box:
        borrow_history(box, repository)
        local = Local(box)
        check_out(box, later[0].day)
        with local.state() as state:
            learned = past_prompts.learn(state.store, state.checkout.files, earlier)
        print(f"{learned.trails} trails from {learned.sessions} sessions")

        asks, searches = [], []
        for day, turns in itertools.groupby(later, key=attrgetter("day")):
            check_out(box, day)
            box.cli("index", timeout=1800)
            with local.state() as state:
                counted = [turn for turn in turns if turn.needed & state.checkout.files.keys()]
                asks += [score(state, turn, knows_the_files_at_hand=True) for turn in counted]
                searches += [score(state, turn, knows_the_files_at_hand=False) for turn in counted]

    report("with the files at hand", asks)
    report("the prompt alone", searches)


if __name__ == "__main__":
    main()
