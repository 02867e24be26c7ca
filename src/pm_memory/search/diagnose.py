"""Why a search did or did not return one memory or document. It runs the search itself."""

from collections.abc import Iterator
from typing import NamedTuple

from pm_memory.documents import cite, index
from pm_memory.documents.collections import PROJECT_COLLECTION, require_known
from pm_memory.documents.search import SectionQuery
from pm_memory.model import Json, Record, counted
from pm_memory.ranking.lexical import Corpus
from pm_memory.ranking.rank import rank
from pm_memory.redact.scrub import redact
from pm_memory.search import ladder
from pm_memory.search.tools import SEARCH_PARAMS, TARGET, bullet, find_target, search_options
from pm_memory.store.workspace import Workspace
from pm_memory.text.words import query_words, term
from pm_memory.tool import Arguments, Reply, Tool

_LOOKED_THROUGH = 50
_MARKS = {True: "pass", False: "FAIL", None: "skip"}


class Stage(NamedTuple):
    stage: str
    ok: bool | None  # None where it did not run
    detail: str


def _stages(
    ws: Workspace, target: Record | str | None, found: ladder.Search, options: Json
) -> list[Stage]:
    if not target:
        return [Stage("exists", False, "no such memory or file here")]
    if isinstance(target, Record):
        only = Corpus(ws.store_for(target.visibility), "memories m", "m.id = ?", (target.id,))
        stages = list(_memory_stages(ws, target, options))
    else:
        tree = index.refresh(ws)
        if not tree:
            return [Stage("exists", False, "documents are switched off")]
        only = SectionQuery.of(tree).also("f.path = ?", target).corpus
        stages = list(_document_stages(tree, target, options))
    if all(stage.ok for stage in stages):
        stages += [*_scoring_stages(ws, only, options), _rank_stage(ws, target, found, options)]
    return stages


def _memory_stages(ws: Workspace, record: Record, options: Json) -> Iterator[Stage]:
    yield Stage("exists", True, f"a {record.visibility} {record.type}")
    visible = record.status == "current" or options.get("history", False)
    status: str = record.status
    if record.superseded_by:
        status += f" by {record.superseded_by}"
    if not visible:
        status += ": only `history` shows it"
    yield Stage("status", visible, status)
    passes = ladder.memory_condition([], True, options.get("filter")).holds_for(ws, record)
    yield _filter_stage(record.type, passes, PROJECT_COLLECTION, options)


def _document_stages(tree: index.Tree, path: str, options: Json) -> Iterator[Stage]:
    yield Stage("exists", True, "a file of this working tree")
    sections = SectionQuery.of(tree).sections(path)
    if not sections:
        yield Stage("indexed", False, _why_not_indexed(tree, path))
        return
    yield Stage("indexed", True, f"in {counted(len(sections), 'section')}")
    passes = bool(SectionQuery.of(tree, options.get("filter")).sections(path))
    yield _filter_stage("doc", passes, tree.collection_of(path).name, options)


def _why_not_indexed(tree: index.Tree, path: str) -> str:
    query = "SELECT skipped, blob FROM files WHERE tree = ? AND path = ?"
    for skipped, blob in tree.db.execute(query, (tree.id, path)).fetchall():
        if skipped:
            return f"skipped: {skipped}"
        return "it has no text" if blob else "not read yet"
    if not tree.rules.wants(path):
        return "documents.include does not take it, or documents.exclude drops it"
    if not tree.rules.admits(path):
        return "it lies in a vendored or built folder that documents.include does not name"
    return "git ignores it, marks it as generated or vendored, or has it in another repository"


def _filter_stage(type: str, passes: bool, collection: str, options: Json) -> Stage:
    if collection not in (options.get("collections") or [collection]):
        return Stage("filter", False, f"`collections` rules it out: it is in {collection}")
    if type not in (ladder.parse_types(options.get("types")) or [type]):
        return Stage("filter", False, "`types` rules it out")
    if not passes:
        return Stage("filter", False, "`filter` rules it out")
    return Stage("filter", True, "nothing rules it out")


