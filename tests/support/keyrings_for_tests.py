"""Keyring backends for a machine that has none."""

import json
import time
from pathlib import Path

from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


class File(KeyringBackend):
    priority = 1
    path = Path.home() / "keyring.json"

    def _entries(self):
        return json.loads(self.path.read_text()) if self.path.exists() else {}

    def get_password(self, service, username):
        return self._entries().get(f"{service}/{username}")

    def set_password(self, service, username, password):
        self.path.write_text(json.dumps(self._entries() | {f"{service}/{username}": password}))

    def delete_password(self, service, username):
        self.set_password(service, username, None)


class Locked(File):
    """It waits for a person to unlock it."""

    def get_password(self, service, username):
        time.sleep(3600)


class Refusing(File):
    """The person has declined to unlock it."""

    def get_password(self, service, username):
        raise KeyringLocked

    def set_password(self, service, username, password):
        raise KeyringLocked
