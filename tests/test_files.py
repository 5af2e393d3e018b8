"""Ordinary files in all their forms, and the limits."""

import json
import os
import shutil
import tracemalloc

import pytest

from live_memory.boot.home import Problem
from live_memory.core.decoding import decode
from live_memory.repo import listing
from tests.support.local import Local


@pytest.mark.parametrize(
    ("comment", "encodings"),
    [
        (
            "café crème, größe",
            ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
        ),
        ("“quoted” – 5 €", ["cp1252"]),
        ("检查用户权限", ["gbk", "gb18030"]),
        ("檢查使用者權限並回傳結果", ["big5"]),
        ("ユーザーの権限を確認する", ["shift_jis", "euc_jp"]),
        ("사용자 권한을 확인합니다", ["euc_kr"]),
        ("Проверка прав пользователя перед входом в систему", ["cp1251", "koi8_r"]),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_is_what_an_editor_shows(comment, encodings, ending):
    text = f"def check(user):\n    # {comment}\n\f\n    return user.ok\n"
    for encoding in encodings:
        assert decode(text.replace("\n", ending).encode(encoding)) == text, encoding


def test_a_declared_encoding_and_a_stray_byte():
    assert "Łódź" in decode("# -*- coding: iso-8859-2 -*-\n# Łódź\n".encode("iso-8859-2"))
    assert decode("éàü".encode() * 10 + b"\xff").startswith("éàü")


def test_line_numbers_count_only_line_breaks(box):
    box.write("odd.py", "a = '\u2028\x0b\x85'\r\n\x0c\r\nneedle = 1".encode("utf-16"))
    assert "3|needle = 1" in Local(box).ask("needle").text


def test_a_notebook_is_its_cells_without_outputs(box):
    cell = {
        "cell_type": "code",
        "source": ["def tidy_frame():\n", "    pass"],
        "outputs": [{"text": "PRIVATE ROWS"}],
    }
    box.write(
        "n.ipynb", json.dumps({"cells": [{"cell_type": "markdown", "source": "# Title"}, cell]})
    )
    text = Local(box).ask("tidy_frame").text
    assert (
        "# %% cell 2 (code)" in text
        and "|def tidy_frame():" in text
        and b"PRIVATE" not in box.stored_bytes()
    )


@pytest.mark.parametrize(
    "name",
    [
        "a b.py",
        "-rf",
        "naïve 权限.txt",
        "q\"uote's.py",
        "a:1.py",
        "tab\there",
        "new\nline",
        "[x]*.md",
    ],
)
def test_unusual_names(box, name):
    box.write(name, "needle = 1\n")
    box.tool_used("Read", {"file_path": str(box.repo / name)})
    local = Local(box)
    assert (
        f"{name}:1\n1|needle = 1" in local.ask("needle").text and local.stats().learned_files == 1
    )


def test_what_is_not_text_is_skipped_and_stats_say_why(box):
    box.write("logo.png", b"\x89PNG\r\n\x1a\n\0\0needle")
    box.write("bundle.js", "var needle=1;" * 5000)
    box.write("broken.ipynb", "{needle")
    box.write("empty.py", "")
    box.write("pipe.txt", "")
    box.write(".gitignore", "out/\n")
    box.write("out/a.txt", "needle")
    box.commit()
    (box.repo / "pipe.txt").unlink()
    os.mkfifo(box.repo / "pipe.txt")
    (box.repo / "loop").symlink_to(".")
    local = Local(box)
    for name in ("logo.png", "bundle.js", "pipe.txt", "empty.py", "loop"):
        local.saw(name)
    assert "Nothing in the index matches" in local.ask("needle").text
    reasons = [
        "binary",
        "minified",
        "not a valid notebook",
        "not a regular file",
        "symbolic link",
        "ignored",
    ]
    assert local.stats().skipped_files == dict.fromkeys(reasons, 1)


def test_one_long_line_does_not_hide_a_file(box):
    box.write(
        "Logo.tsx",
        f'const DATA = "{"QUJD" * 20_000}";\n\nexport function Logo() {{\n  return DATA;\n}}\n',
    )
    assert "3|export function Logo()" in Local(box).ask("Logo").text


def test_a_huge_file_is_refused_without_being_read(box):
    local = Local(box)
    local.ask("warm up")
    os.truncate(box.write("huge.log", "line\n" * 5), 100 * 2**20)
    local.saw("huge.log", 1, 5)
    tracemalloc.start()
    local.ask("What is in huge.log?")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 2**20 and local.stats().skipped_examples == {"over 10 MB": ["huge.log"]}


def test_a_large_file_is_left_to_the_subprocess_and_still_found(box):
    box.write(
        "data.csv",
        "".join(f"row {number},some,more,columns\n" for number in range(50_000)) + "needle\n",
    )
    assert "50001|needle" in Local(box).ask("needle", timeout=120).text


def test_too_many_files_are_refused_with_the_limit(box, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FILES", 2)
    with pytest.raises(Problem, match="more than 2 files"):
        Local(box).ask("anything")


def test_git_decides_what_is_ignored(box):
    box.write(".gitignore", "*.log\n!keep.log\n")
    for name in ("drop.log", "keep.log", "forced.log", "build/made.txt"):
        box.write(name, "needle\n")
    box.git("add", "-f", "forced.log")
    found = json.loads(box.cli("search", "needle", "--json").stdout)["results"]
    assert {result["path"] for result in found} == {"keep.log", "forced.log", "build/made.txt"}


def test_without_git_ignore_files_and_build_folders_are_honoured(box):
    shutil.rmtree(box.repo / ".git")
    box.write("src/.gitignore", "*.log\n!keep.log\n")
    for name in ("src/drop.log", "src/keep.log", "node_modules/x/i.js", ".venv/a.py", "top.log"):
        box.write(name, "needle\n")
    found = json.loads(box.cli("search", "needle", "--json").stdout)["results"]
    assert {result["path"] for result in found} == {"src/keep.log", "top.log"}
    assert box.stats()["skipped_files"] == {"ignored": 3}


def test_when_git_fails_nothing_is_guessed(box):
    box.write(".git/index", "damaged")
    assert "git cannot list" in box.fails("ask", "password")
