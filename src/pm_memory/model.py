"""A memory, its vocabulary, and what makes two memories the same."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import (
    Any,
    Literal,
    NamedTuple,
    Required,
    TypedDict,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

from pm_memory.errors import invalid
from pm_memory.memory_types import COMMAND, CONSTRAINT, TYPES, MemoryType, Visibility, described
from pm_memory.redact.safe_text import safe_repr

Json = dict[str, Any]
Fields = Mapping[str, Any]  # a dictionary of any of the kinds below, to read by a name that varies
Choice = TypeVar("Choice", bound=str)

Status = Literal["current", "resolved", "superseded", "retired"]  # when concurrent, the later wins
Severity = Literal["low", "medium", "high"]
STATUSES: tuple[Status, ...] = get_args(Status)
VISIBILITIES: tuple[Visibility, ...] = get_args(Visibility)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
PROJECT_SCOPE = "project"
# In the summary of an imported proposal, this follows its status: "On hold, not yet accepted: …".
UNDECIDED = ", not yet accepted: "
LEADING_CD = r"""\s*cd\s+(?P<folder>'[^']+'|"[^"]+"|[^\s'"&;|]+)\s*&&\s*(?P<command>\S.*)"""
URI_PREFIX = "pm://memory/"
MIN_PREFIX = 4  # characters of an id that can stand for it

MAX_TITLE = 300
MAX_WHEN = 600  # characters: about four times the 25 words that are asked for
MAX_TEXT_BYTES = 16 * 1024
MAX_ITEMS = 200
MAX_PATTERNS = 20  # in each list of a check
MAX_PATTERN = 200
MAIN_FIELDS = ("title", "command", "summary")
CHECK_FIELDS = ("forbidText", "forbidCommands", "alsoChange")


class Content(TypedDict, total=False):
    """Every field that a revision replaces and that `hash` covers.

    Like the other dictionaries of a memory, it keeps any field that a later version adds.
    """

    type: str
    title: str
    summary: str
    reasoning: str
    when: str  # the tasks, symptoms or changes in which it matters: searched, never shown
    topic: str
    severity: str
    appliesTo: list[str]
    files: list[str]
    scopes: list[str]
    command: str
    folder: str
    exitCode: int
    evidence: str  # of a command: observed by a hook, claimed by a caller, or only declared
    task: str  # a summary's task, where it is too long for the title
    conversation: str  # marks the summary that hooks keep for one conversation
    commandsRun: list[str]
    outcome: str
    check: dict[str, list[str]]  # of a constraint: see Check


class Source(TypedDict, total=False):
    """Who wrote a revision, and where."""

    kind: str  # a CallerKind, or "import"
    author: str
    caller: str  # the client
    session: str
    claimedSession: str  # as an agent gave it, unchecked
    branch: str
    commit: str
    worktree: str
    task: str
    why: str  # for which a hook saved it
    writtenBy: str  # the author of the text that an undo brought back
    movedTo: str  # the visibility of the copy that took its place
    created: "Source"  # of the first revision, once there is another
    # Of an import:
    format: str
    origin: str  # the repository or folder that `path` is in, if it is not this one
    path: str
    line: int
    loadedBy: str  # the clients that read that file themselves, with spaces between
    copied: bool
    onRequest: bool  # its client loads it only by name, or when its description fits


class FileAnchor(TypedDict, total=False):
    """What a save saw of one of its files, folders or globs."""

    path: Required[str]
    hash: str
    modified: Any  # in place of a hash, for a file that git ignores
    sample: str  # one of the files that a folder or glob covered
    identifiers: list[str]  # the memory's words that stood there
    defined: list[str]  # those of them that were defined there
    definitions: list[Any]  # see freshness/definitions, which checks them as it reads


class Anchors(TypedDict, total=False):
    """What a save saw of the code."""

    commit: str
    files: list[FileAnchor]
    scripts: list[str]  # that a command runs
    recipes: list[str]  # their hashes
    link: Json  # from an import to its sentences: see store/branch_view.py
    work: Json  # of the unmerged branch that it was saved on


# The class of each field's value, such as `list`.
CONTENT_FIELDS: dict[str, type] = {
    name: get_origin(hint) or hint for name, hint in get_type_hints(Content).items()
}
_SHORT_NAMES = {entry.short_name: name for name, entry in TYPES.items() if entry.short_name}


