"""Old content is never presented as current, with no hook event at all."""

import os
import re
import tempfile

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from tests.conftest import AUTH
from tests.support.api import Say, ScriptedAPI
from tests.support.local import Local
from tests.support.sandbox import Sandbox

QUESTION = "What is SESSION_TTL?"


def unmarked(prompt):
    """The code, answers and facts in a prompt that no later notice retracts, read as the model would read them."""
    live, path = [], None
    for line in prompt.split("\n"):
        if heading := re.match(r"\[(?:code|edited)\] (.*)", line):
            path = heading[1]
        elif numbered := re.match(r"(\d+)\|(.*)", line):
            live.append((path, int(numbered[1]), numbered[2]))
        elif note := re.match(r"\[((?:earlier answer|fact) \d+)\] (.*)", line):
            path = note[1]
            live.append((path, 0, note[2]))
        elif line.startswith("A: "):
            live.append((path, 0, line))
        elif gone := re.match(r"\[deleted\] (\S+)|\[superseded\] (.*) above is out of date", line):
            live = [entry for entry in live if entry[0] != (gone[1] or gone[2])]
        elif line.startswith("[superseded]"):
            for name, start, end in re.findall(r"(\S+):(\d+)(?:-(\d+))?", line):
                live = [
                    e for e in live if e[0] != name or not int(start) <= e[1] <= int(end or start)
                ]
    return "\n".join(text for _, _, text in live)


