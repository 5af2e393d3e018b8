"""What a comparison will run. Everything that can be checked for free is checked here, before any spending."""

import argparse
import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from live_memory.boot import home, scope
from live_memory.boot.home import Problem
from live_memory.boot.processes import SOURCE_DIR
from live_memory.compare import tasks
from live_memory.compare.records import Arm, Conditions
from live_memory.compare.tasks import Task, Tasks
from live_memory.core import settings
from live_memory.models import choose, sign_in
from live_memory.repo.git import GitError, git


@dataclass(frozen=True)
class Plan:
    conditions: Conditions
    tasks: Tasks
    project: str  # the user's current folder, which may lie below the repository's top
    claude: str
    plugin: Path
    out: Path

    def schedule(self) -> Iterator[tuple[int, Task, Arm]]:
        """A pair's runs are neighbours, and the arms take turns to go first, so that drift favours none."""
        arms = self.conditions.arms
        for repeat in range(self.conditions.repeats):
            for number, task in enumerate(self.tasks.task):
                first = (repeat + number) % len(arms)
                yield from ((repeat + 1, task, arm) for arm in (*arms[first:], *arms[:first]))

    @property
    def size(self) -> int:
        return self.conditions.repeats * len(self.tasks.task) * len(self.conditions.arms)


def make(arguments: argparse.Namespace) -> Plan:
    for option in ("repeats", "timeout", "max_usd"):
        if not 0 < (value := getattr(arguments, option)) < math.inf:
            raise Problem(
                f"--{option.replace('_', '-')} must be a number above zero, not {value:g}."
            )
    loaded = tasks.load(Path(arguments.tasks).expanduser())
    if arguments.warm and (lacking := [task.name for task in loaded.task if not task.warm_up]):
        raise Problem(
            f"--warm needs a `warm_up` prompt, in the task or at the top of the file, for {lacking[0]!r}."
        )
    project = os.path.realpath(os.getcwd())
    scope.require_project(project)
    root = scope.checkout_root(project)
    commit = _commit(root, arguments.commit)
    if not (claude := choose.find_claude(project)):
        raise Problem(
            "`claude` was not found on PATH or in ~/.local/bin. Install Claude Code, which runs the tasks."
        )
    route = choose.route(settings.load(), project)
    conditions = Conditions(
        repository=root,
        commit=commit,
        model=arguments.model,
        effort=arguments.effort,
        timeout_s=arguments.timeout,
        repeats=arguments.repeats,
        warm=arguments.warm,
        arms=("without", "with", "explore") if arguments.explore else ("without", "with"),
        max_usd=arguments.max_usd,
        agent_payer=sign_in.plan(claude, project).payer,
        companion=f"{route.model} through {route.provider}" if route.model else "no model",
        companion_payer=route.payer,
    )
    return Plan(
        conditions, loaded, project, claude, _plugin(arguments.plugin_dir), _out(arguments.out)
    )


def describe(plan: Plan) -> str:
    given = plan.conditions
    return "\n".join(
        [
            f"Runs: {plan.size} (tasks: {len(plan.tasks.task)}; arms: {', '.join(given.arms)}; "
            f"repeats: {given.repeats}), {'each after a warm-up session' if given.warm else 'cold'}.",
            f"Each gets a throwaway copy of {given.repository} at {given.commit[:12]}, without uncommitted changes.",
            f"Agent: {given.model}, {given.effort} effort, {given.timeout_s:g} s at most, paid by {given.agent_payer}.",
            f"live-memory: {given.companion}, paid by {given.companion_payer}.",
            f"Spending cap: ${given.max_usd:g} at list prices. The last session can pass it a little.",
            *(f"Shell command from the tasks file: {line}" for line in _commands(plan.tasks)),
            *(f"The agent may use, without asking: {name}" for name in plan.tasks.allowed_tools),
        ]
    )


def list_tasks(plan: Plan) -> str:
    lines = []
    for task in plan.tasks.task:
        lines += [task.name + f" ({task.kind})" * bool(task.kind), f"  prompt: {task.prompt}"]
        lines += [f"  warm-up: {task.warm_up}"] * plan.conditions.warm
        lines += [f"  expect: {' or '.join(fact)}" for fact in task.expect]
        lines += [f"  check: {task.check}"] * bool(task.check)
    return "\n".join(lines)


def _commands(loaded: Tasks) -> list[str]:
    commands = dict.fromkeys(filter(None, [loaded.setup, *(task.check for task in loaded.task)]))
    return [command.replace("\n", "\n    ") for command in commands]


def _commit(root: str, name: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
    except GitError as error:
        raise Problem(
            f"Cannot find the commit {name} in {root}: {error}. Every run starts from a commit, so run this in a "
            "git checkout that has one, and check --commit."
        ) from None


def _plugin(given: str | None) -> Path:
    folder = Path(given).expanduser().resolve() if given else Path(SOURCE_DIR).parent
    manifest = home.read_object(str(folder / ".claude-plugin" / "plugin.json"))
    if manifest.get("name") != "live-memory" or not (folder / "server" / "launch.py").is_file():
        cause = (
            f"{folder} is not the live-memory plugin"
            if given
            else "This install has no plugin files"
        )
        raise Problem(
            f"{cause}. Give --plugin-dir a checkout of live-memory: the folder that holds .claude-plugin."
        )
    return folder


def _out(given: str | None) -> Path:
    folder = (
        Path(given or home.data_path("comparisons", time.strftime("%Y%m%d-%H%M%S")))
        .expanduser()
        .resolve()
    )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Problem(f"{folder} already holds something. Give --out a new or empty folder.")
    return folder