CallerKind = Literal["agent", "cli", "hook", "ui", "api"]


class Caller(NamedTuple):
    """Who is using a workspace, and what they may do."""

    kind: CallerKind
    client: str | None = None  # the coding agent's name, from the connection
    session: str | None = None
    read_only: bool = False
    team_only: bool = False  # nothing personal exists for it: see store/workspace.py
    long_lived: bool = False  # a server, which indexes in the background
    allow_slow_work: bool = True  # false in hooks, which leave long repairs to other processes
    rehearses: bool = False  # its writes only find out what needs approval: see store/writer.py
    wait: float = 15.0  # seconds to wait for a lock

    @property
    def is_a_person(self) -> bool:
        """False for an agent, which may not weaken a guard or end a memory beyond its branch."""
        return self.kind != "agent"


FreshnessState = Literal["unanchored", "fresh", "changed", "stale"]


class Freshness(NamedTuple):
    state: FreshnessState
    detail: str = ""
    branch: str | None = None  # the unmerged branch that the memory was saved on
    note: str = ""  # the part of `detail` that is worth an agent's tokens
    needs_decision: bool = False  # it was ended on a branch, and nobody can tell if that is here
    stored_hash: str = ""  # of the stored wording, if this checkout is shown another


class Check(NamedTuple):
    """What breaks a rule. Each pattern is plain text with `*`. See checks/."""

    forbid_text: tuple[str, ...] = ()
    forbid_commands: tuple[str, ...] = ()
    also_change: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, data: Any) -> "Check":
        """Leaves out what is unusable: an older clone passes on whatever it was sent."""
        lists = (data.get(name) if isinstance(data, dict) else () for name in CHECK_FIELDS)
        usable = (given[:MAX_PATTERNS] if isinstance(given, list) else () for given in lists)
        return cls(*(tuple(filter(is_pattern, patterns)) for patterns in usable))


def is_pattern(text: Any) -> bool:
    """One short line, which does not match everything."""
    if not isinstance(text, str) or len(text) > MAX_PATTERN or "\n" in text:
        return False
    return bool(text.replace("*", "").strip())


