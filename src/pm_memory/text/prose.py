"""Where a sentence ends, and whether it negates, orders, advises or asks to go on.

Every prompt is read with this, so it loads nothing.
"""

import re
from collections.abc import Collection

_MAX_SEARCHED = 20_000  # characters
STOP = r"(?<=[.!?])[*_]{0,2}\s+|(?<=[。！？])"
# Not after a list's number, nor after "e.g." and "i.e.".
_BETWEEN_SENTENCES = rf"(?m)\n|(?<!^\d\.)(?<!\.[ge]\.)(?:{STOP})"

# These negate the rest of their clause.
NEGATORS = frozenset(
    """not no never nor neither none nothing nobody dont avoid avoids avoided avoiding unable
    nicht nie niemals kein keine keinen vermeide vermeiden pas jamais aucun évite éviter nunca
    jamás evita evitar evite não non mai niet nooit geen nigdy asla не нет никогда нельзя ніколи
    नहीं मत لا không đừng jangan tidak""".split()
)
# These negate only the phrase that follows.
EXCLUDERS = frozenset("without instead except unlike ohne sans sin sem без".split())
# These negate the whole clause, as in "floats are forbidden".
PROHIBITIONS = frozenset(
    """forbidden forbid forbids prohibited banned ban bans disallowed rejected abandoned dropped
    deprecated obsolete false verbot verbote verboten interdit interdits interdictions prohibido
    prohibiciones proibido proibições vietato запрещено запреты""".split()
)
# In scripts without spaces.
UNSPACED_PROHIBITIONS = "禁止|严禁|嚴禁|不要|不得|避免|いけない|しない|禁忌|금지|하지 ?[말마]|ห้าม"
UNSPACED_NEGATORS = f"{UNSPACED_PROHIBITIONS}|不|没|未|無|无|非|勿|ない|ません|않|없|ไม่"
# These negate nothing in a sentence, but as a heading they stand over what must not be done.
_WARNINGS = frozenset(
    """donts no-no no-nos antipattern antipatterns anti-pattern anti-patterns mistakes bad wrong
    pitfalls""".split()
)
_FORBIDDING = NEGATORS | PROHIBITIONS | _WARNINGS
# Whole words of languages that use spaces, and then words of those that do not.
_BINDING = (
    "must|mustn['’]t|never|always|do not|don['’]t|forbidden|prohibited|mandatory|shall|"
    "(?:is|are) required|required(?= (?:for|before|in|on|to)\\b|\\W*$|:)|"
    "not allowed|muss|müssen|nie|niemals|immer|verboten|(?:darf|dürfen)(?: \\w+){0,3} nicht|"
    "doit|doivent|jamais|toujours|interdite?s?|obligatoires?|"
    "debes?|deben|nunca|jamás|siempre|prohibid[oa]s?|obligatori[oa]s?|"
    "devem?|sempre|proibid[oa]s?|obrigatóri[oa]s?|devono|vietat[oa]|non \\w+ mai|"
    "moet|moeten|nooit|altijd|musi|muszą|nigdy|zawsze|asla|zorunlu\\w*|yasak\\w*|"
    "долж(?:ен|на|но|ны)|никогда|всегда|нельзя|запре[щт]\\w+|обязательн\\w+|ніколи|завжди",
    "禁止|严禁|嚴禁|必须|必須|不得|不要|不允许|不允許|切勿|务必|務必|一律|永远不|始终|"
    "必ず|絶対に|決して|てはいけ|てはなら|なければなら|ないこと|ないでください|반드시|금지|절대|항상|"
    "कभी नहीं|हमेशा",
)
_ADVICE = (
    "should|shouldn['’]t|prefer\\w*|avoid|please|recommended|sollte\\w*|bevorzug\\w+|vermeid\\w+|"
    "devrait|préfér\\w+|évite\\w*|debería|prefier\\w+|prefir\\w+|evit[ae]\\w*|следует|избега\\w+|"
    "предпочт\\w+|использу[йе]\\w*",
    "应该|應該|应当|尽量|优先|建议|避免|推奨|すること|してください|권장",
)
_ORDER = (
    r"(?i)\W*(?:use|run|keep|write|add|put|follow|make|ensure|check|create|update|implement|include|"
    r"read|test|name|handle|place|define|document|validate|return|call|pass|ask|only|do|no|be|"
    r"split|favou?r|treat|store|commit|import|apply|set|leave|remove|wrap|verify) [^\W_]"
)
_PLACEHOLDER = (
    r"(?i)|\([^()]*\)|\[[^\[\]]*\]|\{+[^{}]*\}+|<[^<>]*>|tb[adc]|todo|n/a|none|empty|…"
    r"|to be \w+(?: in)?|(?:none|no|nothing)\b[\w ]{0,40} (?:yet|so far)"
)


def sentences(text: str) -> list[str]:
    """A line break ends a sentence too, so join the lines of a wrapped paragraph first."""
    return list(filter(None, map(str.strip, re.split(_BETWEEN_SENTENCES, text))))


