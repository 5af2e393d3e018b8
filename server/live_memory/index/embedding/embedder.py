"""Runs the embedding model, on this machine. Its libraries are imported only on first use."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import threading
from typing import TYPE_CHECKING

from live_memory.index.embedding import model_files
from live_memory.index.embedding.model_files import ModelFiles, Unavailable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_TOKENS = 128  # what the default model was trained on
_LOADING = threading.Lock()
# The libraries abort the process if it ends while a thread is still loading them.
atexit.register(_LOADING.acquire, timeout=10)


class Embedder:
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

    def embed(self, text: str, max_tokens: int = MAX_TOKENS) -> NDArray[np.float32]:
        """A vector of length 1. In a batch, a quantised model's result would depend on the rest."""
        import numpy as np
        from tokenizers import Truncation

        cut = Truncation(max_length=max_tokens)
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


def load(setting: str) -> Embedder:
    """The model that is on disk now, loaded once for each process. Raises Unavailable."""
    with _LOADING:
        return _loaded(model_files.locate(setting))


def warm_up(setting: str) -> None:
    """Call this in a thread when a question arrives, so that loading overlaps other work."""
    with contextlib.suppress(Unavailable):
        load(setting)


def why_unavailable(setting: str) -> str:
    """For `doctor`. Empty if the model runs."""
    try:
        load(setting)
    except Unavailable as error:
        return str(error)
    return ""


@functools.lru_cache(maxsize=1)
def _loaded(files: ModelFiles) -> Embedder:
    try:
        return Embedder(files)
    except Exception as error:  # neither library has an error class of its own to catch
        cause = " ".join(str(error).split())[:300]
        raise Unavailable(f"the model {files.network} cannot be run ({cause})") from error
