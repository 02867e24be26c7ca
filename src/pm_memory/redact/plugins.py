"""detect-secrets' plugins, driven directly.

`scan_line` obeys allowlist pragmas and can call vendors to verify a key, so it is never used.
The library takes a few tenths of a second to import, so it loads at the first cue that needs it.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from pm_memory.redact import values
from pm_memory.redact.spans import Span


class Plugin(NamedTuple):
    kind: str
    path: str
    # Present in every secret that the plugin can match, and in next to no ordinary text.
    cue: str
    # Set where its shape also fits ids and names: a match must start a word, and match this.
    must_match: str = ""


_MIXED = r"(?=.*[a-z])(?=.*[A-Z].*[A-Z].*[A-Z])"
_PLUGINS = (
    Plugin(
        "aws_key", "aws.AWSKeyDetector", r"A(?:3T.|BIA|CCA|KIA|SIA)[0-9A-Z]{16}", r"AKIA|.{20}$"
    ),
    Plugin("github_token", "github_token.GitHubTokenDetector", r"gh[pousr]_\w{36}"),
    Plugin(
        "gitlab_token",
        "gitlab_token.GitLabTokenDetector",
        r"(?:gl[a-z]{1,4}t-|gloas-|GR1348)[\w-]{20}",
    ),
    Plugin("openai_key", "openai.OpenAIDetector", r"T3BlbkFJ"),
    Plugin("pypi_token", "pypi_token.PypiTokenDetector", r"pypi-AgE"),
    Plugin("sendgrid_key", "sendgrid.SendGridDetector", r"SG\.[\w-]{22}\."),
    Plugin("slack_token", "slack.SlackDetector", r"xox[abposr]-"),
    Plugin("square_token", "square_oauth.SquareOAuthDetector", r"sq0csp-"),
    Plugin("stripe_key", "stripe.StripeDetector", r"k_live_[0-9a-zA-Z]{24}"),
    Plugin("azure_key", "azure_storage_key.AzureStorageKeyDetector", r"AccountKey=.{88}"),
    Plugin("mailchimp_key", "mailchimp.MailchimpDetector", r"[0-9a-z]{32}-us\d"),
    Plugin("twilio_key", "twilio.TwilioKeyDetector", r"SK[a-z0-9]{32}", r"SK"),
    Plugin("telegram_token", "telegram_token.TelegramBotTokenDetector", r"\d{8}:[\w-]{35}", _MIXED),
    Plugin(
        "discord_token",
        "discord.DiscordBotTokenDetector",
        r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27}",
        _MIXED,
    ),
    Plugin(
        "artifactory_token",
        "artifactory.ArtifactoryDetector",
        r"(?:^|[=:])(?:AKC|AP[\dA-F])[a-zA-Z0-9]{8,}$",
        _MIXED,
    ),
)
_KEYWORD = "keyword.KeywordDetector"

_ANY_CUE = re.compile("|".join(plugin.cue for plugin in _PLUGINS))
_CUES = [(plugin, re.compile(plugin.cue)) for plugin in _PLUGINS]
_TOKEN_TAIL = re.compile(r"[\w-]*+", re.ASCII)
_STRONG_STRING = re.compile(r"""(["'])(?=[^\s"']{0,80}\d)([^\s"']{8,80}+)\1""")
_KEYWORD_CUE = re.compile(
    r"passw|pwd|secret|contrase|(?:db|base|key)_?pass"
    r"|(?:api|auth|service|account|db|base|priv|private|client)_?key"
)
_NOT_THE_VALUE = re.compile(r"(?:name|id|hash|arn|file|path|url|field|pattern|type)\W*$")
# Some of the plugins' patterns are quadratic, so they see a long word in overlapping pieces.
_PIECE, _STEP = 400, 240


@cache
def _load(path: str) -> Any:
    module, name = path.split(".")
    return getattr(import_module(f"detect_secrets.plugins.{module}"), name)()


def load_all() -> None:
    for path in (*(plugin.path for plugin in _PLUGINS), _KEYWORD):
        _load(path)


def plugin_tokens(text: str, start: int, end: int) -> Iterator[Span]:
    """The tokens in one word, each extended past the fixed length at which its plugin stops."""
    done = 0
    for offset in range(start, end, _STEP):
        piece = text[offset : min(end, offset + _PIECE)]
        if offset + len(piece) <= done or not _ANY_CUE.search(piece):
            continue
        for plugin, found in _matches(piece):
            first, last = offset + found.start(), offset + found.end()
            if plugin.kind == "azure_key":
                first += len("AccountKey=")
            if last > done and (not plugin.must_match or _stands_alone(text, first, last, plugin)):
                done = _token_end(text, last, len(text))
                yield Span(first, done, plugin.kind)


def _matches(piece: str) -> Iterator[tuple[Plugin, re.Match[str]]]:
    # `analyze_string` gives no offsets, and only the first group: `ghp` for a GitHub token.
    found = [
        (plugin, match)
        for plugin, cue in _CUES
        if cue.search(piece)
        for pattern in _load(plugin.path).denylist
        for match in pattern.finditer(piece)
    ]
    return iter(sorted(found, key=lambda pair: pair[1].start()))


def _token_end(text: str, position: int, limit: int) -> int:
    tail = _TOKEN_TAIL.match(text, position, limit)
    return tail.end() if tail else position


def _stands_alone(text: str, start: int, end: int, plugin: Plugin) -> bool:
    before = text[max(0, start - 3) : start]
    if re.search(r"[A-Z0-9]$", before) and not re.fullmatch(r"%..", before):
        return False
    token = text[start : _token_end(text, end, end + 8)]
    if plugin.must_match == _MIXED and values.word_share(token) > 0.6:
        return False
    return bool(re.match(plugin.must_match, token))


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
        if _NOT_THE_VALUE.search(lower[first:start]) or not _is_literal_secret(word):
            continue
        if word in _load(_KEYWORD).analyze_string(text[first:last]):
            yield Span(start, end, "secret")


def _is_literal_secret(word: str) -> bool:
    checks = (values.is_placeholder, values.is_location, values.is_reference, values.is_pattern)
    if any(check(word) for check in (*checks, values.is_rule, values.is_version)):
        return False
    return values.is_coined(word)
