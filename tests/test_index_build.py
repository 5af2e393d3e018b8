"""Building the index: bad files, locks, and two versions of the code at once."""

import contextlib
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from live_memory.boot import processes
from live_memory.index import checkout_index
from live_memory.index.checkout_index import Coverage
from live_memory.index.exact import references
from live_memory.index.exact.grep import Pattern, grep
from live_memory.index.parsing.chunks import chunk
from live_memory.index.storage import location, workers
from live_memory.index.storage.tables import FILE_SHIFT
from live_memory.repo import masking
from tests.support.local import Local
from tests.support.sandbox import ROOT, copy_plugin
from tests.support.shared_index import opened, update, updated

MASKING = Path(masking.__file__).relative_to(ROOT / "server/live_memory")
HEREDOCS = "x = <<HEREDOC\n" + "#{<<HEREDOC}\n" * 100
# Appended to a copy of chunks.py: a parser that fails on one file, and logs each attempt.
FAILING_PARSER = """

def chunk(path, lines, parse=chunk):
    import ctypes, os, re
    if path == "bad.py":
        with open({log!r}, "a") as log:
            print("tried", file=log)
        {failure}
    return parse(path, lines)
"""


def changed_plugin(box, name, module, addition):
    plugin = copy_plugin(box.folder / name)
    with open(plugin / "server" / "live_memory" / module, "a") as source:
        source.write(addition)
    return plugin


def search(box, query):
    results = json.loads(box.cli("search", query, "--json").stdout)["results"]
    return list(dict.fromkeys(result["path"] for result in results))


def index_files(box):
    return {path.name: path for path in box.data.glob("repositories/*/index*.db")}


@contextlib.contextmanager
def write_lock(box):
    with contextlib.closing(sqlite3.connect(index_files(box)["index.db"])) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def test_a_file_that_crashes_its_grammar_is_still_found(box):
    box.write("a.rb", HEREDOCS + "needle\n")
    assert "|needle" in Local(box).ask("needle").text


@pytest.mark.parametrize(
    "failure",
    ["ctypes.string_at(0)", "re.match('(a+)+b', 'a' * 99)", "raise RecursionError"],
    ids=["crash", "hang", "error"],
)
def test_a_failing_parser_costs_one_file_and_is_not_tried_again(box, failure):
    log = box.folder / "attempts"
    addition = FAILING_PARSER.format(log=str(log), failure=failure)
    box.plugin = changed_plugin(box, "failing", "index/parsing/chunks.py", addition)
    with open(box.plugin / "server/live_memory/index/storage/workers.py", "a") as worker:
        worker.write("CPU_LIMIT_S = 1\n")
    box.write("bad.py", "needle = 1\n")

    said = box.cli("index").stdout
    assert "4 files indexed" in said
    assert said.count("The parser failed") == said.count("failed on bad.py") == 1

    attempts = log.read_text()
    (box.repo / "bad.py").touch()
    assert "1|needle = 1" in box.cli("ask", "needle", "--timeout", "120").stdout
    assert log.read_text() == attempts


def test_no_parser_runs_in_the_asking_process(box):
    box.tool_used("Read", {"file_path": str(box.repo / "src/auth.py")})
    code = """import sys
from live_memory.cli import main
sys.argv[1:] = ["ask", "check_password"]
main()
print([name for name in sys.modules if name.startswith("tree_sitter")])"""
    box.env["PYTHONPATH"] = str(box.plugin / "server")
    said = box.run(sys.executable, "-c", code).stdout
    assert "def check_password" in said
    assert said.endswith("[]\n")


def test_workers_that_were_killed_cost_no_file_its_symbols(box):
    update(box)
    for worker in workers._idle:
        worker._process.kill()

    box.write("new.py", "def fresh():\n    pass\n")
    with updated(box) as index:
        assert index.unparsed() == []
        assert len(references.definitions(index, "fresh")) == 1


def test_a_worker_that_cannot_start_names_the_cause_and_blames_no_file(box):
    working = box.plugin
    broken = "\n\ndef main():\n    raise OSError('no room to start')\n"
    box.plugin = changed_plugin(box, "broken", "index/storage/workers.py", broken)
    assert "did not start: OSError: no room to start" in box.fails("index")

    box.plugin = working
    assert "failed" not in box.cli("index").stdout


def test_chunks_are_the_same_before_and_after_indexing(box):
    body = "".join(f"        step({number})\n" for number in range(120))
    box.write("long.py", f"LIMIT = 1\n\n\nclass Job:\n    def run(self):\n{body}")

    with opened(box) as (index, checkout):
        source = checkout.read("long.py")
        assert index.chunks(source) == chunk(source.path, source.lines)
        assert index.count() == 0
    with updated(box) as index:
        assert index.chunks(source) == chunk(source.path, source.lines)


def test_the_builder_gives_the_same_index_as_a_question(box, monkeypatch):
    query = f"""SELECT path, start, end, symbol, text
        FROM chunks JOIN files ON files.id = chunks.id >> {FILE_SHIFT} ORDER BY path, start"""
    with updated(box) as index:
        inline = index.rows(query)
        location.remove_index(index.root)

    monkeypatch.setattr(checkout_index, "INLINE_FILES", -1)
    with updated(box) as index:
        assert index.rows(query) == inline != []


