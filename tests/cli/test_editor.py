"""`pm edit` in an editor never overwrites what changed while the editor was open."""

import pytest

from pm_memory.cli import memories as editor
from tests.support import PM, decide, refused

pytestmark = pytest.mark.slow


@pytest.fixture
def edit(ws, monkeypatch, tmp_path):
    """Opens a memory in an editor that is a shell script. `$1` is the file."""
    monkeypatch.setattr(editor, "interactive", lambda: True)

    def run(id, script):
        (tmp_path / "editor.sh").write_text(script)
        monkeypatch.setenv("VISUAL", f"sh {tmp_path / 'editor.sh'}")
        return editor.edit_in_editor(ws, ws.require(id))

    return run


def test_typing_nothing_keeps_a_change_made_meanwhile(ws, edit):
    id = decide(ws, "Queue", "Celery.")
    assert edit(id, f"{PM} edit {id} --summary Dramatiq.").outcome == "unchanged"
    assert ws.require(id).summary == "Dramatiq."


def test_a_clash_is_refused_and_the_typed_text_is_given_back(ws, edit, capsys):
    id = decide(ws, "Queue", "Celery.")
    with refused("MEMORY_PREDECESSOR_HASH_MISMATCH"):
        edit(id, f"{PM} edit {id} --summary Dramatiq.; echo Huey. > $1")
    assert ws.require(id).summary == "Dramatiq."
    assert "Huey." in capsys.readouterr().err


def test_a_change_to_another_field_is_no_clash(ws, edit):
    id = decide(ws, "Queue", "Celery.")
    record = edit(id, f"{PM} edit {id} --title Jobs; echo Huey. > $1").record
    assert (record.title, record.summary) == ("Jobs", "Huey.")
