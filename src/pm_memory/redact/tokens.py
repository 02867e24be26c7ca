"""Secrets that their shape gives away: issued tokens, random strings, private keys, .env dumps.

detect-secrets' plugins are driven directly. Its `scan_line` obeys allowlist pragmas and can call
vendors to verify a key, so it is never used. The library takes a few tenths of a second to import,
so it loads at the first cue that needs it.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from inspect import isabstract
from typing import Any, NamedTuple

from pm_memory.redact import values
from pm_memory.redact.spans import VENDORS, Span, end_of


class Plugin(NamedTuple):
    kind: str
    module: str  # of `detect_secrets.plugins`
    # Present in every secret that the plugin can match, and in next to no ordinary text.
    cue: str
    # Set where its shape also fits ids and names: a match must start a word, and match this.
    must_match: str = ""


_MIXED = r"(?=.*[a-z])(?=.*[A-Z].*[A-Z].*[A-Z])"
_PLUGINS = (
    Plugin("aws_key", "aws", r"A(?:3T.|BIA|CCA|KIA|SIA)[0-9A-Z]{16}", r"AKIA|.{20}$"),
    Plugin("github_token", "github_token", r"gh[pousr]_\w{36}"),
    Plugin("gitlab_token", "gitlab_token", r"(?:gl[a-z]{1,4}t-|gloas-|GR1348)[\w-]{20}"),
    Plugin("openai_key", "openai", r"T3BlbkFJ"),
    Plugin("pypi_token", "pypi_token", r"pypi-AgE"),
    Plugin("sendgrid_key", "sendgrid", r"SG\.[\w-]{22}\."),
    Plugin("slack_token", "slack", r"xox[abposr]-"),
    Plugin("square_token", "square_oauth", r"sq0csp-"),
    Plugin("stripe_key", "stripe", r"k_live_[0-9a-zA-Z]{24}"),
    Plugin("azure_key", "azure_storage_key", r"AccountKey=.{88}"),
    Plugin("mailchimp_key", "mailchimp", r"[0-9a-z]{32}-us\d"),
    Plugin("twilio_key", "twilio", r"SK[a-z0-9]{32}", r"SK"),
    Plugin("telegram_token", "telegram_token", r"\d{8}:[\w-]{35}", _MIXED),
    Plugin("discord_token", "discord", r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27}", _MIXED),
    Plugin("artifactory_token", "artifactory", r"(?:^|[=:])A(?:KC|P[\dA-F])[^\W_]{8,}$", _MIXED),
)
# What the library does not know. Lengths are lower bounds: issuers lengthen their tokens,
# and a cut token is still a leak.
_SHAPES = (
    ("anthropic_key", r"sk-ant-[\w-]{12,}"),
    ("openrouter_key", r"sk-or-v1-\w{20,}"),
    ("google_key", r"AIza[\w-]{30,}"),
    ("google_token", r"ya29\.[\w.-]{20,}"),
    ("google_token", r"1//0[\w-]{30,}"),
    ("google_secret", r"GOCSPX-[\w-]{20,}"),
    ("huggingface_token", r"hf_[A-Za-z0-9]{30,}"),
    ("npm_token", r"npm_[A-Za-z0-9]{30,}"),
    ("stripe_webhook_secret", r"whsec_[\w+/=]{16,}"),
    ("vault_token", r"hv[sbr]\.[\w-]{20,}"),
    ("digitalocean_token", r"do[opr]_v1_\w{32,}"),
    ("shopify_token", r"shp(?:at|ca|pa|ss)_\w{24,}"),
    ("databricks_token", r"dapi[0-9a-f]{32,}(?:-\d)?"),
    ("docker_token", r"dckr_[po]at_[\w-]{20,}"),
    ("doppler_token", r"dp\.(?:pt|st|sa|ct)\.(?:\w{1,35}\.)?\w{30,}"),
    ("grafana_token", r"gl(?:sa|c)_[\w+/=]{30,}"),
    ("groq_key", r"gsk_\w{30,}"),
    ("xai_key", r"xai-[A-Za-z0-9]{30,}"),
    ("perplexity_key", r"pplx-\w{30,}"),
    ("replicate_token", r"r8_\w{30,}"),
    ("langsmith_key", r"lsv2_(?:pt|sk)_\w{30,}"),
    ("pinecone_key", r"pcsk_\w{30,}"),
    ("linear_key", r"lin_(?:api|oauth)_\w{30,}"),
    ("notion_token", r"(?:ntn|secret)_[A-Za-z0-9]{40,}"),
    ("atlassian_token", r"AT[AC]TT3[\w=-]{30,}"),
    ("sentry_token", r"sntry[su]_[\w+/=]{30,}"),
    ("supabase_key", r"sb(?:p|_secret)_[\w-]{24,}"),
    ("planetscale_token", r"pscale_(?:tkn|pw|oauth)_[\w-]{24,}"),
    ("netlify_token", r"nf[pcou]_[A-Za-z0-9]{30,}"),
    ("fly_token", r"f(?:o1|m[12][ar]?)_[\w+/=-]{40,}"),
    ("tailscale_key", r"tskey-[\w-]{20,}"),
    ("terraform_token", r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}"),
    ("pulumi_token", r"pul-[0-9a-f]{40,}"),
    ("postman_key", r"PMAK-[\w-]{40,}"),
    ("figma_token", r"figd_[\w-]{30,}"),
    ("newrelic_key", r"NR(?:AK|II|AA)-[\w-]{24,}"),
    ("mailgun_key", r"key-[0-9a-f]{32}(?<!cache-key-.{32})\b"),
    ("brevo_key", r"xkeysib-[\w-]{40,}"),
    ("rubygems_key", r"rubygems_[0-9a-f]{40,}"),
    ("sonar_token", r"sq[upa]_[0-9a-f]{40,}"),
    ("airtable_token", r"pat[A-Za-z0-9]{14}\.[0-9a-f]{40,}"),
    ("onepassword_token", r"ops_eyJ[\w+/=-]{30,}"),
    ("azure_secret", r"[\w~.]{3}\dQ~[\w~.-]{30,}"),
    ("private_key", r"AGE-SECRET-KEY-1[A-Z0-9]{40,}"),
    ("jwt", r"eyJ[\w-]{12,}(?:=*\.[\w-]+)*=*"),
    # It knows these issuers, but not their newer kinds of token, nor one that was cut short.
    ("github_token", r"github_pat_\w{20,}|gh[pousr]_\w{16,35}\b"),
    ("gitlab_token", r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{16,}(?:\.[\w-]{2,})*"),
    ("openai_key", r"sk-[\w-]{20,}"),
    ("pypi_token", r"pypi-Ag[\w-]{30,}"),
    ("slack_token", r"x(?:ox[a-z](?:\.xox[a-z])?|app)-[\w-]{10,}"),
    ("stripe_key", r"[sr]k_(?:test_|prod_|live_(?![0-9a-zA-Z]{24}))\w{10,}"),
)

_ANY_CUE = re.compile("|".join(plugin.cue for plugin in _PLUGINS))
_TOKEN_TAIL = re.compile(r"[\w-]*+", re.ASCII)
_STRONG_STRING = re.compile(r"""(["'])(?=[^\s"']{0,80}\d)([^\s"']{8,80}+)\1""")
_KEYWORD_CUE = re.compile(
    r"passw|pwd|secret|contrase|(?:db|base|key)_?pass"
    r"|(?:api|auth|service|account|db|base|priv|private|client)_?key"
)
_NOT_THE_VALUE = re.compile(r"(?:name|id|hash|arn|file|path|url|field|pattern|type)\W*$")
# Some of the plugins' patterns are quadratic, so they see a long word in overlapping pieces.
_PIECE, _STEP = 400, 240
_PLAIN_PART = re.compile(
    r"[xX]+|(?!.{20})(?:(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15})?\d{0,4}|(?:[A-Z]?[a-z]{3,12})+)"
)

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
_BITS = 4.2  # of entropy in each character


@cache
def _load(module: str) -> Any:
    """The first detector that a module of the library defines."""
    plugins = import_module(f"detect_secrets.plugins.{module}")
    classes = (each for each in vars(plugins).values() if isinstance(each, type))
    return next(c for c in classes if c.__module__ == plugins.__name__ and not isabstract(c))()


def load_all() -> None:
    others = (*VENDORS.values(), "keyword", "high_entropy_strings")
    for module in (*(plugin.module for plugin in _PLUGINS), *others):
        _load(module)
    _any_shape()


@cache
def _any_shape() -> re.Pattern[str]:
    # A token starts a word, or follows an escape such as `\n` or `%20`. The empty group goes last
    # so that the engine can reject a shape on its first letter.
    shapes = "|".join(f"(?:{shape})()" for _, shape in _SHAPES)
    start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
    return re.compile(f"{start}(?:{shapes})", re.ASCII)


def issued_tokens(text: str, start: int, end: int) -> Iterator[Span]:
    """The tokens in one word whose shape names their issuer."""
    for token in _any_shape().finditer(text, start, end):
        if not _is_spelled_out(token[0]):
            yield Span(*token.span(), _SHAPES[(token.lastindex or 1) - 1][0])
    # A token that a plugin finds is extended past the fixed length at which the plugin stops.
    done = 0
    for offset in range(start, end, _STEP):
        piece = text[offset : min(end, offset + _PIECE)]
        if offset + len(piece) <= done or not _ANY_CUE.search(piece):
            continue
        # `analyze_string` gives no offsets, and only the first group: `ghp` for a GitHub token.
        matches = [
            (plugin, match)
            for plugin in _PLUGINS
            if re.search(plugin.cue, piece)
            for pattern in _load(plugin.module).denylist
            for match in pattern.finditer(piece)
        ]
        for plugin, found in sorted(matches, key=lambda pair: pair[1].start()):
            first, last = offset + found.start(), offset + found.end()
            if plugin.kind == "azure_key":
                first += len("AccountKey=")
            if last > done and (not plugin.must_match or _stands_alone(text, first, last, plugin)):
                done = end_of(_TOKEN_TAIL, text, last)
                yield Span(first, done, plugin.kind)


def _is_spelled_out(token: str) -> bool:
    """Words with a token's prefix: `sk-learn-compatible-estimator`, `sk-ant-your-key-here`."""
    parts = re.split(r"[-_.]", token[:200])
    return all(map(_PLAIN_PART.fullmatch, parts)) and not values.is_random(token[:200])


