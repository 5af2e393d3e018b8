"""Scripts the main agent of a real Claude Code session, beside live-memory's own model."""

from tests.support.api import Say


def session(steps, companion=lambda call: Say("Scripted answer.")):
    """The agent makes each (tool, arguments) call in turn, then stops. A step may be a function that returns one."""

    def script(call):
        if call.from_companion or call.from_summarizer:
            return companion(call)
        done = len(call.tool_results)
        if done >= len(steps) or not call.tool_names:
            return Say("Done.")
        return Say(tools=[steps[done]() if callable(steps[done]) else steps[done]])

    return script


def agent_calls(api):
    return [call for call in api.calls if not (call.from_companion or call.from_summarizer)]
