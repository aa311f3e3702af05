"""What the page, the terminal and the agent are told of grants and rules. Calls take the hook's own path."""

import io
import re

import pytest

from signoff.cli.card import print_card
from signoff.sdk import AsyncReviewer, AsyncSignoff
from tests.frontend.test_card import text_of
from tests.support.coder import Coder
from tests.support.pages import pair, rendered
from tests.support.rig import ADMIN_TOKEN

RULES = """
[[rule]]
name = "runbook"
action = "deny"
commands = ["terraform destroy"]
message = "Use the runbook."

[[rule]]
name = "pushes"
action = "ask"
commands = ["git push"]
message = "Check the <b>branch</b>."

[[rule]]
name = "status"
action = "allow"
commands = ["git status"]
"""


@pytest.fixture
async def coder(rig, tmp_path):
    (rig.state.path / "rules.toml").write_text(RULES)
    await rig.restart()
    await pair(rig)
    return Coder(rig, await rig.token(name="coder"), tmp_path.resolve())


async def surfaces(rig, approval_id):
    """The text of the page, and of the terminal's card with single spaces."""
    printed = io.StringIO()
    print_card(await AsyncReviewer(rig.url, ADMIN_TOKEN).get(approval_id), "", printed)
    return text_of(await rendered(rig, approval_id)), " ".join(printed.getvalue().split())


async def test_the_new_parts_of_a_chain_are_marked_and_every_grant_of_the_answer_is_shown(rig, coder):
    command = "git status && touch é😀 &&\nmkdir b"
    call = await coder.run(command)
    code = re.search("<pre.*?</pre>", await rendered(rig, call.id), re.S)[0]
    marked = re.findall('<span class="new">((?:<span.*?</span>|[^<])*)</span>', code)
    assert (text_of(code), [*map(text_of, marked)]) == (f"{command}\n", ["touch é😀", "mkdir b"])
    page, card = await surfaces(rig, call.id)
    assert 'New: touch é😀, mkdir bgit status: covered by rule "status"' in page
    assert 'New touch é😀 and mkdir b Covered git status, by rule "status"' in card
    await call.grant("commands")
    for text in await surfaces(rig, call.id):
        assert re.search(r"Granted:? touch … \(any arguments\) and mkdir … \(any arguments\), anywhere in", text)


async def test_a_rule_is_never_called_a_grant(rig, coder):
    agent = AsyncSignoff(rig.url, await rig.token())
    denied = await agent.command("terraform destroy", cwd=str(coder.project))
    allowed = await agent.command("git status", cwd=str(coder.project))
    assert (
        str(denied)
        == 'Not approved. Denied by rule "runbook". The rule: Deny terraform destroy. Note: Use the runbook.'
    )
    assert str(allowed) == 'Allowed by rule "status". Covered by: Allow git status (rule "status").'
    for verdict, words in ((denied, "The rule:? Deny terraform destroy"), (allowed, "Covered by:? Allow git status")):
        for text in await surfaces(rig, verdict.approval.id):
            assert re.search(words, text)
            assert not re.search(r"\bgrant", text, re.I)


async def test_the_card_says_why_a_rule_asks(rig, coder):
    call = await coder.run("git push")
    for text in await surfaces(rig, call.id):
        assert "Check the <b>branch</b>." in text
        assert 'only be allowed once, because rule "pushes" says to ask.' in text
    await call.answer("deny")
