from tests.support import call, commit, decide, git, pm_json, refused, write


def listed(items):
    return {(i.get("path") or i["title"], i["relation"], i["kind"]) for i in items}


def around(ws, target):
    data = call(ws, "related", target=target).data
    return [listed(data[group]) for group in ("links", "backlinks", "similar")]


def test_every_way_of_linking_counts_and_a_mention_is_inferred(ws, repo):
    targets = ["docs/a b.md", "docs/ref.md", "docs/v1.2 notes.md", "docs/site.md", "top.md"]
    write(repo, dict.fromkeys([*targets, "docs/fenced.md"], ""))
    text = (
        "[x](a%20b.md#part) [y][r] [[V1.2 Notes]] [z](site) [t](/top.md) `app.py` `./`\n"
        "[gone](gone.md) [web](https://example.test/ref.md) [out](../../x.md)\n\n"
        "```\n[no](fenced.md)\n```\n\n[r]: ref.md\n"
    )
    write(repo, {"docs/hub.md": text, "docs/old.rst": "See `it <hub.md>`_.\n"})
    links, backlinks, _ = around(ws, "docs/hub.md")
    explicit = {(path, "links to", "explicit") for path in targets}
    assert links == {*explicit, ("app.py", "mentions", "inferred")}
    assert backlinks == {("docs/old.rst", "is linked from", "explicit")}
    for path in targets:
        assert around(ws, path)[1] == {("docs/hub.md", "is linked from", "explicit")}
    write(repo, {"docs/hub.md": "No links.\n"})
    assert around(ws, "pm://doc/top.md")[1] == set()


def test_a_memory_links_to_files_and_predecessors_and_resembles_others(ws, repo):
    old = decide(ws, "Celery")
    said = "Background jobs run on Dramatiq workers."
    id = decide(ws, "Dramatiq", said, appliesToFiles=["app.py"], supersedes=[old])
    write(repo, {"adr.md": f"See pm://memory/{id}.\n", "jobs.md": said, "food.md": "Bread.\n"})
    assert around(ws, id) == [
        {("Celery", "supersedes", "explicit"), ("app.py", "applies to", "explicit")},
        {("adr.md", "is linked from", "explicit")},
        {("jobs.md", "resembles", "inferred")},
    ]
    assert around(ws, "app.py")[1] == {("Dramatiq", "is named by", "explicit")}


def test_the_path_between_two_is_a_shortest_chain(ws, repo):
    write(repo, {"a.md": "[b](b.md) [c](c.md)", "b.md": "[c](c.md)", "c.md": "[x](app.py)"})
    write(repo, {"alone.md": "Text."})
    id = decide(ws, "Greet first", appliesToFiles=["app.py"])
    path = call(ws, "related", target="a.md", to=id).data["path"]
    assert [step.get("path") or step["id"] for step in path] == ["a.md", "c.md", "app.py", id]
    assert call(ws, "related", target="a.md", to="alone.md").data["path"] == []
    with refused("NOT_FOUND"):
        call(ws, "related", target="nothing.md")


def test_after_a_move_related_and_the_graph_name_the_same_path(repo):
    id = pm_json("add", "decision", "Greet first", "Say hello.", "-f", "app.py")["id"]
    git(repo, "mv", "app.py", "main.py")
    commit(repo)
    assert [link["path"] for link in pm_json("related", id)["links"]] == ["main.py"]
    assert [edge["to"] for edge in pm_json("graph", "query", id)["edges"]] == ["main.py"]
    assert [link["id"] for link in pm_json("related", "main.py")["backlinks"]] == [id]


def test_a_folder_and_its_files_share_their_backlinks(ws, repo):
    write(repo, {"pay/tax.py": "", "guide.md": "See [tax](pay/tax.py)."})
    decide(ws, "Cents", appliesToFiles=["pay"])
    both = {("Cents", "is named by", "explicit"), ("guide.md", "is linked from", "explicit")}
    assert around(ws, "pay")[1] == around(ws, "pay/tax.py")[1] == both


def test_a_linked_file_is_named_as_a_file(ws, repo):
    (repo / "label.py").write_text("width = 1\n")
    fields = {"title": "Labels", "summary": "They are thermal.", "appliesToFiles": ["label.py"]}
    id = call(ws, "save_decision", **fields).data["id"]
    assert "- applies to [file label.py] (explicit)" in call(ws, "related", target=id).text
