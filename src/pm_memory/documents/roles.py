"""Documents that tell of the past or are only test data. They match many tasks, and help few."""

import re
from typing import Literal

# A plan is finished unless someone has touched it lately, which only git can tell.
Role = Literal["guide", "changelog", "fixture", "finished", "plan"]

_BY_PATH: dict[Role, str] = {
    "changelog": r"""/(?:change[-_]?logs?|changes|history|news|releases|release[-_]?notes
        |whats[-_]?new)(?:[-_.][\w.-]*)?\.\w+$
        | /(?:change[-_]?logs?(?:\.d)?|\.changes(?:et)?|releases|release[-_]?notes
        |news(?:fragments|\.d)?)/(?!readme)""",
    "fixture": r"""/_*(?:fixtures?|test[-_]?(?:data|fixtures|files|cases)|snapshots|golden)_*/
        | /_*tests?_*/.+/(?!readme|contributing)[^/]+$ | /(?:src|resources)/.*\.txt$""",
    "finished": r"/_?(?:archived?|completed?|done|finished)[/-]",
    # Outside a tool's hidden folder, `tasks/` and `specs/` are as likely to be living documents.
    "plan": r"""/(?:(?:exec-)?plans|planning|epics|sprints|milestones)/ | [/_-]plan\.\w+$
        | /\.[^/]+/(?:tasks|specs|stories)/ | /specs/\d""",
}
_PATTERNS = {role: re.compile(path, re.IGNORECASE | re.VERBOSE) for role, path in _BY_PATH.items()}
_DONE = re.compile(
    r"^[^\w\n]{0,6}(?:status|state)\W{1,40}(?:done|completed?|finished|shipped|closed)\b",
    re.IGNORECASE | re.MULTILINE,
)
_BOX = re.compile(r"^\s*[-*+] \[([ xX])\]", re.MULTILINE)
_STATUS_LINES = 30
_MIN_BOXES = 3


def by_path(path: str) -> Role:
    for role, pattern in _PATTERNS.items():
        if pattern.search(f"/{path}"):
            return role
    return "guide"


def says_it_is_finished(lines: list[str]) -> bool:
    """Whether its status is "done", or it is mostly a checklist with every box ticked."""
    if _DONE.search("\n".join(lines[:_STATUS_LINES])):
        return True
    boxes = _BOX.findall("\n".join(lines))
    is_checklist = len(boxes) >= max(_MIN_BOXES, sum(map(bool, lines)) / 5)
    return is_checklist and " " not in boxes
