"""Long random strings that nothing labels."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from pm_memory.redact.spans import Span
from pm_memory.redact.values import is_random, reads_as_words

# Shorter random strings are mostly ids: Stripe objects, nanoids, Firebase users.
_RUN = re.compile(r"[A-Za-z0-9+/_-]{32,}+={0,2}")
_KNOWN_START = re.compile(
    r"sha\d{1,3}-|AAAA[A-Z]|Qm\w{44}$|pk_(?:test|live)_|[a-z]{2,8}_(?:test_|live_)?[A-Za-z0-9]{20,31}$"
    r"|/?(?:[a-z][a-z_-]+/){2}|/[a-z]{3,}/|[a-z]{4,}/|//"
)
_KNOWN_LABEL = re.compile(
    r"(?:sha-?\d{1,3}|md5|h1|hash|digest|checksum|integrity|fingerprint|etag|cursor|nonce|(?<![a-z])id"
    r"|[a-z]I[dD]|base64|public[ _-]?key|pubkey)(?: is)?[\"'`]?[ ]?[=:,]?[ ]?[\"'`]?$|\w\.$|~$",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r"\.[a-z]{2,5}\b")
_PUBLIC_BLOCK = re.compile(
    r"-----BEGIN [A-Z ]{0,12}(?:CERTIFICATE|PUBLIC KEY|SIGNATURE)[A-Z ]{0,9}-----[\w+/=\s\\]*+"
)
_BITS = 4.2


def hide_public_blocks(text: str) -> str:
    """Certificates and public keys are random and harmless."""
    if "-----BEGIN" not in text:
        return text
    return _PUBLIC_BLOCK.sub(lambda block: " " * len(block[0]), text)


def random_strings(text: str, start: int, end: int) -> Iterator[Span]:
    for run in _RUN.finditer(text, start, end):
        head = run[0][:200]
        if head.islower() or _KNOWN_START.match(head) or not is_random(head):
            continue
        if _is_explained(text, run) or _is_alphabet(head) or reads_as_words(head):
            continue
        if _bits_per_character(head) >= _BITS:
            yield Span(*run.span(), "high_entropy")


def _bits_per_character(run: str) -> float:
    shares = [count / len(run) for count in Counter(run).values()]
    return -sum(share * math.log2(share) for share in shares)


def _is_explained(text: str, run: re.Match[str]) -> bool:
    """Whether what stands around it makes it a hash, an id, or part of a path or URL."""
    before = text[max(0, run.start() - 20) : run.start()]
    return bool(_KNOWN_LABEL.search(before) or _EXTENSION.match(text, run.end()))


def _is_alphabet(run: str) -> bool:
    return "abcdefghijklmnop" in run and "ABCDEFGHIJKLMNOP" in run
