"""Finding the sentences of a prompt that seem to state something lasting.

Its cues are plain strings, since compiling a pattern of this size would slow every prompt down.
`^` is the start of a clause, and a closing `*` lets the last word go on. Apostrophes are left out.
"""

import re

from pm_memory.memory_types import CONSTRAINT, DECISION, FACT, PREFERENCE
from pm_memory.model import clip
from pm_memory.redact.spans import mentions, without_private
from pm_memory.store.cleaner import Cleaner
from pm_memory.text import prose
from pm_memory.text.words import GENERIC_WORDS, STOP_WORDS


def _phrases(text: str) -> tuple[str, ...]:
    phrases = (" ".join(phrase.split()) for phrase in text.split(","))
    return tuple(f" {phrase} ".replace("* ", "") for phrase in phrases)


# The person says outright that it is for later too. These count in a question as well.
OUTRIGHT = _phrases(
    """^ remember, add a rule, add this rule, make a rule, make it a rule, make this a rule,
    make that a rule, as a reminder, ^ reminder, you remember to, to remember that,
    should remember, ^ memorize, ^ memorise, keep in mind, bear in mind, for future reference,
    for the record, from now on, from here on, going forward, moving forward, in future,
    ^ in the future, next time, henceforth, as a rule, rule of thumb, the rule is, our rule,
    new rule, a rule that, a rule to, a rule so, agent rule, house rule, ground rule,
    golden rule, general rule, hard rule, ^ rule ^, house style, our convention*,
    the convention, by convention, our policy, our standard, make a note, ^ note that,
    ^ note to self, dont forget that, dont forget we, dont forget the, ever again, never again,
    how many times, i keep telling, i already told you, ive told you, i told you not, ab jetzt,
    ab sofort, von nun an, in zukunft, künftig*, zukünftig*, merk dir, merke dir, denk dran,
    denk daran, nächstes mal, nächsten mal, désormais, dorénavant, à lavenir,
    à partir de maintenant, souviens-toi, rappelle-toi, ^ retiens, noublie pas que,
    la prochaine fois, de ahora en adelante, a partir de ahora, desde ahora, ^ recuerda,
    ^ recordá, acuérdate, ten en cuenta, la próxima vez, de agora em diante, a partir de agora,
    daqui pra frente, daqui para frente, ^ lembre*, ^ lembra, da próxima vez, dora in poi,
    da ora in poi, dora in avanti, ^ ricorda*, tieni a mente, la prossima volta, voortaan,
    vanaf nu, ^ onthoud, od teraz, zapamiętaj, ^ pamiętaj, na przyszłość, bundan sonra, unutma,
    запомни*, ^ помни*, впредь, отныне, на будущее, в дальнейшем, в следующий раз, имей в виду,
    ^ учти, с этого момента, запамятай*, відтепер, надалі, याद रख*, अब से, आगे से, من الآن,
    تذكر, từ giờ, từ nay, hãy nhớ, mulai sekarang, ^ ingat"""
)
DECIDED = _phrases("we decided, weve decided, we agreed, we went with")
# A rule or a habit. In a question it is seldom one.
GENERAL = DECIDED + _phrases(
    """remember, always, never, dont ever, do not ever, not ever, under no circumstances,
    at all times, ^ whenever, whenever you, whenever we, whenever possible, every time you,
    each time you, any time you, anytime you, ^ avoid, we avoid, i prefer, we prefer, ^ prefer,
    my preference, id rather you, i hate when, i hate it when, i dont like when,
    i dont like it when, we dont use, we do not use, we only use, ^ we use, we dont do,
    we dont allow, we dont support, we dont want, we do not want, we no longer, no longer use,
    shouldnt, should not, should only,
    must not, mustnt, must only, must be, ^ dont, ^ do not, isnt meant to, not meant to,
    isnt supposed to, not supposed to, we only, we dont care, we follow, we call them,
    we call it, our goal, the goal is, the whole point, make sure all, make sure every,
    be consistent, keep it simple, keep things, in general, as a general, at all costs,
    i dont want you, i want you to only, you must, ^ only use, ^ use only, ^ no more,
    dont want any, dont want you to, not allowed to, is forbidden, is banned, off limits,
    source of truth, in this codebase, in this project we, in this repo we, in this project ^,
    in this repo ^, in our codebase, anywhere in this, anywhere in the code*, project-wide,
    across the board, ask me before, ask before, ask me first, without asking, unless i ask,
    unless i say, unless i tell, unless asked, belong in, belongs in, belong on, belongs on,
    immer, niemals, nie, grundsätzlich, auf keinen fall, bevorzug*, wir verwenden,
    wir benutzen, wir nutzen, ^ vermeide, toujours, jamais, je préfère, on utilise,
    nous utilisons, ^ évite, ^ arrête de, siempre, nunca, jamás, prefiero, preferimos, usamos,
    ^ evita, ^ deja de, no uses, sempre, prefiro, ^ evite, não use, ^ pare de, preferisco,
    usiamo, non usare, ^ smetti di, altijd, nooit, we gebruiken, wij gebruiken, zawsze, nigdy,
    używamy, nie używaj, her zaman, asla, daima, всегда, никогда, ни в коем случае,
    предпочита*, мы используем, не используй*, запрещ*, перестань, завжди, ніколи, हमेशा,
    कभी नहीं, कभी मत, कभी भी, دائما, دائمًا, أبدا, أبدًا, luôn luôn, không bao giờ,
    đừng bao giờ, selalu, jangan pernah"""
)
# Words of a cue that mean something else here. They are taken out before cues are looked for.
LOOK_ALIKES = _phrases(
    """i remember, dont remember, not remember, cant remember, do you remember,
    doesnt remember, remember me, never to have, never get to, never mind, as always,
    not always, almost always, nearly always, doesnt always, was never, were never, has never,
    have never, had never, ive never, i never, was always, has always, i always forget,
    i always get, i always have, i always see, i always thought, you never, ^ remember when,
    ^ remember how, always been, never been, never heard, never seen, must be a,
    must be something, must be missing, it must be, dont worry, dont bother, dont forget to,
    dont know, dont see, dont think, dont understand, dont care ^, dont need, dont stop,
    dont like it ^, dont change, do not change, dont modify, do not modify, dont implement,
    do not implement, dont do anything, dont do that, dont write any code, dont code,
    dont make any changes, do not make any changes, dont touch anything, immer noch,
    noch immer, noch nie, wie immer, immer wieder, toujours pas, toujours le même,
    toujours la même, como siempre, como sempre, nog altijd, как всегда"""
)
# After "always", these report a fault: "it always fails". So does any such verb after "never".
SYMPTOMS = frozenset(
    """fails failing crashes hangs freezes returns returning shows showing says gets getting gives
    throws passes works worked finishes completes ends loads appears happens fires triggers runs
    starts stops closes opens updates resolves reaches arrives seems ending called reached released
    fired triggered executed empty null undefined false zero""".split()
)
# The same in other languages. The verbs are in forms that cannot be read as an order.
HOW_OFTEN = frozenset(
    """immer nie niemals toujours jamais siempre nunca jamás sempre altijd nooit zawsze nigdy
    всегда никогда завжди ніколи हमेशा selalu""".split()
)
FAULTS = frozenset(
    """schlägt fehlschlägt scheitert stürzt abstürzt hängt bricht funktioniert klappt lädt
    erscheint kommt zeigt liefert wirft bleibt dauert bekomme kriege échoue échouent plante
    plantent saffiche saffichent apparaît napparaît fonctionne fonctionnent marche souvre narrive
    jobtiens falla fallan funciona funcionan aparece aparecen cuelga rompe bloquea tarda obtengo
    falha falham trava quebra funcionam aparecem demora fallisce falliscono funziona appare
    faalt mislukt crasht hangt werkt verschijnt laadt działa zawodzi zawiesza wywala pojawia
    zwraca падает падают зависает вылетает ломается работает срабатывает появляется
    отображается загружается открывается завершается возвращает выдаёт выдает показывает падає
    зависає працює повертає फेल क्रैश gagal""".split()
)
# The wish is for this task alone.
ONLY_FOR_NOW = _phrases(
    """for now, for the moment, this time, just this once, for this one, right now,
    temporarily, yet ^, erstmal, vorerst, pour linstant, por ahora, por enquanto, per ora,
    пока что"""
)
# "Every handler should …" is a rule, while "the handler should …" is most often a task.
EVERY = _phrases("every, each, all new, any new, all our, all of our, everywhere, ^ all, ^ new")
MODALS = _phrases("should, must, has to, have to, needs to, need to, gets a, gets an, gets its")
# Words that may come before the real start of a clause.
OPENERS = frozenset(
    """please pls plz and also but so ok okay oh just then btw yes yeah yep hey now again
    bitte und aber et mais y pero e mas и а но пожалуйста""".split()
)
QUESTION_WORDS = frozenset(
    "why how what whats when where which who is are does did do can could should would".split()
)
WHY = _phrases(
    """warum, wieso, weshalb, pourquoi, est-ce que, por qué, por que, perché, come mai, waarom,
    dlaczego, czemu, neden, почему, зачем, отчего, чому, لماذا, tại sao, kenapa, mengapa"""
)
# A pattern for an opening that only asks to keep what follows.
PREAMBLE = (
    r"(?i)^(?:please,? )?(?:(?:remember|note|keep in mind|bear in mind) that (?!\w+[.!]?$)"
    r"|(?:remember(?: this| that)?|reminder|note to self|make a note|keep in mind|new rule"
    r"|for (?:the record|future reference)|merke? dir(?: das)?|retiens(?: ceci| ça)?"
    r"|recuerda(?: esto)?|lembre(?:-se)?(?: disso)?|ricorda|onthoud|zapamiętaj|запомни(?: это)?"
    r"|请?记住|記住|覚えておいて|기억해) ?[:：,] *(?:[-*] )?)"
)

