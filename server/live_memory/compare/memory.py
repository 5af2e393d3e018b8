"""A throwaway memory that has the user's settings, and reads back what was spent through it."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from live_memory.boot import home, processes
from live_memory.boot.home import Problem
from live_memory.compare import process
from live_memory.compare.records import TOKENS, Share
from live_memory.core import settings
from live_memory.usage.report import Report

# Enough to index a very large repository.
CLI_TIMEOUT_S = 1800


@dataclass(frozen=True)
class Memory:
    folder: Path

    def create(self) -> None:
        saved = home.read_object(settings.config_path())
        # A shared server would answer from the real memory.
        kept = {
            name: value for name, value in saved.items() if home.setting_name(name) != "server_url"
        }
        home.private_dir(str(self.folder))
        home.write_private(str(self.folder / "config.json"), json.dumps(kept))
        home.write_private(
            str(self.folder / "keyring-names"), home.read_text(home.data_path("keyring-names"))
        )

    @property
    def variables(self) -> dict[str, str]:
        return {
            "LIVE_MEMORY_DATA_DIR": str(self.folder),
            "LIVE_MEMORY_PYTHON": sys.executable,
            "LIVE_MEMORY_SERVER_URL": "",
        }

    @property
    def was_used(self) -> bool:
        return (self.folder / "checkouts").exists()

    def cli(self, cwd: Path, *arguments: str) -> str:
        env = os.environ | self.variables | {"CLAUDE_PROJECT_DIR": str(cwd)}
        ended = process.run(
            processes.command(sys.executable, "cli", *arguments), cwd, env, CLI_TIMEOUT_S
        )
        if ended.status != 0:
            raise Problem(
                f"`live-memory {arguments[0]}` failed in a throwaway copy ({ended.complaint})."
            )
        return ended.output

    def stats(self, cwd: Path) -> Report | None:
        """None while nothing has used it. Asking would create a store, and a cold run must find none."""
        return (
            Report.model_validate_json(self.cli(cwd, "stats", "--json")) if self.was_used else None
        )


def share(before: Report | None, after: Report | None) -> Share:
    earlier, later = _counts(before), _counts(after)
    grown = {name: count - earlier.get(name, 0) for name, count in later.items()}
    return Share.model_validate(grown | ({"cost_usd": None} if grown.get("unpriced_calls") else {}))


def _counts(report: Report | None) -> dict[str, float]:
    if not report:
        return {}
    used = report.provider_usage
    return used.model_dump(include={*TOKENS, "unpriced_calls"}) | {
        "cost_usd": used.priced_cost_usd,
        "questions": report.questions,
        "answered": report.outcomes["answered"],
    }
