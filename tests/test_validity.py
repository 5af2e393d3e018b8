"""A note is out of date once what it says has changed, and not before."""

import pytest

RETRY = "def retries():\n    return TRIES\n"
RETRY_JS = "function retries() {\n  return TRIES\n}\n"
PAY = "def pay(amount):\n    return fee(amount)\n"
OTHER = "\n\ndef other():\n    return 1\n"

# The files, the answer, an edit that leaves it true, and one that does not.
CASES = {
    "a plain file cited whole": (
        {"hosts.txt": "alpha\nbeta\n"},
        "There are two (hosts.txt:1-2).",
        ("README.md", "tiny", "small"),
        ("hosts.txt", "beta\n", "beta\ngamma\n"),
    ),
    "a list in YAML cited whole": (
        {"hosts.yml": "hosts:\n  - alpha\nport: 1\n"},
        "It has two settings (hosts.yml:1-3).",
        ("README.md", "tiny", "small"),
        ("hosts.yml", "port: 1\n", "port: 1\nuser: me\n"),
    ),
    "a line of a plain file": (
        {"hosts.txt": "alpha\nbeta\n"},
        "The first is alpha (hosts.txt:1).",
        ("hosts.txt", "beta\n", "beta\ngamma\n"),
        ("hosts.txt", "alpha", "omega"),
    ),
    "a namesake in another language": (
        {"retry.py": RETRY, "limits.py": "TRIES = 3\n", "page.js": "const TRIES = 5\n"},
        "It tries three times (retry.py:1-2).",
        ("page.js", "5", "6"),
        ("limits.py", "3", "9"),
    ),
    "an exported constant": (
        {
            "c.js": "const TRIES = 3\nconst WAIT = 1\nmodule.exports = {TRIES, WAIT}\n",
            "r.js": f"const {{TRIES}} = require('./c')\n{RETRY_JS}",
        },
        "`TRIES` times, so 3 (r.js:2-4).",
        ("c.js", "WAIT = 1", "WAIT = 2"),
        ("c.js", "= 3", "= 9"),
    ),
    "a constant that is exported under another name": (
        {
            "c.js": "const LIMIT = 3\nconst WAIT = 1\nmodule.exports = {\n  TRIES: LIMIT,\n}\n",
            "r.js": f"const {{TRIES}} = require('./c')\n{RETRY_JS}",
        },
        "3 times (r.js:2-4).",
        ("c.js", "WAIT = 1", "WAIT = 2"),
        ("c.js", "= 3", "= 9"),
    ),
    "a constant that is passed on": (
        {
            "c.js": "const TRIES = 3\nconst WAIT = 1\nmodule.exports = {TRIES}\n",
            "r.js": f"const TRIES = require('./c').TRIES\n{RETRY_JS}",
        },
        "3 times (r.js:2-4).",
        ("c.js", "WAIT = 1", "WAIT = 2"),
        ("c.js", "= 3", "= 9"),
    ),
    "an export that is cited": (
        {"c.js": "const TRIES = 3\n\n" + "// Filler.\n\n" * 60 + "module.exports = {TRIES}\n"},
        "`TRIES` is 3 (c.js:123).",
        ("README.md", "tiny", "small"),
        ("c.js", "= 3", "= 9"),
    ),
    "a quoted constant that the cited code does not read": (
        {"c.py": "TRIES = 3\nWAIT = 1\n", "pay.py": PAY},
        "It is tried `TRIES` times, so 3 (pay.py:1-2).",
        ("c.py", "WAIT = 1", "WAIT = 2"),
        ("c.py", "= 3", "= 9"),
    ),
    "a constant behind an alias": (
        {"c.py": "LIMIT = 3\nWAIT = 1\n", "r.py": f"from c import LIMIT as TRIES\n{RETRY}"},
        "3 times (r.py:2-3).",
        ("c.py", "WAIT = 1", "WAIT = 2"),
        ("c.py", "= 3", "= 9"),
    ),
    "an alias in JavaScript": (
        {
            "c.js": "export const LIMIT = 3\nexport const WAIT = 1\n",
            "r.js": f"const {{\n  LIMIT: TRIES,\n}} = require('./c')\n{RETRY_JS}",
        },
        "3 times (r.js:4-6).",
        ("c.js", "WAIT = 1", "WAIT = 2"),
        ("c.js", "= 3", "= 9"),
    ),
    "an alias that changes": (
        {"r.py": "import os\nimport json as codec\ndef load(x):\n    return codec.loads(x)\n"},
        "It reads JSON (r.py:3-4).",
        ("r.py", "import os", "import os, sys"),
        ("r.py", "import json", "import pickle"),
    ),
    "a chain of constants": (
        {
            "a.py": "BASE = 3\nWAIT = 1\n",
            "c.py": "from a import BASE\nLIMIT = BASE\nTRIES = LIMIT\n",
            "r.py": f"from c import TRIES\n{RETRY}",
        },
        "3 times (r.py:2-3).",
        ("a.py", "WAIT = 1", "WAIT = 2"),
        ("a.py", "= 3", "= 9"),
    ),
    "a word in a comment": (
        {
            "c.py": "TRIES = 3\nWAIT = 1\n",
            "r.py": "from c import TRIES\ndef retries():\n    return TRIES  # with no WAIT\n",
        },
        "3 times (r.py:2-3).",
        ("c.py", "WAIT = 1", "WAIT = 2"),
        ("c.py", "= 3", "= 9"),
    ),
    "a Terraform variable": (
        {
            "vars.tf": 'variable "size" {\n  default = 3\n}\nvariable "zone" {\n  default = 1\n}\n',
            "main.tf": 'resource "aws_instance" "web" {\n  count = var.size\n}\n',
        },
        "There are 3 (main.tf:1-3).",
        ("vars.tf", "= 1", "= 2"),
        ("vars.tf", "= 3", "= 9"),
    ),
    "the body of a quoted function": (
        {"fee.py": f"def fee(amount):\n    return amount * 3\n{OTHER}", "pay.py": PAY},
        "It calls `fee`, which triples (pay.py:1-2).",
        ("fee.py", "return 1", "return 2"),
        ("fee.py", "* 3", "* 9"),
    ),
    "a quoted class": (
        {"cart.py": f"class Cart:\n    def size(self):\n        return 3\n{OTHER}", "pay.py": PAY},
        "It needs no `Cart` (pay.py:1-2).",
        ("cart.py", "return 3", "return 9"),
        ("pay.py", "fee(amount)", "Cart()"),
    ),
    "a file named without lines": (
        {"rates.ini": "[rates]\nfactor = 3\n", "pay.py": PAY},
        "It triples (pay.py:1-2), as rates.ini has it.",
        ("README.md", "tiny", "small"),
        ("rates.ini", "= 3", "= 9"),
    ),
    "a name that fits several files": (
        {"a/base.py": "x = 1\n", "b/base.py": "y = 1\n", "pay.py": PAY},
        "It adds a fee (pay.py:1-2), unlike base.py.",
        ("a/base.py", "1", "2"),
        ("pay.py", "fee(", "tax("),
    ),
    "a name in a file named without lines": (
        {"main.py": f"def run():\n    pay(3)\n{OTHER}", "pay.py": PAY},
        "`pay` (pay.py:1-2) is given 3 in main.py.",
        ("main.py", "return 1", "return 2"),
        ("main.py", "(3)", "(9)"),
    ),
}


