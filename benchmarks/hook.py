"""The hooks, started as Claude Code starts them, against `python3 -c pass`.

python -m benchmarks.hook
"""

import json
import subprocess

from benchmarks.common import medians, sandbox
from tests.support.sandbox import ROOT

RUNS = 200


def declared_command():
    declared = json.loads((ROOT / "hooks/hooks.json").read_text())
    hook = declared["hooks"]["PostToolUse"][0]["hooks"][0]
    return ["/bin/sh", "-c", hook["command"]]


def runner(box, program, tool="Read", **given):
    text = (box.repo / "a.py").read_text()
    event = {
        "hook_event_name": "PostToolUse",
        "cwd": str(box.repo),
        "tool_name": tool,
        "tool_input": given,
        "tool_response": {
            "file": {"content": text, "startLine": 1, "numLines": 300},
            "stdout": text,
        },
    }
    payload = json.dumps(event).encode()
    env = box.env | {"CLAUDE_PLUGIN_ROOT": str(ROOT)}
    return lambda: subprocess.run(program, input=payload, env=env, cwd=box.repo, check=True)


def main():
    hook = declared_command()
    with sandbox() as box:
        path = box.write("a.py", "value = 1\n" * 300)
        times = medians(
            RUNS,
            bare=runner(box, ["python3", "-c", "pass"]),
            # Packages in site-packages can make the first one slow.
            bare_without_site=runner(box, ["python3", "-I", "-S", "-c", "pass"]),
            read=runner(box, hook, file_path=str(path)),
            bash_cat=runner(box, hook, "Bash", command="cat a.py"),
            bash_other=runner(box, hook, "Bash", command="make"),
        )
        assert box.stats()["learned_files"] == 1

    for name, time in times.items():
        to_bare = time / times["bare"]
        to_barest = time / times["bare_without_site"]
        ratios = f"{to_bare:.2f} times bare, {to_barest:.2f} without site"
        print(f"{name}: {time * 1000:.1f} ms, {ratios}")


if __name__ == "__main__":
    main()
