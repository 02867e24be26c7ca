"""A program that reads the release's JSON keeps working."""

import os

import pytest

from tests.released.replies import SNAPSHOT, broken, observe, shape


@pytest.mark.slow
def test_no_key_of_any_reply_was_removed_renamed_or_retyped(tmp_path):
    assert broken(SNAPSHOT.read_text().splitlines(), observe(tmp_path, os.environ)) == []


def test_the_comparison_allows_additions_and_nothing_else():
    released = list(shape("", {"results": [{"id": "a", "score": 1, "reason": None}]}))

    def problems(**result):
        return broken(released, shape("", {"results": [result]}))

    assert problems(id="a", score=0.5, reason="why", when="new") == []
    assert problems(key="a", score=1, reason=None) == [".results[].id is gone"]
    assert len(problems(id="a", score="1", reason=None)) == 1
