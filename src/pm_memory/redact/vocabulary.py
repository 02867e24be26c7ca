"""What other languages call a password or a key, and a quick test for any such word.

A language is one more word here. The words are in lower case, and a stem stands for its forms.
"""

from functools import lru_cache

from pm_memory.redact.spans import mentions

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
    *("log in", "logged in"),
)
# These have a cue in them, and are never part of a label.
_EVERYDAY_WORDS = "passed passes passing author ping pinned signed signal design keyword".split()
_FOREIGN = (*PASSWORDS, *KEYS)
_FOREIGN_IN_ASCII = tuple(word for word in _FOREIGN if word.isascii())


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
