"""How many lists of uses are whole, with no model, against `git grep -w`.

    python -m benchmarks.uses CODEBASE...

For each codebase it draws five functions that are used on at least three lines, and asks about each
in one of five wordings. A list is whole if the reply has every line that git finds, apart from the
lines that declare the function.
"""

import argparse
import random
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import sandbox
from tests.support.local import Local

WORDINGS = (
    "Who calls {}?",
    "Where is {} used?",
    "What breaks if I change `{}`?",
    "Find all references to {}.",
    "List every caller of {}().",
)
LEAST_USES = 3
DECLARATION = r"\b(?:def|fn|function|func(?: \([^)]*\))?) (\w{4,})\b"
CODE = ("*.py", "*.rs", "*.go", "*.js", "*.ts", "*.tsx")


@dataclass(frozen=True)
class Result:
    name: str
    wanted: int
    missed: list[tuple[str, int]]
    says_it_is_cut: bool
    tokens: int


def draw(box):
    """Names with the lines that use them. The index has no part in choosing them."""
    declarations = box.git("grep", "-hE", "(def|fn|function|func) ", "--", *CODE)
    names = sorted(set(re.findall(DECLARATION, declarations)))
    random.Random(0).shuffle(names)

    for name in names:
        used = set()
        for row in box.git("grep", "-nwIzF", name).split("\n")[:-1]:
            path, number, text = row.split("\0", 2)
            if name not in re.findall(DECLARATION, text):
                used.add((path, int(number)))
        if len(used) >= LEAST_USES:
            yield name, used


def listed_in(reply):
    uses = reply.partition("Uses of `")[2].partition("\n\n")[0]
    found = set()
    for path, numbers in re.findall(r"(?m)^([^|\n]+?):(\d+(?:, \d+)*)(?: \(in .*)?$", uses):
        found.update((path, int(number)) for number in numbers.split(", "))
    return found


def measure(codebase):
    with sandbox(codebase) as box:
        box.use("none").cli("index", timeout=1800)
        for wording, (name, used) in zip(WORDINGS, draw(box), strict=False):
            reply = Local(box).ask(wording.format(name), timeout=300).text
            missed = sorted(used - listed_in(reply))
            yield Result(name, len(used), missed, "list is cut" in reply, len(reply.encode()) // 4)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("codebases", type=Path, nargs="+")

    results = []
    for codebase in parser.parse_args().codebases:
        for result in measure(codebase.resolve()):
            results.append(result)
            found = result.wanted - len(result.missed)
            print(f"{codebase.name} {result.name}: {found} of {result.wanted}", *result.missed[:3])

    partial = [result for result in results if result.missed]
    declared = [result for result in partial if result.says_it_is_cut]
    print(f"Whole: {len(results) - len(partial)} of {len(results)} lists")
    print(f"Of the other {len(partial)}, {len(declared)} say that they are cut")
    print(f"Median reply: {statistics.median(result.tokens for result in results):.0f} tokens")


if __name__ == "__main__":
    main()
