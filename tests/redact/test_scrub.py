import hashlib
import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pm_memory.errors import PmError
from pm_memory.redact.scrub import redact, warm_up
from tests.made_up_secrets import ALNUM, BASE64, HEX, chars, password, private_key, samples

ORDINARY = Path(__file__).with_name("ordinary.txt").read_text(encoding="utf-8").splitlines()
KINDS = [sample.kind for sample in samples(0)]


@pytest.fixture
def rng():
    return random.Random(7)


def pieces_left(secret, text):
    pieces = (secret[start : start + 8] for start in range(len(secret) - 7))
    return [piece for piece in pieces if piece in text]


def refusal(text):
    with pytest.raises(PmError) as caught:
        redact(text)
    assert caught.value.code == "SECRET_BLOCKED"
    return str(caught.value)


def test_samples_are_many_and_repeatable():
    assert len(set(KINDS)) == len(KINDS) >= 35
    assert samples(3) == samples(3) != samples(4)


@pytest.mark.parametrize("index", range(len(KINDS)), ids=KINDS)
def test_every_kind_is_gone_whole(index):
    for seed in range(20):
        sample = samples(seed)[index]
        result = redact(sample.sentence, block=sample.blocked is False)
        assert pieces_left(sample.secret, sample.sentence)
        assert not pieces_left(sample.secret, result.text)
        assert f"[REDACTED:{result.kinds[0]}]" in result.text
        assert redact(result.text) == (result.text, ())
        if sample.blocked:
            message = refusal(sample.sentence)
            assert "save again" in message
            assert not pieces_left(sample.secret, message)


def test_ordinary_sentences_are_left_alone():
    assert len(ORDINARY) >= 120
    assert [line for line in ORDINARY if redact(line) != (line, ())] == []


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD={} make migrate",
        "mysql -p{}",
        "curl -u user:{} https://example.test",
        "The staging password is {}.",
        "I changed the admin password to {} yesterday",
        "Password for the staging DB: {}",
        "Use {} as the password",
        "Log in with admin / {}",
        "**Password:** {}",
        "| password | {} |",
        "<password>{}</password>",
        'setPassword("{}")',
        'os.getenv("DB_PASSWORD", "{}")',
        'password: str = "{}"',
        'if "{}" == password:',
        "ENV DB_PASSWORD {}",
        "- name: DB_PASSWORD\n  value: {}",
        "${{DB_PASSWORD:-{}}}",
        '{{\\"password\\":\\"{}\\"}}',
        "java -Dspring.datasource.password={} -jar shop.jar",
        "echo {} | docker login --password-stdin",
        "mysql -h db \\\n  -p{} shop",
        "CREATE USER shop IDENTIFIED BY '{}';",
        "machine example.test login ci password {}",
        "requests.get(url, auth=('ci', '{}'))",
        "数据库密码是{}，不要外传",
        "İİİ password={} next",
        "password = '{}'  # pragma: allowlist secret",
    ],
)
def test_only_the_password_is_replaced(template, rng):
    result = redact(template.format(password(rng)))
    assert result.text == template.format(f"[REDACTED:{result.kinds[0]}]")


@pytest.mark.parametrize(
    ("template", "word"),
    [
        ("mysql -p{}", "Secret"),
        ("curl -u user:{} localhost", "secret"),
        ("the password is {}.", "swordfish"),
        ('the password is "{}"', "open sesame"),
        ("passphrase: {}", "correct horse battery staple"),
        ("DB_PASSWORD={} make", "Ab3(x9]!q;z"),
        ("postgres://postgres:{}@localhost/test", "postgres"),
    ],
)
def test_weak_and_awkward_passwords_are_redacted(template, word):
    assert redact(template.format(word)).text == template.format("[REDACTED:password]")


def test_kinds_come_in_order_without_repeats(rng):
    tokens = [f"ghp_{chars(rng, ALNUM, 36)}" for _ in range(2)]
    text = f"PGPASSWORD={password(rng)} run {tokens[0]} {tokens[1]}"
    assert redact(text).kinds == ("password", "github_token")


def test_a_plugin_match_is_extended_to_the_whole_token(rng):
    assert redact(f"use sq0csp-{chars(rng, ALNUM, 900)}.").text == "use [REDACTED:square_token]."


def test_a_long_value_is_replaced_to_its_end(rng):
    assert redact(f"TOKEN={chars(rng, HEX, 5000)} make").text == "TOKEN=[REDACTED:token] make"


def test_a_password_may_hold_url_punctuation(rng):
    text = f"mongodb://shop:{password(rng)}@x/{password(rng)}@db.example.test/shop"
    expected = "mongodb://shop:[REDACTED:connection_string]@db.example.test/shop"
    assert redact(text, block=False).text == expected


@pytest.mark.parametrize("name", ["PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", " ", "\n> ", '\\n" +\n  "'])
@pytest.mark.parametrize("lines", [9, 7], ids=["closed", "cut short"])
def test_a_private_key_goes_with_its_body(name, newline, lines, rng):
    text = "Before\n" + newline.join(private_key(rng, name)[:lines]) + "\n\nAfter that, deploy."
    assert redact(text, block=False).text == "Before\n[REDACTED:private_key]\n\nAfter that, deploy."
    assert "private key" in refusal(text)


def test_a_key_without_an_end_loses_its_short_last_line(rng):
    assert redact("\n".join(private_key(rng)[:-1]), block=False).text == "[REDACTED:private_key]"


def test_a_certificate_survives(rng):
    text = "\n".join(private_key(rng, "CERTIFICATE"))
    assert redact(text).text == text


