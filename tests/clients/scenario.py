"""One conversation that needs every hook. Real clients have it, and their payloads replay it."""

from pm_memory.base import config
from tests.support import call, commit, decide, listed, run_in

REQUEST = "Make the refund webhook retry with exponential backoff"
RULE = "From now on, always write changelog entries in the past tense."
PROMPT = f"{REQUEST}. {RULE}"
LAST_WORDS = "I added the ledger module. Remaining: the backoff itself."

FOR_PROMPT = "The gateway bans whoever exceeds five attempts"
FOR_READ = "Auditors refuse rounding per line"
FOR_EDIT = "Entries are appended and never changed"
FOR_DENY = "The build writes these files"
FOR_ASK = "Lawyers review each wording"


def prepare(ws):
    """Without the start pack, which would bring everything at once."""
    makefile = "test:\n\t@echo 3 passed\nlint:\n\t@echo bad; exit 3\n"
    commit(ws.project.root, {"billing/tax.py": "RATE = 19\n", "Makefile": makefile})
    config.set_personal(ws.project, "hooks.session_start", False)
    decide(ws, "Refund webhook retries use exponential backoff", FOR_PROMPT)
    decide(ws, "Tax is rounded once", FOR_READ, appliesToFiles="billing/tax.py")
    decide(ws, "The ledger only grows", FOR_EDIT, appliesToFiles="ledger.py")
    for mode, path, why in (("deny", "generated.py", FOR_DENY), ("ask", "terms.txt", FOR_ASK)):
        saved = call(ws, "save_constraint", title=f"Leave {path}", summary=why, appliesTo=path)
        run_in(ws, "edit", saved.data["id"], "--guard", mode)


def turns(agent):
    return [
        agent.read("billing/tax.py"),
        agent.create("ledger.py", "entries = []"),
        agent.create("generated.py", "x = 1"),
        agent.create("terms.txt", "None."),
        agent.shell("make test"),
        agent.shell("make lint"),
        LAST_WORDS,
    ]


def assert_captured(ws, client):
    memories = listed(ws)
    commands = [each.command for each in memories if each.type == "verified_command"]
    assert commands == ([] if client == "codex" else ["make test"])
    [summary] = [each for each in memories if each.type == "task_summary"]
    assert summary.title.startswith(REQUEST)
    assert "ledger.py" in summary.files
    assert "the backoff itself" in str(summary)
    assert [candidate["text"] for candidate in run_in(ws, "inbox")["results"]] == [RULE]
