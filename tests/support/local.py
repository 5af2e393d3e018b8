"""Runs the product inside this process, in a sandbox's environment. It is quick."""

import asyncio
import contextlib
import os
from types import SimpleNamespace

from live_memory.answer.question import Caller
from live_memory.boot import inbox
from live_memory.core import settings
from live_memory.index.search.query import Query
from live_memory.memory import recall
from live_memory.memory.opening import opened
from live_memory.memory.suggestions import Suggestions
from live_memory.usage.notebook import export
from live_memory.usage.stats import report
from live_memory.workspace import Workspace


class Local:
    def __init__(self, box, root=None):
        self.box, self.root = box, str(root or box.repo)

    @contextlib.contextmanager
    def environment(self):
        saved = dict(os.environ)
        os.environ.clear()
        os.environ.update(self.box.env)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(saved)

    @contextlib.contextmanager
    def state(self):
        with self.environment(), opened(self.root, self.root, settings.load()) as (store, disk):
            yield SimpleNamespace(store=store, disk=disk, index=disk.index, checkout=disk.checkout)

    def saw(self, path, start=1, end=0, kind="read", session="", agent=""):
        """What the PostToolUse hook does."""
        with self.environment():
            inbox.post(self.root, [(kind, path, start, end)], session, agent)

    def ask(self, question, clock=None, **arguments):
        return self.ask_together([question], clock, **arguments)[0]

    def ask_together(self, questions, clock=None, session="", denied=(), **arguments):
        async def ask():
            workspace = Workspace(self.root, self.root, clock)
            caller = Caller(session=session, denied=denied)
            answers = await asyncio.gather(
                *(workspace.ask({"question": text} | arguments, caller) for text in questions)
            )
            await workspace.settle()
            return answers

        with self.environment():
            return asyncio.run(ask())

    def prompt(self, question, **arguments):
        """Ask, and return all that the model was sent."""
        before = len(self.box.api.calls)
        answer = self.ask(question, **arguments)
        assert answer.status == "answered", answer.text
        return self.box.api.calls[before].text

    def trail_places(self, question):
        """Where the trails send a search for this question first."""
        with self.state() as state:
            suggestions = Suggestions(state.store.trails, question, state.checkout.files)
            return suggestions.added_to(Query(question)).trail

    def trail_shares(self, prompt):
        with self.state() as state:
            return Suggestions(state.store.trails, prompt, state.checkout.files).shares()

    def blocks(self):
        with self.state() as state:
            return state.store.blocks.load()

    def notes(self):
        with self.state() as state:
            state.index.catch_up(state.checkout, "", float("inf"))
            return export(state.store, state.disk, recall.listed(state.store, state.disk)).notes

    def stats(self):
        with self.state() as state:
            return report(state.store, state.disk, settings.load())
