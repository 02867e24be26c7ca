import os
import random

import pytest

from pm_memory.text import shell
from tests.support import write


def programs_run(line):
    return [layer for command in shell.commands(line) for layer in command.layers]


def runs(line, *words):
    return any(found[: len(words)] == list(words) for found in programs_run(line))


@pytest.mark.parametrize(
    "line",
    [
        "npm install",
        "cd web && npm install left-pad",
        "CI=1 npm install",
        "PM=npm; $PM install",
        'export CMD="npm install" && ${CMD}',
        "sudo -u ci env A=1 timeout -k 5 60 /usr/bin/npm install",
        "rtk npm install",
        "bash -lc 'cd web; npm install'",
        'eval "npm install"',
        "(npm install) > log 2>&1",
        'echo "$(npm install)"',
        "echo `npm install`",
        "if true; then npm install; fi",
        "ls | xargs -n 1 npm install",
        "find . -name package.json -execdir npm install \\;",
        "bash <<EOF\nnpm install\nEOF",
        "cat <<EOF\nit's data\nEOF\nnpm install",
        "npm \\\n  install",
        "'npm' \"install\"",
        "docker compose exec web npm install",
    ],
)
def test_a_command_is_seen_however_it_is_started(line):
    assert runs(line, "npm", "install")


@pytest.mark.parametrize(
    "line",
    [
        "echo npm install",
        "echo 'a; npm install'",
        "echo '$(npm install)'",
        'grep -rn "npm install" .',
        "sudo grep npm install",
        "command -v npm install",
        "ls # then; npm install",
        "cat > notes.md <<'EOF'\nnpm install\nEOF",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever) run\nnpm install\nEOF\n)\"",
    ],
)
def test_a_command_that_is_only_mentioned_is_not_run(line):
    assert not runs(line, "npm", "install")


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("cat > gen/new.ts <<'END'\na > b\nEND", ["gen/new.ts"]),
        ("cd gen && sed -i 's/a/b/' api.ts 2>/dev/null", ["gen/api.ts"]),
        ("(cd gen; ls) && echo x | sudo tee -a 'a b.txt'", ["a b.txt"]),
        ("cp app.py gen", ["gen/app.py"]),
        ("git mv app.py main.py", ["main.py", "app.py"]),
        ("rm -f gen/*.ts", ["gen/api.ts"]),
        ("sed -n 1p app.py 2>&1; echo 'a > b'", []),
    ],
)
def test_the_files_that_a_line_writes(tmp_path, line, written):
    write(tmp_path, {"gen/api.ts": "1", "app.py": "1"})
    found = shell.files_written(line, str(tmp_path))
    assert [os.path.relpath(path, tmp_path) for path in found] == written


def test_any_text_can_be_read(tmp_path):
    parts = [*"'\"`$(){}<>|&;#\\\n =*\0", "<<", "eval ", "bash -c ", "cd ", "cat ", "cp ", "A"]
    chance = random.Random(1)
    lines = ["".join(chance.choices(parts, k=20)) for _ in range(3000)]
    for line in [*lines, "$(" * 5000, "eval " * 5000, "sudo " * 5000, "A=$A$A;" * 5000]:
        assert all(programs_run(line))
        found = shell.files_written(line, str(tmp_path)) + shell.files_read(line, str(tmp_path))
        assert all(map(os.path.isabs, found))
