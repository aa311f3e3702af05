"""What the card adds to help a person read: colours, fields and diffs."""

import html
import json
import re

import pytest

from tests.support.pages import pair, rendered


async def drawn(rig, kind="exec", **params):
    asked = await rig.admin.ask(kind, **params)
    await pair(rig)
    return await rendered(rig, asked.id)


def text_of(markup):
    return html.unescape(re.sub("<[^>]+>", "", markup))


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'cd \"é 𝒳\" && make; echo $(date) | tee <(cat) > x'",
        'for x in a b; do\n\techo "$x\n" &&\n  true\ndone\ncat <<E\n$y\nE',
        "if ( | ' <b>",
    ],
)
async def test_colouring_changes_no_character(rig, command):
    code = re.search("<pre.*?</pre>", await drawn(rig, command=command), re.S)[0]
    assert text_of(code).removesuffix("\n") == command


async def test_chained_commands_are_set_apart_inside_sh_c_too(rig):
    page = await drawn(rig, commandArgv=["sh", "-c", "make && echo 'a;b' | wc; ls"], command=None)
    assert [html.unescape(op) for op in re.findall('class="sh-chain">([^<]+)', page)] == ["&&", "|", ";"]


async def test_a_card_with_no_flag_claims_no_safety(rig):
    assert "safe" not in text_of(await drawn(rig, command="ls")).lower()


async def test_a_change_to_a_masked_value_is_still_drawn_as_a_change(rig):
    page = await drawn(rig, "plugin", detail=json.dumps({"old_string": "TOKEN=abc123", "new_string": "TOKEN=admin1"}))
    assert re.findall('class="(change[^"]*)"', page) == ["change removed", "change added"]


async def test_an_edit_is_drawn_as_a_diff_and_a_scope_as_a_sentence(rig):
    edit = {"file_path": "app.py", "edits": [{"old_string": "a\nb\nc", "new_string": "a\nB\nc"}]}
    scope = {"kind": "payment", "amount": "5", "currency": "EUR", "target": "Acme"}
    page = await drawn(rig, "plugin", detail=json.dumps(edit), scope=scope)
    assert re.findall('class="change[^"]*">([^<\n]+)', page) == ["  a", "- b", "+ B", "  c"]
    assert ("<dt>file_path</dt>" in page, "Pays 5 EUR to Acme" in page) == (True, True)
