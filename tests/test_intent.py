"""Reading a question: what it names, what it is after, and that any text can be read."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from live_memory.index.search import intent
from live_memory.index.search.intent import Breadth
from live_memory.index.search.question import named_files, named_lines
from live_memory.index.terms import keywords
from tests.support.fuzz import examples
from tests.support.indexed import indexed
from tests.test_search import function, search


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


@pytest.mark.parametrize(
    ("question", "breadth"),
    [
        ("Where is add_fee defined?", Breadth.NAMED),
        ("What does shop/fee.py do, and what does it define?", Breadth.NAMED),
        ("Explain `total`.", Breadth.NAMED),
        ("Where is the late fee computed?", Breadth.PLACE),
        ("How are users signed in?", Breadth.BROAD),
        ("Trace add_fee to the database.", Breadth.BROAD),
        ("Why does add_fee return 0?", Breadth.BROAD),
        ("What must I touch to add a currency?", Breadth.BROAD),
        ("Invoices sent on the last day of a month get two reminders and a fee.", Breadth.BROAD),
    ],
)
def test_breadth(question, breadth):
    assert intent.read(question).breadth is breadth


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("Who calls fee?", "fee"),
        ("who calls `Cart.total()` and why?", "total"),
        ("Where is MAX_ITEMS used?", "MAX_ITEMS"),
        ("Where is the add_fee function called from?", "add_fee"),
        ("Where is add_fee defined, and where is it used?", "add_fee"),
        ("What breaks if I change the signature of add_fee?", "add_fee"),
        ("List all callers of add_fee, add_tax and addTip.", "add_fee add_tax addTip"),
        ("Which files import Cart?", "Cart"),
        ("Where are add_fee and add_tax used?", "add_fee add_tax"),
        ("What subclasses BaseCart?", "BaseCart"),
        ("Where do we instantiate Cart?", "Cart"),
        ("add_fee usages", "add_fee"),
        ("List the direct callers of add_fee.", "add_fee"),
        ("Is it safe to delete old_fee?", "old_fee"),
        ("What calls the function I just changed? `add_fee`", "add_fee"),
        ("What does add_fee call?", ""),
        ("What reads the admin setting that closes the shop?", ""),
        ("Who calls it?", ""),
    ],
)
def test_names_whose_uses_are_asked_for(question, names):
    assert [name.text for name in intent.read(question).uses_of] == names.split()


@pytest.mark.parametrize(
    "wording",
    [
        "who is calling %s",
        "Who's using %s?",
        "What code actually calls %s?",
        "Which parts of the code rely on %s?",
        "Which modules are importing %s?",
        "How many places call %s?",
        "Does anything still call %s?",
        "List the functions that call %s.",
        "where do we call %s",
        "Where in the codebase do we use %s?",
        "Where does the app invoke %s?",
        "Show every place where we call %s",
        "Are we still using %s anywhere?",
        "where does %s get called from",
        "where is %s being used",
        "Where's %s called?",
        "Where in the repo is %s referenced?",
        "Find all the places %s is called.",
        "Does %s ever get invoked?",
        "Is %s dead code?",
        "Is %s still in use?",
        "%s callers",
        "Show me %s's call sites",
        "Does %s have any callers?",
        "find usages %s",
        "All invocations of %s",
        "what would break if I changed %s",
        "What will be affected if we were to remove %s?",
        "if I rename %s",
        "If I change the return type of %s, what else needs updating?",
        "If I change %s's signature, what breaks?",
        "What breaks if I add a parameter to %s?",
        "What breaks if %s is removed?",
        "What would break if %s changes?",
        "what is affected by changing %s",
        "What would a change to %s affect?",
        "Would deleting %s break anything?",
        "I'm refactoring %s. What could break?",
        "What is the blast radius of %s?",
        "Can I safely delete %s?",
        "Is %s safe to remove?",
        "who calls the %s method on Cart",
        "Who calls Cart's %s method?",
        "Who calls the Cart %s method?",
        "Where is the %s method of the Cart class used?",
        "Who calls the function %s?",
        'Who calls "%s"?',
        "who calls %s directly",
    ],
)
def test_ordinary_wordings_ask_for_the_uses(wording):
    for written in ("add_fee", "`add_fee()`", "total"):
        asked = intent.read(wording % written)
        assert [name.text for name in asked.uses_of] == [written.strip("`()")]


@pytest.mark.parametrize(
    "question",
    [
        "What does add_fee call internally?",
        "How do I call add_fee?",
        "How long is the method call chain?",
        "Show what add_fee uses.",
        "Where do we read the file?",
        "What implements authentication?",
        "How do we limit memory usage?",
        "How are unknown callers rejected?",
        "Where are admin users stored?",
        "What happens when a customer removes items?",
        "If I update the docs, how are they published?",
        "Where do we delete old_rows?",
    ],
)
def test_other_questions_ask_for_no_uses(question):
    assert intent.read(question).uses_of == ()


@pytest.mark.parametrize(
    "question", ["Who calls it?", "Where does it get called?", "What would break if I renamed it?"]
)
def test_a_follow_up_asks_for_the_uses_of_the_earlier_name(question):
    asked = intent.read(question, previous="What does add_fee do?")
    assert [name.text for name in asked.uses_of] == ["add_fee"]


@pytest.mark.parametrize(
    "question",
    [
        "which tests cover add_fee?",
        "What tests add_fee?",
        "Does add_fee have any unit tests?",
        "add_fee tests",
        "Show me add_fee's tests.",
        "What are the tests for add_fee?",
        "Where do we test add_fee?",
        "Which test files touch add_fee?",
    ],
)
def test_ordinary_wordings_ask_for_tests(question):
    asked = intent.read(question)
    assert asked.wants_tests
    assert "add_fee" in asked.subject


@pytest.mark.parametrize("unit", ["who is ", "if I change ", "what ", "A's ", "a, ", "`a` ", "a."])
def test_a_long_repetition_does_not_stall_the_reading(unit):
    asked = intent.read(unit * (20_000 // len(unit)) + "? Who calls add_fee?")
    assert "add_fee" in [name.text for name in asked.uses_of]


@pytest.mark.parametrize(
    "question",
    [
        "Where is the shopping list saved?",
        "How is a stack trace printed?",
        "What does list_files return?",
        "Where are file paths normalised?",
        "Is the fee stored in a table or a file?",
        "list",
    ],
)
def test_framing_words_stay_where_they_are_the_subject(question):
    assert intent.read(question).subject == question


def test_what_is_ruled_out_is_not_searched():
    asked = intent.read("Where are fees declared? Ignore generated code and tests.")
    assert (keywords(asked.subject), asked.kinds) == (["fees", "declared"], frozenset())


PIECES = [
    *(
        "who calls ",
        "where is ",
        " used",
        " defined",
        "tests for ",
        "and its ",
        "list ",
        "give me ",
    ),
    *(
        "add_fee",
        "Cart.total",
        "a/b.py",
        "b.py:7",
        "C++",
        "权限",
        "\ud800",
        "\x00",
        "²",
        "İ",
        "9" * 30,
    ),
    *" \n\t`'\"()[]{}.,:;?!#$*\\/-",
]
QUESTIONS = st.lists(st.sampled_from(PIECES) | st.text("aB_1é я", max_size=4), max_size=14).map(
    "".join
)


@pytest.fixture(scope="module")
def shop():
    db = indexed({"a/b.py": function("add_fee") + function("pay", "add_fee()")})
    yield db
    db.close()


@examples(120)
@given(QUESTIONS, QUESTIONS)
@example("a" * 19_600, "")
def test_any_question_can_be_read_and_searched(shop, question, previous):
    asked = intent.read(question, previous)
    assert all(name.text and name.text in asked.text for name in asked.uses_of)
    assert all(map(keywords, asked.parts))
    assert all(0 <= line < 10**7 for line in named_lines(question, "a/b.py"))

    hits = search(shop, question, limit=2, previous=previous)
    assert len({hit.span for hit in hits}) == len(hits) <= 2
    assert all(hit.path == "a/b.py" and 1 <= hit.span.start <= hit.span.end <= 5 for hit in hits)
