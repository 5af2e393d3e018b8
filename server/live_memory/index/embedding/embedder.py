"""Runs the embedding model on this machine, and compares its vectors.

The indexer runs a `Model` itself. A process that answers questions has an `Embedder` run one in a
helper process. Its libraries take as long to load as the whole server, and there they can do it on
another core.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from live_memory.boot import processes
from live_memory.index.embedding import model_files
from live_memory.index.embedding.model_files import ModelFiles, Unavailable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_TOKENS = 128  # what the default model was trained on
_SPREAD = 6  # standard deviations of a component that fit into its byte

# By the id of a chunk, best first.
Cosines = dict[int, float]


class Model:
    """The model, loaded into this process."""

    def __init__(self, files: ModelFiles) -> None:
        # Both are read on import. onnxruntime would otherwise report its use to Microsoft.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # errors are raised, and need not be printed too

        self.identity = files.identity
        self._tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer)).compile()
        self._session = onnxruntime.InferenceSession(
            str(files.network), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.dimensions = len(self.embed("a first try"))
        self._scale = 127 / _SPREAD * math.sqrt(self.dimensions)

    def embed(self, text: str) -> NDArray[np.float32]:
        """A vector of length 1. In a batch, a quantised model's result would depend on the rest."""
        import numpy as np
        from tokenizers import Truncation

        cut = Truncation(max_length=MAX_TOKENS)
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=cut).ids], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]

        # Most models give a vector for each token, and some one for the whole text.
        vector: NDArray[np.float32] = np.atleast_2d(output).mean(axis=0, dtype=np.float32)
        vector /= max(float(np.linalg.norm(vector)), 1e-9)
        return vector

    def stored_form(self, text: str) -> bytes:
        """The text's vector, with one byte for each component."""
        import numpy as np

        rounded = np.rint(self.embed(text) * self._scale).clip(-127, 127)
        return bytes(rounded.astype(np.int8))

    def nearest(self, texts: Sequence[str], stored: dict[int, bytes], limit: int) -> list[Cosines]:
        """For each text, the best chunks. `stored` has each file's vectors by its first chunk."""
        import numpy as np

        asked = np.stack([self.embed(text) for text in texts], axis=1) / self._scale
        chunks: list[int] = []
        scored = [np.zeros((0, len(texts)), np.float32)]
        for first, data in stored.items():
            if len(data) % self.dimensions == 0:
                vectors = np.frombuffer(data, np.int8).reshape(-1, self.dimensions)
                chunks += range(first, first + len(vectors))
                scored.append(vectors @ asked)

        found = []
        for cosines in np.concatenate(scored).T:
            best = np.argsort(-cosines, kind="stable")[:limit]
            found.append({chunks[row]: float(cosines[row]) for row in best})
        return found


@functools.lru_cache(maxsize=1)
def load_here(files: ModelFiles) -> Model:
    """Load the model into this process, once. Raises Unavailable."""
    try:
        return Model(files)
    except Exception as error:  # neither library has an error class of its own to catch
        cause = " ".join(str(error).split())[:300]
        raise Unavailable(f"the model {files.network} cannot be run ({cause})") from error


class Embedder:
    """The model, in a helper process that ends with this one."""

    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        self._lock = threading.Lock()
        self._helper = processes.start_helper("index.embedding.embedder", subprocess.DEVNULL)
        atexit.register(self.stop)
        self._send(files)

    @property
    def is_alive(self) -> bool:
        return self._helper.poll() is None

    def nearest(self, texts: Sequence[str], stored: dict[int, bytes], limit: int) -> list[Cosines]:
        """As `Model.nearest`. Raises Unavailable."""
        assert self._helper.stdout
        with self._lock:
            self._send((texts, stored, limit))
            try:
                reply: list[Cosines] | Unavailable = pickle.load(self._helper.stdout)
            except (EOFError, ValueError, pickle.UnpicklingError):
                reply = Unavailable(f"the process that runs {self.files.network} has crashed")
        if isinstance(reply, Unavailable):
            raise reply
        return reply

    def stop(self) -> None:
        with contextlib.suppress(OSError), self._helper:
            self._helper.kill()

    def _send(self, message: Any) -> None:
        assert self._helper.stdin
        with contextlib.suppress(OSError, ValueError):  # the missing reply will show it
            pickle.dump(message, self._helper.stdin)
            self._helper.stdin.flush()


_current: Embedder | None = None
_starting = threading.Lock()


def load(setting: str) -> Embedder:
    """The embedder for the model on disk now. It may still be loading. Raises Unavailable."""
    global _current
    with _starting:
        files = model_files.locate(setting)
        if _current and (_current.files != files or not _current.is_alive):
            _current.stop()
            _current = None
        try:
            _current = _current or Embedder(files)
        except OSError as error:
            raise Unavailable(f"the process that runs the model cannot start ({error})") from None
        return _current


def warm_up(setting: str) -> None:
    """Start loading the model when a question arrives, so that this overlaps other work."""
    with contextlib.suppress(Unavailable):
        load(setting)


def why_unavailable(setting: str) -> str:
    """For `doctor`. Empty if the model runs."""
    try:
        load(setting).nearest(["a first try"], {}, 1)
    except Unavailable as error:
        return str(error)
    return ""


def main() -> int:
    """Be the helper: load the model that comes first, then answer until the input closes."""
    replies = processes.helper_replies()
    with contextlib.suppress(EOFError):
        files = pickle.load(sys.stdin.buffer)
        with contextlib.suppress(Unavailable):  # each reply will say so
            load_here(files)

        while True:
            request = pickle.load(sys.stdin.buffer)
            try:
                pickle.dump(load_here(files).nearest(*request), replies)
            except Unavailable as error:
                pickle.dump(error, replies)
            replies.flush()
    return 0
