"""Runs an earlier release of the product, taken from this repository's history."""

import contextlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from live_memory.boot.launcher import environment
from tests.run import release_folder
from tests.support.sandbox import ROOT


@dataclass(frozen=True)
class Release:
    plugin: Path
    python: str


def unpack(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return Release(folder, environment.python_in(str(release_folder(commit))))


@contextlib.contextmanager
def running(box, release):
    """The sandbox's commands and hooks are the release's meanwhile."""
    box.plugin = release.plugin
    box.set(python=release.python)
    try:
        yield
    finally:
        box.plugin = ROOT
        box.set(python=sys.executable)
