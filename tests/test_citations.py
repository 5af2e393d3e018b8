"""No false place or name passes, in any common form, and true text is not marked."""

import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from live_memory.answer import citations
from live_memory.core.span import Span
from tests.support.api import ScriptedAPI
from tests.support.fuzz import examples
from tests.support.local import Local
from tests.support.sandbox import Sandbox

FILES = {
    "f.py": "".join(f"value_{n} = {n * 101}\n" for n in range(1, 13)),
    "src/auth.py": "def check(user):\n    return user.ok\n\n\ndef leave():\n    open('out.yaml')\n",
    "src/pay.py": "def charge():\n    return 1\n",
    "src/shapes.py": (
        "class Base:\n    def save(self):\n        self.size = 1\n\n\nclass Child(Base):\n"
        "    pass\n\n\nclass Other:\n    def spin(self):\n        pass\n\n\n"
        "class Remote(Model):\n    pass\n"
    ),
    "pool.go": (
        "package feeds\n\ntype Pool struct{}\n\nfunc UpdateFeed() {}\n\nfunc (p *Pool) Drain() {}\n"
    ),
    "a/index.ts": "export const first = 1\n",
    "b/index.ts": "export const second = 2\n",
    "app/[id] (new)/my page.txt": "page\n",
    "文档/说明.md": "# 说明\n",
    "Makefile": "all:\n",
    "huge.py": "".join(f"item_{n} = {n}\n" for n in range(1, 61)),
    "unseen.py": "def hidden():\n    return 2\n",
    ".env": "A=1\n",
}
NO_FILE = " (unverified: no such file)"
PARTLY_SEEN = {"huge.py": Span(1, 10)}

# With %s for a line or a range.
FORMS = [
    "See f.py:%s.",
    "See `f.py:%s`.",
    "See `f.py`:%s, or **f.py**:1.",
    "See f.py#L%s.",
    "See [it](f.py#L%s).",
    "See f.py: %s.",
    "See f.py at %s.",
    "见 f.py：%s",
    "See lines %s of f.py.",
    "See line %s in the file `f.py`.",
    "See f.py (lines %s).",
    "See `f.py` (L%s).",
    "See f.py L%s.",
    "See L%s of f.py.",
    "See f.py, line %s.",
    "See f.py at line %s, which sets it.",
    'File "f.py", line %s, in main',
    "See f.py(%s).",
    "See f.py:main:%s.",
    "See f.py:10 and :%s.",
    "See `f.py:10`, `:%s`.",
    "See f.py:4, 8, and %s.",
    "See f.py:4, 8 and %s handle it.",
    "See f.py:4,%s",
    "See f.py:4; %s.",
    "f.py:4 and %s show it.",
    "See lines 2 and %s of f.py.",
    "It is set in f.py:4 and then read (:%s).",
    "In `f.py`, the last of all the values (line %s) is odd.",
    "**f.py**\n- the value (lines %s)",
    "| File | Lines |\n|---|---|\n| `f.py` | %s |",
    "Siehe f.py, Zeile %s.",
    "见 f.py 第%s行",
    "```\nf.py:%s\n```",
    "### f.py\n- line %s: sets it",
    "## `f.py`\n\n1. **Line %s** - sets it",
    "f.py:\n  - line %s: as src/pay.py does",
    "f.py\n- line 2: calls src/pay.py\n- line %s: sets it",
    "**f.py**\n- line 2: like `res.json` and huge.py:3\n- line %s",
    "### f.py\n- L%s: sets it",
    "### f.py\n- `L%s` sets it",
    "### f.py\n- %s: sets it",
    "### f.py\n- **Lines**: %s",
    "| File | Role | Lines |\n|---|---|---|\n| `f.py` | sets it | %s |",
    "| Line | Role | File |\n|---|---|---|\n| %s | as in src/pay.py | f.py |",
    "| Path | Count | Line range |\n|---|---|---|\n| f.py | 7000 | `%s` |",
    "File | Role | Line #\n---|---|---\nf.py | sets it | L%s",
    "### f.py\n| Name | Line |\n|---|---|\n| value | %s |",
    "See `f.py` (%s).",
    "See f.py [%s].",
    "See f.py, around %s.",
    "See f.py near %s, which sets it.",
    "See f.py (around %s).",
    "See f.py (~%s).",
    "See f.py, at about L%s.",
    "See f.py:3 (and %s).",
    "See f.py:3 (also %s).",
    "See f.py:3, and also at %s.",
    "See f.py:3 (see also %s).",
    "See @f.py#%s for it.",
    "See @f.py:%s.",
    "See f.py#%s for it.",
    "See f.py — L%s.",
    "See f.py starting at %s.",
    "See f.py:3, then %s.",
    "f.py:\n  %s: sets it",
    "```\nf.py line %s\n```",
    "- f.py\n  - line 2: calls src/pay.py\n  - line %s: sets it",
]


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with ScriptedAPI() as api:
        box = Sandbox(tmp_path_factory.mktemp("citations"), api)
    for path, text in FILES.items():
        box.write(path, text)
    box.commit()
    box.git("branch", "wombat")
    with Local(box).state() as state:
        state.index.catch_up(state.checkout, "", float("inf"))
        yield state.disk


