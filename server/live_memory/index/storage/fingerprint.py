"""A hash of all that shapes the index, so that one built by other code is never read as ours."""

import functools
import hashlib
import os
import re
import site
import unicodedata
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
# What they import counts too, so a new module or a change to one needs no entry here.
_SHAPING = ("index.storage.versions", "index.exact.occurrences", "repo.text", "repo.masking")
_IMPORT = re.compile(rb"from live_memory\.([\w.]+) import (\([^)]*\)|.*)")
_LIBRARIES = ("tree_sitter", "charset_normalizer")


@functools.cache
def fingerprint() -> str:
    """Takes a few milliseconds, once: a process keeps the code that it started with."""
    digest = hashlib.blake2b(digest_size=8)
    for source in sorted([*_modules(), *_PACKAGE.glob("index/parsing/queries/*.scm")]):
        digest.update(source.name.encode())
        digest.update(source.read_bytes().replace(b"\r\n", b"\n"))

    digest.update(" ".join(_libraries()).encode())
    digest.update(unicodedata.unidata_version.encode())  # it decides what a letter is
    return digest.hexdigest()


def _modules() -> set[Path]:
    found: set[Path] = set()
    waiting = list(_SHAPING)
    while waiting:
        base = _PACKAGE.joinpath(*waiting.pop().split("."))
        for source in (base.with_suffix(".py"), base / "__init__.py"):
            if source.is_file() and source not in found:
                found.add(source)
                waiting += _imported(source)
    return found


def _imported(source: Path) -> list[str]:
    """Every dotted name that may be a module of ours."""
    found = []
    for module, names in _IMPORT.findall(source.read_bytes()):
        found.append(module.decode())
        for name in re.findall(rb"\w+", names):
            found.append(f"{module.decode()}.{name.decode()}")
    return found


def _libraries() -> list[str]:
    """Names with versions, from the names of their folders. `importlib.metadata` is far slower."""
    found = set()
    for folder in [str(_PACKAGE.parent), *site.getsitepackages()]:  # where a worker finds them
        try:
            names = os.listdir(folder)
        except OSError:
            continue
        for name in map(str.lower, names):
            if name.startswith(_LIBRARIES) and name.endswith(".dist-info"):
                found.add(name)
    return sorted(found)
