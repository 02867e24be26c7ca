from tests.support import pm, pm_json, write


def test_a_fact_is_added_recalled_and_superseded(repo):
    pm("remember", "Staging runs Postgres 15", "-s", "infra", "--add")
    [old] = pm_json("recall", "postgres", "-s", "infra")["facts"]
    new = ["remember", "Staging runs Postgres 16", "-s", "infra"]
    listed = pm(*new).stdout
    assert old["hash"] in listed and "Nothing was written" in listed
    done = pm(*new, "--supersede", old["id"], "--hash", old["hash"], "--request-id", "one")
    assert done.stdout.startswith(f"superseded {old['id']} by ")
    assert pm("request-status", "one").stdout == "committed\n"
    assert pm("recall", "postgres", status=1).stderr.startswith("MEMORY_SCOPES_REQUIRED: ")


def test_a_note_comes_from_standard_input_or_a_file_in_any_encoding(repo, tmp_path):
    write(tmp_path, {"in.md": "Crème\r\nbrûlée\r\n".encode("utf-16")})
    assert pm("capture", "Piped", stdin="Text.").stdout == "created .memory/notes/piped.md.\n"
    path = pm_json("capture", "Menu", "--file", tmp_path / "in.md")["path"]
    assert (repo / path).read_bytes().endswith("Crème\nbrûlée\n".encode())
    both = pm("capture", "Both", "Text.", "--file", tmp_path / "in.md", status=1)
    assert both.stderr.startswith("INVALID_ARGUMENT: ")
