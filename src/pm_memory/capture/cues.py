"""Phrases that suggest that a sentence states something lasting.

They are plain strings, since compiling a pattern of this size would slow every prompt down.
`^` is the start of a clause, and a closing `*` lets the last word go on. Apostrophes are left out.
"""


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
