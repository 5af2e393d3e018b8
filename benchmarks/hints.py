"""Hints on real sessions, replayed in order: python -m benchmarks.hints TRANSCRIPTS REPOSITORY

Each prompt gets its hint from the repository's main branch as it was when the prompt's day began,
and from the trails of all earlier prompts. The agent's calls are then played as they happened. It
never saw the hint, and no notes exist, so this measures files and reminders alone.

The cost is that of carrying their text through the later requests of its context, at list prices:
a cache read, or a write where the request wrote most of its prompt anew.
"""

import functools
import itertools
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass, field
from unittest import mock

from benchmarks.common import paths, sandbox
from live_memory.answer import hints
from live_memory.boot import hook, unasked
from live_memory.boot.inbox import Record
from live_memory.boot.pointers import EDITING_TOOLS, ToolUse
from live_memory.core import money, settings
from live_memory.memory import trails
from live_memory.transcripts import events, sessions
from tests.support.local import Local

DAY_S = 24 * 3600


@dataclass
class Turn:
    """One prompt that got a hint or none, and the files that were opened before the next."""

    prompt: str
    hinted: list[str]
    opened: set[str] = field(default_factory=set)


@dataclass
class Replayed:
    """One session as far as it has been played."""

    past: sessions.PastSession
    known: set[str] = field(default_factory=set)
    turn: Turn | None = None
    looks: int = 0
    is_reminded: bool = False
    # The tokens that each agent carries, by where they came from. The main agent is "".
    carried: dict = field(default_factory=lambda: defaultdict(lambda: defaultdict(int)))
    requests: dict = field(default_factory=dict)  # by id: the last reply, and what it carried


def timeline(folder):
    """The prompts, replies and compactions of all sessions, by time. A fork's copies go."""
    timed = []
    owners = {}
    for past in sessions.find(str(folder), str(folder)):
        session = Replayed(past)
        at = 0
        for event in past.events(events.Skipped()):
            at = getattr(event, "at", 0) or at
            identity = event.id if isinstance(event, events.Reply) else (type(event), at)
            is_wanted = isinstance(event, events.Prompt | events.Reply | events.Compaction)
            if is_wanted and at and owners.setdefault(identity, session) is session:
                timed.append((at, session, event))
    return sorted(timed, key=lambda item: item[0])


def check_out(box, before):
    """Returns False if the branch is younger. Files that the clone lacks are left out."""
    commit = box.git("rev-list", "-1", "--first-parent", f"--before={before}", "source").strip()
    if commit:
        box.git("read-tree", commit)
        box.git("update-ref", "--no-deref", "HEAD", commit)
        box.git("clean", "-fdqx")
        box.run("git", "checkout-index", "-afu", check=False)
    return bool(commit)


