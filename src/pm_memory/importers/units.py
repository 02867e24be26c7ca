"""Cutting an instruction file into units that make sense alone: rules, advice and descriptions."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pm_memory.text import markdown, prose
from pm_memory.text.markdown import Block

Shape = Literal["prose", "item", "procedure", "inventory"]

_FEW_WORDS = 4
_LONG_LEAD_IN = 60  # characters. Repeated before each item, it would make their titles alike.
_SHORT_LIST = 600  # characters
_LONG_LIST = 12  # items
_LONG_PHRASE = 12  # words
_STEP = re.compile(r"\W*(?:step|phase|schritt|étape|paso|passo|шаг|步骤|ステップ)\s*\d", re.I)
_IN_ORDER = re.compile(
    r"\b(?:steps?|in (?:this )?order|procedure|workflow|process|checklist|how to)\b|步骤|手順", re.I
)
_LIST_OF_RULES = re.compile(
    r"\b(?:rules?|guidelines?|principles?|conventions?|standards?|practices)\b|规则|规范|ルール",
    re.I,
)
# How the first step of a procedure opens in prose, and how a later one does.
_FIRST = re.compile(
    r"[\W_]*(?:(?:first(?:ly)?|start by|begin by|zuerst|zunächst|d['’]abord|primero|primeiro|"
    r"сначала)(?![\w-])|首先|まず)",
    re.I,
)
_LATER = re.compile(
    r"[\W_]*(?:(?:then|next|second(?:ly)?|third(?:ly)?|after(?:wards?)?|once|finally|last(?:ly)?|"
    r"dann|danach|anschließend|zuletzt|schließlich|ensuite|puis|enfin|luego|después|finalmente|"
    r"por último|depois|затем|потом|наконец)(?![\w-]|\.\w)|然后|接着|最后|次に|最後に)",
    re.I,
)
_ANNOUNCES_THINGS = re.compile(
    r"\b(?:belongs?|includes?|contains?|consists? of|covers|supports|supported|provides|such as)\b"
    r"|\bwhat (?:goes|lives)\b",
    re.I,
)
# `name`: what it is
_NAMED_THING = re.compile(
    r"(?:\*\*[^*\n]+\*\*|`[^`\n]+`|\[[^\]\n]+\]\S*|[\w./<>@-]+(?: [\w./-]+)?)"
    r"(?: \([^()\n]*\)|(?: or|,| /) `[^`\n]+`)*\s*(?:[:：—–→]|- )|\*\*[^*\n]+[:：]\*\*"
)
_PERSONA = re.compile(
    r"[\W_]*(?:you(?: are|['’]re) (?:an?|the|my|our|claude|expert)\b|(?:you )?act as\b|"
    r"as an? (?:\w+ ){0,3}(?:expert|assistant|engineer|developer)\b|your role is\b|"
    r"du bist ein|tu es un|vous êtes un|eres un|você é um|ты\s*[—–-]?\s*(?:опытный|эксперт|senior)|"
    r"你是一|あなたは.{0,60}(?:です|として)|당신은.{0,60}입니다)",
    re.IGNORECASE,
)
_LINK = r"(?:!?\[[^\[\]]*\]\([^()]*\)|\[!\[.*?\]\(.*?\)\]\(.*?\)|<?https?://\S+)"
_ONLY_A_LINK = re.compile(
    rf"\W*(?:[^\n:`]{{0,50}}(?::| -)\W+)?(?:{_LINK}\W*)+(?:[-–—:(] ?.*)?", re.S
)
# `@AGENTS.md` and a bare link only point at another file.
_POINTER = re.compile(rf"(?:@\S+\s*|{_LINK}\s*)+")
_BOILERPLATE = re.compile(
    r"this (?:file|document) (?:provides|contains|records|documents|tracks) ", re.I
)
# A paragraph that opens like this leans on the one before it.
_FOLLOWS_ON = re.compile(
    r"[\W_]*(?:(?:this|that|these|those)\b(?! (?:project|repo\w*|codebase|file|document|package|"
    r"app\w*|monorepo|guide|section|directory|folder|is an?)\b)|it\b(?! is)|they|then|otherwise|"
    r"however|instead|afterwards?|for example|e\.g\.|the (?:above|former|latter)|"
    r"if (?:so|not|it|this|that)|(?:examples?|good|bad|correct|incorrect|wrong|right|or|why|"
    r"reason|rationale)[\W_]*(?::|$))(?!\w)",
    re.I,
)


class Unit(NamedTuple):
    shape: Shape
    blocks: list[Block]
    headings: tuple[str, ...] = ()  # those that it needs, the nearest last
    lead_in: str = ""

    @property
    def own_text(self) -> str:
        if self.shape == "item":
            return "\n".join(block.text for block in self.blocks)
        return markdown.joined(self.blocks, gap="\n")

    @property
    def context(self) -> str:
        labels = [heading if heading[-1] in ".!?" else f"{heading}:" for heading in self.headings]
        return " ".join([*labels, self.lead_in]).strip()

    @property
    def text(self) -> str:
        starts_in_line = self.shape == "item" or self.blocks[0].kind == "paragraph"
        gap = " " if starts_in_line else "\n"
        return f"{self.context}{gap}{self.own_text}".strip()


def split(blocks: list[Block]) -> Iterator[Unit]:
    for headings, section in _sections(blocks):
        yield from filter(_says_something, _units_of(section, headings))


def _sections(blocks: list[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    """The blocks under each heading. Headings such as "Step 2" stay inside their procedure."""
    top = [block for block in blocks if block.level == 1]
    title = top[0] if top and top == blocks[:1] else None  # it only names the file
    above: list[Block] = []
    section: list[Block] = []
    for block in blocks:
        if block.kind != "heading" or _STEP.match(block.text):
            section.append(block)
            continue
        yield _needed(above, title), section
        above = [*(heading for heading in above if heading.level < block.level), block]
        section = []
    yield _needed(above, title), section


def _needed(above: list[Block], title: Block | None) -> tuple[str, ...]:
    """The nearest heading, unless it only names the file, and any above it that is a ban."""
    needed = []
    for heading in above:
        text = markdown.plain(heading.text).rstrip(":：")
        if text and (prose.forbids(text) or (heading is above[-1] and heading is not title)):
            needed.append(text)
    return tuple(needed)


def _units_of(section: list[Block], headings: tuple[str, ...]) -> list[Unit]:
    # A run is a paragraph or a whole list, each with the code below it; or a section's steps.
    runs: list[list[Block]] = []
    for block in section:
        if runs and _continues(runs[-1], block):
            runs[-1].append(block)
        else:
            runs.append([block])
    units: list[Unit] = []
    for run in runs:
        first = run[0]
        if first.kind == "heading":
            lead_in = _take_lead_in(units)
            units.append(Unit("procedure", lead_in + run, headings))
        elif first.kind == "item":
            units += _list_units(run, _take_lead_in(units), headings)
        elif units and _belongs_to(units[-1], first):
            units[-1].blocks.extend(run)
        else:
            units.append(Unit("prose", _without_persona(run), headings))
    return units


def _continues(run: list[Block], block: Block) -> bool:
    first = run[0]
    if first.kind == "heading":
        return True
    if block.kind == "code":
        return not (first.kind == "item" and block.text.startswith("|"))
    if first.kind == block.kind == "item":
        # Bullets straight under a step are its details, though they are not indented.
        is_detail = bool(first.number) and block.line == run[-1].end_line + 1
        return bool(first.number) == bool(block.number) or is_detail
    return False


def _belongs_to(unit: Unit, block: Block) -> bool:
    if not unit.blocks or unit.shape != "prose":
        return bool(unit.blocks and unit.shape != "item" and _FOLLOWS_ON.match(block.text))
    last = unit.blocks[-1].text
    is_announced = _ends_with_colon(last) or (len(unit.blocks) == 1 and _is_label(last))
    if is_announced or _FOLLOWS_ON.match(block.text):
        return True
    if not _LATER.match(block.text):
        return False
    return any(map(_FIRST.match, prose.sentences(re.sub("[:,：]", "\n", unit.own_text))))


def _ends_with_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def _is_label(text: str) -> bool:
    """A line that serves as a heading: in bold, or a few words without a full stop."""
    is_bold = re.fullmatch(r"\W{0,3}(\*\*|__)[^*\n]{1,50}\1", text)
    is_short = len(text.split()) <= _FEW_WORDS and len(text.encode()) < 40 and text[-1].isalnum()
    return bool(is_bold or (is_short and not _POINTER.fullmatch(text)))


def _take_lead_in(units: list[Unit]) -> list[Block]:
    """Remove and return the text just above a list, if it introduces that list."""
    if units and units[-1].shape == "prose" and units[-1].blocks:
        last = units[-1].blocks[-1]
        if last.kind == "paragraph" and (_ends_with_colon(last.text) or _is_label(last.text)):
            return units.pop().blocks
    return []


def _list_units(run: list[Block], lead_in: list[Block], headings: tuple[str, ...]) -> list[Unit]:
    items = [block for block in run if block.kind == "item"]
    if all(_is_link(item.text) for item in items):
        return []
    introduction = markdown.plain(markdown.joined(lead_in))
    about = " ".join([*headings[-1:], introduction])
    if _is_procedure(items, about):
        return [Unit("procedure", lead_in + run, headings)]
    if _is_inventory(items) or _are_phrases_of_one_statement(items, about):
        # A firm rule must not be lost in a long list of things.
        firm = [item for item in items if prose.is_binding(item.text) and len(items) > _LONG_LIST]
        rules = [Unit("item", [item], headings) for item in firm]
        return [Unit("inventory", lead_in + run, headings), *rules]
    is_short = sum(len(block.text) for block in run) <= _SHORT_LIST
    if introduction and len(about) > _LONG_LEAD_IN and is_short:
        return [Unit("procedure", lead_in + run, headings)]
    return _item_units(run, lead_in, headings)


def _item_units(run: list[Block], lead_in: list[Block], headings: tuple[str, ...]) -> list[Unit]:
    units = []
    last_sentence = ""
    if lead_in:
        *earlier, last_sentence = prose.sentences(markdown.plain(lead_in[-1].text))
        if earlier or len(lead_in) > 1:
            units.append(Unit("prose", lead_in, headings))  # it says more than the items repeat
        is_only_a_link_word = earlier and len(last_sentence.split()) <= 2  # "In particular:"
        if is_only_a_link_word and not prose.forbids(last_sentence):
            last_sentence = ""
        elif not _ends_with_colon(last_sentence):
            last_sentence += ":"
    for block in run:
        if block.kind == "item":
            units.append(Unit("item", [block], headings, last_sentence))
        else:
            units[-1].blocks.append(block)
    return units


def _is_procedure(items: list[Block], about: str) -> bool:
    if len(items) < 2:
        return False
    if all(_STEP.match(item.text) for item in items):
        return True
    if _FIRST.match(items[0].text) and any(_LATER.match(item.text) for item in items[1:]):
        return True
    is_said_to_be_in_order = bool(_IN_ORDER.search(about))
    if not items[0].number:
        return is_said_to_be_in_order and bool(re.search(r"(?i)\bsteps\b|\border\b", about))
    # People also number rules that have no order.
    firm = sum(prose.is_binding(item.text) for item in items)
    are_rules = _LIST_OF_RULES.search(about) or firm > len(items) / 2
    return is_said_to_be_in_order or not are_rules


def _is_inventory(items: list[Block]) -> bool:
    descriptions = [item.text for item in items if not prose.is_instruction(item.text)]
    named = [text for text in descriptions if _NAMED_THING.match(text) or _is_fragment(text)]
    if len(items) >= 2 and len(named) > len(items) / 2:
        return True
    has_no_rules = len(descriptions) == len(items) and all(text.isascii() for text in descriptions)
    return len(items) > _LONG_LIST and has_no_rules


def _are_phrases_of_one_statement(items: list[Block], about: str) -> bool:
    """Whether the items only name things, and their heading or lead-in says what of them."""
    texts = [item.text for item in items]
    if len(texts) < 2 or not about.strip() or _LIST_OF_RULES.search(about):
        return False
    for text in texts:
        is_sentence = text.endswith((".", "!", "。")) or len(text.split()) > _LONG_PHRASE
        if is_sentence or prose.is_instruction(text):
            return False
    if _ANNOUNCES_THINGS.search(about):
        return True
    # Each thing that is banned is a rule by itself.
    is_a_rule = prose.forbids(about) or prose.is_binding(about)
    return not is_a_rule and all(text[0].islower() for text in texts)


def _is_fragment(text: str) -> bool:
    words = prose.without_code(text).split()
    return len(words) < _FEW_WORDS and len(" ".join(words).encode()) < 30


def _is_link(text: str) -> bool:
    return bool(_ONLY_A_LINK.fullmatch(text)) and not prose.is_binding(markdown.plain(text))


def _without_persona(run: list[Block]) -> list[Block]:
    """A paragraph that casts the agent in a role, less that role, if it says anything else."""
    first = run[0]
    # The role may stand under a label of its own, such as "PERSONA".
    opening, _, rest = first.text.partition("\n")
    has_label = len(opening) < _LONG_LEAD_IN and not prose.is_instruction(opening)
    has_persona = _PERSONA.match(opening) or (has_label and _PERSONA.match(rest))
    if first.kind != "paragraph" or not has_persona:
        return run
    for sentence in prose.sentences(first.text)[1:]:
        if prose.is_instruction(sentence) and not _PERSONA.match(sentence):
            start = first.text.index(sentence)
            line = first.line + first.text.count("\n", 0, start)
            return [first._replace(text=first.text[start:], line=line), *run[1:]]
    return run[1:]


def _says_something(unit: Unit) -> bool:
    text = unit.own_text
    if _POINTER.fullmatch(text) or (_BOILERPLATE.match(text) and not prose.is_binding(text)):
        return False
    if all(prose.is_placeholder(block.text) for block in unit.blocks):
        return False
    if unit.shape == "item" and (_is_link(text) or _PERSONA.match(text)):
        return False
    return re.search(r"\w", re.sub(r"</?\w+[^<>]*>", "", text)) is not None
