"""Runs an earlier release of the product, taken from this repository's history."""

import contextlib
import subprocess

from tests.support.sandbox import ROOT

FORMAT_1 = "21f5fab"


def unpack(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, f"The tests need the commit {commit}: git fetch --unshallow"
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@contextlib.contextmanager
def running(box, release):
    """The sandbox's commands and hooks are the release's meanwhile."""
    box.plugin = release
    try:
        yield
    finally:
        box.plugin = ROOT