class Replay:
    def __init__(self):
        self.turns = []
        self.sessions = {}
        self.reminders = 0

    def play(self, state, at, session, event):
        self.sessions[session.past.file] = session
        if isinstance(event, events.Prompt):
            self.prompt(state, at, session, event.text)
        elif isinstance(event, events.Compaction):
            session.carried.pop(event.agent, None)
        else:
            session.requests[event.id] = (event, dict(session.carried[event.agent]))
            for call in event.calls:
                self.call(state, at, session, event, call)

    def prompt(self, state, at, session, text):
        trails.record_prompt(state.store.trails, settings.load(), session.past.file.stem, text, at)
        pieces = hints.choose(state.store, state.disk, text, hints.AT_A_PROMPT, session.known)
        session.known.update(piece["key"] for piece in pieces)
        session.carried[""]["prompts"] += unasked.tokens(unasked.render(pieces))
        session.carried[""]["prompts, if each were full"] += hints.AT_A_PROMPT.tokens * bool(pieces)
        session.turn = Turn(text, hints.summary(pieces).files)
        session.looks, session.is_reminded = 0, False
        self.turns.append(session.turn)

    def call(self, state, at, session, reply, call):
        kind = "edit" if call.tool in EDITING_TOOLS else "read"
        for path in session.past.opened(call, reply.cwd):
            if not reply.agent:
                session.known.add(unasked.file_key(state.checkout.full(path)))
            if session.turn:
                session.turn.opened.add(path)
            if path in state.checkout.files:
                record = Record(at, kind, path, 1, 0, session.past.file.stem)
                with state.store.write():
                    trails.follow(state.store.trails, record)

        if call.subagent_type in hook.EXPLORERS:
            pieces = hints.choose(state.store, state.disk, call.text("prompt"), hints.FOR_A_TASK)
            session.carried[call.id]["tasks"] += unasked.tokens(unasked.render(pieces))
        if not reply.agent:
            self.count_look(session, call)

    def count_look(self, session, call):
        given = {"command": call.text("command")}
        use = ToolUse({"tool_name": call.tool, "tool_input": given, "cwd": ""})
        session.looks = session.looks + 1 if use.only_looks() else 0
        if session.looks == unasked.LOOKS_BEFORE_REMINDER and not session.is_reminded:
            session.is_reminded = True
            session.carried[""]["reminders"] += unasked.tokens(unasked.REMINDER)
            self.reminders += 1

    def run(self, transcripts, repository):
        with sandbox() as box:
            source = ["git", "-C", repository, "rev-parse", "--absolute-git-dir", "main"]
            git_dir, tip = subprocess.check_output(source, text=True).splitlines()
            box.write(".git/objects/info/alternates", f"{git_dir}/objects\n")
            box.git("branch", "source", tip)

            by_day = itertools.groupby(timeline(transcripts), lambda item: item[0] // DAY_S)
            for day, items in by_day:
                if check_out(box, int(day * DAY_S)):
                    self.play_day(box, items)

    def play_day(self, box, items):
        with Local(box).state() as state:
            state.index.catch_up(state.checkout, "", time.monotonic() + 3600)
            for at, session, event in items:
                with mock.patch("time.time", return_value=at):
                    self.play(state, at, session, event)

    def costs(self):
        """The bill, and what each kind of text adds to it."""
        bill = 0
        added = defaultdict(float)
        for session in self.sessions.values():
            before = defaultdict(dict)
            for reply, carried in session.requests.values():
                bill += dollars(reply.model, reply.tokens)
                was_cached = reply.tokens.cache_read_tokens * 2 > reply.tokens.prompt_tokens
                for kind, tokens in carried.items():
                    read = min(tokens, before[reply.agent].get(kind, 0)) if was_cached else 0
                    usage = money.Usage(cache_read_tokens=read, cache_write_tokens=tokens - read)
                    added[kind] += dollars(reply.model, usage) if tokens else 0
                before[reply.agent] = carried
        return bill, added


@functools.cache
def dollars(model, usage):
    priced = money.price(model, usage)
    return float(priced.total_price) if priced else 0


def main():
    replay = Replay()
    replay.run(*paths(__doc__, "transcripts", "repository"))

    hinted = [turn for turn in replay.turns if turn.hinted]
    followed = [turn for turn in hinted if turn.opened.intersection(turn.hinted)]
    unnamed = [
        turn
        for turn in followed
        if any(path not in turn.prompt for path in turn.opened.intersection(turn.hinted))
    ]
    print(f"{len(replay.sessions)} sessions, {len(replay.turns)} prompts")
    print(f"prompts with a hint: {len(hinted) / len(replay.turns):.3f} ({len(hinted)})")
    print(f"of these, a hinted file was opened: {len(followed) / len(hinted):.3f}")
    print(f"one whose path is not in the prompt: {len(unnamed) / len(hinted):.3f}")
    print(f"reminders: {replay.reminders}")

    bill, added = replay.costs()
    for kind, cost in added.items():
        print(f"{kind}: {cost / bill:.3%} of a bill of ${bill:,.0f}")


if __name__ == "__main__":
    main()