def test_a_dump_is_indexed_thinly_and_can_still_be_searched(box):
    row = "INSERT INTO invoices VALUES ({0}, 'late fee for order {0}', 2);\n"
    dump = box.write("dump.sql", "".join(map(row.format, range(6000))) + "-- needle\n")
    box.write("fees.py", "def add_late_fee(invoice):\n    invoice.total += 2\n")
    assert search(box, "How is the late fee added to an invoice?")[0] == "fees.py"
    assert search(box, "needle") == ["dump.sql"]

    matching = "SELECT count(*) FROM chunk_terms WHERE chunk_terms MATCH 'insert'"
    with updated(box) as index:
        assert index.rows(matching) == [(1,)]
        assert len(references.uses(index, "invoices")) == 6000
        assert [match.line for match in grep(index, Pattern("order 5999"))] == [6000]

    box.write(".gitignore", dump.name)
    with opened(box):
        assert b"insert" not in index_files(box)["index.db"].read_bytes()


def test_a_question_during_another_build_gets_its_likeliest_files(box, monkeypatch):
    monkeypatch.setattr(checkout_index, "INLINE_FILES", 5)
    update(box)
    for number in range(30):
        box.write(f"pages/{number}.txt", f"page {number}\n")

    with opened(box) as (index, checkout):
        builder = processes.lock(f"{index.path}.build-{index.checkout_id:x}")
        assert not index.build(checkout)
        coverage = index.catch_up(checkout, "What is in 7.txt?", time.monotonic() + 2)
        os.close(builder)
        assert str(coverage) == "index still building: 4 of 33 files covered"
        assert index.catch_up(checkout, "", time.monotonic() + 120) == Coverage(33, 0)


def test_a_locked_index_is_named_and_shows_no_refused_file(box):
    update(box)
    box.write("new.py", "needle = 1\n")
    box.write(".livememoryignore", "src/billing.py\n")

    with write_lock(box), opened(box) as (index, checkout):
        assert references.definitions(index, "charge_card") == []
        # It would run into the test's own time limit if it waited for the lock.
        coverage = index.catch_up(checkout, "needle", time.monotonic() + 3600)
        assert coverage == Coverage(indexed=2, pending=2, locked=True)
        assert index.is_locked()
        assert len(index.chunks(checkout.read("new.py"))) == 1

    with updated(box) as index:
        assert not index.is_locked()
        assert b"charge_card" not in box.stored_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE chunks SET text = text || CAST(x'fffe' AS TEXT)",
        "UPDATE present SET path = path || CAST(x'fffe' AS TEXT)",
        "UPDATE versions SET kind = 'sourcX'",
    ],
)
def test_a_bad_row_is_rebuilt_and_reported(box, damage):
    local = Local(box)
    with updated(box) as index:
        index.run(damage)

    assert "def check_password" in local.ask("check_password").text
    assert "damaged" in local.stats().problems[0]


def test_a_move_that_was_seen_under_a_lock_is_still_erased(box):
    update(box)
    (box.repo / "src/billing.py").rename(box.repo / ".env")

    with contextlib.ExitStack() as session:
        with write_lock(box):
            index, checkout = session.enter_context(opened(box))
        index.catch_up(checkout, "", time.monotonic() + 120)

    with opened(box):
        assert b"charge_card" not in box.stored_bytes()


def test_coverage_reads_plainly():
    assert str(Coverage(1, 0)) == "1 file indexed"
    assert str(Coverage(1200, 0, 9, 9)) == "1,200 files indexed"
    assert str(Coverage(12, 0, 3, 9)) == "12 files indexed, 3 of 9 searchable by meaning"


@pytest.mark.parametrize(
    ("changed", "matters"),
    [
        ("index/terms.py", True),
        ("index/parsing/syntax.py", True),
        ("index/parsing/queries/python.scm", True),
        (MASKING, True),
        ("core/credentials.py", True),
        ("core/decoding.py", True),
        ("index/search/retrieve.py", False),
        ("workspace.py", False),
    ],
)
def test_the_fingerprint_follows_what_shapes_the_index(box, changed, matters):
    plugin = changed_plugin(box, "changed", changed, "\n\n")
    code = f"import {location.__name__} as module; print(module.fingerprint())"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=plugin / "server", env=box.env, capture_output=True
    )
    assert done.returncode == 0
    assert (done.stdout.decode().strip() != location.fingerprint()) == matters


def test_the_fingerprint_covers_all_that_its_modules_import():
    package = ROOT / "server/live_memory"
    covered = {path for pattern in location.SHAPING for path in package.glob(pattern)}
    imported = set()
    for path in covered:
        for module, name in re.findall(r"from live_memory\.(\S+) import (\w*)", path.read_text()):
            base = package / module.replace(".", "/")
            imported |= {base.with_suffix(".py"), base / f"{name}.py"}
    assert package / "index/terms.py" in imported
    assert set(filter(Path.is_file, imported)) <= covered


def test_text_that_was_masked_less_goes_with_the_update(box):
    masks_more = "\n\ndef mask(text, *more, mask=mask):\n    return mask(text, *more)"
    masks_more += ".replace('on Tuesdays', 'soon')\n"
    old = box.plugin
    new = changed_plugin(box, "new", MASKING, masks_more)

    for _ in range(2):  # a session from before the update may still be open
        box.plugin = old
        assert search(box, "Tuesdays") == ["README.md"]
        assert b"Tuesdays" in box.stored_bytes()

        box.plugin = new
        box.cli("stats")
        assert b"Tuesdays" not in box.stored_bytes()
        assert search(box, "rollout") == ["README.md"]


def test_every_index_file_of_a_release_goes(box):
    update(box)
    folder = index_files(box)["index.db"].parent
    (folder / "index.db.fingerprint").unlink()
    for name in ("index.db", "index.db.damaged", "index-0123abcd.db", "index-0123abcd.db-wal"):
        (folder / name).write_text("masked less")
    assert b"masked less" in box.stored_bytes()

    update(box)
    assert b"masked less" not in box.stored_bytes()
