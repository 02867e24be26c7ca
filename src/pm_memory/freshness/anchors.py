"""What a save notes about the code, so that a later reader can tell whether it moved on."""

import json
import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from pm_memory import git
from pm_memory.base import paths
from pm_memory.freshness import tree
from pm_memory.freshness.definitions import Anchor, anchors_in, language_of
from pm_memory.freshness.history import History
from pm_memory.freshness.tracking import parsed
from pm_memory.git import GitError
from pm_memory.model import Anchors, Fields, FileAnchor, Record, Source, digest, source_path
from pm_memory.store import branch_view, branch_work
from pm_memory.store.branch_view import Link
from pm_memory.store.workspace import Workspace
from pm_memory.text import recipes, shell
from pm_memory.text.words import STOP_WORDS

_NAME = r"[A-Za-z_][A-Za-z0-9_]{2,79}"
_CODE_SHAPED = r"[A-Za-z0-9]_[A-Za-z0-9]|^_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}"
_MARKED = r"`[^`\n]{1,200}`|(?<![\w.])[\w.]{1,200}\("
_MAX_IDENTIFIERS = 20
_MAX_SEARCHED_FILES = 30
_CLAIMS = ("summary", "reasoning", "command")  # whoever rewrites one of these has checked it
_RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_INTERPRETERS = ("bash", "sh", "zsh", "python", "python3", "node", "ruby")


def take(ws: Workspace, content: Fields) -> Anchors:
    """Anchors to the code as it is now."""
    commit = git.head(ws.project).commit
    anchors: Anchors = {"commit": commit} if commit else {}
    if content.get("files"):
        prose = prose_of(content)
        # The hooks' summary is private, and is saved too often to parse its many files.
        in_detail = "conversation" not in content
        anchors["files"] = [_anchor(ws, file, prose, in_detail) for file in content["files"]]
    if content.get("command"):
        hashes = {}  # of what the command runs that is defined now, each as `file` or `file#name`
        for step in shell.commands(content["command"]):
            folder = posixpath.join(content.get("folder", ""), step.folder)
            for candidate in _possible_scripts(step.words):
                script = posixpath.normpath(posixpath.join(folder, candidate))
                hash = script_hash(ws.project.root, script)
                if hash:
                    hashes[script] = hash
        ignored = _ignored(ws, [script.partition("#")[0] for script in hashes])
        anchors["scripts"] = [each for each in hashes if each.partition("#")[0] not in ignored]
        anchors["recipes"] = [hashes[script] for script in anchors["scripts"]]
    return anchors


def of_source(
    ws: Workspace, content: Fields, source: Source | None, *, supersedes: bool
) -> Anchors:
    """Anchors to where a revision comes from: the file of an import, or an unmerged branch."""
    if source and source.get("kind") == "import":
        return _link_now(ws, source, content)
    checkout = branch_work.Checkout.of(ws) if ws.caller.allow_slow_work else None
    if checkout:  # so that the memory's label goes once the branch is merged, in any clone
        with suppress(GitError):
            work = checkout.work(content.get("files", []), any_uncommitted=supersedes)
            return {"work": {**work.as_json(), "supersedes": supersedes}}
    return {}


def on_confirming(ws: Workspace, old: Record, content: Fields) -> Anchors:
    """The anchors of a memory that someone vouches for, whatever its files now say."""
    new = take(ws, content)
    if "work" in old.anchors:
        new["work"] = old.anchors["work"]
    return new | _link_now(ws, old.source, content)  # to the sentences that are left, if any


def is_confirmation(old: Fields, new: Fields) -> bool:
    """Whether an edit restates what the memory claims. A new title or severity does not."""
    return any(old.get(field) != new.get(field) for field in _CLAIMS)


def after_edit(ws: Workspace, old: Record, content: Fields) -> Anchors:
    """The anchors of an edited memory. What was out of date stays so, unless the edit confirms."""
    new = take(ws, content)
    confirms = is_confirmation(old.content, content)
    earlier = {each["path"]: each for each in old.anchors.get("files", ()) if existed(each)}
    kept_any = False
    for position, anchor in enumerate(new.get("files", ())):
        before = earlier.get(anchor["path"])
        if not before:
            continue
        has_changed = version(anchor) != version(before)
        if not existed(anchor) or (has_changed and not confirms):
            if "hash" in before and _ignored(ws, [before.get("sample", before["path"])]):
                continue  # an earlier release noted that hash, which must not be written again
            new["files"][position] = before
            kept_any = True
    if not confirms and old.anchors.get("scripts"):
        new["scripts"] = old.anchors["scripts"]
        new.pop("recipes", None)
        if "recipes" in old.anchors:
            new["recipes"] = old.anchors["recipes"]
        kept_any = True
    if kept_any and "commit" in old.anchors:
        new["commit"] = old.anchors["commit"]
    return new


