"""What the work so far brings, and in which form."""

import random

import pytest

from pm_memory.delivery.matching import Matcher
from tests.delivery.talking import Talk, fill
from tests.support import call, decide, files_holding, pm_json, run_in, write

TITLE, SUMMARY = "Thumbnails are cropped to a square", "Use the gravity option of vips."


def strength(ws, id, text):
    matcher = Matcher(ws)
    match = matcher.matches(matcher.text("prompt", text)).get(id)
    return match.strength if match else 0


def test_a_likely_memory_arrives_by_title_and_whole_once_the_evidence_grows(shop, talk):
    decide(shop, TITLE, SUMMARY, appliesToFiles="app.py")
    hinted = talk.read("app.py")
    assert TITLE in hinted and SUMMARY not in hinted
    assert SUMMARY in talk.edit("app.py", "thumbnail = crop(image, square=True)")
    assert talk.edit("app.py", "thumbnail = crop(image, square=False)") == ""


def test_an_edit_alone_brings_a_memory_that_names_no_file(shop, talk):
    decide(shop, TITLE, SUMMARY)
    assert SUMMARY in talk.edit(
        "app.py", "def thumbnail(image):\n    return vips.crop(image, gravity)"
    )


def test_when_brings_a_memory_that_shares_no_other_word(shop, talk):
    decide(shop, TITLE, SUMMARY, when="avatar looks stretched, aspect ratio")
    given = talk.prompt("the avatar is stretched, wrong aspect ratio")
    assert SUMMARY in given and "avatar" not in given


@pytest.mark.parametrize("type", ["fact", "bug_note", "failed_attempt"])
def test_every_lasting_type_comes_with_its_file(ws, talk, type):
    call(ws, "save_note", type=type, summary=SUMMARY, appliesToFiles="app.py")
    assert SUMMARY in talk.read("app.py")


def test_evidence_does_not_grow_with_a_texts_length(shop):
    id = decide(shop, TITLE, SUMMARY)
    chance = random.Random(1)
    vocabulary = shop.store.column("SELECT word FROM words")
    short = "square thumbnails"
    for count in (50, 300):
        padded = " ".join([short, *chance.sample(vocabulary, count)])
        assert strength(shop, id, padded) < strength(shop, id, short)
    assert strength(shop, id, f"{short} " * 100) == strength(shop, id, short)


def test_a_name_in_camel_case_counts_once(ws):
    joined, plain = decide(ws, "BitBucket", "x"), decide(ws, "Gitea", "x")
    assert strength(ws, joined, "BitBucket") <= strength(ws, plain, "Gitea")


@pytest.mark.parametrize("text", ["30 2024 1.42 v2", "main.yml other.yml", "is it not with the"])
def test_digits_extensions_and_filler_count_for_nothing(ws, text):
    id = decide(ws, "It is not in deploy.yml", "With the 30 of 2024, at 1.42 and v2.")
    assert strength(ws, id, text) == 0


@pytest.mark.parametrize(
    ("summary", "filler", "task"),
    [
        (
            "Beträge sind in Cent, damit es mit der Rundung auch keine Fehler gibt.",
            "mach das auch mit der Fusszeile, damit es keine gibt",
            "Rundung der Beträge in Cent prüfen",
        ),
        (
            "Les montants sont en centimes, pour que cela ne soit pas avec les arrondis.",
            "pour que cela ne soit pas avec les boutons",
            "corrige les arrondis des montants",
        ),
        (
            "Los importes van en céntimos, para que no haya errores con el redondeo.",
            "para que no haya nada con el menú",
            "arregla el redondeo de los importes",
        ),
        (
            "Округление платежей делается только один раз, потому что это так.",
            "потому что это только так",
            "ошибка округления в платежах",
        ),
        ("我们所以必须在部署之前备份数据库。", "所以我们之前可以吗", "部署时要备份数据库吗"),
        (
            "デプロイの前にデータベースを保存しています。",
            "これをしていますか",
            "デプロイでデータベースを保存",
        ),
    ],
)
def test_in_other_languages_filler_brings_nothing_and_the_subject_does(
    ws, talk, summary, filler, task
):
    id = call(ws, "save_note", type="fact", summary=summary).data["id"]
    assert id[:6] not in talk.prompt(filler)
    assert id[:6] in talk.prompt(task)


