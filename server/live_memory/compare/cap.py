"""The spending cap, over every session of every arm, warm-ups included."""

from dataclasses import dataclass

from live_memory.compare.records import Session


@dataclass
class Cap:
    limit_usd: float
    counted_usd: float = 0
    _dearest_usd: float = 0

    @property
    def left_usd(self) -> float:
        return self.limit_usd - self.counted_usd

    def charge(self, session: Session, guess_usd: float) -> None:
        """An agent of unknown price counts at the guess, or else as the dearest one so far."""
        agent_usd = session.agent.cost_usd
        if agent_usd is None:
            agent_usd = guess_usd or self._dearest_usd

        self._dearest_usd = max(self._dearest_usd, agent_usd)
        self.counted_usd += agent_usd + (session.companion.cost_usd or 0)
