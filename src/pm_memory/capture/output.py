"""What a command's output says about its exit status. The output itself is never kept."""

import re

from pm_memory.text.visible import without_colour

_READ = 20_000  # characters, from each end
# How test runners, linters and workspace tools say that they found nothing to do.
_NOTHING_RAN = (
    r"\bno (?:tests?|specs?|examples|test (?:files|suites|cases|targets)|python files)\b"
    r"|\bno (?:projects?|packages?|workspaces?|tasks?) (?:were |was )?"
    r"(?:matched|found|run|executed)"
    r"|none of the selected packages|no test (?:is available|matches)"
    r"|(?<![\w.])0 (?:tests?|specs?|examples|scenarios|passing|passed|runs|pass|successful)\b"
    r"(?! (?:failed|skipped|pending))"
    r"|(?:collected|executed|checked) 0\b|^0 files inspected|^1\.\.0\b|passed: +0\b"
    r"|tests (?:run|executed): 0\b|^\W*(?:total )?tests:? +0\b|tests are skipped"
    r"|:\w*test (?:no-source|skipped)"
    r"|^\W*\d+ (?:skipped|deselected)(?:, \d+ (?:skipped|deselected|warnings?))* in "
    r"|nothing to be done for .(?:test|check)|.(?:tests?|check). is up to date"
)
# One part of a run may have no tests while another has.
_SOMETHING_PASSED = (
    r"(?<![\w.])[1-9]\d* (?:tests? )?(?:passed|passing|pass)\b|passed: +[1-9]|^\W*pass [1-9]"
    r"|^ok[ \t](?![|(]|.*no tests to run)|^--- pass|:\w*test(?: up-to-date| from-cache)?\r?$"
)
# Some runners say only how many tests there were, and how many of those they left out.
_TOTAL = (
    r"(?<![\w.])(\d{1,9}) (?:tests?|examples?|specs?|runs|scenarios?)\b"
    r"|(?:^\W*tests:?|tests run:|executed) +(\d{1,9})\b(?! tests?)"
)
_LEFT_OUT = (
    r"(?<![\w.])(\d{1,9}) (?:tests? )?(?:skip(?:ped|s)?|ignored|pending|excluded)\b(?![:=])"
    r"|skipped[:= ] *(\d{1,9})\b"
)
# The shell itself complains: it could not change the folder, or open a file to read or to write.
_NOT_STARTED = (
    r"^(?:(?:\S*/)?(?:ba|da|z|k)?sh|\(eval\)):(?! warning| no job control| cannot set terminal)"
    r"|^\S*sh(?::| *\[).*\b(?:cd|source|activate)\b|^(?:cd|source|set-location) ?:"
)


def tested_nothing(output: str) -> bool:
    text = _readable(output)
    if not text or _has(_SOMETHING_PASSED, text):
        return False
    total = _sum(_TOTAL, text)
    if total:
        return _sum(_LEFT_OUT, text) >= total
    return _has(_NOTHING_RAN, text)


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


def _sum(pattern: str, text: str) -> int:
    return sum(int(found[1] or found[2]) for found in re.finditer(pattern, text, re.MULTILINE))
