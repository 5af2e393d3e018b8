"""Files that hold credentials, known by their names."""

import contextlib
import os
import re
from collections.abc import Iterable

from live_memory.boot import scope
from live_memory.repo.listing import Listing
from live_memory.repo.names import relative
from live_memory.repo.stamps import Stamp

_NAME = re.compile(
    r"""(?: \.env.* | .+\.env | id_(?:rsa|dsa|ecdsa|ed25519)[\w-]* | ssh_host_\w+_key
      | .+\.(?:pem|key|p8|p12|pfx|pkcs12|jks|keystore|ppk|kdbx|keytab|ovpn)
      | .+\.(?:tfstate|tfvars|tfvars\.json)
      | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto)
      | \.vault-token | \.my\.cnf | \.dev\.vars | kubeconfig | \.?credentials | \.secrets?
      | \.(?:credentials|secrets?)\.(?:json|ya?ml|toml|ini|xml)
      | (?P<topic> (?:credentials|secrets?)\.(?:json|ya?ml|toml|ini|xml)
          | (?:client_secret|service[-_]?account).*\.json )
    )(?:~|\.(?:bak|backup|old|orig|local))?""",
    re.VERBOSE | re.DOTALL,
)
_PLACE = re.compile(
    r"""/\.(?: (?:ssh|gnupg|aws|env)/
      | (?:kube/config|docker/config\.json|claude/settings\.local\.json|claude\.json)$ )""",
    re.VERBOSE,
)
# Examples, schemas, types and docs describe such a file, and hold none of its values.
_DESCRIPTION = re.compile(
    r"""(?:^|\.)(?:example|sample|template|tmpl|dist)\.(?:env|tfvars)$
      | [._-](?:example|sample|template|tmpl|dist|schema)(?:\.(?:json|ya?ml|[jt]s))?$
      | \.d\.[cm]?ts$ | \.(?:pyi|md|rst)$""",
    re.VERBOSE,
)
# In these folders a file is named for its topic: `credentials.json` is the words of a sign-in page.
_BY_TOPIC = re.compile(
    r"/(?:_?locales?|i18n|l10n|intl|langs?|languages|translations?|messages|(?:json-?)?schemas?)/"
)


def is_credential(path: str) -> bool:
    lower = f"/{path.lower()}"
    if _PLACE.search(lower):
        return True

    name = lower.rpartition("/")[2]
    match = _NAME.fullmatch(name)
    if not match or _DESCRIPTION.search(name):
        return False
    return not (match["topic"] and _BY_TOPIC.search(lower))


def other_names(listing: Listing, refused: Iterable[str]) -> tuple[str, ...]:
    """The files and folders that a link with a credential's name leads to.

    Such a link is among the `refused` files if it is a hard one, and it is often ignored.
    """
    targets = []
    for path in (*refused, *listing.skipped, *listing.ignored):
        if is_credential(path) or _PLACE.search(f"/{path.lower()}/"):
            with contextlib.suppress(OSError):
                targets += _linked(listing, listing.full(path))
    return tuple(targets)


def _linked(listing: Listing, full: str) -> list[str]:
    targets = []
    status = os.stat(full)
    if os.path.islink(full):
        real = os.path.realpath(full)
        if scope.is_inside(real, listing.root) and real != listing.root:
            ending = "/" if os.path.isdir(real) else ""
            targets.append(relative(real, listing.root) + ending)

    if status.st_nlink > 1 and os.path.isfile(full):
        for path, stamp in listing.files.items():
            if stamp.endswith(f" {status.st_ino}") and Stamp.parse(stamp).size == status.st_size:
                targets.append(path)
    return targets
