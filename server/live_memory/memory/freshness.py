"""Holds the window against the disk. It only grows, so what has changed is marked by a notice."""

from collections.abc import Mapping, Sequence

from live_memory.memory import blocks, notes, validity
from live_memory.memory.anchors import Anchor
from live_memory.memory.blocks import Block, Kind
from live_memory.memory.disk import Disk
from live_memory.memory.notes import Note
from live_memory.memory.store import Store
from live_memory.memory.window import Window
from live_memory.repo.names import printable


def supersede(store: Store, window: Window, disk: Disk, index_is_whole: bool = True) -> list[Block]:
    """Append a notice for each block whose source has changed. Returns the code among them."""
    live = [block for block in window.blocks if not block.stale]
    copies = [block for block in live if block.is_copy]
    originals = store.notes.get([block.note for block in copies])

    notices = []
    outdated = []
    for block in copies:
        if notice := _note_notice(block, _cause(store, disk, block, originals, index_is_whole)):
            notices.append(notice)
            outdated.append(block)

    changed = [block for block in live if _has_changed(block, disk)]
    for path, of_file in blocks.by_path(changed).items():
        notices.append(_file_notice(path, of_file, disk))

    window.mark_stale([*outdated, *changed])
    window.append(notices)
    return [block for block in changed if block.is_code]


def _has_changed(block: Block, disk: Disk) -> bool:
    if block.is_code:
        return disk.locate(block.anchor) is None
    if block.kind is not Kind.OUTLINE or disk.is_untouched(block.anchor):
        return False

    # An outline claims only that these definitions exist.
    source = disk.checkout.try_read(block.path)
    if not source:
        return True
    if source.digest == block.anchor.version:
        return False
    return not set(block.names) <= disk.symbols(source)


def _cause(
    store: Store, disk: Disk, copy: Block, originals: Mapping[int, Note], index_is_whole: bool
) -> str:
    """Why a note's copy is out of date; empty if it is not."""
    original = originals.get(copy.note)
    # After damage to the notes, another one may have got its number.
    if not original or original.block().text != copy.text:
        return "its record"
    if not index_is_whole:  # a new caller may be in a file that is not yet indexed
        return "the checkout"
    return printable(validity.judge(store.notes, disk, original))


def _note_notice(copy: Block, cause: str) -> Block | None:
    """The notice belongs to the note, and is erased with it."""
    if not cause:
        return None
    label = notes.label(copy.kind, copy.note)
    text = f"[superseded] {label} above is out of date: {cause} has changed since.\n"
    return Block(Kind.NOTICE, text, note=copy.note)


def _file_notice(path: str, changed: Sequence[Block], disk: Disk) -> Block:
    name = printable(path)
    if path not in disk.checkout.files:
        text = f"[deleted] {name} is gone. Nothing above about it is current.\n"
        return Block(Kind.NOTICE, text, (Anchor(path),))

    places = []
    for block in changed:
        places.append(f"{name}:{block.anchor.span}" if block.is_code else f"the outline of {name}")
    listed = ", ".join(dict.fromkeys(places))
    text = f"[superseded] {listed} as shown above: that text has changed since.\n"
    return Block(Kind.NOTICE, text, (Anchor(path),))
