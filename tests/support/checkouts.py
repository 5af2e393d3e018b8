"""The guard's view of a sandbox, with no index or memory behind it."""

from live_memory.repo.checkout import Checkout
from tests.support.local import Local


def look(box, root=None, project=None):
    root = root or box.repo
    with Local(box).environment():
        return Checkout(str(root), str(project or root))


def look_again(box, before):
    """Looks as a refresh does. Returns the files of `before` that are to be erased."""
    with Local(box).environment():
        checkout = Checkout(str(box.repo), str(box.repo))
        checkout.trace({path: before[path] for path in before.keys() - checkout.files.keys()})
        return set(filter(checkout.refusal, before))


def versions(box):
    """What an index would hold after a question."""
    look_again(box, {})
    checkout = look(box)
    return {path: checkout.version(path) for path in checkout.files}
