"""Quick tests for whether a detector could find anything in a text. Most texts pass none."""

import re
from functools import lru_cache

from pm_memory.redact.spans import mentions

PRIVATE_KEY = ("PRIVATE KEY", "Private-Lines")
HEADER = ("authorization", "bearer ", "basic ", "cookie", "curl", "sess", ".sid")
# Every program or statement that `commands` knows has one of these in it.
COMMAND = (
    *"""mysql mariadb curl wget login sshpass -cli mongo cqlsh rabbitmq cypher-shell twine sqlcmd
    bcp mosquitto_ ipmitool ldap password smbclient sqlplus zip 7z unrar openssl ssh-keygen passwd
    identified auth with-token sudo securestring""".split(),
    *("http -a", "secret set"),
)
_KEY_IN_PATH = ("hooks.", "/webhook", "ifttt", "/v1/", "/v2/", "/v3/")

_TOKEN_CHARACTERS = b"+/=.:~-_"
# Turns each byte that a token can hold into `x`, and any other into a space.
_TOKEN_SHAPE = bytes(
    ord("x") if bytes([byte]).isalnum() or byte in _TOKEN_CHARACTERS else ord(" ")
    for byte in range(256)
)
_SHORTEST_TOKEN = b"x" * 16
# A path or a name in lower case, such as `tests/core/test_save.py`.
_PLAIN_NAME = re.compile(r"(?:(?!xox)[a-z]{0,15}+\d{0,4}+(?:[/.:=_-]|$))++")
# A hash, a UUID or a time, as every save has. Only a label could make one a secret.
_ID_OR_TIME = re.compile(r"[0-9a-f.-]+|[0-9T:.Z+-]+")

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
KEYS = (
    *"""schlüssel geheimnis sleutel clé clef jeton mdp clave llave secreto chave segredo chiave
    segreto parola parolă parole klucz klíč kulcs nyckel nøgle nøkkel anahtar ключ токен секрет
    密钥 密鑰 秘钥 金鑰 令牌 トークン シークレット 秘密鍵 apiキー 토큰 시크릿""".split(),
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
        if not _ID_OR_TIME.fullmatch(word) and not _PLAIN_NAME.fullmatch(word):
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
