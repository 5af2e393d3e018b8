"""Works through the schedule, shows progress, and saves the results after every run."""

import sys
import tempfile
from pathlib import Path

from live_memory.boot import home
from live_memory.boot.home import Problem
from live_memory.compare import copies, page, results, table
from live_memory.compare.cap import Cap
from live_memory.compare.plan import Plan
from live_memory.compare.records import Run
from live_memory.compare.results import Results
from live_memory.compare.trial import Trial
from live_memory.core import settings

INTERRUPTED = "it was interrupted"
# Once may be chance. Twice in a row is the set-up, and more runs would only waste money.
MAX_SPOILED = 2


def run(plan: Plan) -> Results:
    runs: list[Run] = []
    cap, given = Cap(plan.conditions.max_usd), plan.conditions
    with _scratch() as shared:
        template = Path(shared).resolve() / Path(given.repository).name
        copies.make_template(given.repository, plan.project, given.commit, template)
        home.private_dir(str(plan.out / "transcripts"))
        try:
            stopped = _work(plan, cap, template, runs)
        except KeyboardInterrupt:
            stopped = INTERRUPTED
        except (Problem, OSError) as problem:
            stopped = settings.redact(str(problem)).rstrip(".")
        return _save(plan, cap, runs, stopped)


def _work(plan: Plan, cap: Cap, template: Path, runs: list[Run]) -> str:
    """Returns why it stopped early."""
    for number, (repeat, task, arm) in enumerate(plan.schedule(), 1):
        print(
            f"[{number}/{plan.size}] {task.name}, repeat {repeat}, {arm}: ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        # The agent sees its folder's name, so that says nothing of the arm.
        with _scratch() as scratch:
            trial = Trial(plan, cap, template, Path(scratch).resolve(), task, arm, repeat)
            try:
                trial.run()
            finally:
                runs.append(trial.record)
                print(
                    table.progress(trial.record, cap.counted_usd, cap.limit_usd),
                    file=sys.stderr,
                    flush=True,
                )
                _save(plan, cap, runs, "it was still running when this was written")
        if cap.left_usd <= 0 and (number < plan.size or "the cap" in trial.record.excluded):
            return f"the spending cap of ${cap.limit_usd:g} was reached. Raise --max-usd for a full comparison"
        latest = [run for run in runs if run.arm == arm][-MAX_SPOILED:]
        if number < plan.size and sum(map(_is_spoiled, latest)) == MAX_SPOILED:
            return f"{MAX_SPOILED} runs in a row of the arm `{arm}` did not count: {trial.record.excluded}"
    return ""


def _is_spoiled(run: Run) -> bool:
    """A timeout says something about the task, not the set-up."""
    return bool(run.excluded) and not run.excluded.endswith("timed out")


def _save(plan: Plan, cap: Cap, runs: list[Run], stopped: str) -> Results:
    found = results.summarize(plan.conditions, runs, plan.size, stopped, cap.counted_usd)
    home.write_private(str(plan.out / "results.json"), found.model_dump_json(indent=2) + "\n")
    home.write_private(str(plan.out / "report.html"), page.render(found))
    return found


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="run-", ignore_cleanup_errors=True)
