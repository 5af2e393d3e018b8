import pytest

from tests.support.api import ScriptedAPI
from tests.support.local import Local
from tests.support.sandbox import Sandbox

AUTH = '''"""Sessions."""

SESSION_TTL = 3600


def check_password(user, candidate):
    """Compare against the stored hash."""
    return user.digest == hash_password(candidate)


def hash_password(text):
    return sum(map(ord, text))
'''
BILLING = """from src.auth import check_password


def charge_card(user, amount):
    if not check_password(user, user.entered):
        raise PermissionError
    return amount * 1.2
"""


@pytest.fixture
def api():
    with ScriptedAPI() as scripted:
        yield scripted


@pytest.fixture
def box(tmp_path, api):
    """A small committed repository, with the provider `none`."""
    sandbox = Sandbox(tmp_path, api)
    sandbox.write("src/auth.py", AUTH)
    sandbox.write("src/billing.py", BILLING)
    sandbox.write(
        "README.md",
        "# Shop\n\nA tiny shop.\n\n## Deploying\n\nRun the rollout script on Tuesdays.\n",
    )
    sandbox.commit("Start the shop")
    return sandbox


@pytest.fixture
def local(box):
    """The product in this process, on the `anthropic` provider."""
    return Local(box.use("anthropic"))
