"""Passwords that a command or a statement takes without naming them."""

import re
from collections.abc import Iterator

from live_memory.repo.masking import names, values
from live_memory.repo.masking.text import REACH, Text

# A short option means a password only to some programs.
_PROGRAMS = {
    "p": r"mysql|maria|mongo|sshpass|login|cqlsh|influx|7z|rar\b|useradd|cypher|security",
    "P": r"sqlcmd|\bbcp\b|zip\b|mosquitto|ipmitool|ssh-keygen",
    "a": r"redis|valkey",
    "w": r"ldap|security",
    "N": r"ssh-keygen",
    "k": r"openssl",
}
# Or as curl and Samba take one: `-u user:password`, `-U user%password`.
_OPTION = re.compile(
    rf"""-(?<=[\s"'-]-)(?!-)
        (?: (?:[uUa]|user|auth) (?:["'],[ ]?|[ =])? ["']?[\w.@$\\{{}}-]{{0,80}}+[:%]
          | (?<!--)(?P<letter>[{"".join(_PROGRAMS)}]) (?:["'],[ ]?|[ =])? )""",
    re.VERBOSE,
)
# What stands before a password, in lower case.
_BEFORE = (
    re.compile(r"identified (?:with \w{1,40} )?by (?:password )?(?!`)"),
    re.compile(r"convertto-securestring (?:-string )?"),
    re.compile(r"htpasswd -\w{0,5}b\w{0,5} (?:\S{1,99}+ ){1,3}(?=\S{1,99}+(?:\s?\Z|\r?\n| [>|&]))"),
    re.compile(r"add_user \S{1,99}+ "),
    # It is piped to a command that reads one.
    re.compile(
        r"""echo (?:-\w )?(?:["']?\w{1,40}+:)?"""
        r"(?=[^|\n]{1,99}+\|.{0,99}(?:passwd|-stdin|sudo -s|login|base64))"
    ),
)


def find(text: Text) -> Iterator[range]:
    hidden_until = 0
    for start in sorted(_starts(text)):
        if start < hidden_until:
            continue

        value = values.read(text.content, start)
        if value and value.clears(names.PASSWORD):
            hidden_until = value.place.stop
            yield value.place


def _starts(text: Text) -> Iterator[int]:
    for option in _OPTION.finditer(text.content):
        command = text.lower[max(0, option.start() - REACH) : option.start()]
        if not option["letter"] or re.search(_PROGRAMS[option["letter"]], command):
            yield option.end()

    for before in _BEFORE:
        for found in before.finditer(text.lower):
            yield found.end()