# Languages that are written without spaces, or with endings joined to the word.
UNSPACED_OUTRIGHT = frozenset(
    """记住 記住 请记得 以后都 以后请 以后不 以后别 以后要 以后所有 以后每 以後都 以後請 以後不
    今后 今後 从现在 從現在 下次 牢记 覚えて 忘れないで これからは 次回から 次から 以降は
    기억해 기억하 앞으로 이제부터 다음부터 명심 จำไว้""".split()
)
UNSPACED_GENERAL = frozenset(
    """永远 永遠 始终 始終 一律 务必 務必 禁止 严禁 嚴禁 不允许 不要再 千万不 千万别 绝不
    绝对不 每次都要 总是用 总是使用 统一用 统一使用 都必须 我们用 我们使用 我们不用 我更喜欢
    必ず 常に 絶対に 決して 使わないで いつも使 ルールとして 統一して 항상 절대 반드시 금지
    하지마 사용하지""".split()
)
# Straight after one of those, these report a fault.
UNSPACED_FAULTS = tuple(
    """失败 失敗 报错 報錯 崩溃 超时 卡住 卡在 无法 無法 不显示 为空 エラーに エラーが 落ちる
    落ちま 실패해 실패합 실패한 오류가 에러가""".split()
)
UNSPACED_WHY = ("为什么", "為什麼", "なぜ", "どうして")


