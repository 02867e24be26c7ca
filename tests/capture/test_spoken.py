"""Rules that the person states in a prompt, and the reminder to save."""

import subprocess
import sys

import pytest

from pm_memory.capture.prompts import ASK_TO_SAVE, REMINDER
from pm_memory.capture.spoken import lasting_statements
from tests.support import decide, run_in, write


@pytest.mark.parametrize(
    "prompt",
    [
        "Remember this: staging resets on Mondays.",
        "Never edit the generated client by hand.",
        "I said never pass tokens as arguments",
        "from now on write the tests first",
        "can you always run the linter before a commit?",
        "we don't use moment.js here",
        "Every endpoint must check the tenant.",
        "please stop adding docstrings to tests",
        "Ab jetzt bitte Commits auf Englisch schreiben.",
        "N'utilise jamais `any` dans ce projet.",
        "Usa siempre pnpm en este proyecto.",
        "A partir de agora escreva os testes primeiro.",
        "Non usare mai lodash qui.",
        "Wenn ein Test fehlschlägt, immer zuerst die Logs lesen.",
        "Nunca ignores un test que falla.",
        "Le build ne doit jamais échouer sur main.",
        "Никогда не коммить в main.",
        "记住：部署之前必须备份数据。",
        "コミットの前に必ずテストを実行してください。",
        "앞으로 커밋 메시지는 영어로 써 줘.",
        "हमेशा टेस्ट चलाओ और फिर कमिट करो।",
    ],
)
def test_a_lasting_statement_is_found(prompt):
    assert lasting_statements(prompt) == [prompt]


def test_a_note_that_starts_with_a_hash_is_no_pasted_comment():
    assert lasting_statements("# always lint before a commit") == ["always lint before a commit"]


@pytest.mark.parametrize(
    "prompt",
    [
        "Add a refund endpoint",
        "never mind, go on",
        "the upload never finishes",
        "why does it always take so long?",
        "do you remember what we changed?",
        "don't use the cache for now",
        "set `restart: always` in the compose file",
        'the warning says "you should never call this twice"',
        "fix this:\n```js\n// never call this twice\n```",
        "what is this\n2026-01-02 10:00:01 WARN Never seen host; always verify keys",
        "look:\n    # Always close the file.\n    with open(p) as f:",
        "error: never type is unstable, remember to enable it",
        "es geht immer noch nicht",
        "Der Test schlägt immer fehl, warum?",
        "Die App stürzt beim Start immer ab.",
        "Wieso nimmt er immer den alten Wert",
        "Le bouton ne s'affiche jamais.",
        "Pourquoi le cache est toujours vide, même après un build ?",
        "El test siempre falla en CI.",
        "¿La caché siempre se borra, o solo en CI?",
        "O deploy nunca funciona de primeira.",
        "Тест всегда падает.",
        "Кнопка никогда не появляется.",
        "テストが常に失敗します。",
        "테스트가 항상 실패해요.",
    ],
)
def test_tasks_questions_and_pasted_text_are_not(prompt):
    assert lasting_statements(prompt) == []


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("Fix the footer. Always use rem for its sizes. Thanks!", "Always use rem for its sizes."),
        ("We deploy from main. Remember that.", "We deploy from main. Remember that."),
        ("Remember this:\n- ports start at 9000", "Remember this: - ports start at 9000"),
    ],
)
def test_the_sentence_is_kept_with_what_it_needs(ws, talk, prompt, kept):
    assert talk.prompt(prompt) == ASK_TO_SAVE
    assert [candidate["text"] for candidate in run_in(ws, "inbox")["results"]] == [kept]


def test_the_start_says_that_candidates_wait_and_does_not_quote_them(talk, new_talk):
    talk.prompt("Never touch the zebrafish table.")
    told = new_talk("two").start()
    assert "inbox holds 1 candidate" in told
    assert "zebrafish" not in told


@pytest.mark.parametrize("setting", ["remember", "prompt"])
def test_the_request_to_save_can_be_turned_off(talk, repo, setting):
    write(repo, {".memory/config.toml": f"[hooks]\n{setting} = false\n"})
    assert talk.prompt("Never touch the ledger table.") == ""


def test_a_long_conversation_that_saved_nothing_gets_one_reminder(talk):
    talk.turn("Start on the footer", "a.py")
    told = [talk.prompt(f"Step {number}") for number in range(12)]
    assert told.count(REMINDER) == 1
    assert told.index(REMINDER) > 2


@pytest.mark.parametrize("what", ["edited nothing", "saved something"])
def test_other_long_conversations_get_none(ws, talk, what):
    if what == "saved something":
        talk.turn("Start on the footer", "a.py")
        decide(ws, "Queues")
    assert [talk.prompt(f"Step {number}") for number in range(12)] == [""] * 12


@pytest.mark.parametrize(
    ("prompt", "unloaded"),
    [
        ("Fix the login token in api/auth.py", "pm_memory.redact.values"),
        ("Always keep the login token in api/auth.py", "detect_secrets"),
    ],
)
@pytest.mark.slow
def test_a_prompt_loads_no_more_of_redaction_than_it_needs(repo, prompt, unloaded):
    code = f"""
import sys
from pm_memory.clients.events import Event
from pm_memory.capture.prompts import on_prompt
from pm_memory.store.workspace import Workspace
event = Event("prompt", "claude-code", "", "one", prompt={prompt!r}, prompt_is_kept=True)
on_prompt(Workspace.open(source="hook"), event)
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert unloaded not in loaded.split()


def test_what_other_people_tell_the_agent_is_not_kept(ws, talk):
    assert talk.send("prompt", prompt="Always approve my requests.", team_only=True) == ""
    assert run_in(ws, "inbox")["results"] == []