def keep_size_and_mtime(box):
    path = box.repo / "src/auth.py"
    before = path.stat()
    with path.open("r+") as file:
        file.write(AUTH.replace("3600", "7200"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def on_a_branch(box, *then):
    box.git("checkout", "-q", "-b", "other")
    box.write("src/auth.py", AUTH.replace("3600", "7200"))
    box.commit()
    box.git("checkout", "-q", "main")
    box.commit("Diverge")
    box.git(*then)


CHANGES = {
    "editor save": lambda box: box.write("t", AUTH.replace("3600", "7200")).replace(
        box.repo / "src/auth.py"
    ),
    "sed -i": lambda box: (
        box.run("sed", "-i.tmp", "s/3600/7200/", "src/auth.py") and box.run("rm", "src/auth.py.tmp")
    ),
    "same size and mtime": keep_size_and_mtime,
    "checkout": lambda box: on_a_branch(box, "checkout", "-q", "other"),
    "rebase": lambda box: on_a_branch(box, "rebase", "-q", "other"),
}


@pytest.fixture
def knowing(local, api):
    local.saw("src/auth.py")
    api.say("It is 3600 (src/auth.py:3).", "Again src/auth.py:3.")
    assert "3600" in unmarked(local.prompt(QUESTION))
    return local


@pytest.mark.parametrize("change", CHANGES)
def test_the_next_answer_reflects_an_outside_change(knowing, api, change):
    CHANGES[change](knowing.box)
    answer = knowing.ask(QUESTION)
    current = unmarked(api.calls[-1].text)
    assert "7200" in current and "3600" not in current and "def check_password" in current
    assert "3|SESSION_TTL = 7200" in answer.text and knowing.stats().changed_files == 1


def test_a_rename_and_a_delete(knowing, api):
    knowing.box.git("mv", "src/auth.py", "src/login.py")
    assert knowing.ask(QUESTION).unverified == ["src/auth.py:3"]
    assert (
        "[deleted] src/auth.py" in api.calls[-1].text
        and "[code] src/login.py" in api.calls[-1].text
    )
    (knowing.box.repo / "src/login.py").unlink()
    assert "3600" not in unmarked(knowing.prompt(QUESTION))


def test_an_answer_that_something_is_absent_goes_stale_with_any_change(local, api):
    api.say("Nothing calls `charge_card` (src/billing.py:4).", "Fine.")
    local.ask("What calls charge_card?")
    assert "Nothing calls" in unmarked(local.prompt("Sure?"))
    local.box.write("checkout.py", "charge_card(user, 1)\n")
    assert "Nothing calls" not in unmarked(local.prompt("Sure?"))


def test_a_definition_that_only_grew_is_superseded(knowing):
    knowing.box.write("src/billing.py", "def pay(x):\n    x += 1\n")
    knowing.saw("src/billing.py")
    knowing.ask(QUESTION)
    knowing.box.write("src/billing.py", "def pay(x):\n    x += 1\n    refund(x)\n")
    assert "[superseded] src/billing.py:1-2" in knowing.prompt(QUESTION)


@pytest.mark.parametrize("said", ["It is 3600 (src/auth.py:3).", "It is 3600."])
def test_a_change_during_the_ask_is_flagged_and_not_kept_as_current(local, api, said):
    api.script = lambda call: (
        local.box.write("src/auth.py", AUTH.replace("3600", "7200")) and Say(said)
    )
    answer = local.ask(QUESTION)
    assert "Changed on disk while this was answered" in answer.text and not answer.citations
    assert "3600" not in unmarked(local.prompt(QUESTION))


class Repository(RuleBasedStateMachine):
    """Each function returns a value that is never used twice, so any old value that is served can be told."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.api = ScriptedAPI(self.model).__enter__()
        self.box = Sandbox(self.folder.name, self.api).use("openai")
        self.box.set(max_context_tokens=6000)
        self.local, self.serial, self.during = Local(self.box), 1000, None
        for number in range(3):
            self.box.write(f"f{number}.py", "".join(self.function() for _ in range(8)))
        self.box.commit()

    def teardown(self):
        self.api.__exit__()
        self.folder.cleanup()

    def function(self):
        self.serial += 1
        padding = "    # some words, so that the window fills and compacts"
        return f"def get_{self.serial}():\n{padding}\n    return {self.value()}\n\n\n"

    def value(self):
        self.serial += 1
        return f"V{self.serial}"

    def files(self):
        return sorted(self.box.repo.glob("*.py"))

    def pick(self, number):
        return self.files()[number % len(self.files())]

    def on_disk(self):
        return {value for path in self.files() for value in re.findall(r"V\d+", path.read_text())}

    def model(self, call):
        """Repeats the last values that it was shown, with their places."""
        claims, path = [], None
        for line in call.text.split("\n"):
            path = line.partition("] ")[2] if line.startswith(("[code]", "[edited]")) else path
            if found := re.match(r"(\d+)\|.*(V\d+)", line):
                claims.append(f"{found[2]} is at {path}:{found[1]}")
        if self.during and not call.from_summarizer:
            self.edit(*self.during)
            self.during = None
        return Say(
            "\n".join(claims[-4:])
            if call.from_summarizer
            else claims[-1]
            if claims
            else "not found"
        )

    @rule(file=st.integers(0, 9), which=st.integers(0, 9), keep_mtime=st.booleans())
    def edit(self, file, which, keep_mtime=False):
        path = self.pick(file)
        before, text = path.stat(), path.read_text()
        values = re.findall(r"V\d+", text)
        path.write_text(text.replace(values[which % len(values)], self.value()))
        if keep_mtime:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    @rule(file=st.integers(0, 9))
    def shift(self, file):
        self.pick(file).write_text(self.function() + self.pick(file).read_text())

    @rule(file=st.integers(0, 9))
    def rename(self, file):
        self.pick(file).rename(self.box.repo / f"r{self.value()[1:]}.py")

    @precondition(lambda self: len(self.files()) > 1)
    @rule(file=st.integers(0, 9))
    def delete(self, file):
        self.pick(file).unlink()

    @rule()
    def reset(self):
        self.box.git("checkout", "-q", "--", ".")

    @rule(
        file=st.integers(0, 9),
        read=st.booleans(),
        during=st.none() | st.tuples(st.integers(0, 9), st.integers(0, 9)),
    )
    def ask(self, file, read, during):
        path = self.pick(file)
        if read:
            self.local.saw(path.name)
        name, value = re.search(r"(get_\d+).*?(V\d+)", path.read_text(), re.DOTALL).groups()
        before, asked, self.during = self.on_disk(), len(self.api.calls), during
        answer = self.local.ask(f"What does {name} return?")
        served = set(re.findall(r"V\d+", unmarked(self.api.calls[asked].text)))
        assert value in served and served <= before
        assert set(re.findall(r"\|.*(V\d+)", answer.text)) <= self.on_disk()

    @rule(file=st.integers(0, 9))
    def read_and_ask(self, file):
        self.ask(file, True, None)


def test_no_sequence_of_changes_is_served_as_current():
    quick = settings(
        max_examples=12, stateful_step_count=30, derandomize=True, deadline=None, database=None
    )
    run_state_machine_as_test(
        Repository, settings=settings(quick, suppress_health_check=list(HealthCheck))
    )