def _stands_alone(text: str, start: int, end: int, plugin: Plugin) -> bool:
    before = text[max(0, start - 3) : start]
    if re.search(r"[A-Z0-9]$", before) and not re.fullmatch(r"%..", before):
        return False
    token = text[start : end_of(_TOKEN_TAIL, text, end, end + 8)]
    if plugin.must_match == _MIXED and values.word_share(token) > 0.6:
        return False
    return bool(re.match(plugin.must_match, token))


def after_a_vendor(text: str, lower: str) -> Iterator[Span]:
    """Keys that the library knows by their length and their vendor's name: `cloudant_key = …`."""
    for name in re.finditer("|".join(VENDORS), lower):
        for pattern in _load(VENDORS[name[0]]).denylist:
            key = pattern.search(text, max(0, name.start() - 12), name.end() + 100)
            if key and not values.is_placeholder(key[1]) and not _is_spelled_out(key[1]):
                yield Span(key.start(1), end_of(_TOKEN_TAIL, text, key.end(1)), "api_key")


def keyword_strings(text: str, lower: str) -> Iterator[Span]:
    """Quoted secrets in the code forms that the keyword plugin knows, such as `"x" == password`."""
    if '"' not in text and "'" not in text:
        return
    for string in _STRONG_STRING.finditer(text):
        start, end = string.span(2)
        first, last = max(0, start - 40), end + 30
        word = string[2]
        if word.islower() or not _KEYWORD_CUE.search(lower, first, last):
            continue
        if _NOT_THE_VALUE.search(lower[first:start]) or not values.is_made_up(word):
            continue
        checks = (values.is_placeholder, values.is_location, values.is_reference, values.is_pattern)
        is_other = any(check(word) for check in (*checks, values.is_rule, values.is_version))
        if not is_other and word in _load("keyword").analyze_string(text[first:last]):
            yield Span(start, end, "secret")