def check(disk, text):
    shown = []
    for path in disk.checkout.files.keys() - {"unseen.py"}:
        source = disk.checkout.read(path)
        shown.append(disk.anchor(source, PARTLY_SEEN.get(path, Span(1, len(source.lines)))))
    return citations.check(disk, text, citations.Given(shown))


def places(found):
    return [str(citation) for citation in found]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_verified_when_true_and_marked_when_false(disk, form):
    for lines in ("11", "10-12"):
        checked = check(disk, form % lines)
        assert f"f.py:{lines}" in places(checked.citations)
        assert "unverified" not in checked.text

    for lines in ("9000", "9000-9020"):
        checked = check(disk, form % lines)
        assert checked.unverified == [f"f.py:{lines}"]
        assert re.search(rf"{lines}`? \(unverified\)", checked.text)


@pytest.mark.parametrize(
    "said",
    [
        "See Justfile:9000.",
        "See bin/Rakefile, line 3.",
        "See src/tool:9.",
        "See made_up.zig:3.",
        "See lines 3-4 of made_up.py.",
        "See src/made_up.py.",
        "See `made_up.py`.",
        "See `src/made_up/`.",
        "See lib/auth.py:1.",
        "See app/[other]/page.tsx:1.",
        "See f.py:0.",
        "See f.py:8-6.",
        "See f.py:6-400.",
        "See f.py:10 - 9000.",
        "See f.py:10..9000.",
        "See f.py lines 10 to 9000.",
        "See f.py:12345678901234567890.",
        "See huge.py:30-40.",
        "See unseen.py:1.",
        "See index.ts:1.",
        "See ../../etc/passwd:1.",
        "See .env:1.",
        "It calls `verify_pin()`.",
        "Use `verify_pin` for that.",
        "Add a call to `verify_pin`.",
        "It adds `verify_pin` to the list.",
        "It calls `Pool.UpdateFeed`.",
        "It calls `(*Pool).UpdateFeed`.",
        "It has `def made_up(x)`.",
        "It has `MADE_UP = 3`.",
        "It has `@made_up`.",
        "It returns a new `MadeUp`.",
        "Both classes define `made_up`.",
        "It has many callers, e.g. `made_up`.",
        "See _src/made_up.py_.",
        "See settings.json.",
        "See scripts/deploy:12.",
        "It calls `Child.spin()`.",
        "It calls `Other::charge`.",
        "It calls `auth.charge`.",
        "Added in `1c66448d`.",
        "```\nsrc/made_up.py:12\n```",
        "```python\n# src/made_up.py:12-20\nvalue = 1\n```",
        "It is here:\n```python\n# src/made_up.py\nvalue = 1\n```",
        "```python src/made_up.py\nvalue = 1\n```",
        "```3:4:src/made_up.py\nvalue = 1\n```",
        "See @src/made_up.py#3-4.",
        "### src/made_up.py\nIt is long.",
        "It runs `await computeDiscount()`.",
        "It runs `await computeDiscount(cart.items());`.",
        "It has `return made_up(user)`.",
        "It has `new MadeUp()`.",
        "It has `raise MadeUp`.",
        "It has `const total = await computeDiscount(cart)`.",
        "It has `async def made_up(x):`.",
        "It has `export async function madeUp()`.",
        "It has `if made_up(user):`.",
        "It has `!madeUp(user)`.",
        "It has `.made_up()`.",
        "It has `<MadeUp />`.",
        "It has `check(made_up(user))`.",
        "```\ncheck()\n  -> src/made_up.py\n```",
        '```\n  File "src/made_up.py", line 3, in run\n```',
        "The fix would go in src/made_up.py.",
        "Add a check to src/made_up.py.",
        "```\n// File: made_up.py\n```",
        "```\nsrc/\n├── auth.py\n└── made_up.py\n```",
        "### f.py\n- `value_1` (9000-9010): sets it",
        "It has `MadeUp<T>`.",
        "The test is in tests/test_new.py.",
        "It would call `verify_pin`.",
        "That would fail in src/made_up.py.",
        "You should look in src/made_up.py.",
        "To add a fee, edit src/made_up.py.",
        "The request goes to `verify_pin`.",
        "Put a breakpoint in `verify_pin`.",
        "It has a helper called `verify_pin`.",
    ],
)
def test_false_places_and_names_are_marked(disk, said):
    checked = check(disk, said)
    assert checked.text.count("(unverified") == 1
    assert len(checked.unverified) == 1
    assert checked.citations == []


