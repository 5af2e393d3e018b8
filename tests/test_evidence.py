"""What the first request holds: its size, its outlines, and what history adds."""

import re

from live_memory.answer import evidence
from live_memory.core.span import Span
from live_memory.index.search.retrieve import Found, Hit, Query, retrieve
from live_memory.memory.budget import Scale

SCALE = Scale(4)


def function(name, body, lines=12):
    return f"def {name}(order):\n" + f"    {body}\n" * lines + "\n"


def packed(local, question, room=50_000):
    with local.state() as state:
        state.index.build(state.checkout)
        found = retrieve(state.index, state.checkout, Query(question))
        return evidence.pack(state.disk, found, room, SCALE, ()).fresh


def ranked(local, question):
    with local.state() as state:
        state.index.build(state.checkout)
        return [hit.path for hit in retrieve(state.index, state.checkout, Query(question)).hits]


def test_the_size_follows_the_breadth_and_the_rest_is_outlined(box, local):
    for number in range(150):
        body = "refund_order(order, amount=order.total, reason=order.reason)"
        box.write(f"shop/m{number}.py", function(f"step{number}", body))
    box.write("shop/refund.py", function("refund_order", "pay_back(order)"))

    assert 2000 < SCALE.size(packed(local, "Where is refund_order defined?")) <= 3000
    assert 1000 < SCALE.size(packed(local, "Trace a refund.", room=1500)) <= 1500

    broad = packed(local, "Trace a refund.")
    assert 24_000 < SCALE.size(broad) <= 26_000
    shown = {block.path for block in broad if block.is_code}
    outlines = [block for block in broad if not block.is_code]
    assert outlines
    for block in outlines:
        assert block.path not in shown
        assert re.fullmatch(r"\[outline\] shop/m(\d+)\.py: step\1 1-13\n", block.text)


def test_a_named_file_is_whole_or_else_outlined(box, local):
    functions = [function(f"step{n}", "order.total += order.fee") for n in range(120)]
    box.write("medium.py", "".join(functions[:40]))
    box.write("large.py", "".join(functions))

    medium = packed(local, "What does medium.py do?")
    assert sum(block.is_code and block.path == "medium.py" for block in medium) == 40

    (outline,) = [
        b for b in packed(local, "What does large.py do?") if b.path == "large.py" and not b.is_code
    ]
    assert "step50 701-713" in outline.text


def test_a_tiny_chunk_between_two_hits_joins_them(box, local):
    box.write(
        "a.py",
        function("one", "order.total += 1", 20)
        + function("two", "pass", 1)
        + function("three", "order.total += 3", 20),
    )
    hits = (Hit("a.py", Span(1, 21), "one", 1, False), Hit("a.py", Span(26, 46), "three", 1, False))
    with local.state() as state:
        chosen = evidence.by_file(evidence.select(state.disk, Found((), hits), 5000, SCALE))
    assert [block.anchor.symbol for block in chosen] == ["one", "two", "three"]


def test_files_that_change_together_join_a_question_about_a_change(box, local):
    def commit_together(number):
        box.write("currencies.py", function("convert_currency", f"order.rate = {number}"))
        box.write("menu.ts", f"export const choices = {number}\n")
        box.write("private/zebra.txt", f"{number}\n")
        box.commit()

    change = "What must I touch to add a currency?"
    commit_together(0)
    assert ranked(local, change) == ["currencies.py"]

    commit_together(1)
    commit_together(2)
    box.write(".claude/settings.json", '{"permissions": {"deny": ["Read(private/**)"]}}')
    assert ranked(local, change) == ["currencies.py", "menu.ts"]
    assert ranked(local, "Where is a currency converted?") == ["currencies.py"]
    assert b"zebra" not in box.stored_bytes()

    (cache,) = box.data.glob("checkouts/*/history.json")
    cache.write_text("[damaged")
    assert ranked(local, change) == ["currencies.py", "menu.ts"]


def test_a_plain_word_has_a_list_of_uses_only_if_code_uses_it(box, local):
    box.write("a.py", "# No caching here.\nrows = fetch()\n")
    with local.state() as state:
        state.index.build(state.checkout)
        found = retrieve(state.index, state.checkout, Query("Who calls fetch? Is caching used?"))
    assert found.uses_of == ("fetch",)
