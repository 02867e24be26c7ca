"""Credentials that their place gives away: in a URL, an HTTP header, a command or a statement."""

import base64
import re
from collections.abc import Iterator
from functools import lru_cache

from pm_memory.redact import values
from pm_memory.redact.spans import Span, end_of
from pm_memory.redact.values import is_common

# Stopping at the next `://` keeps a text full of addresses linear.
_USERINFO = re.compile(r"""://([^\s:/"'`\[]{0,128}+):((?:[^\s"`:]|:(?!//))*+)""")
# Go's `user:password@tcp(host)`, and Oracle's `jdbc:oracle:thin:user/password@host`.
_DSN = re.compile(
    r":(?:thin|oci8?):\w{1,40}/(\S{1,128})@|(?<![\w.-])\w{1,40}:(?!oracle:)(\S{1,128}?)@(?:tcp|unix)\("
)
# An address with no scheme: Oracle's `user/password@host`, or `user:password@host`.
_BARE_USERINFO = re.compile(
    r"""(?<![\w./:@\\-])[A-Za-z][\w-]{0,40}+[/:]([^\s/:@"'`]{8,128}+)@(?=[\w/(])"""
)
# After the `@` of something else: a mail address or a file name, a branch, a version or a commit.
_NOT_A_SERVER = re.compile(
    r"[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}+(?![:/])(?<!\d)"
    r"|(?:main|master|latest|next|v\d+|\d+(?:\.\d+){0,2}+(?!\.)|[0-9a-f]{7,40})\b"
)
# A line of .pgpass: host, port, database, user and password. An IPv6 address is not one.
_COLON_FIELDS = re.compile(
    r"""(?<![\w:.*/-])[\w.*/-]{1,253}+:(?P<port>\d{4,5}|\*):(?![0-9a-f]{1,4}:[0-9a-f]{1,4}:)
        (?:[A-Za-z_*][\w.@-]{0,63}+:){2}(?P<password>[^\s"'`]{3,}+)""",
    re.VERBOSE,
)
_PORT = re.compile(r"\d{1,5}[/?,]")
_HOST_AND_PATH = re.compile(r"[\w-]+[.:][\w.:-]+[/?,']|[\w-]+[,']|[\w-]+/[\w-]*\?")
_HOST_END = re.compile(r"[/?,']")
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
    r"|\.office\.com/webhook(?:b2)?|hooks\.zapier\.com/hooks/catch|ifttt\.com/use)/([\w/@-]{20,})"
)
# Some APIs take their key right after their version, where others have the name of a resource.
_AFTER_VERSION = re.compile(r"://[\w.-]{1,80}+/v[123]/([0-9a-f]{32,}+)(?![\w.-])")
_PARAMETER = re.compile(
    r"[?&](?:amp;)?(?:[\w-]{0,20}(?:signature|credential|token|secret|api_?key)|sig|key|code|hmac"
    r"""|auth|jwt|session(?:_?id)?)=([^\s&#"'`<>)]{12,}+)"""
)
_SCHEME = re.compile(
    r"""authorization\\?["']?\]?[ ]?[:=,][ ]?\\?["']?(?:(?P<scheme>[a-z-]{3,12})[ ]{1,4})?
      | bearer[ ]{1,4} | basic[ ]""",
    re.VERBOSE,
)
_CREDENTIAL = re.compile(r"[A-Za-z0-9_~+/=|:%-]++(?:\.[A-Za-z0-9_~+/=-]++)*+")
_COOKIES = re.compile(r"""(?:(?:cookie\\?["']? ?[:=]?| -b) \\?["']?|cookie:)(?=[\w.-]{1,64}=)""")
_COOKIE = re.compile(r"""([\w.-]{1,64})=([^\s;"'`\\]*+)(;[ ]?)?""")
_SESSION = re.compile(r"(?:sess(?:ion)?_?id|connect\.sid|_session)=([\w%.+/=-]{16,}+)")
# These come with the software or with a tutorial: hidden, but no reason to refuse a save.
_DEFAULTS = frozenset(
    "postgres root guest admin test dev mysql redis local secret mypassword".split()
)


