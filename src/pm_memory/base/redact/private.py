"""Text that its author wrapped in `<private>` tags."""

import re
from collections.abc import Iterator

from pm_memory.base.redact.spans import Span

_TAG = re.compile(
    r"""(?P<mention>(?<![^\s(\["'*|/])`{1,2}(?:<private>(?:(?:…|\.\.\.)?</private>)?|</private>)`)
      | <(?P<closing>/)?private(?:[ \t]{1,8}\w{1,20}=[^<>\n]{1,80})?[ \t]{0,8}>""",
    re.IGNORECASE | re.VERBOSE,
)


def private_spans(text: str) -> Iterator[Span]:
    """Outermost spans. One that is never closed runs to the end, since the intent is plain."""
    depth = start = 0
    for tag in _TAG.finditer(text):
        if tag["mention"]:
            continue
        if not tag["closing"]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield Span(start, tag.end(), "private")
    is_type_argument = text[start - 1 : start].isalnum() and text.startswith("<Private>", start)
    if depth > is_type_argument:  # as in `List<Private>`
        yield Span(start, len(text), "private")
