"""Passwords that only their place in a command or a statement gives away."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pm_memory.redact.spans import Span

_USER = r"""["']?[^\s:"']{0,80}:"""
# Each program, and what comes just before a password on its command line. `-p` is a port or
# "parents" nearly everywhere else, so no flag counts without its program. `cues.COMMAND` must
# have a part of each.
_FLAGS = {
    r"mysql|mariadb": r" -p(?=\S)",
    r"http -a": rf" -a {_USER}",
    r"curl|wget": rf" (?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_USER}",
    r"vault login": r"^vault login (?=\S{20})",
    r"sshpass": r"^sshpass(?: -v)? -p ?",
    r"redis-cli|valkey-cli": r" (?:-a|AUTH) ",
    r" login ": r" -p[ =]?",
    r"mongo|cqlsh|rabbitmqadmin|cypher-shell|twine ": r" -p ",
    r"sqlcmd|bcp |mosquitto_|ipmitool": r" -P ?",
    r"ldap(?:search|add|modify|delete|whoami)|add-generic-password": r" -w ",
    r"smbclient": r" -U ?[^\s%]{1,80}%",
    r"sqlplus": r" \w{1,40}/(?=[^\s/]{1,80}@)",
    r"zip ": r" -P ",
    r"7za? |unrar ": r" -p(?=\S)",
    r"openssl": r" (?:-k |pass:)",
    r"ssh-keygen": r" -[NP] ",
    r"htpasswd": r" -[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,80} \S{1,80} ",
    r"rabbitmqctl": r" (?:add_user|change_password) \S{1,80} ",
    r"convertto-securestring": r"(?i)^\S+ (?:-String )?",
    r"secret set ": r" (?:-b|--body)[ =]",
    r"identified ": r"^(?:IDENTIFIED (?:WITH \w{1,40} )?BY |identified by (?=\S{0,80}(?:\d|';)))",
    r"create user |create role |alter user |alter role ": r"(?i) password (?=')",
    r"machine ": r"^machine \S{1,80}\s{1,9}login \S{1,80}\s{1,9}password ",
    r"auth ?= ?\(|basicauth\(|\.login\(": r"""^[^(]{1,12}\(["'][^"']{1,80}["'], ?(?=["'])""",
}
_PROGRAM = re.compile("|".join(_FLAGS))
_COMMAND = re.compile(r"(?:[^\n|&\\]++|\\\r?\n?|\n(?=\s{0,8}(?:login|password) )|&(?!&))*+")
_PIPED = re.compile(
    r"""(?:echo|printf)(?: -n)? (?=\S{1,200} ?\| ?(?:[^\n|]{0,120}(?:password-stdin|with-token)"""
    r"|sudo -S|(?:sudo )?chpasswd))"
)
_LONGEST_COMMAND = 1000
_PORTS = re.compile(r"[\d.]{1,15}(?::\d{1,5}){1,2}|27017|3306")
_CLIENT = re.compile(r"(?:docker|podman|buildah|skopeo|registry|oras|az|oc|cf|npm|fly)$")
_OTHER_PROGRAM = re.compile(r" (?:ssh|mkdir|docker|cp) ")


def in_commands(text: str, lower: str) -> Iterator[Span]:
    done = 0
    for program in _PROGRAM.finditer(lower):
        start = program.start()
        if program[0] == " login " and not _CLIENT.search(lower[max(0, start - 10) : start]):
            continue
        for position in _password_positions(text, start, program[0]):
            span = _password(text, position)
            if span and position >= done:
                done = span.end
                yield span
    if "|" in text:
        for echo in _PIPED.finditer(text):
            span = _password(text, echo.end())
            if span:
                yield span


@lru_cache(maxsize=128)
def _flag(program: str) -> re.Pattern[str]:
    return re.compile(next(flag for name, flag in _FLAGS.items() if re.fullmatch(name, program)))


def _password_positions(text: str, start: int, program: str) -> Iterator[int]:
    flag = _flag(program)
    command = _COMMAND.match(text, start, start + _LONGEST_COMMAND)
    assert command  # the pattern matches the empty string
    found = flag.search(command[0])
    if found and not _OTHER_PROGRAM.search(command[0], 0, found.start()):
        yield start + found.end()


def _password(text: str, position: int) -> Span | None:
    # Slow to load, and most texts that get here only have a word such as "auth" or "login".
    from pm_memory.redact import values
    from pm_memory.redact.values import is_common

    value = values.read_value(text, position)
    word = value.text
    if len(word) < 3 or values.is_placeholder(word) or values.is_stand_in(word):
        return None
    if not value.quoted and (values.is_flag(word) or is_common(word) or _PORTS.fullmatch(word)):
        return None
    return Span(value.start, values.whole_end(text, value), "password")
