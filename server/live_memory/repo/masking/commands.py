"""Passwords that a command or a statement takes without naming them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from live_memory.repo.masking import names, values
from live_memory.repo.masking.text import REACH, Text

# A short option means a password only to some programs.
_PROGRAMS = {
    "p": r"mysql|maria|mongo|sshpass|login|cqlsh|influx|7z|rar\b|useradd|cypher|security"
    r"|ncftp|psexec",
    "P": r"sqlcmd|\bbcp\b|zip\b|mosquitto|ipmitool|ssh-keygen",
    "a": r"redis|valkey",
    "w": r"ldap|security",
    "N": r"ssh-keygen",
    "k": r"openssl",
}
# Or as curl and Samba take one: `-u user:password`, `-U user%password`. lftp has a comma.
_OPTION = re.compile(
    rf"""-(?<=[\s"'-]-)(?!-)
        (?: (?:(?<!--)[uUa]|user|auth) (?:["'],[ ]?|[ =])? ["']?[\w.@$\\{{}}-]{{0,80}}+
            (?:[:%]|["']?(?P<comma>,))
          | (?<!--)(?P<letter>[{"".join(_PROGRAMS)}]) (?:["'],[ ]?|[ =])? )""",
    re.VERBOSE,
)
# What stands before a password, in lower case. A search is quickest from a rare letter, so some
# start in the middle of their word.
_BEFORE = (
    re.compile(r"fied(?<=identified) (?:with \w{1,40} )?by (?:password )?(?!`)"),
    re.compile(r"-securestring(?<=convertto-securestring) (?:-string )?"),
    re.compile(
        r"pass(?:wd (?:-\w )?-\w{0,5}b\w{0,5} (?:\S{1,99}+ ){1,3}"  # htpasswd and its like
        r"(?=\S{1,99}+(?:\s?\Z|\r?\n| [>|&]))"
        r"|(?:word(?<=change_password)|phrase(?<=wpa_passphrase)) \S{1,99}+ )"
    ),
)
# It is piped to a command that reads one.
_ECHO = re.compile(
    r"""echo (?:-\w )?(?:["']?\w{1,40}+:)?"""
    r"(?=[^|\n]{1,99}+\|.{0,99}(?:passwd|-stdin|sudo -s|login|base64))"
)
# Commands about a user, which share one search.
_USER_COMMAND = re.compile(
    r"""use (?: (?P<net> (?<=\bnet[ ]use) (?:r[ ]\S{1,99}+)? )[ ]
              | (?P<rabbitmq> r(?<=add_user)[ ]\S{1,99}+ )[ ]
              | (?P<redis> r[ ]\S{1,99}+ )[ ]
                (?=(?:\S{1,99}+[ ]){0,8}?(?:on|off|reset\w*|\+@\w+)\b) )""",
    re.VERBOSE,
)
# For each of those, what comes before a password in the rest of the line.
_ARGUMENTS = {
    "net": re.compile(r""" (?![/\\*]|"\\|\w: )"""),
    "rabbitmq": re.compile(" "),
    "redis": re.compile(r""" ["']?>(?![\s>&/])"""),
}


def find(text: Text) -> Iterator[range]:
    hidden_until = 0
    for start in sorted(_starts(text)):
        if start < hidden_until:
            continue

        value = values.read(text.content, start)
        # What follows a word here is more of the command, and does not make it a variable.
        if value and replace(value, may_be_code=False).clears(names.PASSWORD):
            hidden_until = value.place.stop
            yield value.place


def _starts(text: Text) -> Iterator[int]:
    for option in _OPTION.finditer(text.content):
        command = text.lower[max(0, option.start() - REACH) : option.start()]
        if option["comma"] and "lftp" not in command and not command.endswith("open "):
            continue
        if not option["letter"] or re.search(_PROGRAMS[option["letter"]], command):
            yield option.end()

    for before in _BEFORE:
        for found in before.finditer(text.lower):
            yield found.end()

    if "|" in text.content:
        for echo in _ECHO.finditer(text.lower):
            yield echo.end()

    yield from _arguments_of_user_commands(text)


def _arguments_of_user_commands(text: Text) -> Iterator[int]:
    looked_until = 0
    for command in _USER_COMMAND.finditer(text.lower):
        if command.end() < looked_until:
            continue

        assert command.lastgroup
        looked_until = text.line_end(command.end())
        argument = _ARGUMENTS[command.lastgroup]
        for found in argument.finditer(text.content, command.end() - 1, looked_until):
            yield found.end()
