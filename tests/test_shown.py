"""The readers that work out which lines a shell command or a search showed."""

import os
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_memory.boot import inbox
from live_memory.boot.shown import tools
from live_memory.boot.shown.lexer import lex
from tests.support import fuzz

HUGE = "12345678901234567890"
AUTH = "src/auth.py"


def shown(folder, tool, given_to_tool, response):
    event = {"hook_event_name": "PostToolUse", "cwd": str(folder), "tool_name": tool}
    event |= {"tool_input": given_to_tool, "tool_response": response}
    found = []
    for kind, path, start, end in tools.pointers(event):
        full = os.path.join(folder, path)
        found.append((kind, os.path.relpath(full, folder).replace(os.sep, "/"), start, end))
    return found


def by_shell(folder, shell, command, output):
    return shown(folder, shell, {"command": command}, {"stdout": output})


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat src/auth.py", [("read", AUTH, 1, 0)]),
        ("cat -n src/*.py 2>/dev/null", [("read", AUTH, 1, 0), ("read", "src/billing.py", 1, 0)]),
        ("sed -n '3,8p' src/auth.py", [("read", AUTH, 3, 8)]),
        ("sed -n '1p;6,+2p' src/auth.py", [("read", AUTH, 1, 1), ("read", AUTH, 6, 8)]),
        ("sed -n '8,3p' src/auth.py", [("read", AUTH, 8, 8)]),
        ("sed -n '3,$p' src/auth.py", [("read", AUTH, 3, 0)]),
        ("sed -n '3,9999999999p' src/auth.py", [("read", AUTH, 3, 0)]),
        ("sed -i s/a/a/ src/auth.py; echo done", []),
        (
            "head -n 4 src/auth.py; tail -2 README.md",
            [("read", AUTH, 1, 4), ("read", "README.md", -2, 0)],
        ),
        ("head src/auth.py", [("read", AUTH, 1, 10)]),
        ("tail -n +6 src/auth.py", [("read", AUTH, 6, 0)]),
        ("cd src && nl -ba auth.py | sed -n 2,5p", [("read", AUTH, 2, 5)]),
        ("LC_ALL=C cat 'src/auth.py' | head -3", [("read", AUTH, 1, 3)]),
        ("grep -rn SESSION_TTL .", [("grep", AUTH, 3, 3)]),
        ("grep -n SESSION_TTL src/auth.py", [("grep", AUTH, 3, 3)]),
        ("cat src/auth.py | grep -n SESSION_TTL", [("grep", AUTH, 3, 3)]),
        ("git grep -n SESSION_TTL", [("grep", AUTH, 3, 3)]),
        ("grep -r SESSION_TTL src", [("grep", AUTH, 0, 0)]),
        ("grep -rl SESSION_TTL src", []),
        ("cat src/auth.py > copy.txt; echo done", []),
        (
            "grep -n '|' README.md; head -n2 \\\n 'src'/auth.py 2>&1",
            [("grep", "README.md", 0, 0), ("read", AUTH, 1, 2)],
        ),
        ("cat < src/auth.py |\n tail --lines=3", [("read", AUTH, -3, 0)]),
        ("echo cat src/auth.py", []),
    ],
)
def test_what_a_bash_command_shows(box, command, expected):
    output = box.run("bash", "-c", command).stdout
    assert by_shell(box.repo, "Bash", command, output) == expected


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("Get-Content src\\auth.py", "x", [("read", AUTH, 1, 0)]),
        ("gc -LiteralPath 'src/auth.py' -Raw 2>$null", "x", [("read", AUTH, 1, 0)]),
        ("type README.md,src/auth.py", "x", [("read", "README.md", 1, 0), ("read", AUTH, 1, 0)]),
        ("GET-CONTENT src/auth.py -TotalCount 4", "x", [("read", AUTH, 1, 4)]),
        ("Get-Content src/auth.py -Tail:2", "x", [("read", AUTH, -2, 0)]),
        ("gc src/auth.py | Select-Object -Skip 2 -First 3", "x", [("read", AUTH, 3, 5)]),
        ("gc src/auth.py -Head 8 | select -Last 3", "x", [("read", AUTH, 6, 8)]),
        ("gc src/auth.py | select -Index (2..5)", "x", [("read", AUTH, 3, 6)]),
        ("Set-Location src; (Get-Content auth.py)[0..2]", "x", [("read", AUTH, 1, 3)]),
        ("gc src/auth.py | Select-String TTL", "SESSION_TTL = 3600", [("grep", AUTH, 0, 0)]),
        ("sls TTL -Path src/*.py", "\r\nsrc/auth.py:3:SESSION_TTL\r\n", [("grep", AUTH, 3, 3)]),
        (
            "Get-ChildItem -Recurse | Select-String TTL -Context 1",
            "  src/auth.py:2:\n> src/auth.py:3:SESSION_TTL\n  src/auth.py:4:",
            [("grep", AUTH, 3, 3)],
        ),
        ("rg.exe -n TTL src\\auth.py", "3:SESSION_TTL", [("grep", AUTH, 3, 3)]),
        ("git grep -n TTL", "src/auth.py:3:SESSION_TTL", [("grep", AUTH, 3, 3)]),
        ("(Get-Content src/auth.py).Count", "12", []),
        ("gc src/auth.py | Set-Content copy.py; echo done", "done", []),
        ("gc src/auth.py > copy.py; echo done", "done", []),
        ("Write-Output Get-Content src/auth.py", "x", []),
    ],
)
def test_what_a_powershell_command_shows(box, command, output, expected):
    assert by_shell(box.repo, "PowerShell", command, output) == expected


