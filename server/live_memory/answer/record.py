"""Step 6, which writes: a question's statistics and trail always, and its answer if it is sound."""

import asyncio
import functools
import posixpath
import re
from dataclasses import dataclass, replace

from live_memory.answer.call import Outcome
from live_memory.answer.compose import Composed
from live_memory.answer.gather import Evidence
from live_memory.answer.prompt import Prompt
from live_memory.answer.question import Question
from live_memory.answer.refresh import Snapshot
from live_memory.answer.replies import Answer
from live_memory.boot.errors import Problem
from live_memory.core.logs import log
from live_memory.core.threads import in_thread
from live_memory.index import neighbours
from live_memory.index.terms import STOP_WORDS, root, terms
from live_memory.memory import blocks, budget, intake, opening, trails, validity
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Inputs, Note, NoteKind, brief
from live_memory.memory.statistics import Erased, Trouble, of_ask
from live_memory.memory.stores import Store
from live_memory.memory.window import Window
from live_memory.models.meter import Meter, Purpose
from live_memory.models.protocol import NoModel, PromptTooLong
from live_memory.repo.checkout import Text

# After the deadline, for checking and saving. The promise is one second.
GRACE_S = 0.7
# More cited code than this is left to the index and the trail.
MOST_CITED_TOKENS = 4000
# Shorter words, such as `if` and `1`, are in every file.
SHORTEST_WORD = 3

_LINE_NUMBERS = re.compile(r"(?m)^\d+\||:\d+(?:-\d+)?")


@dataclass(frozen=True)
class Saved:
    answer: Answer
    window_tokens: int = 0
    note: Note | None = None


async def record(
    store: Store,
    disk: Disk,
    snapshot: Snapshot,
    evidence: Evidence,
    prompt: Prompt,
    outcome: Outcome,
    composed: Composed,
    question: Question,
) -> Saved:
    """The answer is saved before it is returned, or else it says that it was not."""
    answer = composed.answer

    def save() -> Saved:
        places = [citation.anchor(disk) for citation in composed.checked.citations]
        cited = _cited_code(disk, composed)
        note = None
        if composed.is_worth_keeping:
            drew_on = _drew_on(disk, snapshot, evidence, outcome, question, answer.answer, cited)
            note = Note(
                kind=NoteKind.ANSWER,
                question=brief(question.text),
                text=answer.answer,
                cited=tuple(places),
                inputs=_given(disk, evidence, outcome, question, answer.answer, cited),
                drew_on=frozenset(drew_on),
                key=question.key,
                is_confined=any(earlier.is_confined for earlier in evidence.notes),
            )
            note = validity.with_files(disk, note)

        window = Window(store.blocks, snapshot.window, snapshot.turn)
        with store.write():
            # After an erasure, anything from this question might repeat what was erased.
            may_keep = bool(snapshot.turn) and snapshot.erasures == store.erasures
            _count_call(store, snapshot, prompt, outcome)
            _count_question(store, evidence, outcome, answer, question, may_keep)
            if may_keep:
                whole = [block.anchor for block in cited]
                trails.start(store.trails, question.caller.session, question.text, whole)
                intake.refer(window, disk, f"{question.text}\n{answer.answer}", places)
            if may_keep and note:
                note = store.notes.add(note)
                intake.remember(window, disk, note, _fitting(cited, snapshot))
            erased = store.statistics.take_untold_erased()
        opening.publish(store, disk.index.count())
        return Saved(_telling_of(erased, answer), snapshot.budget.size(window.blocks), note)

    try:
        async with asyncio.timeout(max(0.1, question.seconds_left + GRACE_S)):
            return await in_thread(save)
    except TimeoutError:
        cause = "the store did not answer in time; it may be locked."
    except Problem as error:
        cause = str(error)
    unsaved = f"This was not saved: {cause}"
    return Saved(replace(answer, text=f"{answer.text}\n{unsaved}", fault=unsaved))


def record_refusal(
    store: Store, snapshot: Snapshot, prompt: Prompt, outcome: Outcome, error: PromptTooLong
) -> None:
    """The prompt was too long, and the question is about to be tried with a shorter one."""
    with store.write():
        _count_call(store, snapshot, prompt, outcome)
        budget.shrink(store.accounts, outcome.route, error, prompt.tokens + snapshot.budget.output)


def _count_call(store: Store, snapshot: Snapshot, prompt: Prompt, outcome: Outcome) -> None:
    if not outcome.was_called:
        return
    accounts, route = store.accounts, outcome.route
    meter = Meter(accounts, snapshot.settings.daily_call_limit)
    meter.record(route, Purpose.ANSWERS, outcome.reply, outcome.failure)
    accounts.set_last_route(route)

    for first in outcome.reply.rounds[:1]:
        budget.calibrate(accounts, route, prompt.size_bytes, first.prompt_tokens)
        if prompt.expects_cache_hit and route.marks_cache:
            misses = 0 if first.cache_read_tokens else accounts.cache_misses() + 1
            accounts.set_cache_misses(misses)


