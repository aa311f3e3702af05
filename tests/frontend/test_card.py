"""What the card adds to help a person read: colours, fields and diffs. Calls take the hook's own path."""

import html
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.presentation import arguments
from signoff.presentation.compare import compare
from signoff_ui.direction import stretches
from tests.support.coder import Coder
from tests.support.pages import pair, rendered

OLD, NEW = "a\nb\nc", "a\nB\nc"
PAID = "أحمد دفع لسارة"


@pytest.fixture
async def draw(rig, tmp_path):
    """Gives the page of a tool call, up to the copy of the call as it was sent."""
    coder = Coder(rig, await rig.token(name="coder"), tmp_path)
    await pair(rig)

    async def draw(tool, tool_input, **options):
        call = await coder.call(tool, tool_input, **options)
        page = await rendered(rig, call.id)
        await call.answer("deny")
        return page.partition("As it was sent")[0]

    return draw


def text_of(markup):
    return html.unescape(re.sub("<[^>]+>", "", markup))


def diffs(page):
    """The lines of each diff."""
    return [text_of(box).splitlines() for box in re.findall('class="diff">(.*?)</div>', page, re.S)]


def unfolded(page):
    return diffs(re.sub("</summary>.*?</details>", "\n", page, flags=re.S))


def values(page):
    return {text_of(name): value for name, value in re.findall("<dt>(.*?)</dt><dd[^>]*>(.*?)</dd>", page)}


def edit(old, new):
    return {"file_path": "app.py", "old_string": old, "new_string": new}


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'cd \"é 𝒳\" && make; echo $(date) | tee <(cat) > x'",
        'for x in a b; do\n\techo "$x\n" &&\n  true\ndone\ncat <<E\n$y\nE',
        "if ( | ' <b>",
        f'echo "{PAID} $x $(cp א ב)\n{PAID}" > ג # {PAID}',
    ],
)
async def test_colouring_changes_no_character(draw, command):
    code = re.search("<pre.*?</pre>", await draw("Bash", {"command": command}), re.S)[0]
    assert text_of(code).removesuffix("\n") == command


async def test_chained_commands_are_set_apart_inside_sh_c_too(draw):
    page = await draw("Bash", {"command": ["sh", "-c", "make && echo 'a;b' | wc; ls"]})
    assert [html.unescape(op) for op in re.findall('class="sh-chain">([^<]+)', page)] == ["&&", "|", ";"]


async def test_a_card_with_no_flag_claims_no_safety(draw):
    assert "safe" not in text_of(await draw("Bash", {"command": "ls"})).lower()


async def test_flags_and_severity_come_before_the_request(draw):
    page = await draw("Write", {"file_path": "/etc/hosts", "content": "x"})
    assert re.findall('class="(flags|notice|subject)', page) == ["flags", "notice", "subject"]


async def test_a_stated_effect_is_a_sentence(rig):
    asked = await rig.admin.ask("plugin", scope={"kind": "payment", "amount": "5", "currency": "EUR", "target": "Acme"})
    await pair(rig)
    assert "Pays 5 EUR to Acme" in await rendered(rig, asked.id)


async def test_each_agents_edit_is_a_diff_after_the_path(draw):
    patch = "*** Begin Patch\n*** Update File: app.py\n@@\n a\n-b\n+B\n c\n*** End Patch\n"
    for host, tool, tool_input in [
        ("claude-code", "Edit", edit(OLD, NEW) | {"replace_all": False}),
        ("claude-code", "MultiEdit", {"file_path": "app.py", "edits": [{"old_string": OLD, "new_string": NEW}]}),
        ("gemini", "replace", edit(OLD, NEW) | {"instruction": "Use a capital", "expected_replacements": 1}),
        ("codex", "apply_patch", {"command": patch}),
        ("claude-code", "mcp__files__edit_file", {"path": "app.py", "edits": [{"oldText": OLD, "newText": NEW}]}),
        ("claude-code", "mcp__editor__edit", {"command": "edit", "path": "app.py", "old_str": OLD, "new_str": NEW}),
        ("claude-code", "mcp__editor__swap", {"path": "app.py", "search": OLD, "replace": NEW}),
    ]:
        page = await draw(tool, tool_input, host=host)
        (lines,) = diffs(page)
        assert [line for line in lines if line[0] in "+- "] == ["  a", "- b", "+ B", "  c"], tool
        assert text_of(next(iter(values(page).values()))).endswith("app.py"), tool
        assert page.index("app.py") < page.index('class="diff"'), tool


