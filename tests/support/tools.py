"""Has the scripted model call the companion's tools."""

from tests.support.api import Say


def results(local, *calls, answer="Done."):
    """Of one round of calls, each a name and its arguments."""
    local.box.api.say(Say(tools=list(calls)), answer)
    local.ask("Anything?")
    return local.box.api.calls[-1].tool_results


def result(local, name, **arguments):
    return results(local, (name, arguments))[0]
