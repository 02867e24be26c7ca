"""What real clients sent to the hooks in `scenario`, with the transcripts that they wrote.

`PM_RECORD_PAYLOADS=1 .ci/real-clients -k each_moment` records them again.
"""

import json
from pathlib import Path

FOLDER = Path(__file__).with_name("recorded")
_LONGEST = 300  # characters of a text in a transcript. Longer ones are the clients' own prose.


def save_recording(agent):
    hooks = []
    for line in agent.hook_log.read_text().splitlines():
        arguments, payload = line.split("\t", 1)
        hooks.append({"hook": arguments, "payload": json.loads(payload)})
    rows = list(hooks)
    transcript = hooks[-1]["payload"].get("transcript_path")
    if transcript:
        lines = Path(transcript).read_text().splitlines()
        rows += [{"row": _shortened(json.loads(line))} for line in lines if _has_words(line)]
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    for path, name in ((agent.repo, "REPO"), (agent.home, "HOME")):
        text = text.replace(str(path), f"@{name}@")
    text = text.replace(_slug(agent.repo), "@SLUG@")
    (FOLDER / f"{agent.name}.jsonl").write_text(text)


def _has_words(line):
    row = json.loads(line)
    kinds = ("user", "assistant", "gemini", "session_meta", "response_item", "session.start")
    if row.get("type") == "hook.start":
        return row["data"]["hookType"] == "agentStop"
    return "kind" in row or row.get("type") in (*kinds, "user.message", "assistant.message")


def _shortened(value):
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    if isinstance(value, str) and len(value) > _LONGEST and "refund webhook retry" not in value:
        return value.split("\n")[0][:30]
    return value


def _slug(repo):
    return "".join(letter if letter.isalnum() else "-" for letter in str(repo))


def load_recording(client, repo, home):
    """Puts the transcript where the client kept it. Returns each hook's arguments and payload."""
    text = (FOLDER / f"{client}.jsonl").read_text().replace("@SLUG@", _slug(repo))
    for path, name in ((repo, "REPO"), (home, "HOME")):
        text = text.replace(f"@{name}@", json.dumps(str(path))[1:-1])
    rows = [json.loads(line) for line in text.splitlines()]
    hooks = [(row["hook"].split()[1:], row["payload"]) for row in rows if "hook" in row]
    transcript = hooks[-1][1].get("transcript_path")
    if transcript:
        lines = [json.dumps(row["row"]) + "\n" for row in rows if "row" in row]
        Path(transcript).parent.mkdir(parents=True)
        Path(transcript).write_text("".join(lines))
    if client == "gemini":
        (Path(transcript).parents[1] / ".project_root").write_text(str(repo))
    return hooks