@pytest.mark.parametrize("length", [101, 520, 20_000])
async def test_one_changed_line_shows_as_one_and_the_rest_is_folded_but_there(draw, length):
    old = [f"line {number:05} of a file that fills a MiB in the end" for number in range(length)]
    page = await draw("Edit", edit("\n".join(old), "\n".join([*old[:50], "changed", *old[51:]])))
    same = [f"  {line}" for line in old]
    around = [*same[47:50], f"- {old[50]}", "+ changed", *same[51:54]]
    assert unfolded(page) == [["47 unchanged lines", *around, f"{length - 54:,} unchanged lines"]]
    assert diffs(re.sub("<summary>.*?</summary>", "", page)) == [[*same[:47], *around, *same[54:]]]


async def test_thousands_of_changes_are_all_shown_in_few_elements_and_compared_off_the_event_loop(draw, monkeypatch):
    threads = []
    monkeypatch.setattr(arguments, "compare", lambda *texts: threads.append(threading.get_ident()) or compare(*texts))
    old = [f"line {number}" for number in range(8000)]
    new = [line if number % 2 else line.upper() for number, line in enumerate(old)]
    page = await draw("Edit", edit("\n".join(old), "\n".join(new)))
    (lines,) = diffs(page)
    assert [line[2:] for line in lines if line[0] != "+"] == old
    assert [line[2:] for line in lines if line[0] != "-"] == new
    assert (len(lines), page.count("</") < 2000) == (12_000, True)
    assert [thread == threading.get_ident() for thread in threads] == [False]


async def test_many_edits_in_one_call_are_each_a_diff(draw):
    edits = [{"old_string": f"a{n}", "new_string": f"b{n}", "replace_all": False} for n in range(200)]
    page = await draw("MultiEdit", {"file_path": "app.py", "edits": edits})
    assert diffs(page) == [[f"- a{n}", f"+ b{n}"] for n in range(200)]


async def test_a_change_to_a_masked_value_is_still_drawn_as_a_change(draw):
    page = await draw("Edit", edit("TOKEN=abc123", "TOKEN=admin1"))
    assert re.findall('class="(change[^"]*)"', page) == ["change removed", "change added"]


async def test_a_string_does_not_look_like_the_value_that_it_spells(draw):
    sent = {"a": True, "b": "true", "c": '"true"', "d": 5, "e": "5", "f": None, "g": "null", "h": "", "i": "word"}
    shown = values(await draw("mcp__flags__set", sent))
    expected = ["true", '"true"', '""true""', "5", '"5"', "null", '"null"', '""', "word"]
    assert [text_of(shown[name]) for name in sent] == expected
    assert [name for name in sent if "literal" in shown[name]] == ["a", "d", "f"]


@given(*[st.lists(st.sampled_from("aaabbcdefg"), max_size=25)] * 2)
def test_a_comparison_holds_every_line_of_both_texts(old, new):
    runs = compare("\n".join(old), "\n".join(new))
    assert [line for run in runs if run.sign != "+" for line in run.lines] == old
    assert [line for run in runs if run.sign != "-" for line in run.lines] == new


def test_changes_among_repeated_lines_are_found_and_a_hopeless_search_ends():
    old = ["a", "b", "c"] * 5000
    new = [*old[:10], "x", *old[10:7000], *old[7001:14_000], "y", *old[14_000:]]
    changed = [run for run in compare("\n".join(old), "\n".join(new)) if run.sign != " "]
    assert changed == [("+", ["x"]), ("-", ["b"]), ("+", ["y"])]
    assert [run.sign for run in compare("a\n" * 50_000 + "b\n" * 50_000 + "c", "b\n" * 50_000 + "a\n" * 50_000)] == [
        *"-+"
    ]


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("command", "cp א ב > ג", ["א", "ב", "ג"]),
        ("command", "sh -c 'cp א ב'", ["א", "ב"]),
        ("command", 'echo "א $x ב" "ג ד" # ה ו', ["א $x ב", "ג ד", "ה ו"]),
        ("command", 'echo "$(cp א ב)"', ["א", "ב"]),
        ("command", "cat <<E\nא ב\nג ד\nE", ["א ב", "ג ד"]),
        ("command", 'git commit -m "א ב… [cut]', ["א ב… [cut]"]),
        ("name", "/א ב/ג.txt", ["א ב", "ג"]),
        ("text", "  - א ב Bob.", ["- א ב Bob."]),
        ("text", "pay(\"א Bob\", 'ב')  # ג x", ["א Bob", "ב", "ג x"]),
        ("text", "<b>א Bob</b>", ["א Bob"]),
        ("text", "note: א, ב 50 = ג", ["א, ב 50", "ג"]),
        ("text", "สมชายจ่าย 👩‍💻", []),
    ],
)
def test_a_sentence_is_one_right_to_left_stretch_and_a_commands_words_are_each_their_own(kind, text, expected):
    assert [text[start:end] for start, end, _ in stretches(text, kind)] == expected
