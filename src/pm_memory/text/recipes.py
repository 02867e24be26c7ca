"""The targets of a Makefile and the recipes of a justfile, read as text and never run."""

import re
from itertools import takewhile
from typing import NamedTuple

_MAKE_RULE = re.compile(r" {0,3}([^\s:#=][^:#=]*?) ?::?(?![:=])(.*)")
_MAKE_DEFINE = re.compile(r"^define\b.*?(?:^endef\b|\Z)", re.M | re.S)
_MAKE_CONDITION = re.compile(r"(?:ifn?eq|ifn?def|else|endif)\b")
_MAKE_REFERENCE = re.compile(r"\$\([^()]*\)|\$\{[^{}]*\}")
_JUST_RECIPE = re.compile(r"""@?([A-Za-z_][\w-]*)((?:\s(?:"[^"]*"|'[^']*'|[^:"'])*)?):(?!=)(.*)""")
_JUST_DOC = re.compile(r"""\bdoc[(:]\s*["'](.*?)["']""")
_JUST_PRIVATE = re.compile(r"[\[, ]private[\], ]")


class Recipe(NamedTuple):
    name: str
    line: int
    needs: str  # its prerequisites, as written
    steps: list[str]
    about: str  # its comment
    parameters: str = ""  # in a justfile
    is_phony: bool = False  # in a Makefile: it is declared not to be a file
    is_private: bool = False  # in a justfile: it is left out of `just --list`


def of_makefile(text: str) -> list[Recipe]:
    """One for each target of each rule, so a target with several rules comes several times."""
    lines = _joined_lines(_MAKE_DEFINE.sub(lambda found: "\n" * found[0].count("\n"), text))
    recipes = []
    for index, line in enumerate(lines):
        rule = _MAKE_RULE.match(line)
        if not rule:
            continue
        targets = rule[1]
        rest, _, comment = rule[2].partition("#")
        needs, _, inline_step = rest.partition(";")
        is_call = "$(" in _without_references(targets)
        sets_variable = "=" in _without_references(needs) or targets.startswith("export ")
        if is_call or sets_variable:
            continue
        steps = _steps(lines, index)
        if inline_step.strip():
            steps.insert(0, inline_step.strip())
        about = comment.strip("# ") or _comment_above(lines, index)
        for name in _without_references(targets).split():
            recipes.append(Recipe(name, index + 1, needs.strip(), steps, about))
    phony = {name for recipe in recipes if recipe.name == ".PHONY" for name in recipe.needs.split()}
    return [recipe._replace(is_phony=recipe.name in phony) for recipe in recipes]


def of_justfile(text: str) -> list[Recipe]:
    lines = _joined_lines(text)
    recipes = []
    for index, line in enumerate(lines):
        header = _JUST_RECIPE.match(line)
        if not header:
            continue
        above = (lines[number] for number in reversed(range(index)))
        attributes = list(takewhile(lambda line: line.startswith("["), above))
        documented = _JUST_DOC.search(" ".join(attributes))
        about = documented[1] if documented else _comment_above(lines, index - len(attributes))
        name, parameters, needs = header[1], header[2].strip(), header[3].partition("#")[0].strip()
        is_private = name.startswith("_") or any(map(_JUST_PRIVATE.search, attributes))
        recipe = Recipe(name, index + 1, needs, _steps(lines, index), about, parameters)
        recipes.append(recipe._replace(is_private=is_private))
    return recipes


def _without_references(text: str) -> str:
    """With `$` in place of each `$(…)`, whose `=` and `:` are not the rule's own."""
    for _ in range(10):  # they nest
        text = _MAKE_REFERENCE.sub("$", text)
    return text


def _joined_lines(text: str) -> list[str]:
    """Each line with its continuations. Those become empty lines, which keeps the numbering."""
    lines = [line.rstrip() for line in text.split("\n")]
    groups: list[list[str]] = [[] for _ in lines]
    start = 0
    for at, line in enumerate(lines):
        part = line.removesuffix("\\").rstrip()
        groups[start].append(part if at == start else part.strip())
        if not line.endswith("\\"):
            start = at + 1
    return [" ".join(group) for group in groups]


def _steps(lines: list[str], index: int) -> list[str]:
    """The indented lines below a rule. Blank lines, comments and conditions do not end them."""
    steps = []
    for number in range(index + 1, len(lines)):
        line = lines[number]
        step = line.strip().lstrip("@-+").strip()
        if not step or step.startswith("#") or _MAKE_CONDITION.match(line):
            continue
        if not line[0].isspace():
            break
        steps.append(step)
    return steps


def _comment_above(lines: list[str], index: int) -> str:
    comment: list[str] = []
    for number in reversed(range(index)):
        line = lines[number]
        if line.startswith(".PHONY"):
            continue
        if not line.startswith("#") or line.startswith("#!"):
            break
        comment.insert(0, line.strip("#-= \t"))
    return " ".join(filter(None, comment))