def in_addresses(text: str, lower: str) -> Iterator[Span]:
    if "@" in text:
        yield from _url_passwords(text, lower)
        for address in _BARE_USERINFO.finditer(text):
            if values.is_unmistakable(address[1]) and not _NOT_A_SERVER.match(text, address.end()):
                yield Span(*address.span(1), "password")
    for line in _COLON_FIELDS.finditer(text):
        word = line["password"]
        # A cache key such as `session:1234:user:cart:items` has the same shape.
        is_postgres = "pgpass" in lower or re.fullmatch(r"\*|\d?[56]43\d", line["port"])
        if _is_password(word) and (is_postgres or (len(word) >= 7 and values.is_made_up(word))):
            yield Span(*line.span("password"), "password")
    if "hook" in lower or "ifttt" in lower:
        for hook in _WEBHOOK.finditer(text):
            if values.word_share(hook[1]) < 0.6 and "XXXXXXXX" not in hook[1]:
                yield Span(*hook.span(1), "webhook_url")
    for key in _AFTER_VERSION.finditer(lower):
        yield Span(*key.span(1), "url_secret")
    if "=" in text:
        for parameter in _PARAMETER.finditer(lower):
            start, end = parameter.span(1)
            word = text[start:end].rstrip(".,;")
            if _is_opaque(word):
                yield Span(start, start + len(word), "url_secret")


def _url_passwords(text: str, lower: str) -> Iterator[Span]:
    for url in _USERINFO.finditer(text):
        password = _before_host(url[2])
        if _PORT.match(url[2]) or not _is_password(password):
            continue
        is_web = lower.endswith(("http", "https"), 0, url.start())
        is_default = password == url[1] or password in _DEFAULTS
        kind = "password" if is_web or is_default else "connection_string"
        yield Span(url.start(2), url.start(2) + len(password), kind)
    if "@tcp(" in text or "@unix(" in text or ":oracle:" in text:
        for dsn in _DSN.finditer(text):
            group = dsn.lastindex or 1
            if not dsn[group].startswith("//") and _is_password(dsn[group]):
                yield Span(*dsn.span(group), "connection_string")


def _before_host(rest: str) -> str:
    """People leave `@` and `/` unescaped in passwords, so the host follows the last likely `@`."""
    first = rest.find("@")
    if first < 0:
        return ""
    if not _HOST_AND_PATH.match(rest, first + 1):
        first = max(first, rest.find("@", first + 1))
    host_end = _HOST_END.search(rest, first)
    if host_end:
        rest = rest[: host_end.start()]
    return rest.rpartition("@")[0]


def _is_password(word: str) -> bool:
    head = word[: values.HEAD]
    may_be_name = head.isupper() or head.endswith("password") or "_" not in head
    is_name = may_be_name and values.is_stand_in(head)
    return bool(word) and not values.is_placeholder(head) and not is_name


def _is_opaque(word: str) -> bool:
    head = word[: values.HEAD]
    if values.is_placeholder(head) or values.is_reference(head):
        return False
    return values.is_made_up(head) or values.is_hex(head) or values.word_share(head) < 0.3


def in_headers(text: str, lower: str) -> Iterator[Span]:
    if "authorization" in lower or "bearer " in lower or "basic " in lower:
        done = 0
        for scheme in _SCHEME.finditer(lower):
            start = scheme.end()
            head = _CREDENTIAL.match(text, start, start + values.HEAD)
            if start >= done and head and _is_credential(head[0], scheme):
                done = end_of(_CREDENTIAL, text, start)
                yield Span(start, done, "basic_auth" if "basic" in scheme[0] else "bearer_token")
    if "=" in text:
        if "cookie" in lower or "curl" in lower:
            yield from _cookies(text, lower)
        for session in _SESSION.finditer(lower):
            word = text[session.start(1) : session.end(1)]
            if _is_opaque(word) and word.count("-") != 4:  # An agent's session is a UUID.
                yield Span(*session.span(1), "cookie")


def _is_credential(word: str, scheme: re.Match[str]) -> bool:
    if len(word) < 6 or values.is_location(word) or values.is_code(word):
        return False
    if scheme[0] == "basic ":
        return _is_basic_pair(word)
    if scheme["scheme"] in ("bearer", "basic", "token") and len(word) >= 12:
        return _is_password(word) and not is_common(word)
    is_variable = re.fullmatch(r"\w+_[a-z]+", word)
    return _is_basic_pair(word) or (len(word) >= 8 and _is_opaque(word) and not is_variable)


def _is_basic_pair(word: str) -> bool:
    try:
        pair = base64.b64decode(word + "==").decode("ascii")
    except ValueError:
        return False
    return ":" in pair and pair.isprintable()


def _cookies(text: str, lower: str) -> Iterator[Span]:
    position = 0
    for header in _COOKIES.finditer(lower):
        if header.start() < position:
            continue
        cookie = _COOKIE.match(text, header.end())
        while cookie:
            position = cookie.end()
            is_attribute = cookie[1].lower() in ("path", "domain", "expires", "max-age")
            if len(cookie[2]) >= 8 and not is_attribute and _is_opaque(cookie[2]):
                yield Span(*cookie.span(2), "cookie")
            cookie = _COOKIE.match(text, position)


