"""One bounded, private log for all processes. It holds no file content, and keys are masked."""

import contextlib
import logging
import os
from pathlib import Path

from live_memory.boot import home
from live_memory.core import settings

MAX_BYTES = 1_000_000


class _Handler(logging.Handler):
    """Opens the file for each record, since an open file cannot rotate among processes."""

    def emit(self, record: logging.LogRecord) -> None:
        path = Path(home.data_path("live-memory.log"))
        with contextlib.suppress(OSError):
            home.private_dir(str(path.parent))
            if path.exists() and path.stat().st_size > MAX_BYTES:
                path.replace(f"{path}.1")
            with open(home.open_private(str(path), os.O_WRONLY | os.O_APPEND), "wb") as file:
                file.write(f"{settings.redact(self.format(record))}\n".encode(errors="replace"))


_handler = _Handler()
_handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
log = logging.getLogger("live_memory")
log.addHandler(_handler)
log.propagate = False
