"""Builds the private environment with uv. Runs detached, under a lock, and marks the result only when whole."""

from __future__ import annotations

import os
import shutil
import sys

from live_memory.boot import home, processes, scope
from live_memory.boot.home import Problem
from live_memory.boot.launcher import environment

UV_REQUIREMENTS = os.path.join(processes.SOURCE_DIR, "requirements-uv.txt")
# Every pinned package has wheels for these. uv finds such an interpreter, or downloads one.
PYTHON_RANGE = ">=3.11,<3.16"
STEP_TIMEOUT_S = 900
UV_HOME = "https://docs.astral.sh/uv/"


class Builder:
    def __init__(self, lock: int) -> None:
        self._lock = lock
        unwanted = ("PYTHON", "VIRTUAL_ENV", "CONDA_", "UV_PROJECT", "ANTHROPIC_", "LIVE_MEMORY_")
        self._env = {
            name: value for name, value in os.environ.items() if not name.startswith(unwanted)
        }
        # Company networks often bring their own certificates, which pip and browsers already honour.
        self._env.setdefault("UV_SYSTEM_CERTS", "1")

    def build(self, folder: str, requirements: str) -> None:
        uv = self.find_uv()
        self._follow_pip_index()
        own = [os.path.realpath(sys.executable)] if sys.version_info[:2] >= (3, 11) else []
        candidates = own if own and sys.version_info[:2] < (3, 16) else [*own, PYTHON_RANGE]
        for candidate in candidates:
            shutil.rmtree(folder, ignore_errors=True)
            try:
                self._install(uv, candidate, folder, requirements)
                break
            except Problem:
                if candidate == candidates[-1]:
                    raise
        home.write_private(os.path.join(folder, "ready"), "")

    def find_uv(self) -> str:
        target = home.data_path("uv")
        fetched = os.path.join(target, "bin", "uv.exe" if sys.platform == "win32" else "uv")
        for uv in (
            scope.find_program("uv", scope.checkout_root(scope.project_dir()), self._env),
            fetched,
        ):
            if uv and self._works(uv, "--version"):
                return uv
        scratch = f"{target}.pip"
        try:
            pip = self._find_pip(scratch)
            shutil.rmtree(target, ignore_errors=True)
            options = [
                "--require-hashes",
                "--only-binary",
                ":all:",
                "--retries",
                "2",
                "--target",
                target,
            ]
            self._run(
                f"pip could not fetch uv. Check the network, or install uv: {UV_HOME}",
                *pip,
                "install",
                *options,
                "-r",
                UV_REQUIREMENTS,
            )
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        return fetched

    def _install(self, uv: str, interpreter: str, folder: str, requirements: str) -> None:
        advice = "It needs Python 3.11 or later, and uv could not get one. Install it with your package manager."
        self._run(advice, uv, "venv", "--no-project", "--python", interpreter, folder)
        python = environment.python_in(folder)
        advice = "uv could not install the packages. Check the network, HTTPS_PROXY and UV_DEFAULT_INDEX."
        options = ["--require-hashes", "--only-binary", ":all:", "--python", python]
        self._run(advice, uv, "pip", "install", *options, "-r", requirements)
        # Also compiles the slowest imports now, rather than during the first question.
        check = "import sqlite3, mcp.server, genai_prices.data\n"
        check += "sqlite3.connect(':memory:').execute('CREATE VIRTUAL TABLE t USING fts5(a)')"
        self._run(
            "The new environment does not work; it needs SQLite with FTS5.",
            python,
            "-I",
            "-c",
            check,
        )

    def _find_pip(self, scratch: str) -> list[str]:
        if self._works(sys.executable, "-m", "pip", "--version"):
            return [sys.executable, "-m", "pip"]
        if self._works(sys.executable, "-m", "venv", "--clear", scratch):
            return [environment.python_in(scratch), "-m", "pip"]
        raise Problem(
            f"This system has neither uv nor pip. Install uv ({UV_HOME}), or on Debian `python3-pip`."
        )

    def _follow_pip_index(self) -> None:
        """uv does not read pip's configuration, which is where a company's mirror usually is."""
        if not {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} & set(self._env):
            index = self._env.get("PIP_INDEX_URL") or self._works(
                sys.executable, "-m", "pip", "config", "get", "global.index-url"
            )
            if "://" in index:
                self._env["UV_DEFAULT_INDEX"] = index.strip()

    def _works(self, *command: str) -> str:
        try:
            return self._run("", *command) or "yes"
        except Problem:
            return ""

    def _run(self, advice: str, *command: str) -> str:
        # A step that outlives a killed builder keeps the lock, so the next builder waits for it.
        inherited = () if sys.platform == "win32" else (self._lock,)
        done = processes.run(
            command, STEP_TIMEOUT_S, home.data_dir(), self._env, inherited=inherited
        )
        if done.status != 0:
            raise Problem(f"{advice}\n{done.errors[-800:]}\n")
        return done.output.decode(errors="replace")


def main() -> int:
    """Install if need be. Any arguments name a module of ours, and its arguments, to start afterwards."""
    folder = environment.location()
    home.private_dir(os.path.dirname(folder))
    lock = processes.lock(home.data_path("envs", "lock"))
    assert lock is not None
    try:
        if not environment.installed_python():
            Builder(lock).build(folder, environment.REQUIREMENTS)
            home.write_private(f"{folder}.error", "")
    except (Problem, OSError) as error:
        home.write_private(f"{folder}.error", str(error))
        return 1
    finally:
        os.close(lock)
    if sys.argv[1:]:
        processes.detach(processes.command(environment.ensure(0), *sys.argv[1:]))
    return 0