def existed(anchor: FileAnchor) -> bool:
    """Whether anything was at the path when the anchor was taken."""
    return "hash" in anchor or "sample" in anchor or "modified" in anchor


def version(anchor: FileAnchor) -> Any:
    """What tells the state of its files from another."""
    return anchor.get("hash") or anchor.get("modified")


def _ignored(ws: Workspace, files: list[str]) -> set[str]:
    """All of them, if git cannot say."""
    try:
        return git.Repo(ws.project).ignored(files) if files and ws.project.git_dir else set()
    except GitError:
        return set(files)


def prose_of(content: Fields) -> str:
    """The memory's text, without its files' own names, which are no names inside them."""
    prose = "\n".join(content.get(field, "") for field in ("title", "summary", "reasoning"))
    for path in content.get("files", ()):
        name = path.rpartition("/")[2]
        if "." in name:
            prose = prose.replace(path, " ").replace(name, " ")
    return prose


def _anchor(ws: Workspace, pattern: str, prose: str, in_detail: bool) -> FileAnchor:
    root = ws.project.root
    found = tree.contents(root, pattern)
    anchor: FileAnchor = {"path": pattern}
    if not found.files:
        return anchor
    # A hash would let anyone who reads the log test guesses at a password in the file.
    ignored = _ignored(ws, found.files) if in_detail else set()
    if ignored.issuperset(found.files):
        anchor["modified"] = tree.modified(root, found.files)
        sources = {file: tree.read(root, file) or b"" for file in found.files if found.hash}
        anchor["definitions"] = []
        _add_identifiers(anchor, sources, prose)
        return anchor
    if ignored:
        found = tree.contents(root, pattern, ignored)
    if found.files != [pattern]:
        anchor["sample"] = found.files[0]
    files = found.files if found.hash else _files_naming(ws, pattern, _code_words(prose))
    sources = {file: tree.read(root, file) or b"" for file in files}
    anchor["definitions"] = definitions_in(ws, pattern, sources, prose) if in_detail else []
    if found.hash:
        anchor["hash"] = found.hash
        _add_identifiers(anchor, sources, prose)
    return anchor


def _files_naming(ws: Workspace, pattern: str, names: list[str]) -> list[str]:
    """In a folder that is too large to read, the files that have any of these words."""
    if not names or not ws.project.git_dir or not ws.caller.allow_slow_work:
        return []
    folder = paths.fixed_prefix(pattern) or "."
    with suppress(GitError):
        found = git.Repo(ws.project).holding(names[:_MAX_IDENTIFIERS], folder, words=True)
        files = [file for file in found if language_of(file) and paths.covers(pattern, file)]
        return files if len(files) <= _MAX_SEARCHED_FILES else []
    return []


def definitions_in(
    ws: Workspace, pattern: str, sources: dict[str, bytes], prose: str
) -> list[Anchor]:
    if pattern in sources:
        return anchors_in(pattern, parsed(ws, pattern, sources[pattern]) or [], prose)
    # A folder defines so much that only words which are written as code can be trusted.
    words = _code_words(prose)
    anchors: list[Anchor] = []
    for file, source in sources.items():
        is_stub = tree.is_test(file) and not tree.is_test(f"{pattern}/")
        if is_stub or not any(word.encode() in source for word in words):
            continue
        for anchor in anchors_in(file, parsed(ws, file, source) or [], prose):
            if anchor["name"] in words:
                anchors.append({**anchor, "file": file})
    return anchors[:_MAX_IDENTIFIERS]


def _add_identifiers(anchor: FileAnchor, sources: dict[str, bytes], prose: str) -> None:
    """The memory's words that stand in these files. Without a parser they are all there is."""
    defined = {definition["name"] for definition in anchor["definitions"]}
    for file, source in sources.items():
        if not language_of(file):
            defined |= tree.defined(source)
    code_words = _code_words(prose)
    present = [
        name
        for name in _words(prose)
        if (name in code_words or name in defined)
        and any(tree.mentions(source, name) for source in sources.values())
    ]
    anchor["identifiers"] = present[:_MAX_IDENTIFIERS]
    own = [name for name in anchor["identifiers"] if name in defined]
    if own:
        anchor["defined"] = own


def _words(prose: str) -> list[str]:
    words = dict.fromkeys(re.findall(_NAME, prose))
    return [word for word in words if word.lower() not in STOP_WORDS]


