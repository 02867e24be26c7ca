"""Where the secrets are in a text, how they are cut out, and quick tests for whether it has any.

Most texts pass none of those tests. Hooks import this for every prompt, so it loads nothing.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

# These two kinds of span are dropped, and leave no marker.
PRIVATE, UNCLOSED_PRIVATE = "private", "unclosed_private"
UNCLOSED_NOTICE = (
    "a <private> tag was never closed, so the rest of that text was dropped. To keep it, "
    "close the tag with </private> or put the tag in backticks, and save again"
)
_MARKER = r"\[REDACTED:[a-z_]{1,32}\]"


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def describe_redactions(kinds: Iterable[str]) -> str:
    """What a reply says about the kinds of span that a save took out."""
    kinds = list(dict.fromkeys(kinds))
    said = "redacted: " + ", ".join(kind for kind in kinds if kind != UNCLOSED_PRIVATE)
    if UNCLOSED_PRIVATE in kinds:
        said += f" ({UNCLOSED_NOTICE})"
    return said


def mask_markers(text: str) -> str:
    """Turn earlier markers into stars, which read as a placeholder and not as a label."""
    return re.sub(_MARKER, lambda marker: "*" * len(marker[0]), text)


def fold(text: str) -> str:
    """Lower case with every offset kept. `lower` alone would make two characters of İ."""
    return text.replace("İ", "i").lower()


def mentions(text: str, cues: Iterable[str]) -> bool:
    """A quick test before a regular expression, which is many times slower."""
    for cue in cues:  # noqa: SIM110 (`any` takes twice as long, on every string of every save)
        if cue in text:
            return True
    return False


def end_of(pattern: re.Pattern[str], text: str, start: int = 0, limit: int = sys.maxsize) -> int:
    """Where a match at `start` ends. With no match, that is `start`."""
    found = pattern.match(text, start, limit)
    return found.end() if found else start


def merge(spans: Iterable[Span]) -> list[Span]:
    """Join overlapping spans. The one that was given first names the result."""
    merged: list[Span] = []
    best = 0
    for rank, span in sorted(enumerate(spans), key=lambda ranked: ranked[1].start):
        if merged and span.start < merged[-1].end:
            last = merged[-1]
            kind = span.kind if rank < best else last.kind
            merged[-1] = Span(last.start, max(last.end, span.end), kind)
            best = min(best, rank)
        else:
            merged.append(span)
            best = rank
    return merged


def cut(text: str, spans: Iterable[Span], *, keep_lines: bool = False) -> str:
    """Replace ordered, separate spans by their markers. A private span leaves no marker."""
    pieces = []
    position = 0
    for start, end, kind in spans:
        pieces.append(text[position:start])
        if kind not in (PRIVATE, UNCLOSED_PRIVATE):
            pieces.append(f"[REDACTED:{kind}]")
        if keep_lines:
            pieces.append("\n" * text.count("\n", start, end))
        position = end
    pieces.append(text[position:])
    return "".join(pieces)


# A backtick that touches a word on its outer side is a stray one, and quotes nothing.
_CODE_OR_TAG = r"""(?imx)
        ^[ ]{0,8}(?P<fence>`{3,8}+)[^`\n]{0,80}+\n(?:[^`]++|`{1,2}+(?!`))*+(?P=fence)
      | (?<![A-Za-z0-9`])(?P<ticks>`{1,3}+)[^`\n]{1,2000}+(?P=ticks)(?![A-Za-z0-9`])
      | <(?P<closing>/)?(?P<name>private)(?:[ \t]{1,8}\w{1,20}=[^<>\n]{1,80})?[ \t]{0,8}>"""
_NAME_IN_CODE = "Private"  # a React component, an MSBuild tag or a type argument


def without_private(text: str) -> str:
    return cut(text, private_spans(text)) if "<" in text else text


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


PRIVATE_KEY = ("PRIVATE KEY", "Private-Lines")
HEADER = ("authorization", "bearer ", "basic ", "cookie", "curl", "sess", ".sid")
# Every program or statement that `connections` knows has one of these in it.
COMMAND = (
    *"""mysql mariadb curl wget login sshpass -cli mongo cqlsh rabbitmq cypher-shell twine sqlcmd
    bcp mosquitto_ ipmitool ldap password smbclient sqlplus zip 7z unrar openssl ssh-keygen passwd
    identified auth with-token sudo securestring""".split(),
    *("http -a", "secret set"),
)
# These vendors' keys have no shape of their own. Each with its module of detect-secrets.
VENDORS = {"cloudant": "cloudant", "ibm": "ibm_cloud_iam", "softlayer": "softlayer"}
_KEY_IN_PATH = ("hooks.", "/webhook", "ifttt", "/v1/", "/v2/", "/v3/")

_TOKEN_CHARACTERS = b"+/=.:~-_"
# Turns each byte that a token can hold into `x`, and any other into a space.
_TOKEN_SHAPE = bytes(
    ord("x") if bytes([byte]).isalnum() or byte in _TOKEN_CHARACTERS else ord(" ")
    for byte in range(256)
)
_SHORTEST_TOKEN = b"x" * 16
# A path or a name in lower case, such as `tests/core/test_save.py`.
_PLAIN_NAME = r"(?:(?!xox)[a-z]{0,15}+\d{0,4}+(?:[/.:=_-]|$))++"
# A hash, a UUID or a time, as every save has. Only a label could make one a secret.
_ID_OR_TIME = r"[0-9a-f.-]+|[0-9T:.Z+-]+"

# What other languages call a password or a key. A language is one more word here. The words are
# in lower case, and a stem stands for its forms.
PASSWORDS = (
    *"""passwort kennwort wachtwoord wagwoord contraseña contrasena contrasenya senha pasahitz
    hasło haslo hasła heslo geslo lozinka zaporka jelszó jelszo lösenord losenord passord
    adgangskode kodeord lykilorð salasana parool slaptažod şifre sifre fjalëkalim nenosiri
    zugangsdaten identifiants credenciales credenziali credenciais
    парол лозинка құпиясөз κωδικ συνθηματικ סיסמה סיסמא סיסמת گذرواژه پسورد رمزعبور
    पासवर्ड পাসওয়ার্ড கடவுச்சொல் పాస్వర్డ్ รหัสผ่าน პაროლ գաղտնաբառ
    密码 密碼 口令 パスワード 暗証番号 비밀번호 패스워드 암호""".split(),
    *("mot de passe", "palavra-passe", "mật khẩu", "mat khau", "kata sandi", "kata laluan"),
    *("كلمة المرور", "كلمة مرور", "كلمة السر", "رمز عبور", "پاس ورڈ"),
)
# Words for a key or a token, and words for a password that have an everyday meaning too.
KEYS = tuple(
    """schlüssel geheimnis sleutel clé clef jeton mdp clave llave secreto chave segredo chiave
    segreto parola parolă parole klucz klíč kulcs nyckel nøgle nøkkel anahtar ключ токен секрет
    密钥 密鑰 秘钥 金鑰 令牌 トークン シークレット 秘密鍵 apiキー 토큰 시크릿""".split()
)
# One of these is part of every English word that `labels` and `prose` look for.
_ENGLISH_CUES = (
    *"key token pass secret auth cred pw psk pin pepper salt sig login sensitive noecho".split(),
    *("log in", "logged in", "mnemonic"),
)
# These have a cue in them, and are never part of a label.
_EVERYDAY_WORDS = "passed passes passing author ping pinned signed signal design keyword".split()
_FOREIGN = (*PASSWORDS, *KEYS)
_FOREIGN_IN_ASCII = tuple(word for word in _FOREIGN if word.isascii())


def may_hold_address(text: str, lower: str) -> bool:
    """Whether a text could hold a URL with a secret in it, or a database's address."""
    if ":" in text and ("@" in text or text.count(":") >= 4):
        return True
    if "@" in text and re.search(r"/[^\s/@]{8,}+@", text):
        return True
    if "=" in text and ("?" in text or "&" in text):
        return True
    return mentions(lower, _KEY_IN_PATH)


def possible_tokens(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends that is long and odd enough to hold a token."""
    # One byte for each character, lone surrogates included, so the offsets hold.
    shape = text.encode("ascii", "replace").translate(_TOKEN_SHAPE) + b" "
    words = []
    start = shape.find(_SHORTEST_TOKEN)
    while start >= 0:
        end = shape.index(b" ", start)
        word = text[start:end]
        if not re.fullmatch(_ID_OR_TIME, word) and not re.fullmatch(_PLAIN_NAME, word):
            words.append((start, end))
        start = shape.find(_SHORTEST_TOKEN, end)
    return words


def has_foreign_word(lower: str) -> bool:
    return mentions(lower, _FOREIGN_IN_ASCII if lower.isascii() else _FOREIGN)


@lru_cache(maxsize=4)  # a field is asked about again as the label of its neighbours
def may_name_secret(lower: str) -> bool:
    if has_foreign_word(lower):
        return True
    if not mentions(lower, _ENGLISH_CUES):
        return False
    lower = lower.removesuffix(" to pass")  # the verb, with no value after it
    for word in _EVERYDAY_WORDS:
        lower = lower.replace(word, " ")
    return mentions(lower, _ENGLISH_CUES)
