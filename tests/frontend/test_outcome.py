"""The outcome of a request that was also answered in the agent's own terminal."""

import re

from tests.frontend.test_card import text_of
from tests.support.pages import pair, rendered
from tests.support.wire import OURS

COMMAND = {"kind": "exec", "command": "git push", "editable": True}
QUESTION = {"kind": "plugin", "questions": [{"question": "Which?"}]}
PLAN = {"kind": "plugin", "plan": "Do it"}
DENY, ALLOW = {"decision": "deny"}, {"decision": "allow-once"}


async def test_the_outcome_says_what_happened_in_the_terminal(rig, agent):
    await pair(rig)
    reviewer = await rig.reviewer(OURS)
    cases = [
        (COMMAND, None, None, "Answered in the terminal"),
        (COMMAND, None, "key", "Answered in the terminal"),
        (COMMAND, ALLOW, "key", "Allowed once"),
        (COMMAND, DENY, "key", "Denied, but it ran"),
        (COMMAND, ALLOW | {"edit": {"command": "git status"}}, "key", "Edited and allowed, but the original ran"),
        (QUESTION, ALLOW | {"answers": [["A"]]}, "key", "Answered, but the terminal’s answer was used"),
        (PLAN, DENY, "key", "Sent back, but it was approved in the terminal"),
    ]
    for number, (request, answer, ran, headline) in enumerate(cases):
        asked = await agent.ask(**request, sessionKey=f"s{number}", callKey="key")
        if answer:
            await reviewer.resolve(asked, **answer)
        await agent.call("approval.withdraw", sessionKey=f"s{number}", ran=ran)
        page = await rendered(rig, asked.id)
        assert re.search("<h1>(.*?)</h1>", page)[1] == headline
        assert ("outcome overruled" in page) == (", but" in headline)
        assert "Nothing was allowed" not in text_of(page)
    assert ", but it ran" in text_of(await rendered(rig, url="/history"))