@pytest.mark.parametrize(
    "said",
    [
        "Use `URLSearchParams`, `structuredClone()` or `functools.lru_cache`.",
        "It would raise `ValueError`; a `sync.WaitGroup` or `Arc` helps.",
        "Add a new function `parse_rows`. Then call `parse_rows` from `check`.",
        "Create `src/rows.py` and `src/cells.py`.",
        "A new `parse_rows` function would do, and I suggest a helper called `parse_cells`.",
        "Use `lodash.debounce` instead, or `Path.read_text` in a `ThreadPoolExecutor`.",
        "1. Add a helper, e.g. `parse_rows`.\n2. You need to create `RowError` too.",
        "That means a new `has_table` / `HasTable`.",
        "Rename `check` to `check_user`.",
        "There is no `verify_pin` or `verify_code`, and `pin.py` does not exist.",
        "It calls example.app:443, docs.rs:443, db.internal:5432 and localhost:8080.",
        "Run acme/redis:7.2, node:18 or a.b/app:2024-01-05.",
        "At 10:30, http://a.io/x.py:80, https://a.io/b/c.py, a[1:2].",
        "It is Node.js, e.g. with src/*.py, `res.json` and ~/.config/app.toml.",
        "It writes out.yaml, and reads auth.py, `src/` and `.env`.",
        "f.py has 12 lines, and the server listens on :9000.",
        "f.py fails at line 9000 of the output.",
        "See f.py:4, 3 times, and f.py:5 and 404 for the rest.",
        "It calls `Pool.Drain`, `feeds.UpdateFeed`, `auth.check` and `user.ok`.",
        "It has `Child.save`, `Child.size` and `Remote.save`.",
        "It is on the branch `wombat`.",
        "See app/[id] (new)/my page.txt:1, 文档/说明.md:1 and Makefile:1.",
        "`hidden` is at unseen.py:1-2.",
        "```\nother.py:9000 `verify_pin`\n```",
        '```\nFile "/usr/lib/python3/json/decoder.py", line 9000\n```',
        "```js\nimport rows from 'src/rows.js'\nopen('src/out.txt')\n```",
        "Create a new file:\n```python\n# src/rows.py\ndef parse_rows(): ...\n```",
        "A test could look like this:\n\n```python\n# src/test_rows.py\n```",
        "Create `src/rows.py`.\n\nIts text:\n```python\n# src/rows.py\n```",
        "See f.py (12 lines), f.py, around 9000 bytes, and f.py:3 (and 9000 more).",
        "### f.py\n- 9000 users call it\n- 404: not found\n- 1010: a value\n1. first",
        "| File | Size | Role |\n|---|---|---|\n| f.py | 9000 | values |",
        "| File | Role | Lines of code |\n|---|---|---|\n| f.py | values | 9000 |",
        "| Status | Meaning |\n|---|---|\n| 9000 | f.py failed |",
        "Replace it with `return new_total(user)`.",
        "See `f.py`, `auth.py::check` and f.py#9000-values.",
        "```sh\ngit mv src/pay.py src/payment.py\n```",
        "Uses by file: f.py (3), src/pay.py (40).",
        "It runs `await check(user)`, `return user.ok` and `const sum = charge()`.",
        "It has `for row in rows`, `npm run build`, `git log --oneline` and `new Map()`.",
        "Use `await fetch(url)`, `x = json.dump_all(1)` or `SELECT COUNT(*) FROM t`.",
        "A test would go in tests/test_new.py.",
        "The new tests should live in `tests/test_new.py`, and belong in `tests/test_old.py`.",
        "Put the test in tests/test_new.py.",
        "Add a test for the empty case to `tests/test_new.py`.",
        "You could add tests in a file like tests/test_new.py.",
        "Create a function that parses rows, called `parse_rows`.",
        "You'll need to create a migration, `src/0002_rows.py`.",
        "I'd name the helper `parse_rows`.",
        "Start by creating `src/rows.py`, then make a `RowError` class.",
        "`parse_rows` would be a new helper, and `src/rows.py` needs to be created.",
        "A new test file such as `tests/test_rows.py` would fit.",
        "For example, `tests/test_rows.py` could hold it.",
        "1. **Create** `src/rows.py`.\n2. **New file:** `src/cells.py`",
        "Tests for it would be in tests/test_rows.py.",
        "Copy `src/pay.py` to `src/rows.py`.",
        "Create a subclass of `Base`, e.g. `RowShape`.",
        "Create `RowShape(Base)` in `src/rows.py`.",
        "Save it as `src/rows.py`.",
        "A good name would be `parse_rows`.",
        "Add to `src/auth.py` a function `parse_rows`.",
        "Files to create:\n- `src/rows.py`\n- `src/cells.py`: the cells",
        "Create `src/rows.py` with a `parse_rows` function.",
        "Then add `await parseRows()`.",
    ],
)
def test_true_text_is_left_as_it_is(disk, said):
    checked = check(disk, said)
    assert checked.text == said
    assert checked.unverified == []


