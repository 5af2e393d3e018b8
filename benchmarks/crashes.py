"""`kill -9` at 100 random points of ingest, ask and compaction: python -m benchmarks.crashes"""

from benchmarks.common import sandbox
from tests.support.crashes import crash_repeatedly

if __name__ == "__main__":
    with sandbox() as box:
        box.write("src/auth.py", "\n\nSESSION_TTL = 3600\n")
        print("Nothing acknowledged was lost:", crash_repeatedly(box, kills=100, seed=2))
