"""What a command's output says about its exit status. The output itself is never kept."""

import re

from pm_memory.base.text import without_colour

_READ = 20_000  # characters, from each end
# How test runners and workspace tools say that they found nothing to do.
_NOTHING_RAN = (
    r"\bno (?:tests?|specs?|examples|test (?:files|suites|cases|targets))\b"
    r"|\bno (?:projects?|packages?|workspaces?|tasks?) (?:were |was )?"
    r"(?:matched|found|run|executed)"
    r"|none of the selected packages|no test (?:is available|matches)"
    r"|(?<![\w.])0 (?:tests?|specs?|examples|passing|passed|runs|pass)\b|collected 0 items"
    r"|tests (?:run|executed): 0\b|^\W*tests:? +0\b|tests are skipped|:test (?:no-source|skipped)"
    r"|^\W*\d+ (?:skipped|deselected)(?:, \d+ (?:skipped|deselected|warnings?))* in "
    r"|^\W*tests:? +\d+ skipped(?:, \d+ total| \(\d+\))|nothing to be done for .(?:test|check)"
)
# One part of a run may have no tests while another has.
_SOMETHING_RAN = (
    r"(?<![\w.])[1-9]\d* (?:passed|passing|pass|examples|specs|runs)\b|(?:ran|running|executed) "
    r"[1-9]\d* tests?|tests run: [1-9]|passed: +[1-9]|^\W*pass [1-9]|ok \([1-9]\d* tests?"
    r"|^ok\s(?!.*no tests to run)|^--- pass"
)
# The shell could not change the folder or read a file, so the command never started.
_NOT_STARTED = (
    r"^(?:\S*sh|\(eval\))(?::| *\[).*\b(?:cd|source|activate)\b|^(?:cd|source|set-location) ?:"
)


def tested_nothing(output: str) -> bool:
    text = _readable(output)
    return _has(_NOTHING_RAN, text) and not _has(_SOMETHING_RAN, text)


def never_started(output: str) -> bool:
    first_lines = "\n".join(_readable(output).splitlines()[:3])
    return _has(_NOT_STARTED, first_lines)


def _readable(output: str) -> str:
    if len(output) > 2 * _READ:
        output = f"{output[:_READ]}\n{output[-_READ:]}"
    # Node starts its totals with a sign that counts as a letter.
    return without_colour(output).lower().replace("ℹ", "#")


def _has(pattern: str, text: str) -> bool:
    return bool(text) and re.search(pattern, text, re.MULTILINE) is not None
