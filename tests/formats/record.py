"""Write a state folder in the current format, once, when that format is released: `python -m tests.formats.record`.

Its keys and tokens are made for it, and guard nothing.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import uvloop

from tests.support.rig import Rig
from tests.support.services import PushService
from tests.support.wire import OURS

HERE = Path(__file__).parent
VIEWS = ("approval.history", "grant.list", "token.list", "session.list", "device.pair.list")
GRANTED = {"command": "git status --short", "cwd": "/srv/café", "sessionKey": "child"}


async def record(folder):
    rig = Rig(folder)
    async with PushService() as push:
        await rig.start(channels={"push": {"services": [push.url]}})
        phone = await rig.reviewer(OURS)
        push.server_key = (await phone.call("push.subscribe", **push.subscription()))["publicKey"]
        agent = await rig.agent(name="ci", reviewers=[phone.device.id])
        await rig.token(name="prometheus", role="metrics")
        form = {"code": await rig.code(admin=True), "key": "ab" * 32}
        cookie = (await rig.http.post("/pair", data=form, headers={"Origin": rig.url})).headers["set-cookie"]
        await agent.call("session.link", key="child", parentSessionKey="root")
        used = await agent.ask(**GRANTED)
        await push.nth(1)
        await phone.resolve(used, "allow-always", grant={"prefix": "git status"}, note="Ça va")
        await agent.call("approval.consume", id=used.id, nonce="n", exec=GRANTED)
        await push.nth(2)
        await phone.resolve(await agent.ask(command="echo exactly"), "allow-always")
        scope = {"kind": "payment", "amount": "5", "currency": "EUR", "target": "shop"}
        await phone.resolve(await agent.ask("plugin", toolName="pay", detail='{"to": "shop"}', scope=scope), "deny")
        await agent.call("approval.cancel", id=(await agent.ask(env={"A": "b"})).id)
        await agent.ask(timeoutMs=1000)
        rig.clock.now += 1000
        await rig.admin.call("approval.history")
        await rig.restart(channels={"push": {"services": [push.url]}})
        expected = {view: await rig.admin.call(view) for view in VIEWS}
        pending = await rig.admin.ask()
        await rig.crash()
    facts = {"now": rig.clock.now, "token": agent.token, "cookie": cookie.partition(";")[0], "pushKey": push.server_key}
    facts |= {"used": used.id, "pending": pending.id, "views": expected}
    with closing(sqlite3.connect(rig.state.database)) as stored:
        stored.execute("VACUUM")
        ((version,),) = stored.execute("SELECT version_num FROM alembic_version")
    for name in ("address", "signoff.db.lock"):
        (folder / name).unlink()
    (folder / "expected.json").write_text(json.dumps(facts, indent=1, ensure_ascii=False) + "\n", "utf-8")
    folder.rename(HERE / version)


if __name__ == "__main__":
    uvloop.run(record(HERE / "draft"))
