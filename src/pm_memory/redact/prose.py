"""Secrets in a sentence: "the staging password is X"."""

import re
from collections.abc import Iterator

from pm_memory.redact import values
from pm_memory.redact.spans import PASSWORDS, Span, end_of, has_foreign_word, mentions
from pm_memory.redact.values import Value, is_common, is_term

_SUBJECT = re.compile(
    r"""(?:pass(?:word|wd|phrase|code|wort|)|pwd?|pin|secret|token|key|cred(?:entials?|s)
        |log(?:in|\ in|ged\ in)|sign\ in|contrase[ñn]a|mot\ de\ passe|senha|пароль)\b
      | 密码 | 密碼 | パスワード""",
    re.VERBOSE,
)
_ARTICLE = r"(?:(?:now|still|just|currently|always|simply|actually|set|changed|reset|to|:)[ ]){0,3}"
_DIRECT = re.compile(r",?[ \t]{1,8}(?:(?:[|—–-]|->|→)[ \t]{1,40})?\(?|[ ]?[是为為は][:：]?[ ]?")
_LINK = re.compile(
    rf"(?:[ ](?P<verb>is|was|are|ist|lautet|est|es|é|è):?|[ ](?:to|be|as|with|use|using|becomes"
    rf"|remains|of|=|->|→)|:|'s)[ \n]{{1,2}}{_ARTICLE}"
)
_SENTENCE = re.compile(r"(?:[^.;!?\n]|[.;!?](?=\S)){0,80}")
_OWNER = re.compile(r"(?: (?:for|of|on|to|in) [^,]{1,50})?")
_PAIR = re.compile(r"[\w.@-]{2,40}(?: ?/ ?|:)(?!/)")
_CLAUSE_END = re.compile(r"$|[\n;)]|[.,!](?:\s|$)| \(| (?:and|but) ")
_BEFORE = re.compile(r"(\S{5,80}) (?:is|as|was) (?:the|our|my|its|a) (?:[\w-]{1,20} ){0,3}$")
_QUALIFIER = re.compile(
    r"(?:api|access|secret|private|signing|encryption|master|license|licence|auth|admin|account"
    r"|subscription|service|deploy|hmac|bot|bearer|refresh|session|app|webhook|client)[ -]$"
)
_ACCOUNT = re.compile(r"\b(?:user(?:name)?:? \S+,?|db|admin|root|wifi|ssh|my) $")
_ELSEWHERE = re.compile(
    r"\b(?:commit|sha\w*|hash\w*|digest|checksum|id|ids|uuid|name\w*|called|branch|version|ticket"
    r"|fingerprint|file|field|column|table|page|form|flow|service|endpoint|test|bug|fix\w*|store\w*"
    r"|kept|sent|saved|moved|passed|encrypted|signed|policy|manager|class|user|username|host)\b"
)
# A short commit hash, or a name such as `reset_form_v2`.
_IDENTIFIER = re.compile(r"[0-9a-f]{7,8}|[0-9a-f]{40}|[a-z]+(?:[_-][a-z]+)*[_-]v\d")

# Long hex or a UUID as a word of its own, and not a part of a path, an address or a longer name.
_HEX_WORD = re.compile(
    r"(?<![\w/.@#=-])(?<!\w:)(?:[0-9a-f]{32,}+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"(?![\w/-]|\.\w)"
)
_SENTENCE_REACH = 160  # characters on each side of a value
_SENTENCE_BREAK = re.compile(r"[.!?]\s|\n")
_INTRODUCES = re.compile(r":\s*(?:```\w*\s+|`)?\Z")  # a value on a line of its own, or in a block
_KEY_WORD = re.compile(
    r"(?:(?<![a-z])(?P<before>[a-z]+)[ _-])?(?<![a-z])"
    r"(?:(?:api)?key|token|secret|credential|password|login(?=\W+$))s?(?![a-z])"
)
# What stands just before hex that is a hash, an id or a commit: "trace id is", "fixed in".
_NAMES_SOMETHING_ELSE = re.compile(
    r"(?:\b(?:commits?|revision|sha\d*|md5|hash(?:es)?|digest|checksum|fingerprint|[gu]?u?ids?)"
    r"|_id)\W+(?:(?:is|was|to)\W+)?$"
    r"|\b(?:request|session|trace|job|order|tenant|user|in|since|at|from|by|of|see|after|for) \W*$"
)


def in_sentences(text: str, lower: str) -> Iterator[Span]:
    yield from _by_grammar(text, lower)
    yield from hex_about_a_key(lower)
    if has_foreign_word(lower):
        # With no grammar to go by, whatever looks like a password counts to the sentence's end.
        for subject in re.finditer("|".join(PASSWORDS), lower):
            sentence_end = end_of(_SENTENCE, lower, subject.end())
            for value in values.words_between(text, subject.end(), sentence_end):
                if values.is_password_like(value.text):
                    yield values.span_of(text, value, "password")


def hex_about_a_key(lower: str) -> Iterator[Span]:
    """Long hex or a UUID in a sentence about a key, unless the sentence calls it something else."""
    for value in _HEX_WORD.finditer(lower):
        start, end = value.span()
        before = _INTRODUCES.sub(": ", lower[max(0, start - _SENTENCE_REACH) : start])
        before = _SENTENCE_BREAK.split(before)[-1]
        after = _SENTENCE_BREAK.split(lower[end : end + _SENTENCE_REACH])[0]
        is_a_filler = len(set(value[0])) < 8  # such as a UUID of zeros
        if is_a_filler or _NAMES_SOMETHING_ELSE.search(before[-40:]):
            continue
        # After a commit's hash comes its subject, which may well be about a key.
        is_like_a_commit = len(value[0]) == 40 and not after.startswith((" as ", " is "))
        if _mentions_a_key(before) or (not is_like_a_commit and _mentions_a_key(after)):
            yield Span(start, end, "api_key")


