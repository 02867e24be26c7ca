"""Reading Makefiles and justfiles."""

import pytest

from pm_memory.text import recipes


def targets(text):
    return {recipe.name: recipe for recipe in recipes.of_makefile(text)}


@pytest.mark.parametrize(
    "needs", ["$(SRC:.c=.o)", "${SRC:%.c=%.o} lint", "$(addprefix out/,$(SRC:a=b))"]
)
def test_a_substitution_among_the_prerequisites_keeps_the_target(needs):
    assert targets(f"build: {needs}\n\tcc -o app\n")["build"].steps == ["cc -o app"]


@pytest.mark.parametrize(
    "line", ["build: CFLAGS = -g", "OBJ = $(SRC:.c=.o)", "A := b:c", "$(SRC:.c=.o): x.h"]
)
def test_variables_are_no_targets(line):
    assert not targets(f"{line}\n")


def test_a_recipe_goes_on_past_conditions_and_continued_lines():
    text = "test:\nifdef CI\n\t@pytest \\\n\t  -q\nendif\n\n\truff check\nlint:\n\truff\n"
    found = targets(text)
    assert found["test"].steps == ["pytest -q", "ruff check"]
    assert found["lint"].line == 8
