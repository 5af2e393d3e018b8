"""Keeps what a question leaves behind: its statistics always, and its answer only if it is whole."""

import json
import re
import time

from live_memory.answer.attempt import Attempt
from live_memory.answer.citations import Checked
from live_memory.answer.prompt import Prompt
from live_memory.answer.reply import Answer
from live_memory.core.logs import log
from live_memory.memory import blocks, budget, freshness, learn, observe

MAX_HISTORY = 2000
_CLAIMS_ABSENCE = re.compile(
    r"\b(nothing|nowhere|unused|no (other|such|\w+ (calls?|uses?)|callers?|uses?|references?)|(not|n['’]t) exist"
    r"|(not|never|only) (found|called|used|defined)|only (caller|place|use))\b",
    re.IGNORECASE,
)


def record(attempt: Attempt, answer: Answer, checked: Checked) -> None:
    state, store, prompt = attempt.state, attempt.state.store, attempt.prompt
    log.info("%s in %.1f s. %s", answer.status, answer.seconds, answer.problem)
    with store.write():
        store.count("questions")
        store.count(f"questions.{answer.status}")
        store.set("problem.answer", answer.problem if attempt.is_fault else "")
        may_keep = prompt is not None and prompt.epoch == store.epoch
        cited = json.dumps(sorted({place.path for place in answer.citations}) if may_keep else [])
        store.run(
            "INSERT INTO asks VALUES (NULL, ?, ?, ?, ?, 0)",
            time.time(),
            answer.seconds,
            answer.status,
            cited,
        )
        store.keep_latest("asks", MAX_HISTORY)
        if prompt and attempt.reply.rounds:
            usage = attempt.reply.rounds[0]
            budget.calibrate(store, attempt.route, len(prompt.text.encode()), usage.prompt_tokens)
            if prompt.expects_cache_hit and attempt.route.marks_cache:
                store.set(
                    "cache_misses",
                    0 if usage.cache_read_tokens else store.get("cache_misses", 0) + 1,
                )
        if prompt and attempt.tools and may_keep and answer.status == "answered":
            freshness.note_shown(state, attempt.tools.paths, prompt.turn)
            _remember(attempt, prompt, checked)
    observe.publish(state)


def _remember(attempt: Attempt, prompt: Prompt, checked: Checked) -> None:
    disk, sizes = attempt.state.disk, prompt.budget
    cited = [
        blocks.code(disk, citation.source, span)
        for citation in checked.citations
        for span in disk.widened(citation.source, citation.start, citation.end)
    ]
    sources = [block.anchors[0] for block in cited]
    if (
        not cited or checked.unverified or attempt.changed_meanwhile()
    ):  # then it may rest on anything that it saw
        sources += attempt.consulted() or [
            b.anchors[0] for b in prompt.window if b.is_code and not b.stale
        ]
    if _CLAIMS_ABSENCE.search(checked.text):
        sources.append(disk.everything)
    while cited and sizes.size(cited) > min(sizes.evidence // 2, sizes.window - sizes.high):
        cited.pop()
    learn.remember(attempt.state, prompt.turn, attempt.question.text, checked.text, cited, sources)
