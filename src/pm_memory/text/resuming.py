"""Telling a request to go on with earlier work. Every prompt is checked, so it loads nothing."""

import re

_READ = 1000  # characters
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
    words = " ".join(text[:_READ].lower().replace("'", "").replace("’", "").split())
    if any(phrase in f"{words}?" for phrase in _PHRASES):
        return True
    return ("resume" in words or "continue" in words) and re.search(_RESUME, words) is not None


def only_says_to_go_on(text: str) -> bool:
    """Whether it is no more than "continue" or "ok, keep going please"."""
    spaced = "".join(char if char.isalnum() else " " for char in text[:_READ].lower())
    said = set(spaced.split()) - _AROUND_GO_ON
    return bool(said) and said <= _GO_ON
