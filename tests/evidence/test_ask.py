"""`ask` cites what answers a question, and never supports a claim that its evidence does not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import claims as benchmark
from pm_memory.text.claims import clauses, compare
from tests.support import call, commit, decide, git, pm_json, refused, write

WINDOW = "Customers can request a refund within 30 days. The finance team approves each refund."


def verdict(ws, claim):
    return call(ws, "ask", question=claim, claims=[claim]).data["claims"][0]["verdict"]


def compared(evidence, claim):
    [part] = clauses(claim)
    found = clauses(evidence)
    return {compare(part, each, [], lambda *_: False).verdict for each in found}


def test_it_cites_sentences_of_memories_and_documents(ws, repo):
    id = decide(ws, "Refund window", WINDOW)
    commit(repo, {"docs/pay.md": "# Refunds\n\nWe use Stripe. A refund window is in days.\n"})
    answer = pm_json("ask", "refund window")
    assert not answer["abstained"]
    cited = {each["text"]: each["uri"] for each in answer["evidence"]}
    assert cited["Customers can request a refund within 30 days."] == f"pm://memory/{id}"
    assert cited["A refund window is in days."].startswith("pm://doc/docs/pay.md#L")
    assert "We use Stripe." not in cited


def test_it_abstains_when_nothing_answers(ws):
    decide(ws, "Refund window", WINDOW)
    answer = call(ws, "ask", question="how do I bake banana bread?").data
    assert answer == {"abstained": True, "evidence": [], "claims": []}


@pytest.mark.parametrize(
    ("evidence", "claim"),
    [
        ("Workers time out after 30 seconds.", "Workers time out after 300 seconds."),
        ("We run 3 workers and 5 queues.", "We run 5 workers."),
        ("The minimum is Python 3.11.", "The minimum is Python 3.1."),
        ("Jobs run on Dramatiq.", "Jobs run on Celery."),
        ("Call get_user first.", "Call get_users first."),
        ("Deploys don't restart the cache.", "Deploys restart the cache."),
        ("Deploys restart the cache.", "Deploys never restart the cache."),
        ("Never log tokens, passwords or emails.", "Log emails."),
        ("Use pnpm, not npm.", "Use npm, not pnpm."),
        ("We considered Kafka for events.", "We use Kafka for events."),
        ("We migrated from MySQL to Postgres.", "We migrated from Postgres to MySQL."),
        ("The Gateway calls Billing.", "Billing calls the Gateway."),
        ("We chose Vite over Webpack for builds.", "Builds use Webpack."),
        ("Data stays in the EU.", "Data stays in the US."),
        ("Dates are stored in UTC and shown in local time.", "Dates are shown in UTC."),
        ("Reviewers may squash commits.", "Reviewers must squash commits."),
        ("Wir nutzen niemals Celery.", "Wir nutzen Celery."),
        ("部署之前不要备份数据", "部署之前要备份数据"),
    ],
)
def test_a_changed_number_name_negation_or_role_is_not_supported(evidence, claim):
    assert "supported" in compared(evidence, evidence)
    assert "supported" not in compared(evidence, claim)


@pytest.mark.slow
@settings(max_examples=100)
@given(st.text(max_size=80), st.text(max_size=80))
def test_any_text_can_be_compared(evidence, claim):
    for part in clauses(claim):
        for clause in clauses(evidence):
            assert 0 <= compare(part, clause, [], lambda *_: False).share <= 1


def test_stale_evidence_supports_nothing(ws, repo):
    commit(repo, {"pay.py": "REFUND_WINDOW = 30\n"})
    decide(ws, "Refunds", "REFUND_WINDOW is 30 days.", appliesToFiles="pay.py")
    assert verdict(ws, "REFUND_WINDOW is 30 days.") == "supported"
    write(repo, {"pay.py": "REFUND_WINDOW = 90\n"})
    assert verdict(ws, "REFUND_WINDOW is 30 days.") == "not_found"


def test_a_superseded_decision_supports_nothing(ws):
    old = decide(ws, "Queue", "Background jobs run on Celery.")
    decide(ws, "New queue", "Background jobs run on Dramatiq.", supersedes=old)
    assert verdict(ws, "Background jobs run on Celery.") == "contradicted"


def test_a_todo_is_no_evidence_that_it_is_done(ws):
    call(ws, "save_note", type="todo", summary="Encrypt the nightly backups.")
    assert verdict(ws, "The nightly backups are encrypted.") == "not_found"


def test_too_many_claims_are_refused(ws):
    with refused("TOO_LARGE"):
        call(ws, "ask", question="refunds", claims=["Refunds are slow."] * 21)


def test_most_paraphrases_and_few_false_claims_are_supported(tmp_path):
    found = benchmark.verdicts("shop", tmp_path)
    true = [verdict == "supported" for _, label, verdict in found if label == "+"]
    false = [verdict == "supported" for _, label, verdict in found if label != "+"]
    assert sum(true) >= 0.7 * len(true)
    assert sum(false) <= 0.05 * len(false)


def test_the_title_of_a_failed_attempt_supports_nothing(ws):
    note = {"title": "Use Kafka for events", "summary": "Kafka dropped messages."}
    call(ws, "save_note", type="failed_attempt", **note)
    assert verdict(ws, "We use Kafka for events") != "supported"
    assert verdict(ws, "Kafka dropped messages") == "supported"


def test_what_holds_only_for_some_does_not_support_all():
    evidence = "Refunds are allowed for EU customers only."
    assert compared(evidence, "Refunds are allowed for all customers") == {"not_found"}
    assert compared(evidence, "Refunds are allowed for EU customers") == {"supported"}


def test_an_unmerged_branchs_memory_supports_nothing_elsewhere(ws, repo):
    commit(repo, {".gitignore": ".memory/\n"})
    git(repo, "switch", "-qc", "spike")
    commit(repo, {"duck.py": "import duckdb\n"})
    decide(ws, "Storage", "Orders are kept in DuckDB.")
    assert verdict(ws, "Orders are kept in DuckDB") == "supported"
    git(repo, "switch", "-q", "main")
    assert verdict(ws, "Orders are kept in DuckDB") == "not_found"


def test_private_evidence_is_marked(ws):
    decide(ws, "Refund window", WINDOW, visibility="private")
    assert "30 days. [private]" in call(ws, "ask", question="refund window").text
