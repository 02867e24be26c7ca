import json
import random

import pytest

from pm_memory.memories import render, save
from pm_memory.memories.draft import Draft, prepare
from pm_memory.store.writer import Cleaner, writing
from tests.facts.helpers import add, operations, recalled, superseding
from tests.made_up_secrets import ALNUM, chars, private_key
from tests.support import call, decide, files_holding, pm, refused, run_in

OLD, NEW = "Staging runs Postgres 15", "Staging runs Postgres 16"


def remember(ws, **arguments):
    return call(ws, "remember", **{"text": NEW, "scopes": ["infra"], **arguments}).data


def test_without_a_decision_nothing_is_written_and_candidates_come_from_the_scopes(ws):
    assert remember(ws) == {"outcome": "candidates", "candidates": []}
    old = add(ws, OLD)
    add(ws, "Staging runs Postgres 9", "legacy")
    [candidate] = remember(ws)["candidates"]
    assert (candidate["uri"], candidate["hash"]) == (old["uri"], old["hash"])
    assert operations(ws) == 2


@pytest.mark.parametrize("decision", [None, "add"])
def test_an_exact_duplicate_is_existing(ws, decision):
    old = add(ws, OLD)
    reply = remember(ws, text=f" {OLD}\n", scopes=["INFRA"], decision=decision)
    assert (reply["outcome"], reply["memory"]["id"], operations(ws)) == ("existing", old["id"], 1)


def test_a_superseded_fact_leaves_recall_and_stays_in_the_history(ws):
    old = add(ws, OLD)
    reply = remember(ws, **superseding(old, NEW))
    assert (reply["outcome"], reply["memory"]["type"]) == ("superseded", "fact")
    assert recalled(ws, "postgres") == [NEW]
    [kept] = call(ws, "get_memory", ids=[old["uri"]]).data["results"]
    assert (kept["status"], kept["supersededBy"]) == ("superseded", reply["memory"]["id"])
    with refused("MEMORY_SUPERSEDE_CONFLICT"):
        remember(ws, **superseding(old, "Staging runs Postgres 17"))


def test_a_fact_that_was_edited_since_it_was_read_cannot_be_superseded(ws):
    old = add(ws, OLD)
    call(ws, "update_memory", id=old["id"], action="edit", summary=f"{OLD}.4")
    with refused("MEMORY_PREDECESSOR_HASH_MISMATCH"):
        remember(ws, **superseding(old, NEW))
    assert recalled(ws, "postgres") == [f"{OLD}.4"]


def test_a_bad_proposal_gets_its_code_and_writes_nothing(ws):
    old, decision = add(ws, OLD), decide(ws, "Use Postgres")
    for code, change in [
        ("MEMORY_SCOPES_REQUIRED", {"scopes": None}),
        ("MEMORY_SCOPES_REQUIRED", {"scopes": []}),
        ("FIELD_REQUIRED", {"text": " "}),
        ("FIELD_REQUIRED", {"predecessorHash": None}),
        ("FIELD_REQUIRED", {"predecessorUri": None}),
        ("INVALID_ARGUMENT", {"decision": "add"}),
        ("INVALID_ARGUMENT", {"decision": "merge"}),
        ("INVALID_ARGUMENT", {"scopes": ["elsewhere"]}),
        ("INVALID_ARGUMENT", {"predecessorUri": decision}),
        ("INVALID_ARGUMENT", {"receipt": {"hashes": "x"}}),
        ("INVALID_ARGUMENT", {"requestId": "x" * 257}),
        ("NOT_FOUND", {"predecessorUri": "pm://memory/../../x"}),
        ("MEMORY_FENCED_DERIVED", {"derivedFrom": ["ticket 7", old["uri"]]}),
        ("MEMORY_FENCED_DERIVED", {"source": "from PM://doc/README.md"}),
        ("SECRET_BLOCKED", {"text": "\n".join(private_key(random.Random(4)))}),
    ]:
        with refused(code):
            remember(ws, **{**superseding(old, NEW), **change})
    assert operations(ws) == 2


@pytest.mark.parametrize(
    "scopes", [[""], ["a b"], ["*"], ["../x"], ["/etc"], ["a'--"], ["x" * 65], list("abcdefghi")]
)
def test_a_bad_scope_is_refused_on_both_sides(ws, scopes):
    with refused("INVALID_ARGUMENT"):
        add(ws, OLD, *scopes)
    with refused("INVALID_ARGUMENT"):
        recalled(ws, OLD, *scopes)
    assert operations(ws) == 0


def test_the_limit_is_in_bytes_and_points_at_capture(ws):
    assert add(ws, "é" * 2048)["summary"] == "é" * 2048
    with refused("MEMORY_TEXT_TOO_LARGE") as error:
        add(ws, "é" * 2048 + "a")
    assert "`capture`" in str(error.value)


def test_recalled_text_cannot_be_stored_again_under_its_receipt(ws):
    add(ws, OLD)
    receipt = call(ws, "recall", query="postgres", scopes=["infra"]).data["receipt"]
    assert "staging" not in json.dumps(receipt).lower()
    for text in (OLD, f'- "{OLD.upper()}."'):
        with refused("MEMORY_FENCED_REPLAY"):
            add(ws, text, "other", receipt=receipt)
    assert add(ws, NEW, receipt=json.dumps(receipt), derivedFrom=["ticket 7"])["summary"] == NEW