def edit(box, path, old, new):
    text = (box.repo / path).read_text()
    assert old in text
    box.write(path, text.replace(old, new))


@pytest.mark.parametrize("case", CASES)
def test_a_note_is_current_just_as_long_as_it_is_true(local, api, case):
    files, answer, harmless, falsifying = CASES[case]
    for path, text in files.items():
        local.box.write(path, text)
        local.saw(path)
    api.say(answer)
    assert local.ask("How does it go?").citations
    assert [note.current for note in local.notes()] == [True]

    edit(local.box, *harmless)
    assert [note.current for note in local.notes()] == [True]
    edit(local.box, *falsifying)
    assert [note.current for note in local.notes()] == [False]
    edit(local.box, falsifying[0], falsifying[2], falsifying[1])
    assert [note.current for note in local.notes()] == [True]


def test_a_list_of_callers_does_not_rest_on_the_body_of_what_they_call(local, api):
    local.box.write("fee.py", "def fee(amount):\n    return amount * 3\n")
    local.box.write("pay.py", PAY)
    api.say("Only `pay` calls `fee` (pay.py:2).")
    local.ask("Who calls `fee`?")
    assert [note.current for note in local.notes()] == [True]
    edit(local.box, "fee.py", "* 3", "* 9")
    assert [note.current for note in local.notes()] == [True]
