"""One question, from the inbox to the reply. Whatever happens, something comes back by the deadline."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from live_memory import masking, settings
from live_memory.answer import citations, evidence, prompt, reply
from live_memory.answer.evidence import Leads
from live_memory.answer.prompt import Prompt
from live_memory.answer.question import Question
from live_memory.answer.reply import Answer, Place, Status
from live_memory.answer.tools import Toolbox
from live_memory.home import Problem
from live_memory.index.build import Coverage
from live_memory.logs import log
from live_memory.memory import blocks, budget, freshness, learn, observe
from live_memory.memory.anchors import Anchor
from live_memory.memory.state import State
from live_memory.models import choose, meter
from live_memory.models.base import Model, ModelError, NoModel, PromptTooLong, Reply
from live_memory.threads import in_thread

Progress = Callable[[str], Awaitable[None]]

# A question waits for the first index for this share of its time, and no longer than this.
INDEX_SHARE, INDEX_WAIT_S = 0.25, 15
# After the deadline, for checking and saving. The promise is one second.
GRACE_S = 0.7
MAX_HISTORY = 2000
_CLAIMS_ABSENCE = re.compile(
    r"\b(nothing|nowhere|unused|no (other|such|\w+ (calls?|uses?)|callers?|uses?|references?)|(not|n['’]t) exist"
    r"|(not|never|only) (found|called|used|defined)|only (caller|place|use))\b",
    re.IGNORECASE,
)


class Ask:
    def __init__(self, state: State, question: Question, progress: Progress) -> None:
        self.state, self.question, self._progress = state, question, progress
        self.route = choose.route(state.settings, state.checkout.project)
        self.model: Model | None = None
        self.prompt: Prompt | None = None
        self.reply = Reply()
        self._coverage: Coverage | None = None
        self._leads: Leads | None = None
        self._tools: Toolbox | None = None
        self._checked = citations.Checked("", [], [])
        self._is_fault = True

    async def run(self) -> Answer:
        status: Status = "answered"
        problem = ""
        try:
            async with asyncio.timeout(self.question.seconds_left):
                await self._answer()
        except TimeoutError:
            status, problem = "partial", f"The {self.question.timeout_s:g} s deadline came before the answer ended."
            problem += f" {self.reply.trouble or 'Ask again with a larger timeout, or a narrower question.'}"
        except ModelError as error:
            status, problem = "partial" if self.reply.text.strip() else "evidence", str(error)
            self._is_fault = not isinstance(error, NoModel)
        return await self._finish(status, settings.redact(problem))

    async def _answer(self) -> None:
        state, question = self.state, self.question
        connecting = asyncio.ensure_future(choose.connect(state.settings, state.checkout.project))
        try:
            await self._progress("Checking the files against the disk")
            wait_until = question.started + min(INDEX_WAIT_S, question.timeout_s * INDEX_SHARE)
            self._coverage = await in_thread(state.index.catch_up, state.checkout, question.text, wait_until)
            self._leads = await in_thread(evidence.find, state, question.text)
            await asyncio.wait([connecting])
        finally:
            connecting.cancel()
        if not connecting.exception():
            self.route = connecting.result().route
        await self._prepare()  # the memory is kept up even when there is no model to call
        self.model = connecting.result()
        try:
            await self._call(self.model)
        except PromptTooLong as error:
            assert self.prompt
            sent = self.prompt.budget.context - self.prompt.room
            await in_thread(budget.shrink, state.store, self.route, error, sent)
            await self._prepare()
            await self._call(self.model)

    async def _prepare(self) -> None:
        assert self._leads and self._coverage
        arguments = (self.state, self.question, self.route, self._leads, self._coverage)
        self.prompt = await in_thread(prompt.prepare, *arguments)

    async def _call(self, model: Model) -> None:
        state, laid_out = self.state, self.prompt
        assert laid_out
        if laid_out.room < 0:
            raise ModelError("The question is too long for this model's context. Shorten it.")
        self.reply = Reply()
        self._tools = Toolbox(state, self.question, laid_out.budget, laid_out.room, self.reply, self._progress)
        async with meter.metered(state.store, state.settings, self.route, "answers", self.reply):
            await in_thread(state.store.set, "sent", {"batch": laid_out.last_batch, "at": time.time()})
            await self._progress(f"Asking {self.route.model}")
            await model.run(replace(laid_out.request, tools=self._tools), self.reply)
        if not self.reply.text.strip():
            raise ModelError("The model used up its output before it answered. Raise max_answer_tokens.")

    async def _finish(self, status: Status, problem: str) -> Answer:
        answer = Answer(text=f"partial: {problem or 'The deadline came first.'}", status="partial", problem=problem)
        unsaved = "the store did not answer in time; it may be locked"
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(max(0, self.question.seconds_left) + GRACE_S):
                answer = await in_thread(self._compose, status, problem)
                try:
                    await in_thread(self._record, answer)
                    return answer
                except Problem as error:
                    unsaved = str(error)
        return answer.model_copy(update={"text": f"{answer.text}\nThis was not saved: {unsaved}"})

    def _compose(self, status: Status, problem: str) -> Answer:
        state, said = self.state, masking.mask(self.reply.text.encode(errors="replace").decode().strip())
        coverage = self._coverage or state.index.coverage(state.checkout, state.index.outdated(state.checkout))
        words = reply.clip(said, self.question.answer_tokens)
        truncated = self.reply.truncated or words != said
        self._checked = checked = citations.check(state, words, self._shown(), not coverage.pending)
        parts = [f"{'partial' if status == 'partial' else 'evidence only'}: {problem}"] if problem else []
        parts += [checked.text] if checked.text else []
        parts += ["The answer was cut at the length cap. Raise max_answer_tokens for the rest."] * truncated
        if said and (changed := self._changed_meanwhile()):
            parts.append(f"Changed on disk while this was answered, so it may be out of date: {', '.join(changed)}")
        room = self.question.answer_tokens * reply.BYTES_PER_TOKEN - len("\n\n".join(parts).encode()) - 150
        if problem:
            parts.append("Evidence, best first:\n" + self._evidence(max(room, 600)))
        elif checked.citations:
            parts.append("Cited lines, as on disk now:\n" + reply.excerpts(checked.citations, room))
        model = (
            (self.reply.model or self.route.model) if self.reply.rounds or (self._tools and status == "partial") else ""
        )
        seconds, cost = time.monotonic() - self.question.started, meter.cost(self.route, self.reply)
        parts.append(reply.closing(self.route, model, seconds, cost, str(coverage)))
        return Answer(
            text="\n\n".join(part.rstrip("\n") for part in parts),
            status=status,
            answer=checked.text,
            problem=problem,
            truncated=truncated,
            citations=[Place(path=c.source.path, start=c.start, end=c.end) for c in checked.citations],
            unverified=checked.unverified,
            provider=self.route.provider,
            model=model,
            seconds=round(seconds, 3),
            cost_usd=cost,
            coverage=str(coverage),
        )

    def _shown(self) -> list[Anchor]:
        given = [*self.prompt.window, *self.prompt.evidence] if self.prompt else []
        return [*(b.anchors[0] for b in given if b.is_code), *(self._tools.shown if self._tools else ())]

    def _consulted(self) -> list[Anchor]:
        """What was fetched for this very question."""
        retrieved = self.prompt.evidence if self.prompt else []
        return [*(a for block in retrieved for a in block.anchors), *(self._tools.shown if self._tools else ())]

    def _changed_meanwhile(self) -> list[str]:
        return sorted({anchor.path for anchor in self._consulted() if self.state.disk.shift(anchor) is None})

    def _evidence(self, room_bytes: int) -> str:
        """Without the store, which may be what is holding things up."""
        leads = self._leads or evidence.find(self.state, self.question.text, recent=())
        return reply.evidence([block for block, _ in evidence.select(self.state, leads, room_bytes, budget.IN_BYTES)])

    def _record(self, answer: Answer) -> None:
        state, store, laid_out = self.state, self.state.store, self.prompt
        log.info("%s in %.1f s. %s", answer.status, answer.seconds, answer.problem)
        with store.write():
            store.count("questions")
            store.count(f"questions.{answer.status}")
            store.set("problem.answer", answer.problem if self._is_fault else "")
            kept = laid_out is not None and laid_out.epoch == store.epoch
            cited = json.dumps(sorted({place.path for place in answer.citations}) if kept else [])
            store.run(
                "INSERT INTO asks VALUES (NULL, ?, ?, ?, ?, 0)", time.time(), answer.seconds, answer.status, cited
            )
            store.keep_latest("asks", MAX_HISTORY)
            if laid_out and self.reply.rounds:
                budget.calibrate(store, self.route, len(laid_out.text.encode()), self.reply.rounds[0].prompt_tokens)
                if laid_out.expects_cache_hit and self.route.marks_cache:
                    hit = self.reply.rounds[0].cache_read_tokens
                    store.set("cache_misses", 0 if hit else store.get("cache_misses", 0) + 1)
            if laid_out and self._tools and kept and answer.status == "answered":
                freshness.note_shown(state, self._tools.paths, laid_out.turn)
                self._remember(laid_out, answer)
        observe.publish(state)

    def _remember(self, laid_out: Prompt, answer: Answer) -> None:
        disk, checked = self.state.disk, self._checked
        cited = [
            blocks.code(disk, citation.source, span)
            for citation in checked.citations
            for span in disk.widened(citation.source, citation.start, citation.end)
        ]
        sources = [block.anchors[0] for block in cited]
        if not cited or checked.unverified or self._changed_meanwhile():  # then it may rest on anything that it saw
            sources += self._consulted() or [b.anchors[0] for b in laid_out.window if b.is_code and not b.stale]
        sources += [disk.everything] if _CLAIMS_ABSENCE.search(answer.answer) else []
        room = min(laid_out.budget.evidence // 2, laid_out.budget.window - laid_out.budget.high)
        while cited and laid_out.budget.size(cited) > room:
            cited.pop()
        learn.remember(self.state, laid_out.turn, self.question.text, answer.answer, cited, sources)
