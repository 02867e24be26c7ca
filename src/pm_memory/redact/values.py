"""Reading the value after a label, and judging what it looks like."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.redact.spans import Span, end_of

# Judging only the head of a value keeps the work for each label constant.
HEAD = 160

_QUOTED = re.compile(
    r"""\\"((?:[^"\\\n]|\\[^"\n]){0,4096}+)\\"
      | (?:[bru@$]|)(?:"{3}([^"\n]{1,4096}+)"{3}
      | "((?:[^"\\\n]|\\.){0,4096}+)" | '((?:[^'\\\n]|\\.){0,4096}+)')
      | `([^`\n]{0,4096}+)` | “([^“”\n]{0,256}+)” | ‘([^‘’\n]{0,256}+)’ | 「([^「」\n]{0,256}+)」
      | \*\*([^*\s]{1,256}+)\*\*""",
    re.VERBOSE,
)
# A bare value may hold any symbol, so it ends only where the next field clearly begins.
_BARE = re.compile(
    r"""(?:[^\s"'`\\&;,<\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7af\uff00-\uffef]++
        | ["'](?=[A-Za-z0-9]{2}) | \\(?![nr"]) | <(?!/)
        | [&;,](?![\s&"']|[A-Za-z_][\w.-]{0,30}=|[A-Z][a-z]{2,12}\ [A-Za-z]{2,12}=))*+""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""(?:\\?\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)(?:$|[/.:@\[-])
        | \\?\$[({] | %\w+%$ | %\(?\w*\)?[srv]$ | <[^<>]*>$ | <[A-Za-z_%<-]*$
        | \{[\w.\[\]'"!:()]*\}$
        | \[[A-Za-z _:-]*\]$ | [:@][a-z_]+$ | __\w+__$ | ![A-Za-z]+$ | ENC[\[(] | \#\{
        | (?:op|vault|ssm|env|file|arn|secretsmanager|ref\+\w+): | [\W_]*$
        | (?i:(?:your|insert|enter|replace)[-_ ][a-z_ -]*$
          | (?:my|some|the|an?)[-_ ](?:[a-z]+[-_ ])?(?:key|token|password)$
          | (?:[a-z]+[-_ ])*(?:here|placeholder|example|redacted|dummy|fake|sample)$
          | (?:change[-_]?me|replace[-_]?me|todo|tbd|foo|bar|n/a|x+)$))""",
    re.VERBOSE,
)
_GAP_INSIDE = re.compile(r"\$\{|\{\{|\*\*\*|\.\.\.|…|•••|-[xX]{4,}$|_[xX]{4,}$|<[a-z][a-z_-]{2,}>")
_LITERAL = frozenset("true false none null nil undefined yes no on off required optional".split())
_GENERIC = frozenset("password passwd pass pwd pw passphrase token key apikey api-key".split())
# The word before a key or a token that is no secret.
PLAIN_KEYS = frozenset(
    "public pub publishable cache idempotency primary foreign sort partition object row routing "
    "dedup lock issue project host site gpg".split()
)
PLAIN_TOKENS = frozenset("page next continuation cancel cancellation eos bos pad unk sync".split())
NOT_SECRET_KEYS = PLAIN_KEYS | PLAIN_TOKENS
_LOCATION = re.compile(
    r"[a-z][a-z0-9+]*://|(?:~|\.{1,2}|)/[a-z._][a-z0-9._-]*(?:/|$)|~/|[A-Z]:\\"
    r"|[a-z_.][a-z0-9_.-]*(?:/[a-z0-9_.*-]+)+/?$|[a-z0-9_./-]*\.[a-z]{2,4}(?::\d+)?$"
    r"|[\w./-]*\.(?:md|py|[jt]sx?|go|r[bs]|java|kt|cs|txt|json|ya?ml|toml|env|pem|key|p12|p8|kdbx)$"
)
_CODE = re.compile(
    r"[(\[{*&!]*(?:[A-Za-z_$][\w$]*(?:\??\.|::|->))*(?:[A-Za-z_]+\d{0,3}[A-Za-z_]*!?[(\[<]"
    r"(?:$|[\"'(\[]|[\w.*=,:+\[\] -]*(?:[)\]>\"'(]|$)[\w.:()\[\]]*$))"
    r"|[(\[{*&]*(?:[a-z_][A-Za-z_]*\d*|[A-Z][A-Za-z_]*)(?:(?:\??\.|::|->)[A-Za-z_]\w*)+!?$"
    r"|[(\[{][\w.,()\[\]]*$"
)
_ABOUT_SECRETS = re.compile(r"pass|pwd|pw\b|secret|token|key|cred|auth", re.IGNORECASE)
_PATTERN = re.compile(r"\(\?[:=!P]|a-z|0-9|\[\^|^(?:\\x\w\w){2}|^#[0-9a-fA-F]{6}$")
_NAME = re.compile(r"[A-Za-z_. -]+|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])")
_UNSPEAKABLE = re.compile(r"(?i)^[^aeiouy]+$|[^aeiouy]{6}|q[^ul]|.{21}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_NOT_A_LETTER = re.compile(r"[\d!@#$%^&*+~]")
_FLAG = re.compile(r"-[A-Za-z]{1,4}\d*$|-[A-Za-z][a-z_.]*\d*(?:$|=)|--[a-z0-9-]*(?:$|=)")
_HEX = re.compile(r"[0-9a-fA-F-]{16,}")
_NUMBER = r"v?\d{1,4}(?:\.(?:\d{1,4}|[x*])){0,3}(?:[-.+]?(?:a|b|rc|alpha|beta|dev|post|pre)\.?\d*)?"
_VERSION = re.compile(
    rf"""(?=.*\d\.\d+\.[\dx*]|.*[<>=~]=|.*[\^~<>]\d+\.|v\d+\.)
         (?:@?[A-Za-z][\w./\[\]-]*?(?=[<>=!~@:]|-v?\d+\.))?
         (?:(?:[<>=!~]=|[<>^~=@:-])[\^~]?)?{_NUMBER}(?:[, ]{{1,2}}[<>=!~]{{1,2}}{_NUMBER})*""",
    re.VERBOSE,
)
_PACKAGE_SOURCE = re.compile(r"latest|(?:workspace|catalog):[*^~\d.]*|(?:npm|github):\S+[/@]\S+")
# A whole regular expression, one with a range of lengths, or a type in GraphQL.
_SHAPE = re.compile(r"\^.*[\]})][*+]?\$|.*(?:[\].)]|\\[a-zA-Z])\{\d+,\d*\}?\$?|(?:String|ID|Int)!")
_RULE_PART = re.compile(r"[a-z_]+(?:[:=(][\w.:=-]*\)?)?|\d{1,4}")
_RULE_WORDS = frozenset(
    """required optional nullable sometimes omitempty confirmed string min max len length minlength
    maxlength min_length max_length between size digits gte lte""".split()
)
_WORD_IN_TEXT = re.compile(r"""(?:(?<![^\s(:=,])|(?<=[^\0-~]))(?![(:=,])[!-~“‘「]""")
_WITH_DIGITS = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)?\d+[a-z]*")
_SHORT_WORD = re.compile(r"(?:To|Of|In|On|By|Id|Is|At|As|Or|No|Up|Db)(?![a-z])")
_ACCOUNT_THEN_PASSWORD = re.compile(r"[a-z_]+[:=](?!//)")
_MAIL_ADDRESS = re.compile(r"[\w.+-]*@[\w-]+\.[a-z.]{2,}")

# What follows `password:`, `--password` or "the password is" in prose, help text and code.
_COMMON = frozenset(
    """
    a about above absent accurate across after again against all alone alphanumeric already also
    always an and another any anything anywhere are arg args argument arguments array as ask async
    at attribute auth auto automatic await bad basic be bearer because been before behind below
    best better between big binary blank blob bogus bool boolean both broken buffer built but by
    bytes can cannot case char check chosen clean clear cleartext code column common complex
    config confidential constant cookie correct could critical current custom data dead def default
    dict did different digest do does done down due dummy during dynamic each easy either else
    elsewhere empty enough enter env environment ephemeral error even every everywhere exempt
    fake false field file final fine first flag float for forever forgot forgotten form free fresh
    from function get given global gone good had hard has hash have he header held help her here
    hex hidden high his how i identical if important in incomplete inconsistent incorrect inherit
    inline input insecure inside instead insufficient int integer internal into invalid irrelevant
    is it its json just keep kept key keychain keyring known lambda large last later left legacy
    length less like list live local login long longer lost low lowercase mandatory manual masked
    may me mine mismatch more must my name necessary need needs neither never new next nil no none
    nonempty nor normal not nothing now null number numeric object obsolete of off ok okay old on
    once one only opaque open option optional or other ours out outside over own pair param
    parameter parameters per permanent personal plain plaintext policy present private prompt
    public random raw read ready real redundant remote require requires reset right safe
    same save secure
    see self sent separate set she short shorter should shown similar simple since slow small so
    some something somewhere stale standard static stdin still str string strong stronger such
    support sync system taken temporary text than that the their theirs them then there these they
    this those through to today todo tomorrow too transient trivial true try twice type undefined
    under unicode unique unknown unless unnecessary unsafe unset until up uppercase use user
    username using valid value values var varchar variable vault via void was we weak weaker were
    what when where whether which while why will with within without work works would written
    wrong yes yesterday yet you your yours
    bitwarden doppler keepass lastpass kerberos ldap oauth negotiate bcrypt scrypt argon
    abgelaufen erforderlich falsch geheim leer optionnel requis incorrecta obligatoria
    """.split()
)
# Participles, adverbs and adjectives are open classes, so they are known by their endings.
_ENDING = re.compile(r"...(?:ed|ing|ly|[ai]ble|ions?|ive|less|ous|ful|ment|ity|[ae]nt|ic|al)$")

# Names with a digit in them, which would otherwise pass for `hunter2`.
_TERM = re.compile(
    r"""(?:sha|md|aes|rsa|des|rc|hs|rs|es|ps|ed|ec|p|x|utf|ucs|base|b|crc|blake|argon|pbkdf|pkcs
        |chacha|poly|secp|curve|hmac|oauth|saml|ntlm|tls|tlsv|ssl|sslv|ssh|http|ipv|wpa|fido|krb
        |iso|rfc|cve|pep|fips|soc|int|uint|float|u|i|f|v|s|r|k|e|h|l|q|uuid|uuidv|sigv|latin|cp|win
        |auth|python|py|node|java|php|sqlite|psycopg|boto|urllib|log|neo|route|db|ext|arm|amd)
        [-_.]?\d{1,5}(?:[a-z]{1,2}\d?)?
      | \d+(?:st|nd|rd|th|[kmgt]i?b?|ms|s|min|h|hr|d|w|y|x|px|fa|des|password|bits?|chars?|bytes?)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MEASURE = re.compile(
    r"\d[\d.,+-]*-?(?:char|digit|bit|byte|word|letter|sec|minute|hour|day|week|month|year)[a-z-]*"
    r"|[A-Z]{2,10}-\d{1,6}|[#v]\d[\d.]*|\d+(?:[.:/-]\d+)+(?:T[\d:.]+Z?)?",
)


class Value(NamedTuple):
    start: int
    end: int
    text: str
    quoted: bool


def read_value(text: str, position: int) -> Value:
    """The quoted string or bare word at `position`. A long bare word is read as far as `HEAD`."""
    quoted = _QUOTED.match(text, position)
    if quoted:
        start, end = quoted.span(quoted.lastindex or 0)
        return Value(start, end, text[start : min(end, start + HEAD)], True)
    if text[position : position + 1] in ("'", '"') and text[position + 1 : position + 2].isalnum():
        position += 1  # A quote that was never closed, as in cut output.
    word = text[position : end_of(_BARE, text, position, position + HEAD)]
    if not word.endswith("..."):  # drop the punctuation of the sentence or the code around it
        closers = "".join(close for opener, close in ("()", "[]", "{}") if opener not in word)
        word = word.rstrip(".,;:?" + closers)
    return Value(position, position + len(word), word, False)


def words_between(text: str, start: int, end: int) -> Iterator[Value]:
    """Each value that starts in this part of a sentence."""
    position = start
    for word in _WORD_IN_TEXT.finditer(text, start, end):
        if word.start() >= position:
            value = read_value(text, word.start())
            yield value
            if not _ACCOUNT_THEN_PASSWORD.match(value.text):
                position = value.end


def span_of(text: str, value: Value, kind: str) -> Span:
    """All of a value that was judged secret, of which only the head may have been read."""
    limit = value.start + HEAD
    if value.quoted or end_of(_BARE, text, value.start, limit) < limit:
        return Span(value.start, value.end, kind)
    return Span(value.start, end_of(_BARE, text, value.start), kind)


def is_placeholder(value: str) -> bool:
    return value.lower() in _LITERAL or bool(_PLACEHOLDER.match(value) or _GAP_INSIDE.search(value))


def is_version(value: str) -> bool:
    """A version or a range of them, alone or after a package: `^4.0.1`, `numpy==1.26.4`."""
    return bool(_VERSION.fullmatch(value) or _PACKAGE_SOURCE.fullmatch(value))


def is_rule(value: str) -> bool:
    """What a value must be like, in place of one: `required|min:8`, `required,min=8,max=72`."""
    if _SHAPE.fullmatch(value):
        return True
    parts = re.split(r"[|,;]", value.lower())
    known = sum(re.split(r"[:=(]", part)[0] in _RULE_WORDS for part in parts)
    return known > 1 or (known == 1 and all(map(_RULE_PART.fullmatch, parts)))


def is_location(value: str) -> bool:
    return bool(_LOCATION.match(value)) and not is_random(value)


def is_flag(value: str) -> bool:
    return bool(_FLAG.match(value))


def is_code(value: str) -> bool:
    """A call, a subscript or an attribute: something that fetches the secret."""
    return bool(_CODE.match(value)) and (not is_random(value) or value.endswith("Key"))


def is_member_name(value: str) -> bool:
    """Words with a language's sigil: `#ensureGitAuth`, `@currentUser`, `Session#refresh`."""
    found = re.fullmatch(r"(?:this\.|[A-Z][A-Za-z]*)?[#@$]{1,2}([A-Za-z_]+)(?:\(\))?", value)
    return found is not None and word_share(value) > 0.7 and not is_random(found[1])


def is_pattern(value: str) -> bool:
    """A regular expression, escaped bytes or a colour, as lexers assign to a `token`."""
    return bool(_PATTERN.search(value))


def is_reference(value: str) -> bool:
    """The name of a secret, such as `db_password` or `STRIPE_KEY`, in place of its value."""
    if not _NAME.fullmatch(value) or is_random(value):
        return False
    if value.isupper() and "_" in value:
        return True
    if value.isalpha() and value.islower() and len(value) > 8:
        # `supersecret` is a password; `password` and `credentials` are not.
        return value in ("passphrase", "credential", "credentials", "passwords")
    return bool(_ABOUT_SECRETS.search(value))


def is_stand_in(value: str) -> bool:
    """The narrower test for where no variable can stand: `-pSecret` is a password, `-pPASS` not."""
    if value.lower() in _GENERIC:
        return True
    return is_reference(value) and (value.isupper() or "_" in value or " " in value)


def word_share(value: str) -> float:
    """How much of a string is made of pronounceable words, as identifiers and paths are."""
    size = sum(map(str.isalnum, value))
    spoken = sum(len(word) for word in _WORD.findall(value) if not _UNSPEAKABLE.search(word))
    return spoken / size if size else 1.0


def is_random(value: str) -> bool:
    """Mixed case in an order that no person would choose."""
    if len(value) < 12 or value.islower() or value.isupper() or " " in value:
        return False
    if sum(map(str.isupper, value)) * 6 < len(value):
        return False
    # Now and then chance spells words, but it still changes case far more often than names do.
    return word_share(value) < 0.55 or len(_PIECE.findall(value)) * 2.6 > len(value)


def is_hex(value: str) -> bool:
    return bool(_HEX.fullmatch(value))


def is_made_up(value: str) -> bool:
    """Made up rather than said: letters with digits or symbols, like `hunter2` or `p@ss!word`."""
    if len(value) < 5 or not any(map(str.isalpha, value)) or is_term(value):
        return False
    return bool(_NOT_A_LETTER.search(value.rstrip("!"))) or is_random(value)


def reads_as_words(value: str) -> bool:
    """A long name such as `20260114093012_AddS3KeyToUsers`, where the digits only look random."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", value)
    words = [piece for piece in pieces if len(piece) >= 3 and not _UNSPEAKABLE.search(piece)]
    capitalised = sum(word.istitle() for word in words)
    if capitalised >= 2 and re.search(r"20\d{6}", value):  # chance seldom spells a date
        return True
    if capitalised < 4:
        return False
    in_words = sum(map(len, [*words, *_SHORT_WORD.findall(value)]))
    return in_words >= 0.75 * sum(map(len, pieces))


def is_password_like(value: str) -> bool:
    """Odd enough to be taken for a password among other words: `Tr0ub4dor`, not `OAuth2Client`."""
    if len(value) < 8 or not value.isascii() or " " in value or not re.search(r"\d", value):
        return False
    has_symbol = bool(re.search(r"[!@#$%^&*]", value))
    if not is_made_up(value) or not (has_symbol or value not in (value.lower(), value.upper())):
        return False
    other_things = (is_placeholder, is_location, is_code, is_flag, is_version, is_rule, is_hex)
    if any(check(value) for check in other_things):
        return False
    if _MAIL_ADDRESS.fullmatch(value) or _ACCOUNT_THEN_PASSWORD.match(value):
        return False
    is_name = all(map(is_term, _WITH_DIGITS.findall(value))) and word_share(value) > 0.3
    return has_symbol or not is_name


def is_unmistakable(value: str) -> bool:
    """A secret even on a weak hint: like a password, and with none of the punctuation of code."""
    if re.search(r"[:/\\()\[\]{}<>]", value) or re.search(r"_.*_|\..*\.", value):
        return False
    return is_password_like(value) and not is_pattern(value) and not reads_as_words(value)


def is_common(value: str) -> bool:
    """Whether a word, or a compound such as `case-sensitive`, is ordinary language."""
    parts = re.split(r"[-/]", value.lower().rstrip("?").removesuffix("'s").removesuffix("n't"))
    has_odd_case = re.search(r"[a-z][A-Z].*[a-z][A-Z]|[a-z][A-Z]{2}[a-z]", value)
    if has_odd_case or not all(part.isalpha() for part in parts):
        return False
    if len(parts) > 2:
        return sum(part in _COMMON for part in parts) * 2 > len(parts)
    return parts[0] in ("per", "non") or parts[-1] in _COMMON or bool(_ENDING.search(parts[-1]))


def is_term(value: str) -> bool:
    """Whether every digit belongs to a name or a measure: `argon2id`, `AES-256-GCM`, `24h`."""
    if _TERM.fullmatch(value) or _MEASURE.fullmatch(value):
        return True
    parts = re.split(r"[-_/+.](?!\d)", value)
    known = [bool(_TERM.fullmatch(part)) for part in parts if not part.isalpha()]
    return bool(known) and all(known)
