"""The Read hook against a bare `python3 -c pass`: python -m benchmarks.hook"""

import json
import subprocess

from benchmarks.common import medians, sandbox
from tests.support.sandbox import ROOT

if __name__ == "__main__":
    with sandbox() as box:
        path = box.write("a.py", "value = 1\n" * 300)
        response = {
            "file": {"content": path.read_text(), "startLine": 1, "numLines": 300},
            "stdout": path.read_text(),
        }
        hook = json.loads((ROOT / "hooks/hooks.json").read_text())["hooks"]["PostToolUse"][0][
            "hooks"
        ][0]
        command = [
            hook["command"],
            *(word.replace("${CLAUDE_PLUGIN_ROOT}", str(ROOT)) for word in hook["args"]),
        ]

        def run(words, tool="Read", **given):
            event = {
                "hook_event_name": "PostToolUse",
                "cwd": str(box.repo),
                "tool_name": tool,
                "tool_input": given,
            }
            payload = json.dumps(event | {"tool_response": response}).encode()
            return lambda: subprocess.run(
                words, input=payload, env=box.env, cwd=box.repo, check=True
            )

        times = medians(
            200,
            bare=run(["python3", "-c", "pass"]),
            bare_without_site=run(
                ["python3", "-I", "-S", "-c", "pass"]
            ),  # site-packages can make "bare" slow
            read=run(command, file_path=str(path)),
            bash_cat=run(command, "Bash", command="cat a.py"),
            bash_other=run(command, "Bash", command="make"),
        )
        assert box.stats()["learned_files"] == 1
        for name, time in times.items():
            ratios = [time / times[base] for base in ("bare", "bare_without_site")]
            print(
                f"{name}: {time * 1000:.1f} ms, {ratios[0]:.2f} times bare, {ratios[1]:.2f} without site"
            )
