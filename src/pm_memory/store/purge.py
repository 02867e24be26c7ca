"""Making text leave every file: a purged memory's, and an automatic summary's after 30 days.

The store records what is left to do, so a purge that is cut short is finished by the next process.
"""

import json
import math
import re
import time
from binascii import crc32
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from pm_memory import git
from pm_memory.base.files import is_inside, remove_tree, write_atomic
from pm_memory.base.project import Project, global_file, linked_worktrees
from pm_memory.memory_types import COMMAND, TASK_SUMMARY
from pm_memory.model import Json, normalise, without_empty
from pm_memory.store import inbox, keywords, memories, mirror, oplog, state, traces, vectors
from pm_memory.store.db import Database, DisposableDatabase, connect, file_lock, remove
from pm_memory.store.local import LocalState, local
from pm_memory.store.log import Op, dumps, payload
from pm_memory.store.migrations import backups_dir
from pm_memory.text import compiled
from pm_memory.text.prose import STOP
from pm_memory.text.words import GENERIC_WORDS, common_english, content_words

MARK = "[purged]"
_SHORTEST_PROSE = 20  # characters. A shorter title stands in other text by chance.
_FEWEST_SHARED = 3  # words. Fewer are shared by chance.
_SHARED_WORDS = 0.4  # of the shorter of two texts, for them to be on one subject
# What stands between sentences, and between the parts of an automatic summary.
_BETWEEN = rf"(?m)(^(?:Asked|Done|Left): |\n| → |(?<=;) +|{STOP})"
_PROSE = ("title", "summary", "reasoning", "when", "command", "outcome", "task")
_STRING = r"\w+(?:[.@+-]\w+)*…?"  # a word, key, host or address, perhaps cut short
_SHORTEST_RARE, _SHORTEST_KEY = 5, 16  # characters. A key has a digit too.
_START = 12  # characters by which a string that was cut short is still recognised
# A fingerprint keeps so little of each word's checksum that it fits dozens of words.
_WHOLE, _FEW_BITS = 0xFFFFFFFF, 0xFFF


