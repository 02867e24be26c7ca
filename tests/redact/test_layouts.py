"""Secrets that stand apart from their label, and ordinary text that looks like them."""

import random
import subprocess
import sys

import pytest

from pm_memory.redact import connections
from pm_memory.redact.scrub import redact
from pm_memory.redact.spans import COMMAND
from pm_memory.store import oplog
from pm_memory.store.log_writer import ingest
from pm_memory.store.writer import Cleaner, writing
from tests.made_up_secrets import ALNUM, chars, password
from tests.support import call, decide, files_holding, refused

SHAPES = [
    "| user | password |\n|---|---|\n| admin | § |\n| ci | `§` |",
    "| Env | Admin password (rotated) | Owner |\n| :-- | :-- | :-- |\n| dev | § | Ana |",
    "user,password\nadmin,§",
    'Login;Kennwort;Note\r\n"a;b";"§";x\r\n',
    "user\tAPI key\nci\t§",
    "USER    PASSWORD\n----    --------\nadmin   §",
    "INSERT INTO users (name, password) VALUES ('a', '§'), ('b', '§');",
    "<tr><th>user</th><th>password</th></tr>\n<tr><td>a</td><td>§</td></tr>",
    '<entry key="password">§</entry>',
    '{"value": "§", "name": "DB_PASSWORD"}',
    'variable "master" {\n  sensitive = true\n  default = "§"\n}',
    "비밀번호는 §입니다",
    "password:\n  # for production\n  §",
    "password:\n  §",
    "DB_PASSWORD=\\\n§",
    "The staging password is:\n\n```\n§\n```",
    "## Database password\n\n§\n",
    "<password>\n  §\n</password>",
    'variable "db_password" {\n  type    = string\n  default = "§"\n}',
    'variable "api_token" { default = "§" }',
    "Parameters:\n  DBPassword:\n    Type: String\n    NoEcho: true\n    Default: §",
    "--parameters ParameterKey=DBPassword,ParameterValue=§",
    '[{\n  "ParameterKey": "DBPassword",\n  "ParameterValue": "§"\n}]',
    '"adminPassword": {\n  "type": "securestring",\n  "defaultValue": "§"\n}',
    "aws ssm put-parameter --name /prod/db/password --type SecureString --value §",
    "<name>db.password</name>\n<value>§</value>",
    'parser.add_argument("--password", default="§")',
    "db.example.test:5432:shop:app:§",
    "echo '*:*:*:app:§' >> ~/.pgpass",
    "jdbc:oracle:thin:app/§@db:1521/orcl",
    "impdp system/§@orcl directory=dumps",
    "deploy:§@db.internal:5432",
    "DB_PASSWORD_READONLY=§",
    "API_KEY_STRIPE: '§'",
    "password[prod] = §",
    "pulumi config set dbPassword §",
    "<key>Password</key>\n<string>§</string>",
    "user,password_plain\nbob,§",
    "password\xa0:\xa0§",
    'dotnet user-secrets set "Db:Password" "§"',
    "aws secretsmanager create-secret --name db --secret-string §",
    'ConvertTo-SecureString "§" -AsPlainText -Force',
    'PASSWORD = (\n    "§"\n)',
    "passwords:\n  - §",
    "| | dev | prod |\n|--|--|--|\n| password | none | § |",
    'variable "password" {\n  validation {\n    condition = true\n  }\n  default = "§"\n}',
    "Master:\n  Default: §\n  NoEcho: true",
    *(f"{label}: §" for label in ("Kennwort", "hasło", "Wachtwoord", "Şifre", "mật khẩu")),
    *(f"{label}: §" for label in ("비밀번호", "كلمة المرور", "पासवर्ड", "Κωδικός", "API-ключ")),
    "Mot de passe\xa0: §",
    "Hasło do bazy to §.",
    "Пароль от тестовой базы теперь §, не меняйте",
    "Tietokannan salasana on §",
]
ORDINARY = [
    "pin: numpy==1.26.4",
    "Version pin: v2.31.0-rc1",
    '"jsonwebtoken": "^9.0.2", "js-token": "~4.0.0-beta.1"',
    "secret: vault-client@0.7.1",
    "password: required|min:8",
    "'password' => 'required|string|min:12|confirmed'",
    'Password string `validate:"x"` with password="required,min=8,max=72"',
    "migration 20260114093012_AddS3KeyToOAuth2UserProfilesV2",
    "0042_auto_20240114_0930_AddJWTv2ToSSOConfigs",
    "password: min:8|max:64|regex:/[A-Z]/",
    "V20260114__AddK8sJobIdToEc2RunsAndS3UrlToJobs",
    "| Field | Type |\n|---|---|\n| password | string |\n| timeout | seconds |",
    "| Provider | Password | Token |\n|---|---|---|\n| LDAP | Supported | OAuth2 |",
    "password:\n  type: string\n  minLength: 8",
    "if not password:\n    return",
    'variable "db_password" {\n  type = string\n}\nvariable "size" {\n  default = "t3.micro2"\n}',
    "PasswordLength:\n  Default: 16chars",
    "- name: DB_PASSWORD\n  valueFrom: x\n- name: REGION\n  value: europe-west4a",
    "Region:\n  Default: europe-west4a\nMaster:\n  NoEcho: true",
    "login(password: String!): Session",
    "password: ^(?=.*[A-Z]).{8,}$",
    "'password' => 'required|string|min:12|regex:/[A-Z]/'",
    '"common-password": "workspace:*", "zxcvbn-password": "latest"',
    "Call resetPassword before sendWelcomeMail2 and hashPassword Argon2id",
    "<key>PasswordHint</key>\n<string>Ask2Ana</string>",
    "PASSWORD_HASHER=Argon2PasswordHasher",
    "arn:aws:secretsmanager:us-west-2:123456789012:secret:ShopDatabase-a1b2c3",
    "SECRET_ID=Xk3fQ9zL2m",
    "icons/Logo192Dark@2x.png and hdfs/Node01Prod@EXAMPLE.COM",
    "The cart is cached under session:1234:user:cart:items",
    "fe80:1234:abcd:ef01:2345:6789:abcd:ef01",
    "Das Passwort wird mit Argon2id und HmacSHA256 gehasht.",
    "Routes under <Private> need a session; keep the rest public.",
    "Set <Private>false</Private> to stop copy-local.",
    "Write `a <private>b</private>` or ``<PRIVATE>``, as in\n```\n<private>true\n```\nhere.",
]


