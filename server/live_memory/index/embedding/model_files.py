"""Where the embedding model is, and its download. Nothing here loads the model's libraries."""

import contextlib
import functools
import hashlib
import importlib.util
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from live_memory.boot import home, processes

AUTO = "auto"
OFF = "off"
NAME = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
LIBRARIES = ("numpy", "onnxruntime", "tokenizers")
# Without a network, each try costs a process. A laptop is often back online within the hour.
RETRY_S = 3600
_SILENCE_S = 20
# Where the usual exports keep the network, the smaller first.
_NETWORK_NAMES = (
    "model_quantized.onnx",
    "onnx/model_quantized.onnx",
    "model.onnx",
    "onnx/model.onnx",
)


class Unavailable(Exception):
    """Why words alone have to serve, and what would mend that."""


@dataclass(frozen=True)
class Pinned:
    name: str
    size: int
    sha256: str


NETWORK = Pinned(
    "onnx/model_quantized.onnx",
    22_972_370,
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
)
TOKENIZER = Pinned(
    "tokenizer.json", 711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"
)


@dataclass(frozen=True)
class ModelFiles:
    network: Path
    tokenizer: Path
    identity: str  # vectors can be compared only if this is the same


def locate(setting: str) -> ModelFiles:
    """The model that the setting `embedding_model` stands for. Raises Unavailable."""
    if setting == OFF:
        raise Unavailable("embedding_model is off")

    _require_libraries()
    if setting != AUTO:
        return _in_folder(Path(os.path.expanduser(setting)))

    for pinned in (NETWORK, TOKENIZER):
        if not _place(pinned).exists():
            raise Unavailable(recent_failure(setting) or f"{NAME} has not been downloaded yet")
        if not _is_intact(pinned):
            outlook = recent_failure(setting) or "`live-memory index` downloads it again"
            raise Unavailable(f"{_place(pinned)} is damaged; {outlook}")
    return ModelFiles(_place(NETWORK), _place(TOKENIZER), NETWORK.sha256[:12])


def download_is_due(setting: str) -> bool:
    if setting != AUTO or _missing_libraries() or recent_failure(setting):
        return False
    return not (_is_intact(NETWORK) and _is_intact(TOKENIZER))


def download_if_due(setting: str) -> None:
    """Waits for another process that is at it. A failure is remembered, not raised."""
    if not download_is_due(setting):
        return

    import httpx2

    home.private_dir(home.data_path("models"))
    lock = processes.lock(home.data_path("models", "download.lock"))
    assert lock is not None
    try:
        for pinned in (TOKENIZER, NETWORK):
            if not _is_intact(pinned) and not recent_failure(setting):
                _download(pinned)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
        cause = str(error) or type(error).__name__
        remember_failure(setting, f"the download of {NAME} failed ({cause})")
    finally:
        os.close(lock)


def remember_failure(setting: str, reason: str) -> None:
    record = json.dumps({"source": _source(setting), "at": time.time(), "reason": reason})
    with contextlib.suppress(OSError):
        home.private_dir(home.data_path("models"))
        home.write_private(_failure_path(), record)


def recent_failure(setting: str) -> str:
    """Why the model could not be had a short while ago, if so."""
    try:
        record = json.loads(home.read_text(_failure_path()))
        if record["source"] != _source(setting) or abs(time.time() - record["at"]) > RETRY_S:
            return ""
        return f"{record['reason']}. It is tried again within an hour, or by `live-memory index`"
    except (ValueError, KeyError, TypeError):
        return ""


def forget_failure() -> None:
    with contextlib.suppress(OSError):
        os.unlink(_failure_path())


def main() -> int:
    """The launcher runs this once it has installed the libraries."""
    from live_memory.core import settings

    download_if_due(settings.load().embedding_model)
    return 0


def _missing_libraries() -> list[str]:
    return [name for name in LIBRARIES if importlib.util.find_spec(name) is None]


def _require_libraries() -> None:
    if missing := _missing_libraries():
        raise Unavailable(f"the extra `semantic` is not installed (no {', '.join(missing)})")


def _in_folder(folder: Path) -> ModelFiles:
    networks = [folder / name for name in _NETWORK_NAMES if os.path.isfile(folder / name)]
    tokenizer = folder / "tokenizer.json"
    if not folder.is_absolute() or not networks or not os.path.isfile(tokenizer):
        raise Unavailable(
            f"embedding_model is {folder}, but must be auto, off, or the absolute path of a "
            "folder with model.onnx and tokenizer.json"
        )

    stamps = f"{networks[0]} {_stamp(networks[0])} {_stamp(tokenizer)}"
    identity = hashlib.sha256(os.fsencode(stamps)).hexdigest()[:12]
    return ModelFiles(networks[0], tokenizer, identity)


def _place(pinned: Pinned) -> Path:
    return Path(home.data_path("models", NAME.partition("/")[2], pinned.name))


def _failure_path() -> str:
    return home.data_path("models", "failure.json")


def _endpoint() -> str:
    return os.environ.get("HF_ENDPOINT", "").rstrip("/") or "https://huggingface.co"


def _source(setting: str) -> str:
    """A failure holds only until the user points somewhere else. A mirror may have a password."""
    return hashlib.sha256(os.fsencode(f"{setting} {_endpoint()}")).hexdigest()


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _is_intact(pinned: Pinned) -> bool:
    try:
        return _sha256(_place(pinned), _stamp(_place(pinned))) == pinned.sha256
    except OSError:
        return False


@functools.lru_cache(maxsize=8)
def _sha256(path: Path, _stamp: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(pinned: Pinned) -> None:
    import httpx2

    if os.environ.get("HF_HUB_OFFLINE", "").lower() not in ("", *home.OFF):
        raise ValueError("HF_HUB_OFFLINE is set")

    url = f"{_endpoint()}/{NAME}/resolve/{REVISION}/{pinned.name}"
    content = bytearray()
    with httpx2.stream("GET", url, follow_redirects=True, timeout=_SILENCE_S) as response:
        if not response.is_success:
            raise ValueError(f"HTTP {response.status_code} from {response.url.host}")
        for piece in response.iter_bytes():
            content += piece
            if len(content) > pinned.size:
                break
    if hashlib.sha256(content).hexdigest() != pinned.sha256:
        raise ValueError(f"{pinned.name} does not have the expected SHA-256")

    place = _place(pinned)
    home.private_dir(str(place.parent))
    draft = place.with_suffix(".part")
    with open(home.open_private(str(draft), os.O_WRONLY | os.O_TRUNC), "wb") as file:
        file.write(content)
    draft.replace(place)
