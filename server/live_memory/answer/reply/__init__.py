"""What the agent gets back: the answer or the evidence, the lines behind it, and a closing line."""

from live_memory.answer.reply.answer import Answer, Place, Status

__all__ = ["Answer", "Place", "Status"]
