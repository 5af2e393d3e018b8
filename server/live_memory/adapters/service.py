"""One call of the tool, whichever way it came: a result for the agent, a line for the user."""

import asyncio
import time
from collections.abc import Callable, Mapping

from live_memory.answer.left_out import counted
from live_memory.answer.question import BadQuestion, Caller, Progress
from live_memory.answer.replies import Answer
from live_memory.boot import home, question_scope, scope, tool
from live_memory.boot.errors import Problem
from live_memory.boot.launcher import wire
from live_memory.boot.launcher.wire import Message
from live_memory.core import settings
from live_memory.core.logs import log
from live_memory.core.money import dollars
from live_memory.models.keep_warm import Clock
from live_memory.workspace import Workspace

# From a call's `cwd`, its question and its `_meta`, to the checkout to serve.
Locate = Callable[[str | None, str, Mapping[str, object]], question_scope.Scope]

HEARTBEAT_S = 5


def own_project(cwd: str | None, question: str, meta: Mapping[str, object]) -> question_scope.Scope:
    """Serve the project in which this process was started, with its worktrees and added folders."""
    project = scope.project_dir()
    scope.require_project(project)
    try:
        return question_scope.locate(cwd, project, tool.texts(meta.get(tool.ADDED)), question)
    except Problem as problem:
        raise BadQuestion(str(problem)) from None


class Service:
    """Answers calls of the tool, with a workspace for each checkout."""

    def __init__(self, locate: Locate) -> None:
        self._locate = locate
        self._workspaces: dict[tuple[str, str], Workspace] = {}

    @property
    def is_busy(self) -> bool:
        """Whether work that follows an answer is still going on."""
        return any(workspace.background for workspace in self._workspaces.values())

    async def settle(self) -> None:
        """Wait for the work that follows the answers given so far."""
        for workspace in list(self._workspaces.values()):
            await workspace.settle()

    async def call(
        self,
        name: str,
        arguments: Mapping[str, object],
        meta: Mapping[str, object],
        progress: Progress,
    ) -> Message:
        """The MCP result. Every failure is one too."""
        try:
            place = self._place(name, arguments, meta)
            return _result(await _ask(self._workspace(place), place, arguments, meta, progress))
        except BadQuestion as problem:
            return wire.failure(settings.redact(str(problem)))
        except Problem as problem:
            return wire.failure(settings.redact(str(problem)), "checkout")
        except Exception as error:
            log.exception("A question failed")
            log_path = home.data_path("live-memory.log")
            text = f"live-memory failed ({type(error).__name__}). The log is {log_path}."
            return wire.failure(text, "error")

    def _place(
        self, name: str, arguments: Mapping[str, object], meta: Mapping[str, object]
    ) -> question_scope.Scope:
        if name != tool.NAME:
            raise BadQuestion(f"There is no tool {name[:50]!r}. The only one is {tool.NAME}.")

        cwd = arguments.get("cwd")
        if not isinstance(cwd, str | None):
            raise BadQuestion("cwd must be an absolute path, given as text.")

        question = str(arguments.get("question"))
        return self._locate(cwd, question[: tool.MAX_QUESTION_CHARS], meta)

    def _workspace(self, place: question_scope.Scope) -> Workspace:
        key = (place.root, place.project)
        if key not in self._workspaces:
            self._workspaces[key] = Workspace(place.root, place.project, Clock())
        return self._workspaces[key]


async def _ask(
    workspace: Workspace,
    place: question_scope.Scope,
    arguments: Mapping[str, object],
    meta: Mapping[str, object],
    report: Progress,
) -> Answer:
    doing = "Starting"

    async def progress(text: str) -> None:
        nonlocal doing
        doing = text
        await report(text)

    async def heartbeat() -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            await report(doing)

    waited_s = 0.0
    received_at = meta.get(tool.RECEIVED_AT)
    if isinstance(received_at, float):
        waited_s = max(0.0, time.time() - received_at)

    session = str(meta.get(tool.SESSION) or "")
    caller = Caller(progress, waited_s, session, tool.texts(meta.get(tool.DENIED)))
    beating = asyncio.create_task(heartbeat())
    try:
        return await workspace.ask(arguments, caller, place)
    finally:
        beating.cancel()


def _result(answer: Answer) -> Message:
    for_user: dict[str, object] = {tool.NOTICE: answer.notice}
    if settings.load().activity_line:
        for_user[tool.ACTIVITY] = activity_line(answer)
    if answer.fault:
        kind = "checkout" if answer.status == "answered" else "model"
        for_user[tool.FAULT] = {"kind": kind, "text": answer.fault}
    return {**wire.text_result(answer.text), "_meta": for_user}


def activity_line(answer: Answer) -> str:
    """One line for the user: an answer's outcome, time and cost."""
    if answer.status == "evidence":
        outcome = "no model answered, excerpts only"
    elif answer.status == "partial":
        outcome = "cut short"
    else:
        outcome = f"{counted(len(answer.citations), 'place')} cited"

    if answer.cost_usd:
        cost = dollars(answer.cost_usd)
        if answer.subscription:
            cost += " at list prices"
    elif answer.model and answer.cost_usd is None:
        cost = "cost unknown"
    else:
        cost = "no cost"
    return f"{outcome} · {answer.seconds:.1f} s · {cost}"
