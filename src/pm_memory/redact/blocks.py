"""Secrets that run over several lines: private keys and `.env` dumps."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from pm_memory.redact import values
from pm_memory.redact.spans import Span

_BEGIN = re.compile(
    r"(?:-{1,5} ?)?BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?(?: ?-{1,5})?|Private-Lines: \d+"
)
_BOUNDARY = re.compile(
    r"(?:BEGIN|(?P<end>END)) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?(?: ?-{1,5})?"
    r"|(?P<mac>Private-MAC: \w+)"
)
# Between two lines of a key: real or written newlines, quotes, comment marks, line numbers.
_GAP = r"""(?:[\s"'`,>#*|]|\\+[nr]?|\+(?=[\s"'])|//\s|\d{1,5}(?:\t|→|: )){0,120}+"""
_FIELDS = rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,120}}+){{0,4}}+"
_FIRST_LINE = re.compile(rf"{_FIELDS}{_GAP}([A-Za-z0-9+/=]++)")
_LINES = re.compile(
    rf"(?:{_GAP}[A-Za-z0-9+/=]{{16,}}+)*+"
    r"""(?:(?:\r?\n|\\r|\\n|[ \t]){1,40}+[A-Za-z0-9+/=]{1,15}+(?=$|[\r\n\\"']|\.\.\.|…))?"""
)

_ENTRY = re.compile(
    r"""(?:(?<!\w)|(?<=\\n))[A-Z][A-Z0-9_]{1,80}+=
        ("[^"\n]*+"|'[^'\n]*+'|(?:[^\s\\]++|\\(?![nr]))*+)
        (?=(?P<line_end>[ \t]{0,40}+(?:$|[\r\n#]|\\[nr]))?)""",
    re.VERBOSE,
)
_BETWEEN_ENTRIES = re.compile(r"(?:\s|\\[nr]|#[^\n\\]*+|export |declare -x |\d+[\t→])*+")
_HARMLESS = re.compile(r"\d{0,5}|[a-z]{1,11}")
_DUMP_ENTRIES = 3


def private_keys(text: str) -> Iterator[Span]:
    """From the header to the END line, or to the last line of a key that was cut short."""
    position = 0
    boundary = _BOUNDARY.search(text)
    for header in _BEGIN.finditer(text):
        if header.start() < position:
            continue
        position = header.end()
        first = _FIRST_LINE.match(text, position)
        if boundary and boundary.start() < position:
            boundary = _BOUNDARY.search(text, position)
        closed = None
        if boundary and (boundary["end"] or boundary["mac"]):
            closed = boundary
        if not first or not _is_key_line(text, first, closed):
            continue  # A sentence about keys, or a template for one.
        lines = _LINES.match(text, first.end())
        position = lines.end() if lines else first.end()
        if closed and closed.start() - position < 4000:
            position = closed.end()
        yield Span(header.start(), position, "private_key")


def _is_key_line(text: str, first: re.Match[str], closed: re.Match[str] | None) -> bool:
    line = first[1][:200]
    if line.startswith(("MII", "MHc", "MIG", "b3Bl")) or values.is_random(line):
        return True
    if len(line) >= 16 and values.word_share(line) < 0.9:
        return True
    if closed is None or closed.start() - first.start() > 200:
        return False
    body = text[first.start(1) : closed.start()].rstrip("-").replace("\\n", " ").strip()
    return " " not in body and len(body) >= 3 and body not in ("and", "END", "KEY")


def env_dumps(text: str, secrets: list[Span]) -> Iterator[Span]:
    """The values in each run of `NAME=value` lines that holds one of the ordered `secrets`.

    Its other values go too: where one secret is known, others hide behind unfamiliar names.
    """
    ends = [secret.end for secret in secrets]

    def holds_secret(entry: re.Match[str]) -> bool:
        index = bisect_right(ends, entry.start(1))
        return index < len(secrets) and secrets[index].start < entry.end(1)

    for run in _runs(text):
        if len(run) >= _DUMP_ENTRIES and any(map(holds_secret, run)):
            for entry in run:
                word = entry[1].strip("\"'")[: values.HEAD]
                harmless = _HARMLESS.fullmatch(word) or values.is_placeholder(word)
                if holds_secret(entry) or not harmless:
                    yield Span(*entry.span(1), "env_dump")


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    run: list[re.Match[str]] = []
    for entry in _ENTRY.finditer(text):
        if entry["line_end"] is None:
            continue  # A setting in front of a command.
        if run and not _BETWEEN_ENTRIES.fullmatch(text, run[-1].end(), entry.start()):
            yield run
            run = []
        run.append(entry)
    yield run