def random_strings(text: str, words: list[tuple[int, int]]) -> Iterator[Span]:
    # Certificates and public keys are random and harmless.
    text = _PUBLIC_BLOCK.sub(lambda block: " " * len(block[0]), text)
    for run in (run for start, end in words for run in _RUN.finditer(text, start, end)):
        head = run[0][:200]
        if head.islower() or _KNOWN_START.match(head) or not values.is_random(head):
            continue
        is_alphabet = "abcdefghijklmnop" in head and "ABCDEFGHIJKLMNOP" in head
        # What stands around it may make it a hash, an id, or part of a path or URL.
        before = text[max(0, run.start() - 20) : run.start()]
        is_explained = _KNOWN_LABEL.search(before) or _EXTENSION.match(text, run.end())
        if is_alphabet or is_explained or values.reads_as_words(head):
            continue
        if _load("high_entropy_strings").calculate_shannon_entropy(head) >= _BITS:
            yield Span(*run.span(), "high_entropy")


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
        closed = boundary if boundary and (boundary["end"] or boundary["mac"]) else None
        if not first or not _is_key_line(text, first, closed):
            continue  # A sentence about keys, or a template for one.
        position = end_of(_LINES, text, first.end())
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

    runs: list[list[re.Match[str]]] = []
    for entry in _ENTRY.finditer(text):
        if entry["line_end"] is None:
            continue  # A setting in front of a command.
        if not runs or not _BETWEEN_ENTRIES.fullmatch(text, runs[-1][-1].end(), entry.start()):
            runs.append([])
        runs[-1].append(entry)
    for run in runs:
        if len(run) >= _DUMP_ENTRIES and any(map(holds_secret, run)):
            for entry in run:
                word = entry[1].strip("\"'")[: values.HEAD]
                harmless = _HARMLESS.fullmatch(word) or values.is_placeholder(word)
                if holds_secret(entry) or not harmless:
                    yield Span(*entry.span(1), "env_dump")