@pytest.mark.parametrize(
    "prompt", ["yes, go ahead", "thanks, that worked!", "why did you do that?"]
)
def test_a_follow_up_brings_nothing(shop, talk, prompt):
    assert talk.prompt(prompt) == ""


def test_one_event_brings_at_most_three_whole(shop, talk):
    note = {"type": "fact", "summary": SUMMARY, "files": ["app.py"]}
    fill(shop, [{**note, "title": f"{TITLE} {number}"} for number in range(7)])
    given = talk.edit("app.py", "thumbnail = vips.crop(square, gravity)")
    assert (given.count(SUMMARY), given.count(TITLE)) == (3, 7)


def test_words_that_many_memories_share_point_to_none_of_them(shop, talk):
    def about(subject):
        return {"type": "fact", "title": f"Thumbnail cropping for {subject}", "summary": subject}

    fill(shop, [about(f"kind{letter}") for letter in "abcdefghijkl"] + [about("panoramas")])
    assert talk.prompt("thumbnail cropping is off") == ""
    assert "panoramas" in talk.prompt("thumbnail cropping is off for panoramas")


def test_evidence_fades_with_each_new_request(shop, repo):
    decide(shop, TITLE, SUMMARY)
    same_request, later = Talk(repo, "one"), Talk(repo, "two")
    for talk in (same_request, later):
        assert SUMMARY not in talk.prompt("the avatar thumbnail on my profile looks wrong")
    later.prompt("now translate the footer into Dutch")
    later.prompt("and widen the sidebar on tablets")
    assert SUMMARY in same_request.edit("app.py", "crop(image)")
    assert SUMMARY not in later.edit("app.py", "crop(image)")


def test_no_text_of_the_conversation_is_kept_for_scoring(ws, talk, repo):
    write(repo, {".memory/config.toml": "[hooks]\nsummary = false\n"})
    decide(ws, TITLE, SUMMARY)
    talk.prompt("square thumbnails zzcanary")
    talk.edit("app.py", "thumbnail = 'zzcanary'")
    talk.fail("make thumbnails", "Error: zzcanary square")
    assert files_holding("zzcanary", repo / ".memory", repo / ".git/pm") == []


def test_a_purge_erases_what_scoring_kept(ws, talk, repo):
    write(repo, {".memory/config.toml": "[hooks]\nsummary = false\n"})
    id = decide(ws, "Project Zzcanary ships square thumbnails")
    assert id in talk.prompt("square thumbnails for zzcanary")
    call(ws, "search_memory", query="zzcanary")
    run_in(ws, "forget", id, "--purge")
    assert files_holding("zzcanary", repo / ".memory", repo / ".git/pm") == []


def test_the_person_gets_one_line_unless_they_turn_it_off(ws, talk, repo):
    decide(ws, TITLE, SUMMARY, appliesToFiles="app.py")
    talk.read("app.py")
    assert talk.reply["systemMessage"] == "pm: 1 memory, about app.py"
    write(repo, {".memory/config.toml": "[hooks]\nnotice = false\n"})
    quiet = Talk(repo, "two")
    assert quiet.read("app.py") and "systemMessage" not in quiet.reply


def test_the_log_names_the_signals_that_delivered_a_memory(shop, talk):
    decide(shop, TITLE, SUMMARY, appliesToFiles="app.py")
    talk.edit("app.py", "thumbnail = crop(square)")
    entries = pm_json("log")["results"]
    [entry] = [entry for entry in entries if entry["title"] == TITLE and "signals" in entry]
    assert {"edit", "edited_file"} <= entry["signals"].keys() and "words with an edit" in entry[
        "why"
    ]