@fuzz.examples(150)
@given(st.lists(st.text(min_size=1), max_size=5))
def test_quoted_words_come_back_as_they_were(words):
    assert lex(shlex.join(words), "\\", "") == words


def test_ripgrep_output_with_headings(box):
    output = "src/auth.py\n6:def x\n\nsrc/billing.py\n4:y"
    found = by_shell(box.repo, "Bash", "rg --heading -n user", output)
    assert found == [("grep", AUTH, 6, 6), ("grep", "src/billing.py", 4, 4)]


@pytest.mark.parametrize("text", [HUGE, f"{HUGE}:text", "42", "9" * 5000 + ":", "²:", "-3:"])
def test_digits_that_are_no_line_number_are_passed_over(box, text):
    found = shown(box.repo, "Grep", {"pattern": "1"}, {"content": f"README.md:{text}"})
    assert found == [("grep", "README.md", 0, 0)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shown")
    (folder / "d").mkdir()
    for name in ("a.py", "d/b.py", "7"):
        (folder / name).write_text("x\n")
    return folder


PROGRAMS = ["cat", "sed", "head", "tail", "grep", "git", "cd", "gc", "sls", "select", "find"]
OPERANDS = ["a.py", "d/b.py", "d", "7", "*", "d/*", "~/", "\0*/", "\ud800", "0", "3", HUGE]
OPTIONS = ["-n", "-", "+", ",", "p", "$", "..", "-First", "-Skip", "-Tail", "-Head", "[", "]", "²"]
SIGNS = [*" :;|&<>()'\"`\\\n\r=", "2>", "<<"]
PIECES = st.sampled_from(PROGRAMS + OPERANDS + OPTIONS + SIGNS) | st.text(max_size=3)
WORDS = st.lists(PIECES, min_size=1, max_size=4).map("".join)
COMMANDS = st.tuples(
    st.sampled_from(PROGRAMS), st.sampled_from(OPERANDS), st.lists(WORDS, max_size=8).map(" ".join)
).map(" ".join)
LINES = st.lists(st.sampled_from(OPERANDS) | WORDS, max_size=4).map(":".join)
OUTPUTS = st.lists(LINES, max_size=6).map("\n".join)


def assert_sound(folder, found):
    for _, path, start, end in found:
        assert (folder / path).is_file()
        assert max(abs(start), end) <= 2 * inbox.MAX_LINE
        assert end == 0 or 0 < start <= end


@fuzz.examples(200)
@given(shell=st.sampled_from(["Bash", "PowerShell"]), command=COMMANDS, output=OUTPUTS)
def test_any_command_gives_only_sound_pointers(folder, shell, command, output):
    assert_sound(folder, by_shell(folder, shell, command, output))


def possible(folder, shell, command, output=""):
    event = {"cwd": str(folder), "tool_name": shell, "tool_input": {"command": command}}
    return tools.possible(event | {"tool_response": {"stdout": output}})


@fuzz.examples(200)
@given(shell=st.sampled_from(["Bash", "PowerShell"]), command=COMMANDS, output=OUTPUTS)
def test_any_command_can_be_searched_for_what_it_may_have_shown(folder, shell, command, output):
    kinds = {pointer.kind for pointer in possible(folder, shell, command, output)}
    assert kinds <= {inbox.POSSIBLE, inbox.MORE.kind}


def test_what_a_powershell_command_may_have_shown(folder):
    (named,) = possible(folder, "PowerShell", "Import-Csv d\\b.py")
    assert named.path == str(folder / "d/b.py")
    assert possible(folder, "PowerShell", "Get-ChildItem d | Get-Content") == [inbox.MORE]
    assert possible(folder, "PowerShell", "Get-ChildItem d") == []


@fuzz.examples(100)
@given(path=WORDS, output=OUTPUTS)
def test_any_grep_output_gives_only_sound_pointers(folder, path, output):
    assert_sound(folder, shown(folder, "Grep", {"path": path}, {"content": output}))


@fuzz.examples(100)
@given(number=st.integers(1, inbox.MAX_LINE - 1), text=WORDS.filter(lambda text: "\n" not in text))
def test_a_match_keeps_its_number_whatever_its_text(folder, number, text):
    found = shown(folder, "Grep", {}, {"content": f"d/b.py:{number}:{text}"})
    assert found == [("grep", "d/b.py", number, number)]
