"""The companion's read-only tools. Each goes through the guard, and is bounded in time and size."""

from live_memory.answer.tools.table import SPECS
from live_memory.answer.tools.toolbox import Toolbox

__all__ = ["SPECS", "Toolbox"]
