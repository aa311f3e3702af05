"""`after`: a message is held until its request has waited."""

from tests.support import pages
from tests.support.services import Webhook


async def test_a_message_waits_for_after_and_a_longer_one_escalates(rig):
    async with Webhook() as hook:
        targets = [{"to": "lead", "after": "1m30s"}, {"to": "never", "after": "2h"}]
        await rig.restart(channels={"ntfy": {"url": hook.url, "topic": "me", "after": "30s", "targets": targets}})
        await pages.pair(rig)
        for _ in range(12):  # Over the flood limit, against which a message that was never sent must not count.
            await rig.admin.call("approval.cancel", id=(await rig.admin.ask()).id)
        asked = await rig.admin.ask(requireDeliveryRoute=True)
        page = await pages.rendered(rig, asked.id)
        for wait in ("30 s<", "1 min 30 s<", "2 h: it expires before then<"):
            assert f"Held until the request has waited {wait}" in page
        assert hook.messages == []
        rig.clock.now += 30_000
        await hook.nth(1)
        assert "30 s<" not in (await pages.rendered(rig, asked.id)).replace("1 min 30 s", "")
        rig.clock.now += 60_000
        await hook.nth(2)
        await rig.admin.resolve(asked)
        await hook.nth(4)
        assert "Held" not in await pages.rendered(rig, asked.id)
        await rig.stop()
    assert [(each["topic"], each["priority"]) for each in hook.messages[:2]] == [("me", 4), ("lead", 4)]
    assert (len(hook.messages), len({each["sequence_id"] for each in hook.messages})) == (4, 1)
