"""Which files a shell line reads."""

import pytest

from pm_memory.text.shell import files_read


@pytest.mark.parametrize(
    "line",
    [
        "bash -lc 'cat app.py'",
        """/bin/zsh -l -c "sed -n '1,40p' app.py" """,
        """sh -c 'ls && head "app.py"'""",
    ],
)
def test_a_file_read_inside_another_shell_counts(repo, line):
    assert files_read(line, str(repo)) == [str(repo / "app.py")]


@pytest.mark.parametrize("line", ["echo 'cat app.py'", "bash -c 'echo cat app.py'"])
def test_a_quoted_command_that_is_not_run_reads_nothing(repo, line):
    assert files_read(line, str(repo)) == []
