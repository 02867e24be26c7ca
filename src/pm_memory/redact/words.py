"""Ordinary words that turn up where a password could stand."""

import re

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


def is_common(value: str) -> bool:
    """Whether a word, or a compound such as `case-sensitive`, is ordinary language."""
    parts = re.split(r"[-/]", value.lower().rstrip("?").removesuffix("'s").removesuffix("n't"))
    if not all(part.isalpha() for part in parts) or re.search(
        r"[a-z][A-Z].*[a-z][A-Z]|[a-z][A-Z]{2}[a-z]", value
    ):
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