class Record(NamedTuple):
    """One memory as it stands now."""

    id: str
    content: Content
    status: Status
    pinned: bool
    visibility: Visibility
    revision: str
    created_at: str
    updated_at: str
    source: Source
    anchors: Anchors
    superseded_by: str | None = None
    # What contests it: the ids of concurrent revisions, or of rival successors.
    conflicts: tuple[str, ...] = ()
    freshness: Freshness | None = None  # set per caller, never stored
    # Supersessions and retirements that hold only with a branch's work: see store/branch_view.py.
    endings: tuple[Json, ...] = ()

    def as_stored(self) -> str:
        """As the store's tables hold it: its fields by name."""
        return json.dumps(self._asdict(), ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_stored(cls, text: str) -> "Record":
        fields = json.loads(text)
        for name in ("conflicts", "endings"):
            fields[name] = tuple(fields.get(name, ()))
        return cls(**fields)

    @property
    def type(self) -> str:
        return self.content["type"]

    @property
    def traits(self) -> MemoryType:
        return described(self.type)

    @property
    def title(self) -> str:
        content = self.content
        return content.get("title") or short_title(content.get("command") or self.summary)

    @property
    def summary(self) -> str:
        return self.content.get("summary", "")

    @property
    def check(self) -> Check | None:
        check = Check.from_json(self.content.get("check"))
        return check if any(check) and self.type == CONSTRAINT.name else None

    def texts(self, *fields: str) -> list[str]:
        """Those of these fields that it has."""
        content: Fields = self.content
        return [content[field] for field in fields if field in content]

    @property
    def files(self) -> list[str]:
        return list(self.content.get("files", ()))

    @property
    def origin(self) -> Source:
        """Who first wrote it, and where. `source` says the same of its latest text."""
        return self.source.get("created", self.source)

    @property
    def line(self) -> int:
        """Where in its source it stood, if it was imported. Otherwise 0."""
        line = self.source.get("line")
        return line if isinstance(line, int) and 0 < line < 2**31 else 0

    @property
    def hash(self) -> str:
        return content_hash(self.content)

    @property
    def uri(self) -> str:
        return URI_PREFIX + self.id

    @property
    def is_severe(self) -> bool:
        return self.content.get("severity") == "high"

    @property
    def standing(self) -> int:
        """Its claim to a place in every pack: 2 if pinned, 1 if a severe constraint, else 0."""
        if self.pinned:
            return 2
        return int(self.is_severe and self.type == CONSTRAINT.name)

    @property
    def is_automatic(self) -> bool:
        """Whether it is the summary that hooks keep for a conversation."""
        return "conversation" in self.content

    @property
    def needs_review(self) -> bool:
        """Stale by a fault of its own.

        An automatic summary tells what happened, which later changes do not make wrong. A memory
        from an unmerged branch may be right about that branch's code.
        """
        return self.is_stale and not self.is_automatic and not self.is_unmerged

    @property
    def is_unmerged(self) -> bool:
        return self.freshness is not None and self.freshness.branch is not None

    @property
    def is_stale(self) -> bool:
        return self.freshness is not None and self.freshness.state == "stale"

    def as_json(self) -> Json:
        data: Json = {
            "id": self.id,
            "uri": self.uri,
            "type": self.type,
            "title": self.title,
            "summary": self.summary,
            "files": self.files,
            **self.content,
            "status": self.status,
            "pinned": self.pinned,
            "visibility": self.visibility,
            "hash": self.hash,
            "revision": self.revision,
            "createdAt": self.created_at,
            "updatedAt": self.updated_at,
            "source": self.source,
        }
        if self.freshness:
            data["freshness"] = {"state": self.freshness.state, "detail": self.freshness.detail}
        if self.superseded_by:
            data["supersededBy"] = self.superseded_by
        if self.conflicts:
            data["conflict"] = True
        return data


def clip(text: str, length: int) -> str:
    """`text` on one line, cut at a word if it is longer than `length`."""
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    cut = line[: length - 1]
    if " " in cut[length // 2 :]:
        cut = cut.rpartition(" ")[0]
    return cut + "…"


def counted(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    if noun.endswith("y"):
        return f"{number} {noun[:-1]}ies"
    return f"{number} {noun}s"


def short_title(text: str) -> str:
    return clip(text, 80)


def parse_type(name: str, allowed: tuple[str, ...] = tuple(TYPES)) -> str:
    spelled = "_".join(name.lower().replace("-", " ").split())
    return parse_choice("type", _SHORT_NAMES.get(spelled, spelled), allowed)


def parse_choice(field: str, value: str, allowed: tuple[Choice, ...]) -> Choice:
    for choice in allowed:
        if choice == value.strip().lower():
            return choice
    raise invalid(f"`{field}` cannot be {safe_repr(value)}. Use one of: {', '.join(allowed)}.")


def source_path(source: Source) -> str | None:
    """The file of this repository that a rule or decision record was imported from."""
    is_rule = source.get("kind") == "import" and source.get("format") in ("rules", "adr", "notes")
    if not is_rule or source.get("origin"):
        return None
    return source.get("path")


def normalise(text: str) -> str:
    """`text` without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def content_hash(content: Fields) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, str):
            return " ".join(unicodedata.normalize("NFC", value).split())
        if isinstance(value, list):
            return [plain(item) for item in value]
        return value

    return digest({field: plain(value) for field, value in content.items()})


def identity(content: Fields, visibility: str) -> str:
    """The key that two saves share exactly when they are the same memory."""
    if content["type"] == COMMAND.name:
        command, folder = content["command"], content.get("folder", "")
        moved = re.fullmatch(LEADING_CD, command, re.DOTALL)
        if moved and not folder:  # `cd web && npm test` is `npm test` of the folder `web`
            command, folder = moved["command"], moved["folder"].strip("'\"")
        name = [" ".join(command.split()), folder]
    elif "conversation" in content:
        name = ["conversation", content["conversation"]]
    else:
        name = [normalise(content.get("task") or content.get("title") or content["summary"])]
    return digest([content["type"], name, visibility, sorted(content["scopes"])])[:32]


def as_text(value: Any) -> str:
    """A field's value, for a person."""
    if isinstance(value, dict):
        return "; ".join(f"{name} {as_text(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "(none)" if value is None else str(value)


def main_texts(content: Fields) -> list[str]:
    return list(dict.fromkeys(content[field] for field in MAIN_FIELDS if content.get(field)))


def without_empty(content: Fields) -> Json:
    return {field: value for field, value in content.items() if value not in ([], {})}
