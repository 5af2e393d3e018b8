"""What a second worktree, and a return to a branch, cost beside the first index.

    python -m benchmarks.worktrees DIR

Times are the CPU time of `live-memory index` with its workers, and vectors are off: they would
make the first index dearer, and so flatter the others.
"""

import resource
import statistics

from benchmarks.common import paths, sandbox

DIFFERENT_FILES = 1000
ROUNDS = 3


def cpu_of_index(box, cwd=None):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    box.cli("index", cwd=cwd, timeout=1800)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def stored_bytes(box):
    return sum(path.stat().st_size for path in box.data.rglob("*") if path.is_file())


def second_worktree(box, number):
    """CPU time, and the bytes that it adds."""
    root = box.folder / f"worktree{number}"
    box.git("worktree", "add", "-q", "--detach", root)
    before = stored_bytes(box)
    return cpu_of_index(box, root), stored_bytes(box) - before


def make_branch(box):
    """It changes files from all over the repository, and is indexed once."""
    sources = box.git("ls-files", "-z", "*.py").split("\0")[:-1]
    sources = [path for path in sources if (box.repo / path).stat().st_size]
    box.git("switch", "-q", "-c", "different")
    for number in range(DIFFERENT_FILES):
        with open(box.repo / sources[number * len(sources) // DIFFERENT_FILES], "a") as source:
            source.write("\nDIFFERENT = True\n")
    box.commit()
    cpu_of_index(box)


def return_to_branch(box):
    box.git("switch", "-q", "-")
    return cpu_of_index(box)


def main(codebase):
    with sandbox(codebase) as box:
        box.set(embedding_model="off")
        box.cli("--help")  # compiles the modules
        first = cpu_of_index(box)
        size = stored_bytes(box)
        print(f"first index: {first:.1f} s of CPU, {size / 1e6:.1f} MB")

        times, sizes = zip(*(second_worktree(box, n) for n in range(ROUNDS)), strict=True)
        took = statistics.median(times)
        added = statistics.median(sizes)
        print(f"second worktree: {took:.2f} s, {took / first:.0%}; {added / size:.1%} more on disk")

        make_branch(box)
        took = statistics.median(return_to_branch(box) for _ in range(ROUNDS))
        print(f"return to a branch, {DIFFERENT_FILES:,} files: {took:.2f} s, {took / first:.0%}")


if __name__ == "__main__":
    main(*paths(__doc__, "django_dir"))
