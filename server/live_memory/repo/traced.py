"""What one look for moved files leaves for the next."""

import contextlib
import json
import os
from dataclasses import asdict, dataclass

from live_memory.boot import home
from live_memory.boot.home import Problem

# Far more than one refactoring moves.
MAX_RENAMES = 5000


@dataclass(frozen=True)
class Traced:
    # When every file that had gone was last accounted for.
    at: float | None
    # Old names with the new ones. What was learned under the old name goes with the new one.
    renamed: dict[str, str]


def load(root: str) -> Traced:
    """A damaged record is as good as none: the search then reaches further back."""
    try:
        saved = home.read_object(_path(root))
        renamed = {old: str(new) for old, new in saved["renamed"].items()}
        return Traced(float(saved["at"]), renamed)
    except (Problem, KeyError, TypeError, ValueError, AttributeError):
        return Traced(None, {})


def save(root: str, traced: Traced) -> None:
    newest = dict(list(traced.renamed.items())[-MAX_RENAMES:])
    with contextlib.suppress(OSError):
        home.create_state_dir(root)
        home.write_private(_path(root), json.dumps(asdict(Traced(traced.at or 0, newest))))


def _path(root: str) -> str:
    return os.path.join(home.state_dir(root), "traced.json")
