"""Measurements. Each module runs as `python -m benchmarks.NAME`; docs/benchmarks.md has the commands and results."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "server"))
