"""The reply where no model answered: what leads it, and what it says of the rest."""

import re

import pytest

from tests.support.local import Local

CART = "def compute_total(items):\n    return sum(items)\n"
TEST = "from cart import compute_total\n\n\ndef test_empty():\n    assert compute_total([]) == 0\n"


@pytest.mark.parametrize(
    "question",
    [
        "which tests cover compute_total?",
        "Which tests call compute_total?",
        "Which tests cover compute_total in cart.py?",
    ],
)
def test_tests_lead_when_they_are_asked_for(box, question):
    box.write("cart.py", CART)
    box.write("tests/test_cart.py", TEST)
    evidence = Local(box).ask(question).text.partition("Evidence, best first:\n")[2]
    assert evidence.startswith("tests/test_cart.py:")
    assert "1|def compute_total" in evidence


def test_a_map_that_is_cut_says_so(box):
    def ask_among(files):
        for number in range(files):
            box.write(f"jobs/job_{number}.py", f"def run_{number}():\n    compute_total([])\n")
        text = Local(box).ask("Where is compute_total defined?").text
        return text.partition("Other places that match:\n")[2]

    box.write("cart.py", CART)
    whole = ask_among(3)
    assert whole.count("jobs/") == 3 and "cut" not in whole

    cut = ask_among(20)
    assert f"The list is cut: it has {cut.count('jobs/')} of 20 places" in cut
    assert re.search(r"it has \d+ of at least \d+ places", ask_among(80))
