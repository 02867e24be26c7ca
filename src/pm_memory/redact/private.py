"""Text that its author wrapped in `<private>` tags."""

import re
from collections.abc import Iterator

from pm_memory.redact.spans import PRIVATE, UNCLOSED_PRIVATE, Span, cut

# A backtick that touches a word on its outer side is a stray one, and quotes nothing.
# Hooks import this for every prompt, so the pattern is compiled on first use.
_CODE_OR_TAG = r"""(?imx)
        ^[ ]{0,8}(?P<fence>`{3,8}+)[^`\n]{0,80}+\n(?:[^`]++|`{1,2}+(?!`))*+(?P=fence)
      | (?<![A-Za-z0-9`])(?P<ticks>`{1,3}+)[^`\n]{1,2000}+(?P=ticks)(?![A-Za-z0-9`])
      | <(?P<closing>/)?(?P<name>private)(?:[ \t]{1,8}\w{1,20}=[^<>\n]{1,80})?[ \t]{0,8}>"""
_NAME_IN_CODE = "Private"  # a React component, an MSBuild tag or a type argument


def without_private(text: str) -> str:
    if "<" not in text:
        return text
    return cut(text, private_spans(text), keep_lines=False)


def private_spans(text: str) -> Iterator[Span]:
    """Outermost spans. One that is never closed runs to the end, since the intent is plain."""
    depth = start = 0
    open_components = 0
    for tag in re.finditer(_CODE_OR_TAG, text):
        if tag["name"] is None:
            continue
        if tag["name"] == _NAME_IN_CODE and not tag["closing"]:
            open_components += 1
        elif tag["name"] == _NAME_IN_CODE and open_components:
            open_components -= 1
        elif not tag["closing"]:
            if depth == 0:
                start = tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if depth == 0:
                yield Span(start, tag.end(), PRIVATE)
    if depth:
        yield Span(start, len(text), UNCLOSED_PRIVATE)
