"""Promises that hold for any text."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pm_memory.errors import PmError
from pm_memory.redact.scrub import redact
from tests.made_up_secrets import samples

SAMPLES = samples(11)
FRAGMENTS = [
    *"password PASSWORD token key secret pw Bearer Authorization: cookie: mysql curl -p -u".split(),
    *"= : :// @ ; , . ( ) [ ] ${ } < > </ ' \" ` \\ \\n ** | ? & # AA= hunter2 is".split(),
    *("<private>", "</private>", "[REDACTED:password]", "-----BEGIN PRIVATE KEY-----"),
    *(" ", " ", " is ", "\n", "\r\n", "\0", "\ud800", "İ", "密码"),
]
texts = st.lists(
    st.sampled_from(FRAGMENTS)
    | st.sampled_from([part for sample in SAMPLES for part in (sample.secret, sample.sentence)])
    | st.text(max_size=4),
    max_size=16,
).map("".join)


@settings(max_examples=400)
@given(texts, st.booleans())
def test_a_second_pass_changes_nothing_and_never_refuses(text, keep_lines):
    once = redact(text, block=False, keep_lines=keep_lines)
    assert redact(once.text) == (once.text, ())
    assert bool(once.kinds) == (once.text != text)


@settings(max_examples=400)
@given(texts)
def test_keep_lines_keeps_every_newline(text):
    assert redact(text, block=False, keep_lines=True).text.count("\n") == text.count("\n")


@settings(max_examples=200)
@given(texts)
def test_blocking_either_refuses_or_changes_nothing_else(text):
    lenient = redact(text, block=False)
    try:
        assert redact(text) == lenient
    except PmError:
        assert {"private_key", "connection_string", "env_dump"} & set(lenient.kinds)


@settings(max_examples=400)
@given(texts, st.sampled_from(SAMPLES), texts)
def test_no_neighbouring_paragraph_shields_a_secret(before, sample, after):
    fresh = samples(12)[SAMPLES.index(sample)]
    assert fresh.secret not in redact(f"{before}\n\n{fresh.sentence}\n\n{after}", block=False).text
