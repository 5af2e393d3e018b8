"""After an ask, where there is no mod: show the user the lines that the launcher left."""

from __future__ import annotations

import os
import sys

sys.path.insert(0, os.path.dirname(__file__))
import event as hook

from live_memory.boot import screen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def tell(event: dict[str, Any]) -> dict[str, Any] | None:
    if lines := screen.take_lines(event["tool_use_id"]):
        return {"systemMessage": lines}  # for the screen, not the model
    return None


hook.run(tell)