def test_a_real_commit_is_not_marked(disk):
    with open(f"{disk.checkout.root}/.git/refs/heads/wombat") as file:
        said = f"Added in `{file.read(8)}`."
    assert check(disk, said).text == said


@pytest.mark.parametrize(
    ("said", "checked"),
    [
        ("`./src/auth.py:L1` and (auth.py:2)", "`src/auth.py:1` and (src/auth.py:2)"),
        ("[f.py:6, 11-12]", "[f.py:6, f.py:11-12]"),
        ("f.py:4,8 and :9", "f.py:4, f.py:8 and f.py:9"),
        ("f.py:6:5, 3 times", "f.py:6, 3 times"),
        ("`f.py`:999, **f.py**:6", "`f.py:999` (unverified), **f.py:6**"),
        ("f.py#L6-L8, f.py:1—999", "f.py:6-8, f.py:1—999 (unverified)"),
        ("定义在f.py:6中, f.py:999에서", "定义在f.py:6中, f.py:999 (unverified)에서"),
        ("src\\auth.py:1", "src/auth.py:1"),
        ("line 2 of auth.py", "line 2 of src/auth.py"),
        ("`second` is at index.ts:1", "`second` is at b/index.ts:1"),
        (
            "f.py:1\nBoth (:2) do (src/auth.py:5), as does `:1`",
            "f.py:1\nBoth (f.py:2) do (src/auth.py:5), as does `src/auth.py:1`",
        ),
        ("f.py:10-13", "f.py:10-12"),
        ("See 10:12:f.py.", "See f.py:10-12."),
        ("See 900:910:f.py.", "See f.py:900-910 (unverified)."),
        ("```900:910:f.py\nx\n```", "```f.py:900-910 (unverified)\nx\n```"),
        ("Files to create:\n- a.py\n\nSee b.py", "Files to create:\n- a.py\n\nSee b.py" + NO_FILE),
        ("lines 10-13 of f.py", "lines 10-12 of f.py"),
        ("huge.py:1-20", "huge.py:1-10 (the rest of the range was not read)"),
    ],
)
def test_citations_are_rewritten_so_that_they_can_be_opened(disk, said, checked):
    assert check(disk, said).text == checked


