"""Quick tests for whether a detector could find anything in a text. Most texts pass none."""

import re

from pm_memory.redact.spans import mentions

PRIVATE_KEY = ("PRIVATE KEY", "Private-Lines")
HEADER = ("authorization", "bearer ", "basic ", "cookie", "curl", "sess", ".sid")
# Every program or statement that `commands` knows has one of these in it.
COMMAND = (
    *"""mysql mariadb curl wget login sshpass -cli mongo cqlsh rabbitmq cypher-shell twine sqlcmd
    bcp mosquitto_ ipmitool ldap password smbclient sqlplus zip 7z unrar openssl ssh-keygen passwd
    identified auth with-token sudo securestring""".split(),
    *("http -a", "secret set"),
)
_WEBHOOK = ("hooks.", "/webhook", "ifttt")

_TOKEN_CHARACTERS = b"+/=.:~-_"
# Turns each byte that a token can hold into `x`, and any other into a space.
_TOKEN_SHAPE = bytes(
    ord("x") if bytes([byte]).isalnum() or byte in _TOKEN_CHARACTERS else ord(" ")
    for byte in range(256)
)
_SHORTEST_TOKEN = b"x" * 16
# A path or a name in lower case, such as `tests/core/test_save.py`.
_PLAIN_NAME = re.compile(r"(?:(?!xox)[a-z]{0,15}+\d{0,4}+(?:[/.:=_-]|$))++")
# A hash, a UUID or a time, as every save has. Only a label could make one a secret.
_ID_OR_TIME = re.compile(r"[0-9a-f.-]+|[0-9T:.Z+-]+")


def may_hold_address(text: str, lower: str) -> bool:
    """Whether a text could hold a URL with a secret in it, or a database's address."""
    if ":" in text and ("@" in text or text.count(":") >= 4):
        return True
    if "@" in text and re.search(r"/[^\s/@]{8,}+@", text):
        return True
    if "=" in text and ("?" in text or "&" in text):
        return True
    return mentions(lower, _WEBHOOK)


def possible_tokens(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends that is long and odd enough to hold a token."""
    # One byte for each character, lone surrogates included, so the offsets hold.
    shape = text.encode("ascii", "replace").translate(_TOKEN_SHAPE) + b" "
    words = []
    start = shape.find(_SHORTEST_TOKEN)
    while start >= 0:
        end = shape.index(b" ", start)
        word = text[start:end]
        if not _ID_OR_TIME.fullmatch(word) and not _PLAIN_NAME.fullmatch(word):
            words.append((start, end))
        start = shape.find(_SHORTEST_TOKEN, end)
    return words
