"""`redact`: the one function that every string passes on its way to disk."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.base.redact import blocks, commands, entropy, labels, plugins, prose, vendors, web
from pm_memory.base.redact.private import private_spans
from pm_memory.base.redact.spans import Span, cut, fold, mask_markers, mentions, merge
from pm_memory.errors import PmError

_REFUSALS = {
    "private_key": "a private key. Say where the key is kept instead",
    "env_dump": "an .env dump with a secret in it. List the variable names without their values",
    "connection_string": (
        "a connection string with a password. "
        "Put a placeholder such as ${DB_PASSWORD} in the password's place"
    ),
}
# Ids, types, dates and single words: too short for a token, with nothing to tie a label to a value.
_TRIVIAL = re.compile(r"[A-Za-z0-9_./-]{0,15}")
_TOKEN_BYTES = b"".join(
    b"x" if re.match(rb"[\w+/=.:~-]", bytes([byte])) else b" " for byte in range(256)
)
_SHORTEST_TOKEN = b"x" * 16
# Part of every word that `labels` and `prose` look for.
_LABEL_CUES = (
    *"key token pass secret auth cred pw psk pin pepper salt sig login contrase senha".split(),
    "log in",
    "logged in",
)
_OTHER_SCRIPTS = ("пароль", "密码", "密碼", "密钥", "パスワード", "비밀번호")
_MAX_PASSES = 6


class Redacted(NamedTuple):
    text: str
    # In order, without repeats. "private" means that a <private> span was dropped.
    kinds: tuple[str, ...]


def redact(text: str, *, block: bool = True, keep_lines: bool = False) -> Redacted:
    """Replace each secret by `[REDACTED:kind]` and drop `<private>` spans.

    With `block`, a private key, a connection string with a password or an .env dump raises
    `SECRET_BLOCKED`. With `keep_lines`, the result has as many newlines as `text`.
    """
    if _TRIVIAL.fullmatch(text):
        return Redacted(text, ())
    kinds: dict[str, None] = {}
    # A cut joins its neighbours, which can spell a new secret. Repeating until nothing is found
    # catches that, and makes the result one that a second call leaves alone.
    for _ in range(_MAX_PASSES):
        spans = _find(text)
        if not spans:
            return Redacted(text, tuple(kinds))
        kinds.update(dict.fromkeys(span.kind for span in spans))
        if block:
            _refuse(kinds)
        text = cut(text, spans, keep_lines=keep_lines)
    # Only a text built in layers gets here. Giving it up keeps the time linear and leaks nothing.
    rest = cut(text, [Span(0, len(text), "secret")], keep_lines=keep_lines)
    return Redacted(rest, tuple(kinds | {"secret": None}))


def warm_up() -> None:
    """Load detect-secrets now, so that no save has to wait for it."""
    plugins.load_all()


def _refuse(kinds: dict[str, None]) -> None:
    for kind, advice in _REFUSALS.items():
        if kind in kinds:
            raise PmError(
                "SECRET_BLOCKED", f"Nothing was stored: the text holds {advice}, and save again."
            )


def _find(text: str) -> list[Span]:
    # Private text goes first: a key inside it is no reason to refuse the rest.
    if "<" in text and (private := list(private_spans(text))):
        return private
    if "[REDACTED:" in text:
        text = mask_markers(text)
    found = list(_secrets(text, fold(text)))
    if not found:
        return found
    # Where spans overlap the first names the result, and a refusal must not lose its name.
    secrets = merge(sorted(found, key=lambda span: span.kind not in _REFUSALS))
    keys = [span for span in secrets if span.kind == "private_key"]
    return merge([*keys, *blocks.env_dumps(text, secrets), *secrets])


def _secrets(text: str, lower: str) -> Iterator[Span]:
    """Every detector's spans, from the most specific kind to the least."""
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from blocks.private_keys(text)
    words = _long_words(text)
    for start, end in words:
        yield from vendors.vendor_tokens(text, start, end)
        yield from plugins.plugin_tokens(text, start, end)
    if ":" in text or "=" in text or "/" in text:
        yield from web.in_urls(text, lower)
    if mentions(lower, web.HEADER_CUES):
        yield from web.in_headers(text, lower)
    if mentions(lower, commands.CUES):
        yield from commands.in_commands(text, lower)
    if mentions(lower, _LABEL_CUES) or (not text.isascii() and mentions(lower, _OTHER_SCRIPTS)):
        yield from labels.labelled(text, lower)
        yield from prose.told(text, lower)
        yield from plugins.keyword_strings(text, lower)
    if words:
        visible = entropy.hide_public_blocks(text)
        for start, end in words:
            yield from entropy.random_strings(visible, start, end)


def _long_words(text: str) -> list[tuple[int, int]]:
    """The runs of token characters that are long enough to hold a token."""
    # One byte for each character, lone surrogates included, so the offsets hold.
    shape = text.encode("ascii", "replace").translate(_TOKEN_BYTES) + b" "
    words = []
    end = 0
    while (start := shape.find(_SHORTEST_TOKEN, end)) >= 0:
        end = shape.index(b" ", start)
        words.append((start, end))
    return words