def _count_question(
    store: Store,
    evidence: Evidence,
    outcome: Outcome,
    answer: Answer,
    question: Question,
    may_keep: bool,
) -> None:
    log.info("%s in %.1f s. %s", answer.status, answer.seconds, answer.problem)
    statistics = store.statistics
    cited = {place.path for place in answer.citations} if may_keep else set()
    statistics.add_question(answer.status, answer.seconds, cited)
    statistics.add_payload(of_ask(question.request_bytes, answer.text))
    was_answered = outcome.was_called or outcome.status == "answered"
    statistics.add_help(evidence.has_note and was_answered, evidence.has_trail)

    has_no_model = isinstance(outcome.failure, NoModel)
    statistics.set_trouble(Trouble.ANSWER, "" if has_no_model else answer.problem)


def _cited_code(disk: Disk, composed: Composed) -> list[Block]:
    """The whole definitions that the answer cites."""
    cited = []
    for citation in composed.checked.citations:
        for chunk in disk.widened(citation.source, citation.span):
            cited.append(blocks.code(disk, citation.source, chunk))
    return list(dict.fromkeys(cited))


def _telling_of(erased: Erased, answer: Answer) -> Answer:
    if not str(erased):
        return answer
    return replace(answer, text=f"{answer.text}\n{erased}", notice=str(erased))


def _given(
    disk: Disk,
    evidence: Evidence,
    outcome: Outcome,
    question: Question,
    answer: str,
    cited: list[Block],
) -> Inputs:
    """The inputs of an answer that its text does not show."""
    lists = [*(listed.name for listed in evidence.uses.lists), *sorted(outcome.uses_of)]
    only_asked_before = _stems(evidence.previous) - _stems(question.text)
    says_them = bool(only_asked_before & _stems(answer + blocks.render(cited)))
    named = [*map(posixpath.basename, evidence.found.named), *evidence.found.uses_of]
    names_its_subject = any(name in question.text for name in named)
    return Inputs(
        lists=tuple(dict.fromkeys(lists)),
        since=disk.checkout.listed_at,
        user_notes=tuple(note.key for note in evidence.notes if note.kind is NoteKind.USER),
        is_follow_up=says_them and not names_its_subject,
    )


def _drew_on(
    disk: Disk,
    snapshot: Snapshot,
    evidence: Evidence,
    outcome: Outcome,
    question: Question,
    answer: str,
    cited: list[Block],
) -> set[Text]:
    """The files that an answer may repeat, so that it is erased when one of them is refused.

    All that was fetched for its question counts. What else lay in the prompt counts only if the
    answer has a word of it that the fetched code lacks, or one scratch file would cost every note.
    """
    fetched = [*cited, *evidence.packed.fresh, *evidence.packed.held]
    code = [block for block in fetched if block.is_code]
    texts = {block.anchor.file for block in code}
    texts |= {Text(path, disk.version(path)) for path in {*outcome.paths, *evidence.found.named}}

    cited_paths = " ".join({block.path for block in cited})
    unexplained = _stems(answer) - _stems(f"{question.text} {cited_paths}")
    for block in code:
        unexplained = unexplained and unexplained - _stems(block.text)
    if not unexplained:
        return texts

    for block in [*fetched, *snapshot.window]:
        has_text = block.is_code or block.kind is Kind.OUTLINE
        if has_text and unexplained & _stems(block.text):
            texts.add(Text(block.path, block.anchor.version or disk.version(block.path)))

    for note in evidence.notes:
        shared = unexplained & _stems(f"{note.question}\n{note.text}")
        if shared:
            words = [word for word in terms(answer).split() if root(word) in shared]
            origins = neighbours.paths_with(disk.index, set(words))
            texts |= {anchor.file for anchor in note.cited}
            texts |= {text for text in note.drew_on if text.path in origins}
    return texts


@functools.lru_cache(maxsize=1000)  # most of the window is the same from one question to the next
def _stems(text: str) -> frozenset[str]:
    words = set(terms(_LINE_NUMBERS.sub(" ", text)).split()) - STOP_WORDS
    long_enough = [word for word in words if len(word) >= SHORTEST_WORD or not word.isascii()]
    return frozenset(map(root, long_enough))


def _fitting(cited: list[Block], snapshot: Snapshot) -> list[Block]:
    sizes = snapshot.budget
    room = min(MOST_CITED_TOKENS, sizes.evidence // 2, sizes.window - sizes.high)
    kept = list(cited)
    while kept and sizes.size(kept) > room:
        kept.pop()
    return kept