def best_passage(text: str, terms: Collection[str], length: int) -> str:
    """About `length` characters, from the sentence on at which they hold the most of `terms`."""
    text, at = text[:_MAX_SEARCHED], 0
    starts = []
    for piece in (part for each in sentences(text) for part in re.findall(r"\S.{0,200}", each)):
        at = text.find(piece, at)
        if shared_terms(piece, terms):
            starts.append(at)
        at += len(piece)
    start = max(starts, key=lambda at: shared_terms(text[at : at + length], terms), default=0)
    return text[start : start + length + 1]


def shared_terms(passage: str, terms: Collection[str]) -> int:
    # A stem is nearly always the start of its word, and this is far cheaper than stemming.
    lowered = passage.lower()
    return sum(term.removesuffix("i") in lowered for term in terms)


def without_code(text: str) -> str:
    return re.sub(r"(?s)(```|~~~).*?(?:\1|\Z)|`[^`\n]*`|https?://\S+", "…", text)


def is_placeholder(text: str) -> bool:
    """Whether it only holds the place of a text: "(none so far)", "[your name]" or "TBD"."""
    return re.fullmatch(_PLACEHOLDER, text.strip("*_-.> \n")) is not None


def forbids(heading: str) -> bool:
    """Under such a heading or lead-in, "Push to main" says the opposite of its own words."""
    text = re.sub("['’]", "", without_code(heading).lower())
    # As a part of another word, such as "non-blocking", a negation says nothing of a list.
    if not _FORBIDDING.isdisjoint(re.findall(r"\w+(?:-\w+)*", text)):
        return True
    return not text.isascii() and bool(re.search(f"{UNSPACED_PROHIBITIONS}|❌|🚫|⛔", text))


def is_binding(text: str) -> bool:
    return _has(_BINDING, without_code(text))


def is_instruction(text: str) -> bool:
    """Whether it tells the reader to do something, firmly or not."""
    words = without_code(text)
    starts = words.replace("…", "x"), words.partition(":")[2]
    gives_order = any(re.match(_ORDER, start) for start in starts)
    return gives_order or _has(_BINDING, words) or _has(_ADVICE, words)


def _has(words: tuple[str, str], text: str) -> bool:
    return re.search(rf"(?i)(?<![\w-])(?:{words[0]})(?![\w-])|{words[1]}", text) is not None


_REQUEST_START = 1000  # characters
_PHRASES = """where we left|where you left|where i left|where we stopped|where were we?|where was i?
|where did we leave|where did we stop|continue from yesterday|continue from last|continue yesterday
|pick up from yesterday|pick up from last|what were we doing
|what were we working on|what was i working on|what did we do last|what did we do yesterday
|carry on from yesterday|carry on from last|continue what we were|finish what we started
|where we were yesterday|where were we yesterday|wo wir gestern|où en étions|dónde nos quedamos
|wo wir aufgehört|wo waren wir|où on sest arrêté|où nous nous sommes arrêtés|où on en était
|donde lo dejamos|donde nos quedamos|donde quedamos|de onde paramos|dove eravamo|мы остановились
|继续上次|继续之前|接着上次|前回の続き|昨日の続き|続きから""".replace("\n", "").split("|")
# As a request about the work itself, unlike "how do we resume work?" or "resume our uploads".
_RESUME = (
    r"(?:^|[.,!] |please |lets |(?:can|could) (?:we|you) )(?:resume (?:our |the )?work(?:ing)?"
    r"|(?:resume|continue) (?:our|(?:the|our) (?:last|previous)) "
    r"(?:work|task|session|conversation))"
    r"(?:$|\W\B|\W$| (?:on|from|with|please)\b)"
)
_GO_ON = frozenset(
    """continue resume proceed carry go going keep finish weiter weitermachen fortfahren continuer
    continuez continuons reprends continúa continua continuar continuemos sigue prosegui verder
    kontynuuj dalej devam продолжай продолжи продолжить продолжим дальше продовжуй 继续 请继续
    继续吧 繼續 続けて 続けてください 続き 계속 계속해""".split()
)
_AROUND_GO_ON = frozenset(
    """please pls ok okay yes hi hello now just let lets s on up ahead with it that the our your
    work working task from yesterday can you thanks mach bitte por favor ga et давай пожалуйста
    줘""".split()
)


def asks_to_resume(text: str) -> bool:
    words = " ".join(text[:_REQUEST_START].lower().replace("'", "").replace("’", "").split())
    if any(phrase in f"{words}?" for phrase in _PHRASES):
        return True
    return ("resume" in words or "continue" in words) and re.search(_RESUME, words) is not None


def only_says_to_go_on(text: str) -> bool:
    """Whether it is no more than "continue" or "ok, keep going please"."""
    spaced = "".join(char if char.isalnum() else " " for char in text[:_REQUEST_START].lower())
    said = set(spaced.split()) - _AROUND_GO_ON
    return bool(said) and said <= _GO_ON
