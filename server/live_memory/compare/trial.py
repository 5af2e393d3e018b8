"""One run: a task, in one arm, in a copy and with a memory that nothing else has used."""

import os
import time
from pathlib import Path
from typing import Any

from live_memory.boot import home
from live_memory.boot.home import Problem
from live_memory.compare import arms, copies, facts, memory, process, transcript
from live_memory.compare.cap import Cap
from live_memory.compare.memory import Memory
from live_memory.compare.plan import Plan
from live_memory.compare.process import Ended
from live_memory.compare.records import Arm, Outcome, Run, Session, Share
from live_memory.compare.tasks import Task
from live_memory.compare.transcript import Transcript
from live_memory.core import settings


class Trial:
    def __init__(
        self, plan: Plan, cap: Cap, template: Path, scratch: Path, task: Task, arm: Arm, repeat: int
    ) -> None:
        self._plan, self._cap, self._template, self._scratch = plan, cap, template, scratch
        self._task, self._arm = task, arm
        self._copy = scratch / "work" / template.name
        self._cwd = self._copy / os.path.relpath(plan.project, plan.conditions.repository)
        self._memory = Memory(scratch / "data")
        self._label = f"task{plan.tasks.task.index(task) + 1}-repeat{repeat}-{arm}"
        # Kept current, so that whatever was paid for can be reported after Ctrl-C.
        self.record = Run(
            task=task.name,
            kind=task.kind,
            repeat=repeat,
            arm=arm,
            session=None,
            excluded="unfinished",
        )

    def run(self) -> None:
        self._memory.create()
        self._start_from_commit()
        if self._plan.conditions.warm and (reason := self._warm_up()):
            self._note(excluded=f"warm-up: {reason}")
            return
        answer, reason = self._session("session", self._task.prompt)
        if not reason:
            self._grade(answer)
        elif self.record.session and self.record.session.outcome == "timed out":
            self._note(correct=False if self._task.expect or self._task.check else None)
        self._note(excluded=reason)

    def _warm_up(self) -> str:
        """Every arm has the same earlier session. Its edits are undone; only what was remembered stays."""
        _, reason = self._session("warm_up", self._task.warm_up)
        if reason or self._cap.left_usd <= 0:
            return reason or "it used up the cap"
        self._start_from_commit()
        if self._arm == "with":
            self._memory.cli(self._cwd, "index")
        return ""

    def _start_from_commit(self) -> None:
        copies.reset(self._template, self._copy)
        if self._plan.tasks.setup and (ended := self._shell(self._plan.tasks.setup)).status != 0:
            raise Problem(
                f"The setup command failed ({ended.complaint}). Correct `setup` in the tasks file."
            )

    def _session(self, slot: str, prompt: str) -> tuple[str, str]:
        """Returns the answer, and the reason why the session does not count."""
        name = f"transcripts/{self._label}{'-warm-up' * (slot == 'warm_up')}.jsonl"
        path, env = self._plan.out / name, arms.environment(self._memory)
        command = arms.command(
            self._plan, self._arm, self._memory, self._scratch, self._cap.left_usd
        )
        before, started = self._memory.stats(self._cwd), time.monotonic()
        ended, share = None, Share(cost_usd=None if self._arm == "with" else 0)
        with open(home.open_private(str(path), os.O_WRONLY), "wb", buffering=0) as file:
            try:
                ended = process.run(
                    command, self._cwd, env, self._plan.conditions.timeout_s, prompt, file
                )
                share = memory.share(before, self._memory.stats(self._cwd))
            finally:
                said = Transcript.read(path)
                session = _measure(said, ended, time.monotonic() - started, share, name)
                self._cap.charge(session, said.result.get("total_cost_usd"))
                self._note(**{slot: session})
        if session.outcome != "finished":
            return "", session.outcome + f" ({session.problem})" * bool(session.problem)
        inexact = "" if session.exact else "the transcript has no exact usage"
        return said.answer, arms.flaw(self._arm, said, self._memory) or inexact

    def _grade(self, answer: str) -> None:
        task = self._task
        lacking = facts.missing(task.expect, answer)
        faults = [f"the answer lacks {', '.join(map(repr, lacking))}"] if lacking else []
        if task.check and (ended := self._shell(task.check, answer)).status != 0:
            faults.append(f"the check failed ({ended.complaint})")
        self._note(correct=not faults if task.expect or task.check else None, faults=tuple(faults))

    def _shell(self, line: str, given: str = "") -> Ended:
        env = arms.environment(self._memory)
        return process.run(
            process.shell(line), self._cwd, env, self._plan.conditions.timeout_s, given
        )

    def _note(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)


def _measure(
    said: Transcript, ended: Ended | None, waited_s: float, share: Share, name: str
) -> Session:
    """`ended` is None after Ctrl-C. A stopped client's last report, if it has one, may miss later requests."""
    result, problem = said.result, ""
    reported = said.reported_usage() if ended and ended.status is not None else {}
    exact = any(spend.prompt_tokens for spend in reported.values())
    by_model = reported if exact else said.estimated_usage()
    agent = transcript.added(list(by_model.values()))
    outcome: Outcome = "finished"
    if ended is None or ended.status is None:
        outcome = "timed out" if ended else "interrupted"
    elif result.get("subtype") == "error_max_budget_usd":
        outcome = "cut by the cap"
    elif ended.status or not result or result.get("is_error"):
        cause = result.get("result") or "; ".join(result.get("errors", [])) or ended.complaint
        outcome, problem = "failed", " ".join(settings.redact(cause).split())[:300]
    return Session(
        outcome=outcome,
        problem=problem,
        exact=exact,
        agent=agent if agent.prompt_tokens else agent.model_copy(update={"cost_usd": None}),
        by_model=by_model,
        companion=share,
        turns=said.turns,
        reading_tokens_estimated=said.reading_tokens,
        seconds=round(ended.seconds if ended else waited_s, 2),
        asks=said.asks,
        explorations=said.explorations,
        permission_denials=said.permission_denials,
        client_version=said.start.get("claude_code_version", ""),
        transcript=name,
    )