def test_a_fact_is_redacted_like_any_save(ws, repo):
    secret = chars(random.Random(4), ALNUM, 36)
    given = dict.fromkeys(["text", "source", "derivedFrom", "requestId"], f"CI uses ghp_{secret}")
    assert remember(ws, **given, decision="add")["redactions"]
    assert not files_holding(secret, repo)


def test_recall_never_crosses_scopes(ws):
    chance, names = random.Random(4), ["a", "ab", "a/b", "a_b", "a-b", "project"]
    scopes = {f"Postgres fact {n}": chance.sample(names, chance.randint(1, 2)) for n in range(30)}
    for text, own in scopes.items():
        add(ws, text, *own)
    decide(ws, "Postgres decision")
    for asked in [*([name] for name in names), ["a", "ab"], ["none"]]:
        expected = {text for text, own in scopes.items() if set(own) & set(asked)}
        assert set(recalled(ws, "postgres", *asked, maxFacts=50)) == expected


@pytest.mark.slow
def test_a_scope_of_one_is_found_beside_a_scope_of_five_thousand(ws, request):
    lone = "The reporting replica is kept far away, and happens to run Postgres"
    add(ws, lone, "small")
    clean = Cleaner()
    draft = prepare(ws, Draft({"type": "fact", "summary": OLD, "scopes": ["large"]}), clean)
    with writing(ws, ws.store, clean) as writer:
        for n in range(5000):
            content = {**draft.content, "summary": f"Postgres version {n}"}
            save.apply(ws, writer, draft._replace(content=content))
    assert recalled(ws, "Postgres version", "small") == [lone]
    assert lone not in recalled(ws, "reporting replica Postgres", "large", maxFacts=50)
    request.getfixturevalue("model")
    reply = run_in(ws, "recall", "Postgres version", "--scope", "small")
    assert (reply["mode"], [fact["summary"] for fact in reply["facts"]]) == ("hybrid", [lone])


def test_by_meaning_a_small_scope_is_not_crowded_out(model, ws):
    lone = "The database for reports is a read replica"
    add(ws, lone, "small")
    for n in range(80):
        add(ws, f"Analytics queries go to Postgres follower {n}", "large")
    question = "which Postgres follower do analytics queries use for reports?"
    assert recalled(ws, question, "small", semanticOnly=True) == [lone]


def test_recall_keeps_to_its_budgets_and_counts_the_rest(ws):
    for n in range(12):
        add(ws, f"Postgres shard {n:02} holds the orders of one region")
    cost = render.tokens("Postgres shard 00 holds the orders of one region")
    for budget, count in [({}, 8), ({"maxFacts": 2}, 2), ({"maxTokens": 4 * cost - 1}, 3)]:
        reply = call(ws, "recall", query="postgres shard", scopes="infra", **budget).data
        assert len(reply["facts"]) == len(reply["receipt"]["hashes"]) == count
        assert reply["omitted"] == 12 - count and "raise maxFacts" in reply["hint"]
    miss = call(ws, "recall", query="banana", scopes="infra").data
    assert miss["facts"] == [] and "search_memory" in miss["hint"]


def test_facts_share_the_store_and_packs_draw_on_the_project_scope_alone(ws):
    add(ws, OLD, "infra")
    add(ws, NEW, "infra", "project")
    call(ws, "save_note", type="fact", summary="Postgres listens on 5433")
    assert set(recalled(ws, "postgres", "project")) == {NEW, "Postgres listens on 5433"}
    for task in (None, OLD):
        text = call(ws, "get_project_context", task=task).text
        assert NEW in text and OLD not in text


def test_a_retry_returns_the_first_outcome(ws):
    arguments = superseding(add(ws, OLD), NEW, requestId="one")
    assert call(ws, "request_status", requestId="one").data == {"status": "not_found"}
    first, count = remember(ws, **arguments), operations(ws)
    assert remember(ws, **arguments) == {**first, "replayed": True}
    status = call(ws, "request_status", requestId="one").data
    assert status == {"status": "committed", "result": first}
    with refused("REQUEST_ID_CONFLICT"):
        add(ws, "Something else", requestId="one")
    with refused("REQUEST_ID_CONFLICT"):
        call(ws, "capture", title="A note", content="Text.", requestId="one")
    assert operations(ws) == count


def test_a_look_at_the_candidates_does_not_use_up_a_request_id(ws):
    assert remember(ws, requestId="one")["outcome"] == "candidates"
    assert remember(ws, requestId="one", decision="add")["outcome"] == "added"


def test_a_retry_does_not_bring_back_a_purged_fact(ws, repo):
    fact = add(ws, "The walrus is in charge", requestId="one")
    ws.close()
    pm("forget", fact["id"], "--purge")
    reply = remember(ws, text="The walrus is in charge", decision="add", requestId="one")
    assert reply == {"outcome": "purged", "replayed": True}
    assert not files_holding("walrus", repo)


def test_superseding_corrects_a_facts_letter_case(ws):
    old = add(ws, "The bucket is named ProdAssets")
    call(ws, "remember", **superseding(old, "The bucket is named prodassets"))
    assert recalled(ws, "bucket") == ["The bucket is named prodassets"]
