"""An agent's closing words are sorted into what is done and what is left."""

import pytest

from pm_memory.memories.handover import read_progress


@pytest.mark.parametrize(
    "rest",
    [
        "### ⏳ Remaining\n- logout",
        "## Next steps 🚀\n\nlogout",
        "Remaining work (not started):\n- logout",
        "**What's left**\n- logout\n\nLet me know if you want more.",
        "⏳ **Still to do:** logout",
        "[TODO] logout",
        "## [Remaining]\n1. logout",
        "Left for you:\n- logout",
        "## 2. Things left to do\n- logout",
        "**What's still missing**\n- logout",
        "- [ ] logout",
        "- ⬜ logout",
        "Noch offen: logout",
        "## Nächste Schritte\n- logout",
        "Reste à faire : logout",
        "**Próximos pasos:**\n- logout",
        "Что осталось:\n- logout",
        "剩余工作：logout",
    ],
)
def test_what_stands_under_a_label_or_an_empty_box_is_left(rest):
    assert read_progress(f"Migrated login.\n\n{rest}") == ("Migrated login.", "logout")


@pytest.mark.parametrize(
    "sentence",
    [
        "I haven't touched logout yet.",
        "The logout route is not migrated.",
        "Next, I'll do logout.",
        "Two tests are failing.",
        "Logout ist noch nicht umgestellt.",
        "Je n'ai pas encore migré logout.",
        "Todavía no he migrado logout.",
        "Logout ещё не перенесён.",
        "logout 还没迁移。",
    ],
)
def test_a_sentence_about_unfinished_work_is_left(sentence):
    assert read_progress(f"Migrated login. {sentence}") == ("Migrated login.", sentence)


@pytest.mark.parametrize(
    "said",
    [
        "Fixed the remaining tests.",
        "Next.js is upgraded.",
        "Left sidebar: it collapses.",
        "Pending orders load faster.",
        "The API is not affected.",
        "Pending and failed orders: both are shown.",
        "It warns when a user has not paid yet.",
    ],
)
def test_the_same_words_in_finished_work_are_done(said):
    assert read_progress(said) == (said, "")


@pytest.mark.parametrize("rest", ["Nothing is left to do.", "Remaining: none."])
def test_nothing_left_is_not_left(rest):
    assert read_progress(f"Renamed it. {rest}") == ("Renamed it.", "")


def test_headings_and_offers_go_and_items_stay_apart():
    said = (
        "I've added refunds.\n\n## Summary\n- `refund()` takes an `amount`\n- Tests pass\n\n"
        "## Next steps\n1. Migrate `refund_amount`\n2. Update the\n   docs\n\nWant me to go on?"
    )
    assert read_progress(said) == (
        "I've added refunds. `refund()` takes an `amount`; Tests pass",
        "Migrate `refund_amount`; Update the docs",
    )


@pytest.mark.parametrize(
    "said",
    [
        "## To do\n- [x] login\n- [ ] logout",
        "## Remaining\n### Routes\n- logout\n## Changes\n- login",
        "**Remaining**\n- logout\n\n**Changes**\n- login",
        "Remaining: logout\nDone: login",
    ],
)
def test_what_is_done_may_follow_what_is_left(said):
    assert read_progress(said) == ("login", "logout")