_USER = r"""["']?[^\s:"']{0,80}:"""
# Each program, and what comes just before a password on its command line. `-p` is a port or
# "parents" nearly everywhere else, so no flag counts without its program. `spans.COMMAND` must
# have a part of each.
_FLAGS = {
    r"mysql|mariadb": r" -p(?=\S)",
    r"http -a": rf" -a {_USER}",
    r"curl|wget": rf" (?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_USER}",
    r"vault login": r"^vault login (?=\S{20})",
    r"sonar\.login": r"^sonar\.login=(?=\w{20})",
    r"sshpass": r"^sshpass(?: -v)? -p ?",
    r"redis-cli|valkey-cli": r" (?:-a|AUTH) ",
    r" login ": r" -p[ =]?",
    r"mongo|cqlsh|rabbitmqadmin|cypher-shell|twine ": r" -p ",
    r"sqlcmd|bcp |mosquitto_|ipmitool": r" -P ?",
    r"ldap(?:search|add|modify|delete|whoami)|add-generic-password": r" -w ",
    r"smbclient": r" -U ?[^\s%]{1,80}%",
    r"sqlplus": r" \w{1,40}/(?=[^\s/]{1,80}@)",
    r"zip ": r" -P ",
    r"7za? |unrar ": r" -p(?=\S)",
    r"openssl": r" (?:-k |pass:)",
    r"ssh-keygen": r" -[NP] ",
    r"htpasswd": r" -[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,80} \S{1,80} ",
    r"rabbitmqctl": r" (?:add_user|change_password) \S{1,80} ",
    r"convertto-securestring": r"(?i)^\S+ (?:-String )?",
    r"secret set ": r" (?:-b|--body)[ =]",
    r"identified ": r"^(?:IDENTIFIED (?:WITH \w{1,40} )?BY |identified by (?=\S{0,80}(?:\d|';)))",
    r"create user |create role |alter user |alter role ": r"(?i) password (?=')",
    r"machine ": r"^machine \S{1,80}\s{1,9}login \S{1,80}\s{1,9}password ",
    r"auth ?= ?\(|basicauth\(|\.login\(": r"""^[^(]{1,12}\(["'][^"']{1,80}["'], ?(?=["'])""",
}
_PROGRAM = re.compile("|".join(_FLAGS))
_COMMAND = re.compile(r"(?:[^\n|&\\]++|\\\r?\n?|\n(?=\s{0,8}(?:login|password) )|&(?!&))*+")
_PIPED = re.compile(
    r"""(?:echo|printf)(?: -n)? (?=\S{1,200} ?\| ?(?:[^\n|]{0,120}(?:password-stdin|with-token)"""
    r"|sudo -S|(?:sudo )?chpasswd))"
)
_LONGEST_COMMAND = 1000
_PORTS = re.compile(r"[\d.]{1,15}(?::\d{1,5}){1,2}|27017|3306")
_REGISTRY_CLIENT = re.compile(r"(?:docker|podman|buildah|skopeo|registry|oras|az|oc|cf|npm|fly)$")
_OTHER_PROGRAM = re.compile(r" (?:ssh|mkdir|docker|cp) ")


def in_commands(text: str, lower: str) -> Iterator[Span]:
    done = 0
    for program in _PROGRAM.finditer(lower):
        start = program.start()
        before = lower[max(0, start - 10) : start]
        if program[0] == " login " and not _REGISTRY_CLIENT.search(before):
            continue
        command = text[start : end_of(_COMMAND, text, start, start + _LONGEST_COMMAND)]
        flag = _flag(program[0]).search(command)
        if not flag or start + flag.end() < done or _OTHER_PROGRAM.search(command, 0, flag.start()):
            continue
        for span in _password(text, start + flag.end()):
            done = span.end
            yield span
    if "|" in text:
        for echo in _PIPED.finditer(text):
            yield from _password(text, echo.end())


@lru_cache(maxsize=128)
def _flag(program: str) -> re.Pattern[str]:
    return re.compile(next(flag for name, flag in _FLAGS.items() if re.fullmatch(name, program)))


def _password(text: str, position: int) -> Iterator[Span]:
    value = values.read_value(text, position)
    word = value.text
    if len(word) < 3 or values.is_placeholder(word) or values.is_stand_in(word):
        return
    if value.quoted or not (values.is_flag(word) or is_common(word) or _PORTS.fullmatch(word)):
        yield values.span_of(text, value, "password")