def _mentions_a_key(words: str) -> bool:
    if re.search(r'":|",\\?"', words):
        return False  # JSON, where a word in one value says nothing of another
    return any(key["before"] not in values.NOT_SECRET_KEYS for key in _KEY_WORD.finditer(words))


def _by_grammar(text: str, lower: str) -> Iterator[Span]:
    done = 0
    for subject in _SUBJECT.finditer(lower):
        start = subject.start()
        if start < done or (subject[0].isascii() and lower[start - 1 : start].isalnum()):
            continue
        kind = _kind(subject[0], lower[max(0, start - 40) : start])
        value = _after(text, lower, subject, kind) or _before(text, start, kind)
        if value:
            span = values.span_of(text, value, "api_key" if kind == "key" else kind)
            done = max(done, span.end)
            yield span


def _kind(word: str, before: str) -> str:
    if word.startswith(("cred", "log", "sign")):
        return "credentials"
    if word == "key":
        return "api_key" if _QUALIFIER.search(before) else "key"
    if word == "pass":  # mostly a verb: "pass user2 to the factory"
        return "password" if _ACCOUNT.search(before) else "key"
    return word if word in ("secret", "token", "pin") else "password"


def _after(text: str, lower: str, subject: re.Match[str], kind: str) -> Value | None:
    end = subject.end()
    direct = _DIRECT.match(text, end)
    if direct and subject[0] != "pin":
        value = _value(text, direct.end(), kind)
        if value and _is_secret(value, kind, stated=False):
            return value
    for count, link in enumerate(_LINK.finditer(lower, end, end_of(_SENTENCE, lower, end) + 2)):
        between = lower[end : link.start()]
        owned = bool(_OWNER.fullmatch(between))
        if count > 3 or subject[0] in between or (not owned and _ELSEWHERE.search(between)):
            break
        value = _value(text, link.end(), kind)
        is_tied = owned and (link["verb"] or link[0][0] == ":")
        if not value or (kind in ("key", "pin") and not is_tied):
            continue
        if _is_secret(value, kind, stated=owned and link["verb"] is not None):
            return value
        if kind == "password" and owned and _is_plain_password(text, value, bool(link["verb"])):
            return value
    return None


def _before(text: str, start: int, kind: str) -> Value | None:
    """The value may come first: use X as the password."""
    lead = text[max(0, start - 120) : start]
    if kind not in ("password", "api_key", "token") or not mentions(lead, (" is ", "as ")):
        return None
    found = _BEFORE.search(lead)
    value = _value(text, start - len(lead) + found.start(1), kind) if found else None
    return value if value and _is_secret(value, kind, stated=False) else None


def _value(text: str, position: int, kind: str) -> Value | None:
    if kind == "credentials":
        # Only the second half of `admin / hunter2` or `admin:hunter2`.
        pair = _PAIR.match(text, position + text.startswith("`", position))
        if not pair:
            return None
        position = pair.end()
    value = values.read_value(text, position)
    return value if _is_candidate(value) else None


def _is_candidate(value: Value) -> bool:
    word = value.text
    if len(word) < 4 or word != word.strip() or values.is_flag(word):
        return False
    if word.isalpha() and word.islower() and not value.quoted:
        return not is_common(word) and not values.is_reference(word)
    if re.fullmatch(r"[A-Z][A-Za-z\d]*\.[A-Za-z]+\d+", word):
        return True  # `Summer.Rain42` has an attribute's shape, but few of those end in digits
    if values.is_version(word) or values.is_rule(word):
        return False
    checks = (values.is_placeholder, values.is_location, values.is_code, values.is_reference)
    return not any(check(word) for check in checks) and not re.match(r"[\w.-]+=[^=]", word)


def _is_secret(value: Value, kind: str, *, stated: bool) -> bool:
    word = value.text
    if kind == "pin":
        return word.isdigit() and len(word) <= 8
    if " " in word or not values.is_made_up(word):
        return False
    if kind in ("password", "credentials"):
        return len(word) >= 6 and not _IDENTIFIER.fullmatch(word)
    if kind != "secret" and values.is_member_name(word):
        return False  # a person may choose such a secret, but tokens and keys are generated
    if values.is_hex(word):
        # Near a bare "key" or "token", hex is as likely to be a hash or an id.
        return len(word) >= 20 and (kind in ("api_key", "secret") or (kind == "token" and stated))
    if kind == "key":
        return len(word) >= 16 and values.is_random(word)
    mixed = not word.islower() and not word.isupper() and not word.isidentifier()
    return len(word) >= 8 and (mixed or (len(word) >= 12 and values.word_share(word) < 0.5))


def _is_plain_password(text: str, value: Value, stated: bool) -> bool:
    """A password of words or digits alone must be quoted, or be all that the clause says."""
    word = value.text
    if not word.isascii() or is_term(word) or is_common(word):
        return False
    if value.quoted:
        return stated or text[value.end] != "`"
    if word.isdigit():
        return len(word) >= 6 or (stated and bool(_CLAUSE_END.match(text, value.end)))
    if not stated or len(word) < 6 or not word.replace("-", "").isalpha():
        return False
    return word.count("-") >= 2 or bool(_CLAUSE_END.match(text, value.end))
