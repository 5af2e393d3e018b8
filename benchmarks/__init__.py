"""Measurements. Each runs as `python -m benchmarks.NAME`; see docs/benchmarks.md."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "server"))