@pytest.fixture
def secret():
    return password(random.Random(3))


@pytest.mark.parametrize("shape", SHAPES)
def test_only_the_secret_is_replaced(shape):
    rng = random.Random(5)
    for made_up in (password(rng), f"Vq7{chars(rng, '0123456789abcdef', 8)}Yz"):
        result = redact(shape.replace("§", made_up), block=False)
        assert result.kinds
        assert result.text == shape.replace("§", f"[REDACTED:{result.kinds[0]}]")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_kept_whole(text):
    assert redact(text) == (text, ())


@pytest.mark.parametrize(
    ("title", "summary"),
    [
        ("Database password", "§"),
        ("Password for staging", "Log in as admin with §, and rotate it in May."),
        ("Contraseña de la base de datos", "`§`"),
        ("Stripe API key", "§"),
        ("Database password - staging", "It is §, so ask Ana when it changes."),
        ("Passwords to remember", "§"),
        ("Staging login", "root §"),
        ("The database password was changed", "It is now §"),
        ("§", "The admin password"),
    ],
)
def test_one_field_gives_away_the_secret_in_another(ws, repo, secret, title, summary):
    fields = {"title": title.replace("§", secret), "summary": summary.replace("§", secret)}
    assert call(ws, "save_decision", **fields).data["redactions"]
    assert files_holding(secret, repo) == []


@pytest.mark.parametrize(
    ("title", "summary"),
    [
        ("Password hashing", "Argon2id"),
        ("Database password", "Kept in Vault; OAuth2Client reads it since v2.31.0 (JIRA-1234)."),
        ("Cache key", "UserProfile2024"),
    ],
)
def test_a_title_about_secrets_leaves_an_ordinary_summary_alone(ws, title, summary):
    assert ws.require(decide(ws, title, summary)).summary == summary


def test_an_edit_is_judged_with_the_fields_that_it_keeps(ws, repo, secret):
    call(ws, "update_memory", id=decide(ws, "Database password"), action="edit", summary=secret)
    assert files_holding(secret, repo) == []


def test_an_operation_from_a_teammate_is_judged_across_fields(ws, repo, secret):
    [op] = oplog.about(ws.store, [decide(ws, "Database password")])
    content = {**op.payload["content"], "summary": secret}
    theirs = op._replace(id=op.id[::-1], payload={**op.payload, "content": content})
    with writing(ws, ws.store, Cleaner(bulk=True)) as writer:
        assert ingest(writer, [theirs.as_json()]).added == 1
    assert files_holding(secret, repo) == []


def test_an_entity_s_name_gives_away_its_observation(ws, repo, secret):
    entity = {"name": "Admin password", "entityType": "login", "observations": [secret]}
    reply = call(ws, "create_entities", entities=[entity])
    assert secret not in reply.text and files_holding(secret, repo) == []


def test_a_note_s_title_gives_away_its_content(ws, repo, secret):
    call(ws, "capture", title="Admin password", content=f"It is {secret} now.", preset="idea")
    assert files_holding(secret, repo) == []


def test_an_invisible_character_does_not_shield_a_secret(ws, repo, secret):
    decide(ws, "Staging", f"pass\u200bword: {secret}")
    assert files_holding(secret, repo) == []


def test_an_unclosed_tag_is_explained(ws):
    reply = call(ws, "save_note", type="fact", summary="Routes under <private> need a session")
    assert reply.data["memory"]["summary"] == "Routes under"
    assert "rest of that text was dropped" in reply.text and "backticks" in reply.text


def test_an_unclosed_tag_that_leaves_nothing_is_explained(ws):
    with refused("FIELD_REQUIRED") as caught:
        call(ws, "save_note", type="fact", summary="<private> routes need a session")
    assert "backticks" in str(caught.value)


def test_every_program_has_a_cue():
    names = [
        name for pattern in connections._FLAGS for name in pattern.split("|") if ")" not in name
    ]
    unknown = [name for name in names if not any(cue in name for cue in COMMAND)]
    # A netrc entry always says "login", and SQL says "password". These are halves of `ldap…`.
    expected = "create user ,create role ,alter user ,alter role ,machine ,add,modify,delete"
    assert set(unknown) <= set(expected.split(","))


def test_ordinary_saves_load_no_detector():
    digest = chars(random.Random(1), ALNUM.lower(), 64)
    script = (
        "import sys; from pm_memory.redact.scrub import redact\n"
        "redact('Fixed the refund in src/payments/refund_rules.py; ran uv run pytest -q.')\n"
        "redact('All passed at 2026-01-14T09:30:12Z, on ' + 'c0ffee12' * 5)\n"
        "print('pm_memory.redact.values' in sys.modules)\n"
        f"redact('tests/a.py::test_passes_through_API2_for_each_ASIA_region sha256:{digest}')\n"
        "redact('The sort key is \"Order2Date\" in eu-us1-bucket-of-logs')\n"
        "print('detect_secrets' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "False"], done.stderr
