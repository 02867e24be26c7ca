"""Tokens that announce their issuer. detect-secrets' own list is in `plugins.py`."""

import re
from collections.abc import Iterator

from pm_memory.redact.spans import Span
from pm_memory.redact.values import is_random

# Lengths are lower bounds: issuers lengthen their tokens, and a cut token is still a leak.
_SHAPES = (
    ("anthropic_key", r"sk-ant-[\w-]{12,}"),
    ("openrouter_key", r"sk-or-v1-\w{20,}"),
    ("openai_key", r"sk-[\w-]{20,}"),
    ("github_token", r"github_pat_\w{20,}"),
    ("github_token", r"gh[pousr]_\w{16,}"),
    ("gitlab_token", r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{16,}(?:\.[\w-]{2,})*"),
    ("google_key", r"AIza[\w-]{30,}"),
    ("google_token", r"ya29\.[\w.-]{20,}"),
    ("google_token", r"1//0[\w-]{30,}"),
    ("google_secret", r"GOCSPX-[\w-]{20,}"),
    ("huggingface_token", r"hf_[A-Za-z0-9]{30,}"),
    ("npm_token", r"npm_[A-Za-z0-9]{30,}"),
    ("pypi_token", r"pypi-Ag[\w-]{30,}"),
    ("slack_token", r"x(?:ox[a-z](?:\.xox[a-z])?|app)-[\w-]{10,}"),
    ("stripe_key", r"[sr]k_(?:test|live|prod)_\w{10,}"),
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
)
# A token starts a word, or follows an escape such as `\n` or `%20`. The empty group goes last so
# that the engine can reject a shape on its first letter.
_TOKEN = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))(?:"
    + "|".join(f"{shape}()" for _, shape in _SHAPES)
    + ")",
    re.ASCII,
)
_PLAIN_PART = re.compile(r"(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15})?\d{0,4}|[xX]+|(?:[A-Z]?[a-z]{3,12})+")


def vendor_tokens(text: str, start: int, end: int) -> Iterator[Span]:
    for token in _TOKEN.finditer(text, start, end):
        if not is_spelled_out(token[0]):
            yield Span(*token.span(), _SHAPES[(token.lastindex or 1) - 1][0])


def is_spelled_out(token: str) -> bool:
    """Words with a token's prefix: `sk-learn-compatible-estimator`, `sk-ant-your-key-here`."""
    parts = re.split(r"[-_.]", token[:200])
    return all(map(_is_plain, parts)) and not is_random(token[:200])


def _is_plain(part: str) -> bool:
    if len(part) > 19:
        return not part.strip("xX")
    return bool(_PLAIN_PART.fullmatch(part))
