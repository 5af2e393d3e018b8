"""The path that a git tool is given: a file, a folder or a glob. It need not exist now."""

import posixpath
import re
from dataclasses import dataclass

from live_memory.answer.tools import paths
from live_memory.answer.tools.base import Context
from live_memory.repo.checkout import Checkout
from live_memory.repo.commits import Repository
from live_memory.repo.reasons import Reason
from live_memory.repo.text import Unreadable

_WILD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Place:
    repository: Repository
    path: str = "."
    globs: tuple[str, ...] = ()  # if there are any, they count instead, at any depth

    @property
    def is_everything(self) -> bool:
        return self.path == "." and not self.globs

    def holds(self, path: str) -> bool:
        if self.globs:
            return paths.any_of(self.globs)(path)
        return self.path in (".", path) or path.startswith(f"{self.path}/")


def named(context: Context, name: str) -> Place:
    """Raises Unreadable if the guard forbids it."""
    checkout = context.disk.checkout
    if not name:
        return Place(Repository(checkout))

    if globs := paths.globs(context, name):
        before_wildcards = _WILD.split(globs[0])[0]
        folder = checkout.resolve(posixpath.dirname(before_wildcards) or ".")
        if folder != ".":
            _require_allowed(checkout, folder)
        return Place(Repository(checkout, folder), globs=tuple(globs))

    path = paths.locate(context, name)
    _require_allowed(checkout, path)

    if paths.exists(context, path):
        return Place(Repository(checkout, path), path)
    # It may be the short name of a folder, or of a file that is gone.
    return Place(Repository(checkout, path), globs=(_WILD.sub(r"[\g<0>]", path),))


def _require_allowed(checkout: Checkout, path: str) -> None:
    left_out = checkout.left_out(path)
    if left_out and left_out.reason.forbids:
        raise Unreadable(left_out.reason)
    if checkout.refused([path]):
        raise Unreadable(checkout.refusal(path) or Reason.IGNORED)
