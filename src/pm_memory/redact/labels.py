"""Values that a name gives away: `DB_PASSWORD=x`, `"apiKey": "x"`, `--token x`."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pm_memory.redact import values
from pm_memory.redact.spans import KEYS, PASSWORDS, Span, end_of, fold, has_foreign_word
from pm_memory.redact.values import Value, is_common, is_term

_ENGLISH = (
    "pass(?:word|wd|phrase|code|)|pwd?|psk|pin|pepper|secret|salt|sig(?:nature|)|token|key"
    "|cred(?:entials?|s)|auth|mnemonic"
)
_OTHER_LANGUAGES = "|".join(sorted((*PASSWORDS, *KEYS), key=len)[::-1])
_SUFFIX = (
    r"[_.-]?(?:prod(?:uction)?|stag(?:e|ing)|dev|test|live|old|new|base|value|data|b64"
    r"|plain(?:text)?|\d\d?)"
)
_ENDING = r"[^\W\d_\u2e80-\uabff]{0,3}"  # of a word's other forms, in scripts that have spaces
# What a title says after its subject: "Password for staging (rotated in May):".
_AFTER_SUBJECT = re.compile(
    r" (?:for|of|on|to|in|at) .*|(?<=\w) [-–—] .*| ?\([^()]*\)\W*$| (?:is|are)\W*$|(?<==) \($"
)
_LINK = re.compile(
    r"""(?P<env>=(?![=>\s]))
      | (?:\??:[ ]?|[ ])(?:str|string|String|&str|SecretStr)[ ]?(?P<typed>=)[ ]?
      | \\?["']?\]?(?:\*\*|`)?[ \t]{0,40}
        (?:(?P<code>[!=]==?|:=|=>|\?=|=)|(?P<colon>:(?!:)(?:\*\*(?=\ ))?|：))
        (?:[ ]?[|>]-?\r?\n)?[ \t]{0,40}
      | (?P<xml>["']?>|</(?:t[dh]|key)>\s{0,40}<(?:td|string)>)(?=[^<\n]{1,200}</)
      | (?P<field>"?(?:,?[ ]|,?\r?\n[ ]{0,40})"?value"?(?:=|:[ ]?))
      | (?P<call>\(|["'],[ ]?(?:default=)?
        |["']\)?[ ](?:or|\|\||\?\?)[ ]|[ ](?:\|\||\?\?)[ ])(?=["'])
      | (?P<space>[ \t]{1,8})""",
    re.VERBOSE,
)
# The rest of a name that has its label in the middle, and anything that could tie a value to it.
_LOOSE_LINK = re.compile(
    r"""(?P<rest>(?:[_.-][A-Za-z0-9]{1,20}+|[A-Z][a-z]{1,20}+){0,4}+)(?:\[["']?\w{1,20}["']?\])?
        ["']?(?:\s{0,8}(?:=>|<-|=|:(?!\w))[^\S\n]{0,8}|(?P<space>[ ]))""",
    re.VERBOSE,
)
# With one of these after its label, a name is of something that goes with the secret.
_NOT_THE_SECRET = frozenset(
    "id ids name hash hashed digest sha checksum fingerprint file path dir url uri arn ref version "
    "prefix pattern regex chars format public address".split()
)
_NAME_BEFORE = re.compile(r"[A-Za-z0-9_.-]*")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LINE_END = re.compile(r"[ \t]{0,40}(?:$|[\r\n#]|\\n)")
_WORDS = re.compile(r"[a-z]{3,12}(?: [a-z]{3,12}){3,11}(?=$|[\r\n.])")
_GROUPS = re.compile(r"[a-z]{4}(?: [a-z]{4}){3}\b(?! [a-z])")  # as app passwords are shown
_FETCHES = r"(?i)env|conf|setting|get|self|\(\)|[(\[]$"
_CONNECTION = re.compile(r"jdbc:|\b(?:server|data source|host|dbname|endpoint)=")

_PASSWORDS = frozenset(("password", "passwd", "passphrase", "passcode", *PASSWORDS))
_SHORT_FORMS = frozenset(("pass", "pw", "pwd", "psk", "pin"))
_GLUED = frozenset("db ssh require store key user admin root pg mysql smtp".split())
_NOT_PASSWORDS = frozenset("first second last next single one render must should old".split())
_SECRET_KEYS = frozenset(
    "api access secret private priv auth signing encryption master license licence account client "
    "service app application admin subscription shared hmac jwt session webhook deploy".split()
)


class Label(NamedTuple):
    name: str
    kind: str
    # "password": any value counts. "secret": any but a name. "token": a made-up one.
    # "key": only a long random one, since most keys are not secret.
    strength: Literal["password", "secret", "token", "key"]


def labelled(text: str, lower: str) -> Iterator[Span]:
    done = 0
    for keyword in _keywords(lower):
        if keyword.start() < done:
            continue
        span = _linked(text, lower, keyword) or _loosely_linked(text, keyword)
        if span:
            done = span.end
            yield span


def _linked(text: str, lower: str, keyword: re.Match[str]) -> Span | None:
    link = _LINK.match(text, keyword.end())
    label = _label(text, keyword) if link else None
    if not link or not label:
        return None
    form = _form(text, label, link, keyword.end() - len(label.name))
    if form is None:
        return None
    value = _value(text, label, link, form)
    if not _is_secret(text, label, form, value):
        return None
    return values.span_of(text, value, _kind(lower, label, form, keyword.start()))


def _loosely_linked(text: str, keyword: re.Match[str]) -> Span | None:
    """As in `DB_PASSWORD_READONLY=x`. The name says less, so the value has to say more."""
    link = _LOOSE_LINK.match(text, keyword.end())
    if not link or _NOT_THE_SECRET.intersection(map(str.lower, _PART.findall(link["rest"]))):
        return None
    label = _label(text, keyword)
    if label is None or label.strength == "key":
        return None
    is_written_as_code = link[0][0] in "\"'" or re.search("[a-z][A-Z]", label.name)
    names_a_password = label.kind == "password" and is_written_as_code
    if link["space"] and not names_a_password and not label.name.startswith("-"):
        return None  # words in a sentence
    value = values.read_value(text, link.end())
    is_hex_key = label.name.isupper() and len(value.text) >= 32 and values.is_hex(value.text)
    if not is_hex_key and not values.is_unmistakable(value.text):
        return None
    return values.span_of(text, value, label.kind)


def _keywords(lower: str) -> Iterator[re.Match[str]]:
    """Every label in a text. Other languages make the search slow, so most texts go without."""
    foreign = _OTHER_LANGUAGES if has_foreign_word(lower) else "(?!)"
    pattern = rf"(?:(?P<foreign>{foreign}){_ENDING}(?: api)?|(?P<english>{_ENGLISH}))(?:{_SUFFIX})?"
    return re.finditer(pattern, lower)


def named_by(name: str) -> Label | None:
    """The label that a name ends in, as `DBPassword` and "API key" do."""
    for keyword in _keywords(fold(name)):
        if keyword.end() == len(name):
            return _label(name.replace(" ", "_"), keyword)
    return None


def subject_of(title: str) -> Label | None:
    """The label of a title that announces a secret. "Password policy" announces none."""
    subject = _AFTER_SUBJECT.sub("", title).rstrip(" \t\"'`*_:：=|>-.?\\")
    label = named_by(re.sub(r"(?i)(?<=password)s$", "", subject))
    if label:
        return label
    # In other languages the subject is as likely to come first.
    for keyword in _keywords(fold(title)):
        if keyword["foreign"] in PASSWORDS:
            return _label(title, keyword)
    return None


def mentioned_in(title: str) -> Label | None:
    """A label that is any word of a title."""
    for word in re.findall(r"[\w-]+", title):
        if word.lower() in ("login", "logins"):
            return Label(word, "credentials", "token")
        label = named_by(word.removesuffix("s")) or named_by(word)
        if label:
            return label
    return None


def fits(text: str, label: Label, value: Value, *, plain_words: bool) -> bool:
    """Whether a value that stands apart from its label is a secret. That takes more than usual."""
    word = value.text
    if "://" in word:
        return False
    may_be_plain = plain_words and (label.strength == "password" or label.name.endswith("PIN"))
    if not (may_be_plain or values.is_made_up(word) or values.is_hex(word)):
        return False
    is_password = may_be_plain or label.strength == "password" or values.is_password_like(word)
    form = "colon" if is_password else "setting"  # which is the strictest form
    return _is_secret(text, label, form, value)


def _label(text: str, keyword: re.Match[str]) -> Label | None:
    start, word = keyword.start(), keyword["foreign"] or keyword["english"]
    backwards = text[max(0, start - 48) : start][::-1]
    prefix = text[start - end_of(_NAME_BEFORE, backwards) : start]
    name = prefix + text[start : keyword.end()]
    before = "".join(_PART.findall(prefix)[-1:]).lower()  # the word before the keyword
    glued = prefix[-1:].isalpha() and prefix[-1].isupper() == text[start].isupper()
    if word in _PASSWORDS:
        return None if before in ("no", "ask") else Label(name, "password", "password")
    if word in _SHORT_FORMS:
        if (glued and before not in _GLUED) or before in _NOT_PASSWORDS:
            return None
        if word == "pass" and not before and name.islower():
            return Label(name, "secret", "token")  # "All tests pass: 1423"
        return Label(name, "password", "password" if before and word != "pin" else "token")
    if word in ("secret", "mnemonic", "密钥"):
        return Label(name, "secret", "secret")
    if word in KEYS:
        return Label(name, "secret", "token")
    if word == "token":
        return None if before in values.PLAIN_TOKENS else Label(name, "token", "token")
    if word == "key" and before in _SECRET_KEYS:
        return Label(name, "api_key", "token" if before in ("session", "app") else "secret")
    if glued or before in values.PLAIN_KEYS:
        return None
    if word.startswith("cred") or (word == "auth" and name.isupper()):
        return Label(name, "credentials", "token")
    return Label(name, "api_key" if word == "key" else "secret", "key")


def _form(text: str, label: Label, link: re.Match[str], name_start: int) -> str | None:
    """How the value is tied to its name, or None where it is not."""
    form = link.lastgroup
    is_flag = label.name.startswith("-")
    if form == "space" and is_flag:
        return "flag"
    if form == "space":
        return "setting" if "_" in label.name or label.name.endswith("requirepass") else None
    if form == "env" and not is_flag and not label.name.isupper():
        return "argument"
    if form == "colon" and text.endswith("${", 0, name_start):
        return "env" if text.startswith(":-", link.start()) else None
    if form == "colon" and text.endswith((":", "/"), 0, name_start):
        return None  # Inside an ARN, an image name or `path:line`.
    return "code" if form == "typed" else form


def _value(text: str, label: Label, link: re.Match[str], form: str) -> Value:
    if form == "xml":
        end = text.index("<", link.end())
        return Value(link.end(), end, text[link.end() : end], True)
    if form == "colon" and label.strength in ("password", "secret"):
        is_phrase = label.name.lower().endswith(("phrase", "mnemonic"))
        words = (_WORDS if is_phrase else _GROUPS).match(text, link.end())
        if words:
            return Value(*words.span(), words[0], False)
    if form == "env" and link[0] == ":":
        return values.read_value(text, link.end() + 1)  # `${PASSWORD:-fallback}`
    return values.read_value(text, link.end())


def _is_secret(text: str, label: Label, form: str, value: Value) -> bool:
    word = value.text
    if len(word) < 3 or word != word.strip() or values.is_placeholder(word):
        return False
    is_pattern = form != "env" and values.is_pattern(word) and not values.is_hex(word)
    if is_pattern or values.is_version(word) or values.is_rule(word):
        return False
    if label.name.lower().endswith("pin") and not label.name.isupper():
        return word.isdigit() and len(word) >= 4  # more often, a pin is a version or a wire
    if label.strength == "key":
        return _is_long_key(label, word)
    is_literal = form in ("env", "flag") or (value.quoted and text[value.end] != "`")
    is_name = values.is_stand_in(word) if is_literal else values.is_reference(word)
    if label.kind == "token" and not is_literal and values.is_member_name(word):
        return False
    if values.is_location(word) or is_name or word.lower() == label.kind:
        return False
    # Code seldom has `NAME=`, so there `Summer.Rain` is a password and `os.environ[…]` is not.
    may_be_code = form not in ("env", "flag") or re.search(_FETCHES, word)
    if not value.quoted and (values.is_flag(word) or (may_be_code and values.is_code(word))):
        return False
    if word.isdigit():
        shortest = 4 if label.kind == "password" else 10
        return form != "setting" and len(word) >= shortest
    if " " in word:  # a passphrase, as opposed to a message or a description
        common = [is_common(each.strip(".,:")) for each in word.split()]
        is_phrase = len(common) <= 24 and sum(common) * 2 < len(common)
        return is_phrase and label.strength != "token" and form not in ("call", "setting")
    if values.is_made_up(word) or values.is_hex(word):
        return _is_made_up_secret(label, form, value)
    return not is_term(word) and _is_plain_secret(text, label, form, value)


def _is_long_key(label: Label, word: str) -> bool:
    if len(word) < 16 or " " in word or values.is_code(word) or values.is_location(word):
        return False
    # A bare `key: <hex>` is as likely a hash or an id.
    named = len(label.name) > 4 and label.name.isupper()
    unspoken = values.is_made_up(word) and values.word_share(word) < 0.4
    return values.is_random(word) or (unspoken and (named or label.name.lower() == "sig"))


def _is_made_up_secret(label: Label, form: str, value: Value) -> bool:
    word = value.text
    if re.match(r"(?:id|type|src|source)=", word):
        return False  # `docker build --secret id=npm,src=…`
    if form in ("setting", "call") and label.strength != "password":
        return len(word) >= 12 and (values.word_share(word) < 0.55 or len(word) >= 32)
    if form == "code" and not value.quoted and re.fullmatch(r"[a-z_]+_[a-z]*\d", word):
        return False
    return label.kind == "password" or len(word) >= 6


def _is_plain_secret(text: str, label: Label, form: str, value: Value) -> bool:
    """A value of letters alone counts only where nothing else could stand."""
    word = value.text
    if form == "env":
        return label.kind == "password" or (len(word) >= 6 and not is_common(word))
    if len(word) >= 16 and word.isalpha() and values.word_share(word) < 0.4:
        return True
    if label.strength == "token" or form in ("setting", "call") or is_common(word):
        return False
    if label.strength == "secret":
        is_name = word.lower().endswith(("key", "keyid"))
        return value.quoted and len(word) >= 8 and text[value.end] != "`" and not is_name
    if value.quoted or form in ("flag", "field"):
        return True
    if "_" in word or len(word) < 5 or re.fullmatch(r"(?:[A-Z][a-z]+){2,}", word):
        return False
    if form == "argument":
        return text[value.end : value.end + 1] not in (",", ")")
    return form == "colon" and bool(_LINE_END.match(text, value.end))


def _kind(lower: str, label: Label, form: str, start: int) -> str:
    """A password among `Server=…;` or `jdbc:…` fields makes the whole a connection string."""
    name = label.name.lower()
    if name in ("accountkey", "sharedaccesskey") and lower[start - len(name) + 2] == ";":
        return "connection_string"
    if name in ("password", "pwd") and form in ("argument", "env"):
        line = lower[max(0, start - 200) : start].rpartition("\n")[2]
        if _CONNECTION.search(line) and not line.endswith((", ", "(")):
            return "connection_string"
    return label.kind
