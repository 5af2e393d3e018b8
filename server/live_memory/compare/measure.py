"""From what one session left behind to its record. Every token is counted once."""

import functools
from dataclasses import dataclass

from live_memory.compare.process import Ended
from live_memory.compare.records import Outcome, Session, Share, Spend
from live_memory.compare.transcript import Transcript
from live_memory.core import settings


@dataclass(frozen=True)
class Remains:
    transcript: Transcript
    transcript_name: str
    ended: Ended | None  # None after Ctrl-C
    seconds: float
    companion: Share
    through_session: dict[str, Spend]  # the part of `companion` that the client reports too


def session(remains: Remains) -> Session:
    said = remains.transcript
    outcome = _outcome(remains)

    # A stopped client's last report, if it has one, may miss later requests.
    reported = said.reported_usage()
    was_stopped = outcome in ("timed out", "interrupted")
    exact = not was_stopped and _added(reported).prompt_tokens > 0
    by_model = _without(reported, remains.through_session) if exact else said.estimated_usage()

    agent = _added(by_model)
    if not agent.prompt_tokens:
        agent = agent.model_copy(update={"cost_usd": None})

    return Session(
        outcome=outcome,
        problem=_problem(remains) if outcome == "failed" else "",
        exact=exact,
        agent=agent,
        by_model=by_model,
        companion=remains.companion,
        turns=said.turns,
        reading_tokens_estimated=said.reading_tokens,
        seconds=round(remains.seconds, 2),
        asks=said.asks,
        explorations=said.explorations,
        permission_denials=said.permission_denials,
        client_version=said.start.get("claude_code_version", ""),
        transcript=remains.transcript_name,
    )


def guessed_cost(remains: Remains) -> float:
    """The agent's cost as the client has it, made-up prices included; 0 if it gave none."""
    whole_usd: float = remains.transcript.result.get("total_cost_usd") or 0
    ours_usd = _added(remains.through_session).cost_usd or 0
    return max(0, whole_usd - ours_usd)


def _outcome(remains: Remains) -> Outcome:
    result = remains.transcript.result
    if remains.ended is None:
        return "interrupted"
    if remains.ended.status is None:
        return "timed out"
    if result.get("subtype") == "error_max_budget_usd":
        return "cut by the cap"
    if remains.ended.status or not result or result.get("is_error"):
        return "failed"
    return "finished"


def _problem(remains: Remains) -> str:
    result = remains.transcript.result
    cause = result.get("result") or "; ".join(result.get("errors", []))
    if not cause and remains.ended:
        cause = remains.ended.complaint

    # Half of a character, which JSON can hold, could not be saved.
    cause = cause.encode(errors="replace").decode()
    return " ".join(settings.redact(cause).split())[:300]


def _without(reported: dict[str, Spend], ours: dict[str, Spend]) -> dict[str, Spend]:
    """The client's report, less the calls that live-memory made through the session."""
    left = dict(reported)
    for model, spend in ours.items():
        name = _reported_name(model, spend, left)
        if name is None:
            continue

        left[name] = left[name].minus(spend)
        if not left[name].prompt_tokens:
            del left[name]
    return left


def _reported_name(model: str, spend: Spend, reported: dict[str, Spend]) -> str | None:
    """The client files a call under the name that it asked for, which may lack the date."""
    if model in reported:
        return model

    for name in reported:
        if name in model or model in name:
            return name

    # A gateway's name for a model may have nothing in common with its own.
    for name, whole in reported.items():
        if whole.prompt_tokens == spend.prompt_tokens:
            return name
    return None


def _added(by_model: dict[str, Spend]) -> Spend:
    return functools.reduce(Spend.plus, by_model.values(), Spend())
