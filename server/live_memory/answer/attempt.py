"""How far one question has got. The reply is made from this, wherever the deadline or an error stops it."""

from dataclasses import dataclass, field

from live_memory.answer.evidence import Leads
from live_memory.answer.prompt import Prompt
from live_memory.answer.question import Question
from live_memory.answer.reply import Status
from live_memory.answer.tools import Toolbox
from live_memory.index.store import Coverage
from live_memory.memory.anchors import Anchor
from live_memory.memory.state import State
from live_memory.models.base import Model, Reply, Route


@dataclass
class Attempt:
    state: State
    question: Question
    route: Route
    coverage: Coverage | None = None
    leads: Leads | None = None
    prompt: Prompt | None = None
    model: Model | None = None
    tools: Toolbox | None = None
    reply: Reply = field(default_factory=Reply)
    status: Status = "answered"
    problem: str = ""
    is_fault: bool = True  # having no model is a choice, which stats do not list as a problem

    def shown(self) -> list[Anchor]:
        """All the code that the model was given, oldest first."""
        given = [*self.prompt.window, *self.prompt.evidence] if self.prompt else []
        return [
            *(block.anchors[0] for block in given if block.is_code),
            *(self.tools.shown if self.tools else ()),
        ]

    def consulted(self) -> list[Anchor]:
        """What was fetched for this very question."""
        retrieved = self.prompt.evidence if self.prompt else []
        return [
            *(a for block in retrieved for a in block.anchors),
            *(self.tools.shown if self.tools else ()),
        ]

    def changed_meanwhile(self) -> list[str]:
        return sorted(
            {anchor.path for anchor in self.consulted() if self.state.disk.shift(anchor) is None}
        )