def test_a_short_gap_between_two_lines_that_were_seen_is_bridged(disk):
    source = disk.checkout.read("huge.py")
    given = citations.Given([disk.anchor(source, Span(n, n)) for n in (20, 22, 30)])
    assert citations.check(disk, "huge.py:20-22", given).text == "huge.py:20-22"
    wide = citations.check(disk, "huge.py:22-30", given)
    assert places(wide.citations) == ["huge.py:22", "huge.py:30"]


def test_paths_can_be_spelt_for_another_folder(disk):
    checked = check(disk, "See auth.py:1, 2, line 1 of f.py and src/pay.py.")
    assert checked.spelt(lambda path: f"../{path}") == (
        "See ../src/auth.py:1, ../src/auth.py:2, line 1 of ../f.py and ../src/pay.py."
    )


def test_a_report_gives_the_places_that_exist(disk):
    report = (
        f"The entry is {disk.checkout.root}/huge.py:30-40, not huge.py:900 or .env:1.\n"
        "## src/auth.py\n- `leave` opens a file\n"
        "Also see `src/pay.py`, src/made_up.py and index.ts."
    )
    found = citations.places_in(disk, report)
    assert places(found) == ["huge.py:30-40", "src/auth.py:5-6", "src/pay.py:1-2"]


PIECES = st.sampled_from(
    [*"`*:,-() \n#L/|[]", "f.py", "huge.py", "auth.py", "no.py", "line ", " of ", " and ", "说明"]
)


@examples(80)
@given(st.lists(PIECES | st.integers(0, 70).map(str) | st.text(max_size=2), max_size=25))
def test_whatever_is_said_only_lines_that_were_shown_are_verified(disk, pieces):
    for citation in check(disk, "".join(pieces)).citations:
        seen = PARTLY_SEEN.get(citation.source.path, Span(1, len(citation.source.lines)))
        assert seen.contains(citation.span)


@examples(40)
@given(st.sampled_from(FORMS), st.integers(13, 10**12), st.text("abc .,`*(", max_size=20))
def test_no_line_past_the_end_passes_whatever_comes_before(disk, form, number, before):
    assume(not before.lstrip().startswith("```"))  # in a code block, fewer forms count
    checked = check(disk, f"{before}\n{form % (number * 10_000)}")
    assert f"f.py:{number * 10_000}" in checked.unverified


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a.",
        "a/",
        "`",
        "1",
        "f.py:1,",
        "line 1 ",
        "(",
        "[/",
        " ",
        "|1",
        "1:",
        "`f(",
        "add `a_b` ",
    ],
)
def test_a_long_repetition_does_not_stall_the_check(disk, unit):
    """As long as the largest reply."""
    checked = check(disk, unit * (32_000 // len(unit)) + "\nSee f.py:9000.")
    assert checked.text.endswith("See f.py:9000 (unverified).")