def _code_words(prose: str) -> list[str]:
    """Words that look like code, or are written as code."""
    marked = set(re.findall(_NAME, " ".join(re.findall(_MARKED, prose))))
    return [word for word in _words(prose) if word in marked or re.search(_CODE_SHAPED, word)][:100]


def sources_at_save(
    history: History, anchor: FileAnchor, commit: str | None
) -> dict[str, bytes] | None:
    """The anchor's files as they were. None if git has neither them nor their commit."""
    path, blob = anchor["path"], anchor.get("hash", "")
    with suppress(GitError):
        if "sample" not in anchor and history.has_blob(blob):
            return {path: history.blobs([blob])[blob]}
        if commit and history.has_commit(commit):
            files = list(history.covered(commit, path))
            if len(files) > _MAX_SEARCHED_FILES:
                named = {each.get("file") for each in well_formed(anchor.get("definitions"))}
                files = [file for file in files if file in named]
            return history.files_at(commit, files)
    return None


def well_formed(given: Any) -> list[Anchor]:
    """Definitions as they came with an anchor. Sync passes on what it does not read."""

    def is_sound(anchor: Any) -> bool:
        if not isinstance(anchor, dict) or not isinstance(anchor.get("values", []), list):
            return False
        texts = [anchor.get(field) for field in ("name", "scope", "kind", "hash")]
        texts += [anchor.get("file", ""), *anchor.get("values", ())]
        return all(isinstance(text, str) for text in texts) and bool(anchor["name"])

    return list(filter(is_sound, given[:_MAX_IDENTIFIERS])) if isinstance(given, list) else []


def _link_now(ws: Workspace, source: Source, content: Fields) -> Anchors:
    """A link to the sentences of its file that the memory repeats."""
    path = source_path(source)
    text = branch_view.read(ws, path) if path else None
    return {} if text is None else {"link": link_in(text, source, content).as_json()}


def link_in(text: str, source: Source, content: Fields) -> Link:
    from pm_memory.text import adr, quotes  # they load YAML, and hooks pass through this module

    line = source.get("line")
    summary = content.get("summary", "")
    sentences = quotes.link(text, summary, line if isinstance(line, int) else 1, source["path"])
    watches_status = source["format"] == "adr" and not adr.ended_as(text, source["path"])
    return Link(source["path"], sentences, watches_status)


def _possible_scripts(words: list[str]) -> list[str]:
    program, *rest = [word for word in words if not re.match(r"-|\w+=", word)] or [""]
    if program in _PACKAGE_MANAGERS:
        return [f"package.json#{name}" for name in rest if name not in ("run", "run-script")][:1]
    if program in _RECIPE_FILES:
        return [f"{file}#{name}" for file in _RECIPE_FILES[program] for name in rest]
    if program in _INTERPRETERS:
        return rest[:1]
    if "/" in program and not re.search("venv|node_modules", program):
        return [program]
    return []


def script_hash(root: Path, script: str) -> str | None:
    """None if the script is not defined."""
    return script_hash_in(tree.read(root, script.partition("#")[0]), script)


def script_hash_in(data: bytes | None, script: str) -> str | None:
    """A hash of what the script does, with the others of its file that it runs."""
    file, _, name = script.partition("#")
    if data is None:
        return None
    if not name:
        return tree.blob_hash(data)[:12]
    bodies = _bodies(posixpath.basename(file), data)
    if name not in bodies:
        return None
    reached = [name, *(hook for hook in (f"pre{name}", f"post{name}") if hook in bodies)]
    for each in reached:
        called = [other for other in bodies[each][0] if other in bodies]
        reached += [other for other in dict.fromkeys(called) if other not in reached]
    return digest([bodies[each][1] for each in reached])[:12]


def _bodies(file_name: str, data: bytes) -> dict[str, tuple[list[str], list[str]]]:
    """For each script in a file: the names that it may call, and its words."""
    bodies: dict[str, tuple[list[str], list[str]]] = {}
    if file_name == "package.json":
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            for name, line in json.loads(data)["scripts"].items():
                calls = re.findall(r"\b(?:run|yarn|pnpm) +([\w:.-]+)", str(line))
                bodies[name] = calls, str(line).split()
        return bodies
    parse = recipes.of_makefile if file_name in _RECIPE_FILES["make"] else recipes.of_justfile
    for recipe in parse(data.decode("utf-8-sig", "replace")):
        calls, words = bodies.setdefault(recipe.name, ([], []))
        calls += recipe.needs.split()
        words += " ".join([recipe.parameters, recipe.needs, *recipe.steps]).split()
    return bodies