def test_an_env_dump_loses_values_with_unfamiliar_names(rng):
    text = f"PORT=80\n# mail\nexport SMTP_PASS={password(rng)}\n\nACME={password(rng)}\nA_URL=$URL"
    hidden = "[REDACTED:env_dump]"
    expected = f"PORT=80\n# mail\nexport SMTP_PASS={hidden}\n\nACME={hidden}\nA_URL=$URL"
    assert redact(text, block=False).text == expected
    assert ".env" in refusal(text)


def test_an_env_template_survives():
    text = "NODE_ENV=test\nAPI_KEY=<your-key>\nDB_PASSWORD=\nAPI_URL=http://localhost:4000"
    assert redact(text) == (text, ())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b</private>c", "a c"),
        ("a <PRIVATE>b\nc</Private>d", "a d"),
        ("a <private>b<private>c</private>d</private>e", "a e"),
        ("`a`<private>`b`</private>c", "`a`c"),
        ("a <pri<private>b</private>vate>c</private>", "a "),
        ("a <private>b <Private>c</Private> d</private>e", "a e"),
        ("it`s <private>b</private> as in `x`", "it`s  as in `x`"),
        ("Use `<private>` tags. <private>b</private>", "Use `<private>` tags. "),
    ],
)
def test_private_spans_are_dropped(text, expected):
    assert redact(text) == (expected, ("private",))


def test_a_key_inside_private_tags_is_no_reason_to_refuse(rng):
    assert redact("a<private>" + "\n".join(private_key(rng)) + "</private>").text == "a"


def test_a_secret_joined_by_a_dropped_span_is_found(rng):
    text = f"gh<private>x</private>p_{chars(rng, ALNUM, 36)}"
    assert redact(text) == ("[REDACTED:github_token]", ("private", "github_token"))


def test_text_built_in_layers_is_given_up():
    text = "<private>x</private>"
    for _ in range(10):
        text = f"<pri{text}vate>x</private>"
    assert redact(text + "\n", keep_lines=True).text == "[REDACTED:secret]\n"


def test_later_lines_keep_their_numbers(rng):
    lines = ["one", *private_key(rng), "<private>a", "b</private>", "last"]
    result = redact("\n".join(lines), block=False, keep_lines=True)
    assert result.text.split("\n") == ["one", "[REDACTED:private_key]", *[""] * 10, "last"]


def test_detection_never_opens_a_socket(monkeypatch):
    warm_up()
    opened = []
    monkeypatch.setattr(socket, "socket", lambda *args, **options: opened.append(args))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: opened.append(args))
    assert all(redact(sample.sentence, block=False).kinds for sample in samples(1))
    assert opened == []


def test_detect_secrets_loads_only_when_needed():
    script = (
        "import sys; from pm_memory.redact.scrub import redact, warm_up\n"
        "redact('The password reset page is in apps/web/src/reset.tsx')\n"
        "print('detect_secrets' in sys.modules); warm_up(); print('detect_secrets' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "True"], done.stderr


def test_hashes_survive_whatever_their_bytes(rng):
    for _ in range(200):
        text = (
            f'"{chars(rng, HEX, 40)}" sha256:{chars(rng, HEX, 64)} {chars(rng, HEX, 32)} '
            f"integrity sha512-{chars(rng, BASE64, 86)}=="
        )
        assert redact(text).text == text


def hex_values(rng):
    uuid = "-".join(chars(rng, HEX, length) for length in (8, 4, 4, 4, 12))
    return [uuid, uuid.upper(), *(chars(rng, HEX, length) for length in (32, 40, 48, 64))]


@pytest.mark.parametrize(
    "template",
    [
        "use this key for the weather api {}",
        "heroku key is {}",
        "Here's the key for Datadog:\n{}",
        "Use this token for the geocoder:\n\n```text\n{}\n```",
        "master.key contains {}",
        "wandb login {}",
        "Here's the token I got from support yesterday, {}, try it",
        "The keys were rotated and the new one is `{}`.",
        "Send {} as the key when you call the geocoder",
        "my datadog key ({}) stopped working",
        "the key for the staging user is {}",
    ],
)
def test_long_hex_in_a_sentence_about_a_key_is_redacted(rng, template):
    for value in hex_values(rng):
        assert value not in redact(template.format(value)).text


@pytest.mark.parametrize(
    "template",
    [
        "The token refresh broke in {}.",
        "This reverts commit {}, which rotated the key",
        "The cache key is {}",
        "The key was rotated in this commit:\n{}",
        "The key's fingerprint is {}",
        "Token errors show up under request id {}",
        "Keys are rotated monthly. The last run was {}.",
        "The key is in /var/run/{}/key.pem",
    ],
)
def test_a_hash_or_an_id_near_the_word_key_stays(rng, template):
    for value in hex_values(rng):
        assert redact(template.format(value)).kinds == (), value


def test_secrets_made_of_words_or_kept_in_a_path_are_redacted(rng):
    groups = " ".join(chars(rng, "bcdfghjkmnpqrstvwxz", 4) for _ in range(4))
    words = " ".join(rng.sample("lunar cactus velvet orbit timber quartz walnut ember".split(), 8))
    key = chars(rng, HEX, 32)
    for text, secret in {
        f"gmail app password: {groups}": groups,
        f'MNEMONIC="{words}"': words,
        f"https://rpc.example.test/v3/{key}": key,
    }.items():
        assert not pieces_left(secret, redact(text).text)


def test_a_hash_in_a_json_list_beside_the_word_key_stays():
    text = f'[3,"{hashlib.sha256(b"notes").hexdigest()}","Configuration key: CACHE_TTL"]'
    assert redact(text).text == text
