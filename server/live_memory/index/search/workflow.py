"""How a project is built and tested, as far as its manifests say."""

import posixpath
import re
import sqlite3
from dataclasses import dataclass

from live_memory.index.parsing.kinds import Kind
from live_memory.index.storage.tables import chunk_ids

_TASK = r"build|test|tests|check|lint|typecheck|dev|start"
_MAX_DEPTH = 1  # a monorepo keeps its projects in `web/` and `server/`
_MAX_CHUNKS = 40  # of one manifest
_MAX_MANIFESTS = 12


@dataclass(frozen=True)
class _Rule:
    """The command applies if the manifest matches. `{}` stands for each text that was matched."""

    names: str
    command: str
    pattern: str = r"\A"


_RULES = (
    _Rule("makefile gnumakefile", "make {}", rf"^({_TASK}|all) *:(?!=)"),
    _Rule("justfile .justfile", "just {}", rf"^@?({_TASK})(?: [^:\n]*)?:(?!=)"),
    _Rule("taskfile.yml taskfile.yaml", "task {}", rf"^  ((?:\w+:)?(?:{_TASK})): *$"),
    _Rule("package.json", "RUNNER run {}", rf'"({_TASK})" *: *"'),
    _Rule("deno.json deno.jsonc", "deno task {}", rf'"({_TASK})" *: *"'),
    _Rule("composer.json", "composer {}", rf'"({_TASK})" *: *["\[]'),
    _Rule("pyproject.toml", "python -m build", r"^\[build-system\]"),
    _Rule("pyproject.toml setup.cfg tox.ini", "pytest", r"^\[(?:tool[.:])?pytest\b"),
    _Rule("pytest.ini conftest.py", "pytest"),
    _Rule("pyproject.toml tox.ini", "tox", r"^\[(?:tool\.)?tox\b"),
    _Rule("noxfile.py", "nox"),
    _Rule("manage.py", "python manage.py test"),
    _Rule("cargo.toml", "cargo build, cargo test"),
    _Rule("go.mod", "go build ./..., go test ./..."),
    _Rule("pom.xml", "mvn package, mvn test"),
    _Rule("build.gradle build.gradle.kts", "gradle build, gradle test"),
    _Rule("build.sbt", "sbt compile, sbt test"),
    _Rule("cmakelists.txt", "cmake -B build, cmake --build build"),
    _Rule("cmakelists.txt", "ctest", r"(?i)enable_testing|include\(ctest\)"),
    _Rule("meson.build", "meson setup build, meson test -C build"),
    _Rule("module.bazel", "bazel build //..., bazel test //..."),
    _Rule("rakefile", "rake"),
    _Rule(".rspec", "rspec"),
    _Rule("mix.exs", "mix compile, mix test"),
    _Rule("package.swift", "swift build, swift test"),
    _Rule("pubspec.yaml", "dart test", r"^  test:"),
    _Rule("pubspec.yaml", "flutter test", r"^  flutter_test:"),
    _Rule("phpunit.xml phpunit.xml.dist", "phpunit"),
    _Rule("global.json directory.build.props", "dotnet build, dotnet test"),
)
_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}


def commands(db: sqlite3.Connection) -> dict[str, list[str]]:
    """By the path of their manifest, the topmost first."""
    names = set(_RUNNERS)
    for rule in _RULES:
        names.update(rule.names.split())
    query = f"SELECT id, path, name, kind FROM files WHERE name IN ({','.join('?' * len(names))})"
    rows = [row for row in db.execute(query, list(names)) if row[1].count("/") <= _MAX_DEPTH]
    rows.sort(key=lambda row: (row[1].count("/"), row[1]))

    runners = {"": "npm"}
    for _, path, name, _ in rows:
        if name in _RUNNERS:
            runners[posixpath.dirname(path)] = _RUNNERS[name]

    found: dict[str, list[str]] = {}
    for file, path, name, kind in rows:
        if kind != Kind.BULK and len(found) < _MAX_MANIFESTS:
            runner = runners.get(posixpath.dirname(path), runners[""])
            if own := _commands_of(name, _text(db, file), runner):
                found[path] = own
    return found


def _text(db: sqlite3.Connection, file: int) -> str:
    query = f"SELECT text FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id LIMIT {_MAX_CHUNKS}"
    return "\n".join(text for (text,) in db.execute(query, chunk_ids(file)))


def _commands_of(name: str, text: str, runner: str) -> list[str]:
    found: list[str] = []
    for rule in _RULES:
        if name in rule.names.split():
            command = rule.command.replace("RUNNER", runner)
            found += map(command.format, re.findall(rule.pattern, text, re.MULTILINE))
    return list(dict.fromkeys(found))
