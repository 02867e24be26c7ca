import pytest

from tests.support import call, decide, refused, titles, write


def where(key, op, *value):
    return {"op": op, "key": key, **({"value": value[0]} if value else {})}


def joined(op, *filters):
    return {"op": op, "filters": list(filters)}


def test_each_operator_over_a_memory_s_fields(ws):
    for severity in ("low", "medium", "high"):
        call(ws, "save_constraint", title=severity, summary="A walrus.", severity=severity)
    id = decide(ws, "choice", "A walrus.", appliesToFiles=["app.py", "b.py"], visibility="private")
    call(ws, "update_memory", id=id, action="pin")
    for filter, expected in [
        (where("type", "eq", "decision"), "choice"),
        (where("severity", "ne", "high"), "choice low medium"),
        (where("severity", "in", ["low", "high"]), "high low"),
        (where("severity", "gte", "medium"), "high medium"),
        (where("severity", "gt", "medium"), "high"),
        (where("severity", "lte", "medium"), "low medium"),
        (where("severity", "lt", "low"), ""),
        (where("severity", "exists", False), "choice"),
        (where("files", "exists"), "choice"),
        (where("files", "eq", "b.py"), "choice"),
        (where("pinned", "eq", True), "choice"),
        (where("pinned", "eq", 1), ""),
        (where("uri", "eq", f"pm://memory/{id}"), "choice"),
        (where("source.branch", "eq", "main"), "choice high low medium"),
        (where("source.author", "eq", "tester"), "choice high low medium"),
        (where("createdAt", "lt", "2001-01-01"), ""),
        (where("title", "eq", "x' OR '1'='1"), ""),
        (joined("not", where("visibility", "eq", "team")), "choice"),
        (joined("or", where("id", "eq", id), where("title", "eq", "low")), "choice low"),
        (joined("and", where("status", "eq", "current"), where("title", "eq", "low")), "low"),
    ]:
        assert sorted(titles(ws, "walrus", filter=filter)) == expected.split(), filter


def test_each_operator_over_front_matter(ws, repo):
    matter = {"a": "rank: 9\ntags: [ops]\nowner: {team: pay}", "b": "rank: 10\ndraft: true"}
    write(repo, {f"{name}.md": f"---\n{text}\n---\nA walrus.\n" for name, text in matter.items()})
    write(repo, {"c.md": "# Plain\n\nA walrus.\n"})
    for filter, expected in [
        (where("rank", "gt", 9), "b"),
        (where("rank", "lte", 9.5), "a"),
        (where("rank", "gt", "1"), ""),
        (where("tags", "in", ["ops", "dev"]), "a"),
        (where("owner.team", "eq", "pay"), "a"),
        (where("draft", "ne", True), "ac"),
        (where("rank", "exists"), "ab"),
        (where("title", "eq", "Plain"), "c"),
        (where("path", "eq", "b.md"), "b"),
    ]:
        for reply in (
            call(ws, "search_memory", query="walrus", filter=filter),
            call(ws, "get_project_context", task="walrus", filter=filter),
        ):
            assert "".join(sorted(doc["path"][0] for doc in reply.data["docs"])) == expected, filter


def test_a_filter_runs_before_the_limit(ws):
    decide(ws, "Rare", "Among many other words in this summary there is a walrus.", topic="rare")
    for n in range(60):
        decide(ws, f"Walrus {n}", "Walrus.")
    assert titles(ws, "walrus", limit=1, filter=where("topic", "eq", "rare")) == ["Rare"]


def nested(depth):
    return joined("not", nested(depth - 1)) if depth else where("a", "exists")


@pytest.mark.parametrize("tool", ["search_memory", "recall", "get_project_context", "diagnose"])
def test_a_bad_filter_gets_a_coded_error_before_anything_is_read(ws, repo, tool):
    arguments = {
        "search_memory": {"query": "x"},
        "recall": {"query": "x", "scopes": ["a"]},
        "get_project_context": {"task": "x"},
        "diagnose": {"query": "x", "target": "app.py"},
    }[tool]
    for filter in [
        *["type = decision", [], {}, {"op": "eq"}, where("a", "like", "x"), where("a", "eq")],
        *[where('a"', "eq", 1), where("$.a", "eq", 1), where("a", "in", "x"), nested(9)],
        *[where("a", "eq", [1]), where("a", "gt", True), where("a", "eq", float("nan"))],
        *[where("a", "eq", 2**70), {**where("a", "eq", 1), "extra": 1}, joined("and")],
        joined("or", *[where("a", "exists")] * 65),
    ]:
        with refused("INVALID_ARGUMENT"):
            call(ws, tool, **arguments, filter=filter)
    assert not list((repo / ".memory").iterdir())
