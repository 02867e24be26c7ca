"""What the words of an instruction file say about it: a rule, advice, a ban or a description."""

import re

from pm_memory.text.prose import without_code


def _any_of(spaced: str, unspaced: str) -> re.Pattern[str]:
    """Whole words of languages that use spaces, and anywhere in those that do not."""
    return re.compile(rf"(?<![\w-])(?:{spaced})(?![\w-])|{unspaced}", re.IGNORECASE)


_BINDING = _any_of(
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
_ADVICE = _any_of(
    "should|shouldn['’]t|prefer\\w*|avoid|please|recommended|sollte\\w*|bevorzug\\w+|vermeid\\w+|"
    "devrait|préfér\\w+|évite\\w*|debería|prefier\\w+|prefir\\w+|evit[ae]\\w*|следует|избега\\w+|"
    "предпочт\\w+|использу[йе]\\w*",
    "应该|應該|应当|尽量|优先|建议|避免|推奨|すること|してください|권장",
)
_ORDER = re.compile(
    r"\W*(?:use|run|keep|write|add|put|follow|make|ensure|check|create|update|implement|include|"
    r"read|test|name|handle|place|define|document|validate|return|call|pass|ask|only|do|no|be|"
    r"split|favou?r|treat|store|commit|import|apply|set|leave|remove|wrap|verify) [^\W_]",
    re.IGNORECASE,
)
_PERSONA = re.compile(
    r"[\W_]*(?:you(?: are|['’]re) (?:an?|the|my|our|claude|expert)\b|(?:you )?act as\b|"
    r"as an? (?:\w+ ){0,3}(?:expert|assistant|engineer|developer)\b|your role is\b|"
    r"du bist ein|tu es un|vous êtes un|eres un|você é um|ты\s*[—–-]?\s*(?:опытный|эксперт|senior)|"
    r"你是一|あなたは.{0,60}(?:です|として)|당신은.{0,60}입니다)",
    re.IGNORECASE,
)


def is_binding(text: str) -> bool:
    return _BINDING.search(without_code(text)) is not None


def is_instruction(text: str) -> bool:
    """Whether it tells the reader to do something, firmly or not."""
    prose = without_code(text)
    after_label = prose.partition(":")[2]
    gives_order = _ORDER.match(prose.replace("…", "x")) or _ORDER.match(after_label)
    return bool(_BINDING.search(prose) or _ADVICE.search(prose) or gives_order)


def is_persona(sentence: str) -> bool:
    return _PERSONA.match(sentence) is not None
