"""A secret and some markup are put in every field, and then looked for everywhere that text can go."""

import csv
import io
import json
from contextlib import ExitStack

import httpx
from anyio.from_thread import start_blocking_portal

from e2e.support.browser import button, enter_code, expect_state
from e2e.support.gateway import Gateway
from tests.support.services import PushService, Slack, Telegram, Webhook
from tests.support.waiting import until
from tests.support.wire import Device

SECRET = "AKIAPLANTED0PLANTED0"
HIDDEN = "planted-in-the-environment"
TAG = "<script>planted()</script>"
PLANT = f'=1+1 {TAG} <!channel> \x1b]0;planted\x07 \u202e {SECRET} "><img src=x onerror=planted()>'

SHARED = dict.fromkeys(("cwd", "host", "agentId", "sessionKey"), PLANT)
SHARED |= {"scope": {"kind": "payment", "amount": PLANT, "currency": PLANT, "target": PLANT}}
EXEC = dict.fromkeys(("command", "summary", "warningText", "nodeId", "resolvedPath"), PLANT) | {
    "commandArgv": ["echo", PLANT],
    "systemRunPlan": {"argv": ["x", PLANT], "commandText": f"y {PLANT}", "cwd": f"/{PLANT}"},
    "env": {PLANT: HIDDEN},
    "files": {PLANT: HIDDEN},
    "options": {PLANT: PLANT},
    "idempotencyKey": HIDDEN,
}
PLUGIN = dict.fromkeys(("title", "description", "pluginId", "toolName"), PLANT) | {
    "detail": json.dumps({f"{SECRET} {TAG}": PLANT, "password": "planted-Pass-w0rd-1234567"}),
    "mcpTool": {"server": PLANT, "tool": PLANT},
}


def settings_for(telegram, slack, hook, push):
    tables = {
        "telegram": telegram.table(),
        "slack": slack.table(channel=Slack.CHANNEL),
        "ntfy": {"url": hook.url, "topic": "t", "show_text": True},
        "apprise": {"urls": [f"json://{hook.url[7:]}"], "show_text": True},
        "push": {"services": [push.url]},
    }
    return "".join(f"channels.{n}.{key} = {json.dumps(v)}\n" for n, table in tables.items() for key, v in table.items())


def test_the_secret_goes_nowhere_and_the_markup_stays_text(tmp_path, page):
    with start_blocking_portal() as portal, ExitStack() as stack:
        services = [
            stack.enter_context(portal.wrap_async_context_manager(service()))
            for service in (Telegram, Slack, Webhook, PushService)
        ]
        telegram, slack, _, push = services
        (tmp_path / "state").mkdir()
        (tmp_path / "state/config.toml").write_text(settings_for(*services))
        gateway = stack.enter_context(Gateway(tmp_path))
        phone = gateway.connect(gateway.admin_token, caps=["approvals"], device=Device())
        push.server_key = gateway.portal.call(lambda: phone.call("push.subscribe", **push.subscription()))["publicKey"]
        gateway.call("device.pair.rename", deviceId=phone.device.id, label=f"{TAG} {SECRET}")
        gateway.call("session.link", key=PLANT, parentSessionKey=f"=1+1 {TAG}")
        agent = gateway.connect(token := gateway.call("token.create", name="bot")["token"])
        ids = [gateway.ask("exec", agent, **SHARED, **EXEC), gateway.ask("plugin", agent, **SHARED, **PLUGIN)]
        until(lambda: [len(service.messages) for service in services] == [2, 2, 4, 2])
        found = {
            f"{type(service).__name__} request": json.dumps(service.messages, ensure_ascii=False)
            for service in services
        }

        def visit(*paths):
            for path in paths:
                page.goto(gateway.url + path)
                page.locator('[data-state]:not([data-state="loading"])').wait_for()
                assert page.locator("body script, body img").count() == 0
                found[f"page {path} {len(found)}"] = page.content() + page.request.get(gateway.url + path).text()
                assert "planted()" in page.content(), path

        def run(*commands):
            for command in commands:
                done = gateway.cli(*command)
                assert done.returncode == 0, done.stderr
                found[f"signoff {command} {len(found)}"] = done.stdout + done.stderr

        page.goto(f"{gateway.url}/approve/{ids[0]}")
        enter_code(page, gateway.call("device.pair.code", admin=True)["code"])
        expect_state(page, "pending")
        visit("/", "/sessions", "/access", *(f"/approve/{key}" for key in ids))
        run(["pending"], ["pending", "--json"], ["devices"], *(["show", key] for key in ids))
        for key in ids:
            gateway.answer(key, "allow-always", note=PLANT)
        until(
            lambda: all(d.get("cleanup") for i in ids for d in gateway.call("approval.deliveries", id=i)["deliveries"])
        )
        visit("/history", "/grants", f"/approve/{ids[0]}")
        run(["history"], ["grants"], ["channels"], ["history", "--export", "jsonl"], ["history", "--export", "csv"])

        found |= {
            f"{type(service).__name__} outcome": json.dumps(service.messages, ensure_ascii=False)
            for service in services
        }
        page.goto(f"{gateway.url}/history")
        with page.expect_download() as download:
            button(page, "CSV").click()
        found["download"] = table = download.value.path().read_text()
        found["sockets"] = json.dumps(phone.frames + agent.frames, ensure_ascii=False)
        bearer = {"Authorization": f"Bearer {gateway.admin_token}"}
        found["metrics"] = httpx.get(f"{gateway.url}/metrics", headers=bearer, trust_env=False).text
        found["log"] = gateway.log.read_text()
        stored = b"".join(file.read_bytes() for file in gateway.state.glob("signoff.db*")).decode("latin-1")

    secrets = (SECRET, HIDDEN, "planted-pass", token, gateway.admin_token)
    assert [(at, s) for at, text in {**found, "db": stored}.items() for s in secrets if s.lower() in text.lower()] == []
    assert [(at, c) for at, text in found.items() for c in "\x1b\x07\u202e" if c in text] == []
    assert [at for at, text in found.items() if at.startswith(("page", "Slack")) and TAG in text] == []
    assert ("planted" in found["metrics"] + found["log"], TAG in stored, TAG in found["Telegram request"]) == (
        False,
        True,
        True,
    )
    cells = [cell for row in csv.reader(io.StringIO(table)) for cell in row]
    assert (any(cell.startswith("'=1+1") for cell in cells), any(cell.startswith("=") for cell in cells)) == (
        True,
        False,
    )
    assert telegram.refused + slack.refused + push.refused == []