MAX_STATEMENTS = 3  # of one prompt
MAX_STATEMENT_CHARS = 400
# Of a longer prompt only the two ends are read. What lies between them was pasted.
_END_CHARS = 1000
_MAX_TITLE = 160
_LONGEST_CUE = 5  # words
_PLAN = "Implement the following plan:"  # how Claude Code hands an approved plan back
_LIMITING = frozenset("for in on at with if when once before after never not dont do code".split())
_BEFORE_AN_ORDER = ("^", "should", "must", "to", "we")
_FEW_WORDS = 4
_SHORTEST_KEPT = 12  # bytes. "Yes, always" means something to the agent, and nothing in a list.
_CLAUSE_ENDS = dict.fromkeys(map(ord, ",.;:!?()[]—–¿¡…\n،।"), " ^ ")
_PUNCTUATION = {**_CLAUSE_ENDS, **dict.fromkeys(map(ord, "'’*_"))}
_PASTED_STARTS = (">", "$ ", "//", "/*", "#", "<", "{", "}", "|", "+", 'File "', "❯", "⎿")
_CODE_SIGNS = frozenset("{}[]<>=|\\;_/$")
# A time, a level or an error's name, as lines of a log begin; or a place in a file.
_LOG_LINE = (
    r"\W{0,3}(?:\d+[-:/]\d+[-:/]\d|(?:DEBUG|INFO|WARN\w*|ERROR|FATAL|FAIL\w*|E )\b"
    r"|(?:\w*(?:Error|Exception|Warning)|error|warning|fatal|hint|panic|npm \w+)(?:\[\w+\])?[:!] "
    r"|\S+:\d+[: ]|\d+:\d+ |at \S+ ?\()"
)


def lasting_statements(prompt: str) -> list[str]:
    """Each such sentence, with a neighbour where it would say too little alone."""
    text = ends(prompt)
    words = _normalised(text)
    has_cue = mentions(words, (*OUTRIGHT, *GENERAL, " stop ")) or _is_about_every_case(words)
    if text.isascii() and not has_cue:  # a quick look, so that most prompts cost no more than this
        return []
    # Private text goes first, since its tags may stand in lines that count as pasted.
    return _statements_in(own_words(without_private(prompt)))