def _scoring_stages(ws: Workspace, only: Corpus, options: Json) -> Iterator[Stage]:
    method = {name: options.get(name, False) for name in ("fast", "semantic_only")}
    question, reason = ladder.ask(ws, options["query"], **method)
    # Words are weighed against every store, as they are in the search itself.
    stores = ws.stores() if only.db in ws.stores() else []
    others = [Corpus(db, "memories m", "0") for db in stores if db is not only.db]
    ranking = rank([only, *others], question, 1)
    hit = ranking.hits[0] if ranking.hits else None
    if question.keywords:
        terms, typos = hit.keyword.terms if hit else (), ranking.query.corrected
        groups: dict[str, list[str]] = {"has": [], "lacks": [], "read": []}
        for word in query_words(redact(question.text, block=False).text):
            searched = word.term
            if word.text in typos:
                searched = term(typos[word.text])
                groups["read"].append(f"{word.text} as {typos[word.text]}")
            groups["has" if searched in terms else "lacks"].append(word.text)
        parts = [f"{verb} {', '.join(group[:12])}" for verb, group in groups.items() if group]
        yield Stage("keyword", bool(terms), "; ".join(parts) or "the query has no words")
    else:
        yield Stage("keyword", None, "`semanticOnly` skips it")
    if not question.embedder:
        yield Stage("meaning", None, reason or "`fast` skips it")
    elif not hit and not ranking.backlog:
        yield Stage("meaning", False, "it is too unlike the query to be a result")
    elif not hit or hit.cosine is None:
        yield Stage("meaning", False, "it has no vector yet")
    else:
        yield Stage("meaning", True, f"its cosine with the query is {hit.cosine:.2f}")
    if hit:
        strength = "a confident match" if hit.confident else "a weak match"
        yield Stage("floor", hit.confident, f"it scores {hit.score:.2f}, {strength}")


def _rank_stage(ws: Workspace, target: Record | str, found: ladder.Search, options: Json) -> Stage:
    position = _position(found, target)
    if position:
        detail = f"returned at {position}"
        if not isinstance(target, Record) and found.docs[position - 1].via:
            detail += f", linked from {found.docs[position - 1].via}"
        return Stage("rank", True, detail)
    types = options.get("types") if isinstance(target, Record) else ["doc"]
    wider = {**options, "limit": _LOOKED_THROUGH, "types": types}
    position = _position(ladder.search(ws, **wider, traced=False), target)
    if not position:
        return Stage("rank", False, f"not among the best {_LOOKED_THROUGH}: try its own words")
    advice = "raise `limit`" if isinstance(target, Record) else 'search with `types: ["doc"]`'
    return Stage("rank", False, f"it comes at {position}: {advice}")


def _position(found: ladder.Search, target: Record | str | None) -> int | None:
    if isinstance(target, Record):
        matches = [result.record.id == target.id for result in found.results]
    else:
        matches = [passage.path == target for passage in found.docs]
    return matches.index(True) + 1 if any(matches) else None


def _diagnose(ws: Workspace, args: Arguments) -> Reply:
    target, options = find_target(ws, args["target"]), search_options(args)
    options["collections"] = require_known(ws.settings, options.get("collections", []))
    found = ladder.search(ws, **options, traced=False)
    position, stages = _position(found, target), _stages(ws, target, found, options)
    head = f"Returned at {position}" if position else "Not returned"
    lines = [bullet(_MARKS[ok], f"{stage}:", detail) for stage, ok, detail in stages]
    name = target.uri if isinstance(target, Record) else target and cite.uri(target)
    outcome = {"returned": position is not None, "rank": position, "mode": found.mode}
    data = {"target": name, **outcome, "stages": [stage._asdict() for stage in stages]}
    return Reply(data, "\n".join([f"{head} ({found.mode} search).", *lines]))


TOOLS = (
    Tool(
        "diagnose",
        "Call when a search misses something that you know is there.",
        "Takes the search's own arguments, and reports each stage.",
        (TARGET, *SEARCH_PARAMS),
        _diagnose,
        read_only=True,
    ),
)
