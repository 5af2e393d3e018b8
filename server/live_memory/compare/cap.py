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

    def charge(self, session: Session, client_guess_usd: float | None) -> None:
        """An agent of unknown price counts at the client's guess, or else as the dearest session so far."""
        agent = session.agent.cost_usd
        if agent is None:
            agent = client_guess_usd or self._dearest_usd
        self._dearest_usd = max(self._dearest_usd, agent)
        self.counted_usd += agent + (session.companion.cost_usd or 0)