def redacted_statements(prompt: str) -> list[str]:
    """The same, fit to keep. They are redacted in their context, and only then cut out of it."""
    text = Cleaner(bulk=True)(own_words(without_private(prompt)))
    statements = [clip(statement, MAX_STATEMENT_CHARS) for statement in _statements_in(text)]
    return [statement for statement in statements if len(statement.encode()) >= _SHORTEST_KEPT]


def _statements_in(text: str) -> list[str]:
    parts = prose.sentences(text)
    statements: list[str] = []
    for at, sentence in enumerate(parts):
        if _is_lasting(sentence) and not any(sentence in each for each in statements):
            statements.append(_with_neighbours(parts, at))
    return statements[:MAX_STATEMENTS]


def is_outright(sentence: str) -> bool:
    """Whether it says in so many words that it is for later too."""
    return mentions(_normalised(sentence), OUTRIGHT) or mentions(sentence, UNSPACED_OUTRIGHT)


def rule_in(statement: str) -> str:
    """The statement without an opening such as "Also, from now on,", which only asks to keep it."""
    rest = re.sub(PREAMBLE, "", statement)
    words = rest.split(" ")
    for length in range(min(_LONGEST_CUE, len(words) - 1), 0, -1):
        opening, after = " ".join(words[:length]), " ".join(words[length:])
        # "Next time you deploy, …" needs its opening, and so does "Never again: …".
        is_a_condition = opening[-1:].isalpha() and re.match(r"(?i)(?:you|we|i) [^.]*,", after)
        is_a_cue = _only_asks_to_keep(opening) and not prose.forbids(opening)
        if (is_a_cue and not is_a_condition) or _is_small_talk(opening):
            rest = re.sub(r"^(?:that|to) |^[-–—] ", "", after)
            break
    if len(rest.encode()) < _SHORTEST_KEPT:
        return statement
    if rest != statement:
        return rule_in(rest)
    # A name, such as `pnpm`, keeps its case.
    is_a_word = words[0] in STOP_WORDS or prose.is_instruction(" ".join(words[:2]))
    return rest[0].upper() + rest[1:] if is_a_word else rest


def _is_small_talk(opening: str) -> bool:
    """Such as "By the way," or "One more thing:". "For new code," limits the rule, and is none."""
    words = opening.lower().rstrip(",:").split()
    is_plain = set(words) <= STOP_WORDS | GENERIC_WORDS | {"one"}
    return opening.endswith((",", ":")) and is_plain and _LIMITING.isdisjoint(words)


def title_of(statement: str) -> str:
    rule = re.sub(r"(?i)^we(?:['’]ve)? (?:decided|agreed) (?:to|that) ", "", rule_in(statement))
    sentences = [each for each in prose.sentences(rule_in(rule)) if not _only_asks_to_keep(each)]
    return clip(" ".join(sentences).rstrip(".!。") or rule, _MAX_TITLE)


def type_of(statement: str) -> str:
    rule = rule_in(statement)
    if mentions(_normalised(rule), DECIDED):
        return DECISION.name
    is_a_wish = rule.lower().startswith(("i ", "i'", "my "))
    if (prose.is_binding(rule) or _asks_to_stop_a_habit(_normalised(rule))) and not is_a_wish:
        return CONSTRAINT.name
    if re.search(PREAMBLE, statement) and not (is_a_wish or prose.is_instruction(rule)):
        return FACT.name
    return PREFERENCE.name


def _only_asks_to_keep(text: str) -> bool:
    said = " ".join(_normalised(text).replace("^", "").split())
    said = re.sub(" (?:that|this)$", "", said)
    return not said or any(said == cue.strip(" ^") for cue in OUTRIGHT)


def own_words(prompt: str) -> str:
    """The prompt without the code, logs, quotations and plans that were pasted into it."""
    if prompt.startswith(_PLAN):  # the agent wrote it
        prompt = prompt.partition("User feedback on this plan:")[2]
    outside_fences = "\n".join(prompt.split("```")[::2])
    lines = ends(outside_fences).splitlines()
    if len(lines) == 1:  # Claude Code has taught people to start a note for memory with `#`
        lines = [lines[0].removeprefix("#")]
    return "\n".join(line.strip() for line in lines if line.strip() and not _is_pasted(line))


