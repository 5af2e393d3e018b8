"""The index's tables, ranking, exact searches and repository map, on real SQLite."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from live_memory.index import tables
from live_memory.index.kinds import Kind, kind_of
from live_memory.index.overview import overview
from live_memory.index.rank import grep, mentions, named_files, search
from live_memory.index.terms import TOKENIZER, match_query, terms


def add(db: sqlite3.Connection, files: dict[str, str]) -> None:
    for path, text in files.items():
        tables.put(db, path, "stamp", "digest", tables.prepare(path, text.split("\n")))


def function(name: str, body: str = "pass") -> str:
    return f"def {name}():\n    {body}\n\n"


def methods(owner: str, **bodies: str) -> str:
    padding = "        pass\n" * 6
    members = "".join(
        f"    def {name}(self):\n        {body}\n{padding}\n" for name, body in bodies.items()
    )
    return f'class {owner}:\n    """Doc."""\n\n{members}'


@pytest.fixture
def empty() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(tables.SCHEMA)
        yield db


@pytest.fixture
def db(empty: sqlite3.Connection) -> sqlite3.Connection:
    """An index with enough unrelated text for BM25 to tell rare words from common ones."""
    add(
        empty,
        {f"filler/f{n}.py": function(f"filler{n}") + function(f"padding{n}") for n in range(30)},
    )
    return empty


def paths(
    db: sqlite3.Connection, question: str, limit: int = 60, recent: tuple[str, ...] = ()
) -> list[str]:
    return list(dict.fromkeys(hit.path for hit in search(db, question, limit, recent)))


def symbols(db: sqlite3.Connection, question: str, limit: int = 60) -> list[str]:
    return [hit.symbol for hit in search(db, question, limit)]


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("parseHTTPResponse", "http response"),
        ("get_user_id", "getUserId"),
        ("validates", "validation"),
        ("检查用户权限", "权限"),
        ("检查用户权限", "在哪里检查权限？"),
        ("给文件加锁", "锁"),
        ("调用parse函数", "parse"),
        ("ユーザー認証を行う", "ユーザー"),
        ("사용자의 권한을 확인", "권한"),
        ("ตรวจสอบสิทธิ์ผู้ใช้", "สิทธิ์"),
        ("Проверка прав Пользователя", "пользователь"),
        ("Résumé Größe", "resume"),
        ("Größe", "GRÖSSE"),
        ("उपयोगकर्ता अनुमति", "अनुमति"),
    ],
)
def test_text_is_found_by_the_question(db: sqlite3.Connection, text: str, question: str) -> None:
    add(db, {"a.py": f"# {text}"})
    assert paths(db, question) == ["a.py"]
    db.execute(f"CREATE VIRTUAL TABLE answers USING fts5(body, tokenize='{TOKENIZER}')")
    db.executemany("INSERT INTO answers VALUES (?)", [(terms(text),), (terms("unrelated 其他"),)])
    assert db.execute(
        "SELECT rowid FROM answers WHERE answers MATCH ?", (match_query(question),)
    ).fetchall() == [(1,)]


@pytest.mark.parametrize(
    "question",
    [
        '"',
        "a AND NOT (b",
        "name: x*",
        "NEAR(a b) ^c -d",
        "{body}:'",
        "\x00x",
        "x\ud800.py",
        "_",
        "",
        "%s ?",
    ],
)
def test_punctuation_is_plain_text(db: sqlite3.Connection, question: str) -> None:
    assert search(db, question) == []
    assert not mentions(db, question)
    assert not list(grep(db, question))


def test_function_words_count_only_when_alone() -> None:
    assert match_query("Where is the cache?") == '"cache"'
    assert match_query("with") == '"with"'
    assert match_query("?!") == ""


def test_an_empty_index_answers_nothing(empty: sqlite3.Connection) -> None:
    assert search(empty, "where is `main` in app.py?") == []
    assert overview(empty, 600) == ("", [])


def test_put_replaces_and_remove_forgets(db: sqlite3.Connection) -> None:
    add(db, {"a.py": function("old_name")})
    add(db, {"a.py": function("fresh")})
    assert (paths(db, "old_name"), paths(db, "fresh")) == ([], ["a.py"])
    tables.put(db, "a.py", "stamp", "", None, "too large")
    assert paths(db, "fresh in a.py") == []
    assert db.execute("SELECT skipped FROM files WHERE path = 'a.py'").fetchall() == [
        ("too large",)
    ]
    tables.remove(db, "a.py")
    tables.remove(db, "a.py")
    assert not mentions(db, "a.py")


def test_scrub_leaves_no_trace_on_disk(tmp_path: Path) -> None:
    with closing(sqlite3.connect(tmp_path / "index")) as db:
        db.executescript(f"PRAGMA secure_delete = ON; {tables.SCHEMA}")
        add(
            db,
            {
                "kept.py": function("kept"),
                "qqzzpath/a.py": methods("Qqzzclass", qqzzname="qqzzbody 权限", b="1"),
            },
        )
        db.commit()
        assert b"qqzz" in (tmp_path / "index").read_bytes()
        tables.remove(db, "qqzzpath/a.py")
        tables.scrub(db)
        db.commit()
        assert paths(db, "kept") == ["kept.py"]
    left = (tmp_path / "index").read_bytes().lower()
    assert b"qqzz" not in left
    assert "权限".encode() not in left


@pytest.mark.parametrize(
    ("kind", "examples"),
    [
        (
            Kind.SOURCE,
            "src/a.py latest.go contest.rb src/main/java/com/example/A.java i18n/format.ts run.sh",
        ),
        (Kind.TEST, "tests/a.py a_test.go a.spec.ts CartTest.java pkg/test_a.py"),
        (Kind.EXAMPLE, "examples/a.py benches/a.rs docs/conf.py"),
        (Kind.DOCS, "README docs/a.txt a.md"),
        (Kind.CONFIG, "pyproject.toml Dockerfile requirements.txt"),
        (
            Kind.BULK,
            "uv.lock package-lock.json vendor/a.go a.min.js locale/de/a.po locales/fr.ts a.pb.go",
        ),
    ],
)
def test_kinds(kind: Kind, examples: str) -> None:
    assert {path: kind_of(path, ["text"]) for path in examples.split()} == dict.fromkeys(
        examples.split(), kind
    )


def test_source_outranks_tests_and_bulk_comes_last(db: sqlite3.Connection) -> None:
    code = function("work", "refund(invoice)")
    add(
        db,
        {
            "a/gen.py": f"# Code generated by x. DO NOT EDIT.\n\n{code}",
            "a/tests/x.py": code,
            "z/x.py": code,
        },
    )
    assert paths(db, "refund an invoice") == ["z/x.py", "a/tests/x.py", "a/gen.py"]


def test_documents_and_configuration_win_when_asked_for(db: sqlite3.Connection) -> None:
    files = {
        "ship.py": function("work", "deploy(release, staging)"),
        "notes.md": "# Shipping\nDeploy a release to staging.\n# Style\nPrefer short sentences.",
        ".github/ship.yml": "run: deploy release staging",
    }
    add(db, files)
    assert paths(db, "deploy a release to staging")[0] == "ship.py"
    assert paths(db, "what do the docs say on deploying a release to staging?")[0] == "notes.md"
    assert paths(db, "which CI job deploys a release to staging?")[0] == ".github/ship.yml"
    assert symbols(db, "are short sentences preferred?")[0] == "Style"


def test_the_best_matching_document_is_not_crowded_out_by_source(db: sqlite3.Connection) -> None:
    add(db, {f"m{n}.py": function("work", "commit(message, a, b, c)") for n in range(15)})
    add(db, {"notes.md": "Keep a commit message short."})
    assert "notes.md" in paths(db, "commit message", limit=10)[1:]


def test_a_file_is_found_by_its_name_and_its_abbreviation(db: sqlite3.Connection) -> None:
    code = function("work", "load(configuration)")
    add(db, {"a.py": code, "config.py": code, "billing/ledger.py": function("other")})
    assert paths(db, "configuration loading")[0] == "config.py"
    assert paths(db, "the billing ledger") == ["billing/ledger.py"]


def test_one_large_file_does_not_fill_the_results(db: sqlite3.Connection) -> None:
    add(
        db,
        {
            "a.py": "".join(function(f"f{n}", "refund()") for n in range(100)),
            "b.py": function("g", "refund()"),
        },
    )
    assert paths(db, "how refunds happen") == ["a.py", "b.py"]


def test_recent_files_rank_higher_but_must_match(db: sqlite3.Connection) -> None:
    add(db, dict.fromkeys(["a.py", "b.py", "c.py"], function("work", "refund()")))
    assert paths(db, "how refunds happen") == ["a.py", "b.py", "c.py"]
    recent = ("c.py", "gone.py", "filler/f1.py", "b.py")
    assert paths(db, "how refunds happen", recent=recent) == ["c.py", "b.py", "a.py"]


def test_a_named_symbol_comes_first_wherever_it_is(db: sqlite3.Connection) -> None:
    add(db, {f"use{n}.py": function("retry_upload", "max_tries(upload, retry)") for n in range(20)})
    add(db, {"vendor/x.py": function("max_tries")})
    first, second = search(db, "how does the upload retry use max_tries?", limit=2)
    assert (first.path, first.named, second.named) == ("vendor/x.py", True, False)


@pytest.mark.parametrize(
    ("question", "symbol"),
    [
        ("what does Order.save write to the cart?", "Order.save"),
        ("what does Cart::save do with an order?", "Cart.save"),
        ("what is `total` for?", "Cart.total"),
        ("explain the Order class", "Order"),
        ("total", "Cart.total"),
        ("请问Order.pay在哪里调用", "Order.pay"),
        ("who reads MAX_ITEMS?", ""),
    ],
)
def test_ways_to_name_a_symbol(db: sqlite3.Connection, question: str, symbol: str) -> None:
    add(
        db,
        {
            "a.py": methods("Cart", save="1", total="MAX_ITEMS")
            + methods("Order", save="2", pay="3")
        },
    )
    add(db, {"b.py": "MAX_ITEMS = 3"})
    assert [hit.symbol for hit in search(db, question) if hit.named] == [symbol]


def test_plain_words_and_foreign_names_name_nothing(db: sqlite3.Connection) -> None:
    add(db, {"a.py": function("path") + function("save")})
    assert not any(hit.named for hit in search(db, "how do we save with os.path here?"))


def test_the_implementation_is_preferred_to_its_overloads(db: sqlite3.Connection) -> None:
    add(db, {"a.py": "@overload\ndef to_int(x: str): ...\n\ndef to_int(x):\n    return x"})
    assert search(db, "to_int")[0].span.start == 4


def test_a_named_file_is_included_at_the_named_line(db: sqlite3.Connection) -> None:
    add(db, {"app/views.py": function("one") + function("two") + function("three"), "uv.lock": "x"})
    hits = search(db, 'File "/srv/app/views.py", line 5, in filler1; see uv.lock', limit=3)
    assert {(hit.path, hit.span.start) for hit in hits if hit.named} >= {
        ("app/views.py", 4),
        ("uv.lock", 1),
    }


def test_callees_callers_and_members_come_along(db: sqlite3.Connection) -> None:
    files = {
        "a.py": function("settle", "# refund an invoice\n    post_entry()"),
        "b.py": function("post_entry"),
        "c.py": function("nightly", "settle()"),
        "d.py": methods("Basket", weigh="1", shake="2"),
    }
    add(db, files)
    assert symbols(db, "how is an invoice refunded?") == ["settle", "post_entry", "nightly"]
    assert set(symbols(db, "Basket")) == {"Basket", "Basket.weigh", "Basket.shake"}


def test_each_part_of_a_question_gets_evidence(db: sqlite3.Connection) -> None:
    add(db, {f"session{n}.py": function("sign_session_cookie", "secret(key)") for n in range(12)})
    add(db, {"z.py": function("work", "logs = open(name).read().split()")})
    assert "z.py" not in paths(db, "session cookie signed secret key logs", limit=4)
    assert "z.py" in paths(
        db, "How is the session cookie signed with the secret key, and where do logs go?", limit=4
    )


@pytest.mark.parametrize(
    "noise",
    [
        " ".join(f"File a{n}/b{n}.py:{n} in do_{n}()? " for n in range(600)),
        "a." * 9000,
        "a" * 18000,
        " " * 18000,
    ],
)
def test_a_huge_question_is_bounded_and_its_end_counts(db: sqlite3.Connection, noise: str) -> None:
    add(db, {"z.py": function("charge_card")})
    started = time.process_time()
    assert paths(db, f"{noise}\nError in charge_card")[0] == "z.py"
    assert time.process_time() - started < 1


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("see src/app/views.py.", ["src/app/views.py"]),
        ("in `admin/views.py:12`", ["src/admin/views.py"]),
        (r"C:\work\src\app\views.py", ["src/app/views.py"]),
        ("/usr/lib/site-packages/app/views.py", ["src/app/views.py"]),
        ("views.py of the admin", ["src/admin/views.py", "views.py", "src/app/views.py"]),
        ("./readme.md and the Dockerfile", ["README.md", "Dockerfile"]),
        ("看一下README.md文件", ["README.md"]),
        ("pages/(shop)/[id].tsx", ["pages/(shop)/[id].tsx"]),
        ("the views, reviews.py and other/views.py", []),
    ],
)
def test_named_files(question: str, expected: list[str]) -> None:
    known = [
        "views.py",
        "src/app/views.py",
        "src/admin/views.py",
        "a/b/c/views.py",
        "README.md",
        "Dockerfile",
    ]
    assert named_files(question, iter([*known, "pages/(shop)/[id].tsx"])) == expected


def test_grep_is_literal_and_lists_source_first(db: sqlite3.Connection) -> None:
    add(db, {"a.md": "50% (ÉTÉ)", "b.py": "x = 1\n\ndef f():\n    return '50% (été)'"})
    assert list(grep(db, "0% (é")) == [("b.py", 4, "    return '50% (été)'")]
    assert [path for path, _, _ in grep(db, "(Été)", ignore_case=True)] == ["b.py", "a.md"]
    assert not list(grep(db, "5.%"))


def test_mentions(db: sqlite3.Connection) -> None:
    add(db, {"shop/order_log.py": "self.get_user_id(检查用户权限, a => b)"})
    for present in ("get_user_id", "user_id", "self.get_user_id", "order_log", "用户权限", "=>"):
        assert mentions(db, present)
    for absent in ("getUserId", "get_user_ids", "id_user", "missing"):
        assert not mentions(db, absent)


@pytest.mark.parametrize("size", [600, 1500, 6000])
def test_overview_shows_the_main_source_within_its_size(
    empty: sqlite3.Connection, size: int
) -> None:
    files = {f"app/locale/l{n}/messages.po": "msgid\n" * 99 for n in range(50)}
    files |= {f"lib/p{n % 9}/m{n}.py": function(f"helper{n}") for n in range(200)}
    files |= {
        "zoo/core.py": methods("Engine", start="1", stop="2") + function("_private"),
        "README.md": "# Hi",
    }
    add(empty, files)
    text, shown = overview(empty, size)
    assert size / 2 < len(text) <= size
    assert "zoo/: core.py(Engine)" in text
    assert "locale" not in text
    assert shown == sorted(path for path in files if f" {path.rpartition('/')[2]}" in text)
    add(empty, dict(reversed(files.items())))
    assert overview(empty, size) == (text, shown)
