"""Counts the lines that secret masking changes in public code: python -m benchmarks.masking CORPORA_DIR

Published code holds no live secrets, so every one counts as a false positive. They are listed on standard error.
"""

import sys
from collections import Counter

from benchmarks.common import paths
from live_memory.repo.masking import mask
from live_memory.repo.text import Unreadable, to_text

if __name__ == "__main__":
    (folder,) = paths(__doc__, "corpora_dir")
    count = Counter()
    for path in sorted(folder.glob("[!.]*/**/*")):
        try:
            text = to_text(path.name, path.read_bytes())
        except (Unreadable, OSError):
            continue
        changed = [
            (old, new)
            for old, new in zip(text.split("\n"), mask(text).split("\n"), strict=True)
            if old != new
        ]
        count.update(
            files=1, lines=text.count("\n"), masked_files=bool(changed), masked_lines=len(changed)
        )
        count.update(
            outside_tests_and_docs=len(changed)
            * (not any("test" in p or p == "docs" for p in path.relative_to(folder).parts[2:]))
        )
        for old, _ in changed:
            print(f"{path.relative_to(folder)}: {old.strip()[:140]}", file=sys.stderr)
    print(", ".join(f"{name} {value:,}" for name, value in count.items()))
