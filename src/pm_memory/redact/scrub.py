"""`redact`: the one function that every string passes on its way to disk.

Hooks save through it, and compiling every detector's patterns takes longer than all else that a
hook does. So a detector is imported only once a text shows one of its cues.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.errors import PmError
from pm_memory.redact import spans
from pm_memory.redact.spans import Span, cut, fold, mask_markers, may_name_secret, mentions, merge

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
        found = _find(text)
        if not found:
            return Redacted(text, tuple(kinds))
        for span in found:
            if span.kind == spans.UNCLOSED_PRIVATE:
                kinds[spans.PRIVATE] = None
            kinds[span.kind] = None
        for kind, advice in _REFUSALS.items():
            if block and kind in kinds:
                message = f"Nothing was stored: the text holds {advice}, and save again."
                raise PmError("SECRET_BLOCKED", message)
        text = cut(text, found, keep_lines=keep_lines)
    # Only a text that nests secrets on purpose gets here. Dropping it keeps the time linear.
    rest = cut(text, [Span(0, len(text), "secret")], keep_lines=keep_lines)
    return Redacted(rest, tuple(kinds | {"secret": None}))


def redact_under(title: str, text: str) -> Redacted:
    """Redact what only a title gives away: the password that is saved as "Database password".

    Both have been through `redact` already.
    """
    if not may_name_secret(fold(title)):
        return Redacted(text, ())
    from pm_memory.redact import layouts

    found = merge(layouts.under_title(mask_markers(title), mask_markers(text)))
    kinds = tuple(dict.fromkeys(span.kind for span in found))
    return Redacted(cut(text, found), kinds)


def warm_up() -> None:
    """Load every detector now, so that no save has to wait for one."""
    from pm_memory.redact import connections, layouts, tokens  # noqa: F401

    tokens.load_all()


def _find(text: str) -> list[Span]:
    lower = fold(text)
    # Private text goes first: a key inside it is no reason to refuse the rest.
    private = list(spans.private_spans(text)) if "<private" in lower else []
    if private:
        return private
    if "[REDACTED:" in text:
        text = mask_markers(text)
        lower = fold(text)
    found = list(_secrets(text, lower))
    if not found:
        return found
    from pm_memory.redact import tokens

    # Where spans overlap the first names the result, and a refusal must not lose its name.
    secrets = merge(sorted(found, key=lambda span: span.kind not in _REFUSALS))
    keys = [span for span in secrets if span.kind == "private_key"]
    return merge([*keys, *tokens.env_dumps(text, secrets), *secrets])


def _secrets(text: str, lower: str) -> Iterator[Span]:
    """Every detector's spans, from the most specific kind to the least."""
    words = spans.possible_tokens(text)
    if words or mentions(text, spans.PRIVATE_KEY):
        from pm_memory.redact import tokens

        yield from tokens.private_keys(text)
        for start, end in words:
            yield from tokens.issued_tokens(text, start, end)
    is_web = spans.may_hold_address(text, lower) or mentions(lower, spans.HEADER)
    if is_web or mentions(lower, spans.COMMAND):
        from pm_memory.redact import connections

        if is_web:
            yield from connections.in_addresses(text, lower)
            yield from connections.in_headers(text, lower)
        if mentions(lower, spans.COMMAND):
            yield from connections.in_commands(text, lower)
    if may_name_secret(lower):
        from pm_memory.redact import labels, layouts, prose, tokens

        yield from labels.labelled(text, lower)
        yield from prose.in_sentences(text, lower)
        yield from tokens.keyword_strings(text, lower)
        yield from layouts.in_layouts(text, lower)
    if mentions(lower, spans.VENDORS):
        from pm_memory.redact import tokens

        yield from tokens.after_a_vendor(text, lower)
    if words:
        yield from tokens.random_strings(text, words)
