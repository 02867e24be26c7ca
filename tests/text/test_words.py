"""Words and filler in English and other languages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pm_memory.text.words import content_words, words


def terms(text):
    return [word.term for word in content_words(text)]


@pytest.mark.parametrize(
    "filler",
    [
        "warum ist das nicht auch bei mir so",
        "pourquoi est-ce que cela ne va pas avec les autres",
        "pero por qué no lo hace con los otros",
        "почему это не так и что с этим",
        "为什么我们不可以这样",
        "これはどうしてですか",
    ],
)
def test_filler_leaves_at_most_one_word(filler):
    assert len(terms(filler)) <= 1


def test_one_languages_filler_is_a_word_in_another():
    assert terms("force the final mode to die") == ["forc", "final", "mode", "die"]


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("Округление платежей", "округления платежах"),
        ("l'erreur", "erreur"),
        ("Beträge", "betrage"),
        ("счёт", "счет"),
    ],
)
def test_forms_of_a_word_share_a_term(written, asked):
    assert terms(written) == terms(asked) != []


def test_a_subject_survives_among_filler_without_spaces():
    assert "备份" in terms("我们为什么要备份")
    assert "認証" in terms("これは認証のためです")


def test_vowel_signs_stay_in_their_word():
    assert [word.text for word in words("तेल की कीमत।")] == ["तेल", "की", "कीमत"]


@given(st.text(alphabet=st.sampled_from("aZ1 -_.'+#éй\u0301\u093e数カー\"ßİl")) | st.text())
def test_any_text_gives_terms_that_are_safe_to_quote(text):
    for word in [*words(text), *content_words(text)]:
        assert word.term and '"' not in word.term and len(word.term.split()) == 1