class PurgedText:
    """Recognises what purged memories said, in other text: word for word, or in other words.

    Words are compared by checksum. So a purge can leave a fingerprint for other projects to apply,
    which holds none of the text.
    """

    def __init__(self, contents: list[Json], rare: Iterable[str] = ()) -> None:
        commands = {content["command"] for content in contents if "command" in content}
        self._bits = _WHOLE
        quoted = commands | {word for each in commands for word in each.split() if "=" in word}
        for content in contents:
            prose = (str(content.get(field, "")).rstrip(".") for field in ("title", "summary"))
            quoted.update(text for text in prose if len(text) >= _SHORTEST_PROSE)
        self._quotation = _any_of(quoted) if quoted else None
        self._said = [
            " ".join(str(content.get(field, "")) for field in ("title", "summary", "command"))
            for content in contents
        ]
        self._subjects = [self._words(text) for text in self._said]
        # A command's words are those of many other commands, so only a quotation of it counts.
        self._statements = [
            self._words(sentence)
            for content in contents
            if "command" not in content
            for field in ("title", "summary")
            for sentence in _sentences(str(content.get(field, "")))
        ]
        # A conversation that carries on another repeats its requests, however short they are.
        self._requests = {sentence for content in contents for sentence in _requests_of(content)}
        starts = [f"{string[:_START]}…" for string in rare if len(string) > _START]
        self._strings = set(map(_checksum, [*rare, *starts, *commands]))

    def fingerprint(self) -> Json:
        def shortened(word_sets: list[set[int]]) -> list[list[int]]:
            return [sorted({word & _FEW_BITS for word in words}) for words in word_sets]

        return {
            "subjects": shortened(self._subjects),
            "statements": shortened(self._statements),
            "strings": sorted(self._strings),
        }

    @classmethod
    def from_fingerprints(cls, fingerprints: list[Json]) -> "PurgedText":
        purged = cls([])
        purged._bits = _FEW_BITS
        for fingerprint in fingerprints:
            purged._subjects += map(set, fingerprint["subjects"])
            purged._statements += map(set, fingerprint["statements"])
            purged._strings.update(fingerprint["strings"])
        return purged

    def is_in(self, text: str) -> bool:
        """Whether the text is a purged command, or holds a quotation or a rare string."""
        if _checksum(text) in self._strings or (self._quotation and self._quotation.search(text)):
            return True
        return any(map(self._is_rare, re.findall(_STRING, text)))

    def may_be_in(self, text: str, terms: Iterable[str]) -> bool:
        """A quick look at a text whose index terms are known."""
        return self.is_in(text) or bool(self._restated_by(self._checksums(terms)))

    def is_on_the_subject(self, text: str) -> bool:
        """Whether a short text may say the same. A purge had better erase one too many."""
        if self.is_in(text) or any(normalise(text) in normalise(said) for said in self._said):
            return True
        words = self._words(text)
        # A few words in common are chance, and the longer the text, the more of them are.
        least = max(min(math.ceil(len(words) / 2), 2) + len(words) // 10, 1)
        return any(
            len(words & subject) >= max(least, _SHARED_WORDS * min(len(words), len(subject)))
            for subject in self._subjects
        )

    def subject_of(self, texts: Iterable[str]) -> set[int]:
        """The words of each purged statement that a sentence of these texts says again."""
        sentences = (sentence for text in texts for sentence in _sentences(text))
        return {word for each in sentences for word in self._restated_by(self._words(each))}

    def erased_from(self, text: str, subject: set[int]) -> str:
        """Without quotations, rare strings, restatements, and sentences on the `subject`."""
        parts = re.split(_BETWEEN, text)
        for at in range(0, len(parts), 2):
            words = self._words(parts[at])
            if words & subject or self._restated_by(words) or self._is_a_request(parts[at]):
                parts[at] = MARK
        text = "".join(parts)
        if self._quotation:
            text = self._quotation.sub(MARK, text)
        return re.sub(_STRING, lambda found: MARK if self._is_rare(found[0]) else found[0], text)

    def _is_rare(self, string: str) -> bool:
        spellings = _with_parts(string.removesuffix("…"))
        if string.endswith("…"):
            spellings.append(f"{string[:_START]}…")
        return not self._strings.isdisjoint(map(_checksum, spellings))

    def _is_a_request(self, sentence: str) -> bool:
        start = sentence.removesuffix("…")
        if start and start != sentence:  # it was cut to size
            return any(request.startswith(start) for request in self._requests)
        return sentence in self._requests

    def _restated_by(self, words: set[int]) -> set[int]:
        found: set[int] = set()
        for statement in self._statements:
            if len(words & statement) >= max(_FEWEST_SHARED, len(statement) / 2):
                found |= statement
        return found

    def _words(self, text: str) -> set[int]:
        left_out = GENERIC_WORDS | {"remember"}
        return self._checksums(w.term for w in content_words(text) if w.text not in left_out)

    def _checksums(self, terms: Iterable[str]) -> set[int]:
        return {_checksum(term) & self._bits for term in terms}


def _rare_strings(contents: list[Json], project: Project, stores: list[Database]) -> set[str]:
    """Their keys, and the names and un-English strings that no file or saved memory has."""
    prose = "\n".join(str(content.get(field, "")) for content in contents for field in _PROSE)
    prose = re.sub(r"\[REDACTED:\w+\]", " ", prose).replace("…", " ")
    names = re.findall(r"(?<=[a-z,] )[A-Z]\w{3,}", prose)  # capitalised within a sentence
    keys, unusual = set(), {name.lower() for name in names}
    english = {pair for word in common_english() if len(word) > 3 for pair in _pairs(word)}
    for found in re.findall(_STRING, prose.lower()):
        for string in _with_parts(found):
            if len(string) >= _SHORTEST_KEY and any(map(str.isdigit, string)):
                keys.add(string)
            elif len(string) >= _SHORTEST_RARE and not _pairs(string) <= english:
                unusual.add(string)
    unusual -= common_english()
    saved = f"SELECT {memories.CONTENT} FROM memories m WHERE {memories.NOT_CAPTURED}"
    texts = [text for db in stores for text in db.column(saved)]
    if unusual:
        with suppress(git.GitError):
            repo = git.Repo(project)
            texts += [*repo.tracked(), *repo.occurrences(unusual)]
    in_use = "\n".join(texts).lower()
    return keys | {string for string in unusual if string not in in_use}


def _pairs(string: str) -> set[str]:
    return {part[at : at + 2] for part in string.split("-") for at in range(len(part) - 1)}


def _with_parts(string: str) -> list[str]:
    return [string, *re.split(r"[\W_]", string), *string.split("@")]


def _checksum(text: str) -> int:
    return crc32(text.lower().encode(errors="replace"))


def _sentences(text: str) -> list[str]:
    return re.split(_BETWEEN, text)[::2]


def _any_of(texts: set[str]) -> re.Pattern[str]:
    longest_first = sorted(texts, key=len, reverse=True)
    spellings = [r"\s+".join(map(re.escape, text.split())) for text in longest_first]
    return re.compile(rf"(?<!\w)(?:{'|'.join(spellings)})(?!\w)", re.IGNORECASE)


def _requests_of(content: Json) -> list[str]:
    """The sentences in which a conversation's summary says what was asked."""
    if content.get("type") != TASK_SUMMARY.name:
        return []
    asked = re.findall(r"\AAsked: .*", str(content.get("summary", "")))
    sentences = _sentences("\n".join([str(content.get("title", "")), *asked]))
    return [sentence for sentence in sentences if sentence]


_SUMMARY_PROSE = ("title", "summary", "outcome")
_USUAL_PLACES = (f"{compiled.RULES_FOLDER}/*.md", f"{compiled.SKILLS_FOLDER}/pm-area-*/SKILL.md")
_ENTRY = re.compile(r"(?m)^- \[[a-z_ ]+ (\w+) [\d-]+\] .*\n?")
_TITLES_IN_A_SKILL = re.compile(rf'(?m)^(description: ".*?){re.escape(compiled.TITLES_FOLLOW)}.*$')


def erase_quotations(
    ws: LocalState, stores: list[Database], db: Database, contents: list[Json]
) -> None:
    """Runs inside the transaction of a purge in `db`, while what was purged is still known.

    `stores` are the project's store and any global one.
    """
    store = stores[0]
    _erase_from_compiled_files(ws.project, db)
    purged = PurgedText(contents, _rare_strings(contents, ws.project, stores))
    if db is not store:
        catch_up_with_global_purges(ws, store)
        with global_file(oplog.GLOBAL_PURGES).open("a", encoding="ascii") as file:
            file.write(f"\n{json.dumps(purged.fingerprint())}")
        store.set_meta(oplog.PURGES_APPLIED, global_file(oplog.GLOBAL_PURGES).stat().st_size)
    _erase_from_automatic_text(ws, store, purged)


def catch_up_with_global_purges(ws: LocalState, store: Database) -> None:
    """Apply here what was purged from the global store while another project was in use."""
    lines = b""
    with suppress(FileNotFoundError):
        lines = global_file(oplog.GLOBAL_PURGES).read_bytes()
    applied = store.meta(oplog.PURGES_APPLIED) or 0
    fingerprints = []
    for line in lines[applied if applied <= len(lines) else 0 :].splitlines():
        with suppress(ValueError):  # an empty line, or one of a purge that was killed
            fingerprints.append(json.loads(line))
    if fingerprints:
        _erase_from_automatic_text(ws, store, PurgedText.from_fingerprints(fingerprints))
    store.set_meta(oplog.PURGES_APPLIED, len(lines))


def _erase_from_automatic_text(ws: LocalState, store: Database, purged: PurgedText) -> None:
    with store.transaction():
        _erase_from_summaries(store, purged)
        _delete_captured_commands(store, purged)
        store.set_meta(oplog.PURGE_UNFINISHED, 1)
    inbox.erase(ws, purged.is_on_the_subject)
    transcripts = ws.project.store_dir / "transcripts.db"
    if transcripts.exists():
        with closing(connect(transcripts, ws.caller.wait, DisposableDatabase)) as db:
            _erase_from_transcripts(db, purged)
    # A request may hold the same thing in other words, and an answer the names that it used.
    notes = local(ws)
    notes.script("UPDATE requests SET text = '';\nDELETE FROM answers;\n")
    notes.compact()


def _erase_from_transcripts(db: Database, purged: PurgedText) -> None:
    """The rest of a passage stays."""
    query = "SELECT id, entry, p.text, body FROM passages p JOIN entries ON n = entry"
    with db.transaction():
        changes = [
            (id, entry, purged.erased_from(text, set()), text)
            for id, entry, text, terms in db.execute(query).fetchall()
            if purged.may_be_in(text, terms.split())
        ]
        if all(erased == text for _, _, erased, text in changes):
            return
        for id, entry, erased, _ in changes:
            row = (erased, keywords.add(db, "", erased, erased, replacing=entry), id)
            db.execute("UPDATE passages SET text = ?, entry = ? WHERE id = ?", row)
        keywords.forget_deleted(db, db.column("SELECT text FROM passages"))
    vectors.compact(db)


def _delete_captured_commands(db: Database, purged: PurgedText) -> None:
    """Those that hold purged text, and that no other store has."""
    commands = memories.select(db, f"WHERE m.type = '{COMMAND.name}'")
    captured = (record for record in commands if record.origin.get("kind") == "hook")
    ids = (record.id for record in captured if purged.is_in(record.content["command"]))
    _delete(db, [id for id in ids if not oplog.any_was_sent(db, oplog.about(db, [id]))])


def _erase_from_summaries(db: Database, purged: PurgedText) -> None:
    """Rewrite each revision in place. That is safe: an automatic summary is in no other store."""
    by_conversation: dict[str, list[Op]] = {}
    where = "WHERE kind = 'memory' AND visibility = 'private' AND instr(payload, 'conversation')"
    for op in oplog.select(db, where):
        if "conversation" in payload(op).get("content", {}):
            by_conversation.setdefault(payload(op)["content"]["conversation"], []).append(op)
    changed: list[str] = []
    for revisions in by_conversation.values():
        # Where a conversation stated the memory, its other sentences on that subject go too.
        contents = [payload(op)["content"] for op in revisions]
        subject = purged.subject_of({c.get(name, "") for c in contents for name in _SUMMARY_PROSE})
        for op in revisions:
            cleaned = _without(payload(op), purged, subject)
            if cleaned != op.payload:
                update = "UPDATE ops SET payload = ?, altered = 1 WHERE id = ?"
                db.execute(update, (dumps(cleaned), op.id))
                changed += op.targets
    state.refresh(db, changed)


def _without(revision: Json, purged: PurgedText, subject: set[int]) -> Json:
    content = dict(revision["content"])
    for field in content.keys() & _SUMMARY_PROSE:
        content[field] = purged.erased_from(content[field], subject)
    for field in content.keys() & {"commandsRun", "files"}:
        content[field] = [text for text in content[field] if not purged.is_in(text)]
    cleaned = {**revision, "content": without_empty(content)}
    if purged.is_in(dumps(revision.get("anchors", {}))):  # they note files and words of the text
        cleaned["anchors"] = {}
    return cleaned


def expire(db: Database, summaries: list[str]) -> None:
    """Delete old automatic summaries, text and all."""
    with db.transaction():
        if not mirror.in_step(db):
            return
        _delete(db, summaries)
        _forget_deleted_text(db)
    oldest = time.time() - memories.SUMMARY_SECONDS
    for backup in backups_dir(db.path).glob("format-*.db"):
        if backup.stat().st_mtime < oldest:
            remove(backup)
    vectors.prune(db)
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _delete(db: Database, ids: list[str]) -> None:
    aliases = state.known_as(db, ids)
    oplog.delete(db, aliases)
    state.refresh(db, aliases)


def _forget_deleted_text(db: Database) -> None:
    keywords.forget_deleted(db, db.column(f"SELECT {memories.CONTENT} FROM memories m"))
    mirror.rewrite(db)


def finish(db: Database, project: Project) -> None:
    """Do what a purge or a sync has left to do, also after its process was killed."""
    with file_lock(project.sync_lock, 0) as is_free:
        if is_free:  # otherwise the sync that is under way does this when it ends
            finish_sync(db, project)
    remove_erased_text(db, project)


def finish_sync(db: Database, project: Project, *, met_purged_text: bool = False) -> None:
    """Needs the sync lock. What sync has fetched through git is only a cache, and may go."""
    if met_purged_text or oplog.erased_since_fetch(db):
        rewrites = oplog.rewrites(db)
        remove_tree(project.fetched_dir)
        db.set_meta("sync_cleaned", rewrites)
    state.catch_up(db)


def remove_erased_text(db: Database, project: Project) -> None:
    """Take erased text out of the store's own files, and those that `pm compile` wrote."""
    if not db.meta(oplog.PURGE_UNFINISHED):
        return
    _erase_from_compiled_files(project, db)
    with db.transaction():
        if not mirror.in_step(db):
            return  # writing it anew would lose what the store lacks. The next opening merges them.
        _forget_deleted_text(db)
    before_git = db.path.with_name("log.jsonl")  # the mirror's place until `git init`
    if before_git != db.mirror:
        before_git.unlink(missing_ok=True)
    remove_tree(backups_dir(db.path))
    traces.erase_after_purge(db.path.with_name(traces.FILE), db)
    vectors.compact(db)
    db.set_meta(oplog.PURGE_UNFINISHED, None)


def _erase_from_compiled_files(project: Project, db: Database) -> None:
    """The mark keeps the id, so `pm compile --check` says that the file is stale."""
    purged = set(db.column("SELECT id FROM purged"))
    roots = {project.root, project.main, *linked_worktrees(project)}
    for path in (path for root in roots if root.is_dir() for path in _compiled_files(root)):
        text = path.read_bytes().decode("utf-8", "surrogateescape")
        if not compiled.is_compiled(text) or purged.isdisjoint(_ENTRY.findall(text)):
            continue
        erased = _ENTRY.sub(lambda entry: "" if entry[1] in purged else entry[0], text)
        erased = _TITLES_IN_A_SKILL.sub(r'\1"', erased)
        if compiled.is_untouched(text):
            erased = compiled.signed(erased)
        write_atomic(path, erased.encode("utf-8", "surrogateescape"))


def _compiled_files(root: Path) -> list[Path]:
    """Wherever git sees one, and in the usual places, which it may ignore."""
    found = {path for pattern in _USUAL_PLACES for path in root.glob(pattern)}
    with suppress(git.GitError):
        found |= {root / name for name in git.Repo(Project(root, root)).holding([compiled.MARK])}
    inside = (path for path in found if is_inside(root, path))
    return sorted(path for path in inside if path.is_file() and not path.is_symlink())