def ends(text: str) -> str:
    """A short text whole, or the start and the end of a long one."""
    if len(text) <= 2 * _END_CHARS:
        return text
    # Cut between words and lines: a part of a secret would not be recognised as one.
    start = re.sub(r"[!-~]+$", "", text[:_END_CHARS])
    end = re.split(r"\n|[.。] ?(?=\s|[^!-~])", text[-_END_CHARS:], maxsplit=1)[1:]
    return "\n".join([start, *end])


def _is_pasted(line: str) -> bool:
    text = line.strip()
    is_item = text.startswith(("- ", "* ")) or text[:1].isdigit()
    if (line.startswith(("    ", "\t")) and not is_item) or text.startswith(_PASTED_STARTS):
        return True
    outside_code = " ".join(text.split("`")[::2])
    signs = sum(char in _CODE_SIGNS for char in outside_code)
    if outside_code.endswith(("{", ");", "};")) or signs > max(3, len(outside_code) // 10):
        return True
    return re.match(_LOG_LINE, text) is not None


def _is_lasting(sentence: str) -> bool:
    said = re.sub(r'`[^`]*`|"[^"]*"|“[^”]*”|\S+[-_/.=]\w\S*[-_/.=]\S+|--\S+', "it", sentence)
    words = _without_look_alikes(_normalised(said))
    if mentions(words, OUTRIGHT) or mentions(said, UNSPACED_OUTRIGHT):
        return True
    if _is_question(said, words) or mentions(words, ONLY_FOR_NOW):
        return False
    after_cues = (said.partition(cue)[2].lstrip() for cue in UNSPACED_GENERAL if cue in said)
    if mentions(words, GENERAL) or any(not rest.startswith(UNSPACED_FAULTS) for rest in after_cues):
        return True
    return _asks_to_stop_a_habit(words) or _is_about_every_case(words)


def _normalised(text: str) -> str:
    """Lower-case words between single spaces, with `^` at the start of each clause."""
    words = ["^"]
    for word in text.lower().translate(_PUNCTUATION).split():
        opens_clause = word in OPENERS and (words[-1] == "^" or word in ("please", "but"))
        words.append("^" if opens_clause else word)
    return f" {' '.join(words)} ^ "


def _without_look_alikes(words: str) -> str:
    """Also without the "always" of a fault report, such as "the test always fails"."""
    for phrase in LOOK_ALIKES:
        words = words.replace(phrase, " ")
    kept = words.split()
    clause_start = 0
    for at, word in enumerate(kept):
        if word == "^":
            clause_start = at
        # The verb stands before it, or just after. A later one is in a clause of its own.
        elif word in HOW_OFTEN and not FAULTS.isdisjoint(kept[clause_start : at + 3]):
            kept[at] = "it"
        elif word in ("always", "never") and kept[at - 1] not in _BEFORE_AN_ORDER:
            verb = "".join(kept[at + 1 : at + 2])
            is_inflected = verb.endswith(("s", "ed")) and not verb.endswith(("ss", "eed", "embed"))
            if verb in SYMPTOMS or (word == "never" and is_inflected and kept[at - 1] != "are"):
                kept[at] = "it"
    return f" {' '.join(kept)} "


def _is_question(sentence: str, words: str) -> bool:
    """A request such as "can you always …?" is none."""
    if mentions(words, (" can you ", " could you ", " would you ", " can we ", " could we ")):
        return False
    first = words.replace("^", "").split()[:2]
    if f" {' '.join(first)} ".startswith(WHY) or sentence.startswith(UNSPACED_WHY):
        return True
    asks = bool(first) and first[0] in QUESTION_WORDS and first != ["do", "not"]
    if sentence.endswith(("?", "？", "؟")):
        return asks or "," not in sentence or sentence.startswith("¿")
    return asks and first[0] not in ("when", "where", "do")


def _asks_to_stop_a_habit(words: str) -> bool:
    return re.search(r"(?:\^|you|to) stop \w+ing ", words) is not None


def _is_about_every_case(words: str) -> bool:
    rests = (words.partition(phrase)[2] for phrase in EVERY if phrase in words)
    return any(mentions(f" {rest.partition('^')[0]}", MODALS) for rest in rests)


def _with_neighbours(parts: list[str], at: int) -> str:
    sentence = parts[at]
    if sentence.endswith((":", "：")):  # it introduces what follows
        return " ".join(parts[at:])
    is_short = len(sentence.split()) <= _FEW_WORDS and len(sentence.encode()) < 25
    if not is_short:
        return sentence
    if at > 0:  # as in "We deploy from main. Remember that."
        return f"{parts[at - 1]} {sentence}"
    return " ".join(parts[: at + 2])
