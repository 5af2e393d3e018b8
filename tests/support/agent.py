"""Scripts the main agent of a real Claude Code session, beside live-memory's own model."""

import json

from tests.support.api import Say


def session(steps, companion=lambda call: Say("Scripted answer.")):
    """The agent makes each (tool, arguments) call in turn, then stops.

    A step may be a function that returns one.
    """

    def script(call):
        if call.from_companion or call.from_summarizer:
            return companion(call)

        done = len(call.tool_results)
        if done >= len(steps) or not call.tool_names:
            return Say("Done.")
        step = steps[done]
        return Say(tools=[step() if callable(step) else step])

    return script


def agent_calls(api):
    return [call for call in api.calls if not (call.from_companion or call.from_summarizer)]


def companion_calls(api):
    return [call for call in api.calls if call.from_companion]


def routes(api):
    """How each of the companion's requests came. `claude -p` puts a prefix on our tools' names."""
    return [
        "session" if "read_lines" in call.tool_names else "claude-code"
        for call in companion_calls(api)
    ]


def run_client(box, client, prompt="Go", *options, timeout=180):
    """Run that client with the plugin, without putting it on PATH. Returns its events."""
    streamed = ("--output-format", "stream-json", "--verbose")
    command = [client, "-p", prompt, "--plugin-dir", box.plugin, *streamed, *options]
    done = box.run(*command, timeout=timeout)
    return [json.loads(line) for line in done.stdout.splitlines()]
