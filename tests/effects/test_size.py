"""Odd input at the size limit. Any step that took quadratic time would never finish."""

import pytest

from signoff import effects

MIB = 2**20


@pytest.mark.parametrize(
    ("tool", "arguments", "paths", "hosts"),
    [
        ("apply_patch", {"command": "\n" * MIB + "x\n*** Add File: a"}, 1, []),
        ("apply_patch", {"command": "*** Add File: a" + " " * MIB + "b"}, 1, []),
        ("web_fetch", {"prompt": "a" * MIB + " https://a.example"}, 0, ["a.example"]),
        ("other", {"aB" * (MIB // 4): ["x"] * 5000, "path": "a"}, 1, []),
    ],
    ids=["blank lines", "spaces", "a long word", "a long key"],
)
def test_a_tool_call_is_read(tool, arguments, paths, hosts):
    reading = effects.read_tool(tool, arguments)
    assert (len(reading.paths), reading.hosts) == (paths, hosts)


@pytest.mark.parametrize("word", ["[a", "{", "a~"])
def test_a_word_of_nothing_but_openers_is_not_taken_as_read(word):
    assert not effects.read_command(f"cat {word * 100_000}").is_parsed


def test_the_commands_of_one_call_share_a_budget():
    assert effects.read_tool("other", {"commands": ["a"] * 100_000}).has_unknown_target
