import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pm_memory.clients import jsonc
from pm_memory.clients.config_text import Unusable
from tests.install.helpers import keeps_in_order

ENTRY = {"command": "pm", "args": ["serve"]}
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a/*"\\,{]é', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner),
    max_leaves=6,
)
objects = st.dictionaries(st.text("abc", max_size=2), values, min_size=1, max_size=3)


@settings(max_examples=50)
@given(objects, st.sampled_from([None, 0, 2, 4, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_adding_then_removing_gives_the_same_bytes(servers, indent, ending):
    text = json.dumps({"servers": servers, "z": 1}, indent=indent).replace("\n", ending)
    added = jsonc.put(text, ("servers", "pm"), ENTRY)
    assert json.loads(added) == {"servers": servers | {"pm": ENTRY}, "z": 1}
    assert keeps_in_order(text, added)
    assert jsonc.remove(added, ("servers", "pm")) == text


@settings(max_examples=50)
@given(objects, st.data())
def test_any_member_can_be_removed_from_among_comments(members, data):
    def gap():
        return data.draw(st.sampled_from(["", " ", "\n  ", " // note, }\n", "/* ] */"]))

    parts = [f"{gap()}{json.dumps(k)}:{json.dumps(v)}{gap()}" for k, v in members.items()]
    text = "{" + ",".join(parts) + data.draw(st.sampled_from(["", ","])) + gap() + "}"
    assert jsonc.loads(jsonc.put(text, ("pm",), ENTRY)) == members | {"pm": ENTRY}
    key = data.draw(st.sampled_from(list(members)))
    cut = jsonc.remove(text, (key,))
    assert jsonc.loads(cut) == {k: v for k, v in members.items() if k != key}
    assert cut.count("// note") == text.count("// note")


def test_a_new_entry_follows_the_files_indentation_and_leaves_comments_on_their_lines():
    text = '{\r\n\t"s": {\r\n\t\t"a": 1 // mine\r\n\t}\r\n}'
    assert jsonc.put(text, ("s", "pm"), {"args": ["serve"]}) == (
        '{\r\n\t"s": {\r\n\t\t"a": 1, // mine\r\n'
        '\t\t"pm": {\r\n\t\t\t"args": ["serve"]\r\n\t\t}\r\n\t}\r\n}'
    )


@pytest.mark.parametrize("text", ["", " \n", "\ufeff", "// nothing yet", "{}", '{"s": null}'])
def test_a_file_with_nothing_in_it_takes_an_entry(text):
    assert jsonc.loads(jsonc.put(text, ("s", "pm"), ENTRY)) == {"s": {"pm": ENTRY}}


def test_of_two_equal_keys_the_one_that_clients_read_is_edited():
    added = jsonc.put('{"s": {"a": 1}, "s": {"b": 2}}', ("s", "pm"), 3)
    assert json.loads(added) == {"s": {"b": 2, "pm": 3}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', "line 3: expected `,`"),
        ("{'a': 1}", "double quotes"),
        ('{"a": ', "expected a value"),
        ('{"a" 1}', "expected `:`"),
        ("[]", "must be an object"),
        ("{} {}", "follows the end"),
        ("{\n<<<<<<< HEAD\n}", "line 2"),
        ('{"a":' * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:12],
)
def test_what_cannot_be_parsed_is_refused_with_its_line(text, cause):
    with pytest.raises(Unusable, match=cause):
        jsonc.loads(text)
