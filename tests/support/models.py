"""The real embedding model, downloaded once by the product itself into the tests' cache."""

import os
from unittest import mock

from live_memory.index.embedding import model_files
from tests.run import CACHE

_DOWNLOAD_VARIABLES = ("HF_ENDPOINT", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "NO_PROXY")


def download_variables():
    """What a download needs to reach the model hub from this machine."""
    return {name: os.environ[name] for name in os.environ if name.upper() in _DOWNLOAD_VARIABLES}


def model_folder():
    environment = download_variables() | {"LIVE_MEMORY_DATA_DIR": str(CACHE)}
    with mock.patch.dict(os.environ, environment, clear=True):
        model_files.forget_failure()
        model_files.download_if_due(model_files.AUTO)
        return model_files.locate(model_files.AUTO).tokenizer.parent
