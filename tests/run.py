"""The test command: installs the pinned packages and the pinned Claude Code client into .cache/, then runs pytest.

Needs only python3, git and npm. Arguments go to pytest; --install-only stops before it.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Outside the checkout, because installing the plugin by path copies the whole folder.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "live-memory-tests"
CLIENT_VERSION = "2.1.358"
sys.path.insert(0, str(ROOT / "server"))

from live_memory.boot import processes  # noqa: E402
from live_memory.boot.launcher import environment, install  # noqa: E402


def install_packages():
    folder, pins = CACHE / "venv", ROOT / "tests" / "requirements.txt"
    installed = folder / "installed.txt"
    python = environment.python_in(str(folder))
    if not (
        installed.exists() and installed.read_text() == pins.read_text() and os.path.exists(python)
    ):
        print("Installing the Python packages...", flush=True)
        os.environ["LIVE_MEMORY_DATA_DIR"] = str(CACHE)
        install.Builder(processes.lock(str(CACHE / "lock"))).build(str(folder), str(pins))
        del os.environ["LIVE_MEMORY_DATA_DIR"]
        shutil.copy(pins, installed)
    return python


def install_client():
    folder = CACHE / "client"
    installed = folder / f"installed-{CLIENT_VERSION}"
    if not installed.exists():
        print("Installing Claude Code for the end-to-end tests...", flush=True)
        npm = shutil.which("npm") or sys.exit(
            "The tests need npm, to install the Claude Code client."
        )
        package = f"@anthropic-ai/claude-code@{CLIENT_VERSION}"
        folder.mkdir(exist_ok=True)
        subprocess.run([npm, "install", "--silent", "--prefix", str(folder), package], check=True)
        # Newer versions of npm may hold back the step that puts the binary in place.
        subprocess.run(
            ["node", "install.cjs"],
            cwd=folder / "node_modules/@anthropic-ai/claude-code",
            check=True,
        )
        installed.touch()


if __name__ == "__main__":
    CACHE.mkdir(parents=True, exist_ok=True)
    interpreter = install_packages()
    install_client()
    if sys.argv[1:] != ["--install-only"]:
        sys.exit(
            subprocess.call(
                [interpreter, "-m", "pytest", "-q", "-n", "auto", *sys.argv[1:]], cwd=ROOT
            )
        )
