"""Opens a checkout's memory, and brings it in line with the hooks and the disk before any use."""

import contextlib
import functools
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from live_memory.boot import home, inbox, permissions
from live_memory.boot.errors import Problem
from live_memory.boot.inbox import Record
from live_memory.core.database import unwritable
from live_memory.core.logs import log
from live_memory.core.settings import Settings
from live_memory.index.checkout_index import Index
from live_memory.memory import blocks, erase, statistics, trails
from live_memory.memory.disk import Disk
from live_memory.memory.notes import masked
from live_memory.memory.statistics import Payload, Trouble
from live_memory.memory.stores import Store
from live_memory.repo import masking
from live_memory.repo.checkout import Checkout

_HINT_EVENTS = (inbox.HINT, inbox.HINT_FOLLOWED, inbox.REMINDER, inbox.REMINDER_FOLLOWED)


def drain(store: Store, checkout: Checkout, is_learning: bool) -> None:
    """The inbox goes only once its pointers are committed. Storing one twice changes nothing."""
    try:
        taken = inbox.take(str(store.folder))
        records: list[Record] = []
        dropped = 0
        for path in taken:
            sound = inbox.read(path)
            records += sound
            dropped += sound.dropped
        if records or dropped:
            records.sort(key=lambda record: record.at)
            _store(store, checkout, records, dropped, is_learning)
        inbox.discard(taken)
    except OSError as error:
        raise unwritable(error) from error


def publish(store: Store, indexed: int) -> None:
    """The session note and the watch list, ready for hooks, which may not open a database."""
    coverage = ""
    if indexed:
        coverage = f"has indexed {indexed:,} text files here"
        if learned := len(store.reading.learned()):
            coverage += f" and has seen {learned:,} of them read or edited"
    watched = "\0".join(store.reading.recent(inbox.MAX_WATCHED))

    try:
        for name, text in (("coverage", coverage), ("watch", watched)):
            path = str(store.folder / name)
            if home.read_text(path) != text:
                home.write_private(path, text)
    except OSError as error:
        raise unwritable(error) from error


def _store(
    store: Store, checkout: Checkout, records: list[Record], dropped: int, is_learning: bool
) -> None:
    with store.write():
        for record in records:
            if record.kind == "note":
                store.statistics.add_payload(Payload(record.at, statistics.NOTE, 0, record.end))
            elif record.kind == "changed":
                store.reading.note_change(record.path, record.at)
            elif record.kind in _HINT_EVENTS:
                store.statistics.add_hint_event(record.kind, tokens=record.end)
            elif is_learning:
                _learn(store, checkout, record)
        if records:
            store.reading.finish_drain(records[-1].at)
        if dropped:
            said = f"{dropped:,} of the hooks' records could not be read, and were dropped."
            store.statistics.set_trouble(Trouble.INBOX, said)


def _learn(store: Store, checkout: Checkout, record: Record) -> None:
    if record.agent:
        _follow_subagent(store, checkout, record)
    if record.kind not in inbox.SEEN or not checkout.has(record.path):
        return

    store.reading.observe(record)
    trails.follow(store.trails, record)
    if record.kind == "read":
        store.statistics.note_read(record.path, record.at)


def _follow_subagent(store: Store, checkout: Checkout, record: Record) -> None:
    """Note what decides whether its report can be kept."""
    if record.kind == inbox.STARTED:
        store.reading.meet_subagent(record.agent, record.at)
    elif record.path and checkout.has(record.path):
        store.reading.subagent_read(record)
    elif not record.path or checkout.refused_for_all([record.path]):
        store.reading.subagent_strayed(record.agent, record.at)


def open_memory(root: str, project: str, denied: Sequence[str]) -> tuple[Store, Disk]:
    """The stores as they are, for a session with these rules of its own. The caller closes them."""
    checkout = Checkout(root, project, denied)
    with contextlib.ExitStack() as on_failure:
        store = on_failure.enter_context(Store(root))
        index = on_failure.enter_context(Index(root))
        index.hide_paths(checkout.hidden)
        on_failure.pop_all()
    return store, Disk(checkout, index)


def close(store: Store, disk: Disk) -> None:
    store.close()
    disk.index.close()


def reconcile(store: Store, disk: Disk, settings: Settings) -> None:
    """Take in what the hooks left, and erase what has gone, is refused or should be masked."""
    log.setLevel(settings.log_level.upper())
    store.adopt_worktrees()
    drain(store, disk.checkout, settings.passive_ingestion)
    if min(store.masked_with()) < masking.VERSION:
        _mask_again(store, Checkout(disk.checkout.root, disk.checkout.project))
    erase.purge(store, disk)
    publish(store, disk.index.count())


@contextlib.contextmanager
def opened(
    root: str, project: str, settings: Settings, denied: Sequence[str] | None = None
) -> Iterator[tuple[Store, Disk]]:
    """The reconciled memory. By default it obeys the rules of the session that started us."""
    store, disk = open_memory(
        root, project, permissions.session_rules() if denied is None else denied
    )
    try:
        reconcile(store, disk, settings)
        yield store, disk
    finally:
        close(store, disk)


def _mask_again(store: Store, checkout: Checkout) -> None:
    """Masking has become stronger, so all that was stored before goes through it again."""
    if store.masked_with().notes < masking.VERSION:
        for other in store.other_worktrees():
            _mask_window(other, _try_listing(other.root))
            other.scrub()

    with store.write():
        if store.masked_with().notes < masking.VERSION:
            _mask_notes(store, checkout)
            store.finish_masking_notes(masking.VERSION)
        _mask_window(store, checkout)


def _mask_notes(store: Store, checkout: Checkout) -> None:
    """A note or a question may repeat a file's secret in words that masking cannot know for one."""
    words_of = functools.cache(checkout.masked_words)

    def secrets_in(paths: Iterable[str]) -> set[str]:
        return {secret for path in paths for secret in words_of(path)}

    for note in store.notes.all():
        remasked = note.masked(secrets_in(note.paths))
        if remasked != note:
            store.notes.update(remasked)
        if remasked.question != note.question:
            store.trails.erase((), [note.question])

    store.trails.prune(empty_before=time.time() - trails.FOLLOWS_WITHIN_S)
    for trail in store.trails.walked():
        secrets = secrets_in(store.trails.files(trail.id))
        if masked(trail.question, secrets) != trail.question.strip():
            store.trails.erase((), [trail.question])


def _mask_window(store: Store, checkout: Checkout | None) -> None:
    """Code is read again, as a secret may show only in its whole file. What cannot be, goes."""
    with store.write():
        for block in store.blocks.load():
            source = checkout.try_read(block.path) if checkout and block.is_code else None
            if source and source.digest == block.anchor.version and not block.stale:
                text = blocks.numbered(source, block.anchor.span)
                names = tuple(name for name in block.names if name in text)
                store.blocks.update([replace(block, text=text, names=names)])
            elif block.is_code or masking.mask(block.text) != block.text:
                store.blocks.delete([block.id])
        store.finish_masking_window(masking.VERSION)


def _try_listing(root: str) -> Checkout | None:
    try:
        return Checkout(root, root)
    except Problem:
        return None
