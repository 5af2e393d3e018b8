"""What the launcher, the server and the hooks agree on: the tool, its limits and its text. Python 3.9."""

from __future__ import annotations

NAME = "ask_live_memory"
PLUGIN_NAME = f"mcp__plugin_live-memory_memory__{NAME}"

DEFAULT_TIMEOUT_S = 60
# Below the hard `timeout` in plugin.json, at which Claude Code would discard the reply.
MAX_TIMEOUT_S = 300
# Room for a long pasted traceback.
MAX_QUESTION_CHARS = 20_000
# The largest reply stays below the size at which Claude Code moves a result to a file.
MAX_ANSWER_TOKENS = 8000

# How the launcher tells the server when a call arrived, since installing and starting count against the deadline.
RECEIVED_AT = "live-memory/received-at"
# How it tells a shared server where the session started, since that folder's deny rules apply.
PROJECT = "live-memory/project"
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
# The server's exit status when it leaves for want of work, to give its memory back.
IDLE_EXIT = 75

DEFINITION = {
    "name": NAME,
    "description": (
        "Ask a question about this repository's code, docs or configuration. A cheap model with a persistent memory "
        "and a full index answers, and the reply carries the cited lines, checked against the disk just now, so you "
        "need not open them. Ask before exploring: where something is, how it works, what calls it, what a change "
        "would touch. Put related questions in one call. Do not ask about a file that you already have open or are "
        "about to edit. Read-only."
    ),
    "inputSchema": {
        "type": "object",
        "properties": {
            "question": {
                "type": "string",
                "description": "In full words. Name any files and symbols that you know.",
            },
            "cwd": {
                "type": "string",
                "description": "Absolute folder in the checkout. Supplied for you.",
            },
            "timeout": {
                "type": "number",
                "description": "Seconds to wait (default 60, at most 300).",
            },
            "max_answer_tokens": {
                "type": "integer",
                "description": "Size of the reply (default 1500).",
            },
        },
        "required": ["question"],
    },
    "annotations": {"title": "Ask live-memory", "readOnlyHint": True, "openWorldHint": False},
    "_meta": {"anthropic/alwaysLoad": True},
}


def session_note(coverage: str) -> str:
    """What a session or a subagent is told when it starts."""
    return (
        f"live-memory {coverage or 'indexes this repository and remembers what is read here'}. Before you explore "
        f"with searches and reads, call {NAME} once with your whole question: it answers with the cited lines, "
        "checked against the disk. Skip it when you already know which file to edit."
    )
