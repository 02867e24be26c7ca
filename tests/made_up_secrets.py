"""Made-up secrets, built from a seed so that the repository holds none."""

import base64
import json
import random
import string
from typing import NamedTuple

ALNUM = string.ascii_letters + string.digits
URLSAFE = ALNUM + "-_"
BASE64 = ALNUM + "+/"
HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + "234567"


class Sample(NamedTuple):
    kind: str  # Unique among the samples; not always the name in the marker.
    secret: str  # The random part alone, on one line: none of it may be stored.
    sentence: str
    blocked: bool  # Whether a save is refused rather than redacted.


# Kind: prefix, alphabet, length.
TOKENS = {
    "anthropic_key": ("sk-ant-api03-", URLSAFE, 95),
    "openai_project_key": ("sk-proj-", URLSAFE, 120),
    "openai_key": ("sk-", ALNUM, 48),
    "aws_key": ("AKIA", UPPER, 16),
    "github_token": ("ghp_", ALNUM, 36),
    "github_fine_grained": ("github_pat_", ALNUM, 82),
    "gitlab_token": ("glpat-", URLSAFE, 20),
    "google_key": ("AIza", URLSAFE, 35),
    "google_token": ("ya29.", URLSAFE, 90),
    "huggingface_token": ("hf_", string.ascii_letters, 34),
    "npm_token": ("npm_", ALNUM, 36),
    "pypi_token": ("pypi-AgEIcHlwaS5vcmc", URLSAFE, 150),
    "slack_token": ("xoxb-2048-4096-", ALNUM, 24),
    "stripe_live_key": ("sk_live_", ALNUM, 99),
    "stripe_test_key": ("sk_test_", ALNUM, 24),
    "stripe_webhook_secret": ("whsec_", ALNUM, 32),
    "vault_token": ("hvs.", URLSAFE, 90),
    "digitalocean_token": ("dop_v1_", HEX, 64),
    "shopify_token": ("shpat_", HEX, 32),
    "databricks_token": ("dapi", HEX, 32),
    "docker_token": ("dckr_pat_", URLSAFE, 27),
    "twilio_key": ("SK", HEX, 32),
    "square_token": ("sq0csp-", URLSAFE, 43),
    "telegram_token": ("110201543:AA", URLSAFE, 33),
    "slack_webhook": ("https://hooks.slack.com/services/T024BE7LD/B01F3K9QX/", ALNUM, 24),
    "discord_webhook": ("https://discord.com/api/webhooks/81384788765712384/", URLSAFE, 68),
}
SETTINGS = (
    "Staging works with {} for now.",
    "Found `{}` in the deploy log",
    'The job failed with "{}", so rotate it.',
    "{}",
)
# Kind: sentence, alphabet, length.
LABELLED = {
    "aws_secret": ("aws_secret_access_key = {}", BASE64, 40),
    "bearer_token": ('curl -H "Authorization: Bearer {}" https://api.example.test', ALNUM, 40),
    "api_key_header": ("Send X-Api-Key: {} with each call", HEX, 32),
    "cookie": ("Cookie: theme=dark; sid={}", ALNUM, 26),
    "signed_url": ("https://files.example.test/a.zip?X-Amz-Signature={}&v=2", HEX, 64),
    "query_token": ("GET /v1/orders?access_token={}&page=2 is slow", ALNUM, 24),
    "json_secret": ('{{"client_id": "web", "client_secret": "{}"}}', URLSAFE, 28),
    "prose_api_key": ("The API key for the sandbox is {}.", HEX, 32),
    "cloudant_key": ("cloudant_key = {}", string.ascii_lowercase, 24),
    "softlayer_url": ("POST https://api.softlayer.com/soap/v3/{}", HEX, 64),
    "sonar_login": ("mvn test -Dsonar.login={}", HEX, 40),
    "mailchimp_key": ("Newsletters use {}-us14 today", HEX, 32),
    "high_entropy": ("Paste {} into the dashboard", ALNUM, 48),
}
PASSWORDS = {
    "env_password": "DB_PASSWORD={} make migrate",
    "yaml_password": "database:\n  user: shop\n  password: {}\n",
    "json_password": '{{"user": "shop", "password": "{}"}}',
    "code_password": "connect(user='shop', password='{}')",
    "mysql_flag": "mysql -u root -p{} shop",
    "long_flag": "pg-sync --password {} --verbose",
    "curl_user": "curl -u deploy:{} https://ci.example.test",
    "sshpass": "sshpass -p {} ssh -p 22 deploy@bastion",
    "redis_cli": "redis-cli -h cache -a {} ping",
    "docker_login": "docker login -u ci -p {} registry.example.test",
    "sql_password": "ALTER USER shop WITH PASSWORD '{}';",
    "prose_password": "The staging password is {}, ask before changing it.",
    "git_remote": "git clone https://deploy:{}@git.example.test/shop.git",
}
BLOCKED_PASSWORDS = {
    "connection_url": "Use postgres://shop:{}@db.example.test:5432/shop for reports",
    "connection_fields": "Server=db;Database=shop;User Id=sa;Password={};Encrypt=true",
    "env_dump": "NODE_ENV=production\nPORT=8080\nSMTP_PASSWORD={}\nLOG_LEVEL=info",
}


def chars(rng, alphabet, length):
    """Random characters that start and end with a letter or digit, as issued tokens do."""
    edge = [char for char in alphabet if char.isalnum()]
    return rng.choice(edge) + "".join(rng.choices(alphabet, k=length - 2)) + rng.choice(edge)


def password(rng):
    """Two made-up words and a number, as a person would choose."""

    def word():
        return "".join(rng.choice("bdfgklmnrstvz") + rng.choice("aeiou") for _ in range(3))

    return f"{word()}{rng.choice('-_!#')}{word().title()}{rng.randrange(10, 100)}"


def private_key(rng, name="RSA PRIVATE KEY"):
    """The lines of a PEM block, header and footer included."""
    body = [chars(rng, BASE64, 64) for _ in range(6)] + [chars(rng, BASE64, 10) + "=="]
    return [f"-----BEGIN {name}-----", *body, f"-----END {name}-----"]


def samples(seed):
    rng = random.Random(seed)
    made = []

    def add(kind, secret, template, blocked=False):
        made.append(Sample(kind, secret, template.format(secret), blocked))

    for kind, (prefix, alphabet, length) in TOKENS.items():
        add(kind, chars(rng, alphabet, length), rng.choice(SETTINGS).format(prefix + "{}"))
    for kind, (template, alphabet, length) in LABELLED.items():
        add(kind, chars(rng, alphabet, length), template)
    for kind, template in (PASSWORDS | BLOCKED_PASSWORDS).items():
        add(kind, password(rng), template, kind in BLOCKED_PASSWORDS)

    claims = ({"alg": "HS256"}, {"sub": rng.randrange(10**9)})
    signed = ".".join(_encode(json.dumps(part)).rstrip("=") for part in claims)
    add("jwt", chars(rng, URLSAFE, 43), f"The session was {signed}.{{}} at the time")
    add("basic_auth", _encode(f"ci:{password(rng)}"), "Authorization: Basic {}")
    add("sendgrid_key", chars(rng, URLSAFE, 43), f"Mail uses SG.{chars(rng, ALNUM, 22)}.{{}} now")
    key = private_key(rng)
    made.append(Sample("private_key", key[2], "The deploy key:\n" + "\n".join(key), True))
    return made


def _encode(text):
    return base64.urlsafe_b64encode(text.encode()).decode()
