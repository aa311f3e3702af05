"""Channels with a real gateway process: a real ntfy server, a real service worker, and a race with a browser."""

import json
import signal
from contextlib import contextmanager

import httpx
import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from e2e.support.browser import button, expect_accessible, expect_state, pair
from e2e.support.gateway import Gateway, free_port
from e2e.test_deployment import running
from tests.support.programs import find
from tests.support.services import PushService, RefusalError, Telegram
from tests.support.waiting import until

SHOWN = (
    "navigator.serviceWorker.ready.then(r => r.getNotifications()).then(all => all.map(n => [n.title, n.data.path]))"
)
# No test can press a button of the system's notification, so this gives the worker the event that a press would.
PRESS = """async action => {
    const [notification] = await registration.getNotifications();
    const event = new NotificationEvent("notificationclick", {notification, action});
    await new Promise(resolve => { event.waitUntil = resolve; dispatchEvent(event); });
    const [{title, body, actions}] = await registration.getNotifications();
    return {title, body, buttons: actions.map(each => each.title)};
}"""
# Chromium can lose a notification if the list is read while it is being shown, so the tests wait on this count.
COUNT_SHOWN = """() => {
    const show = registration.showNotification.bind(registration);
    self.timesShown = 0;
    registration.showNotification = (...given) => show(...given).then(() => { self.timesShown++; });
}"""
BUTTONS = "registration.getNotifications().then(([shown]) => shown.actions.map(each => each.title))"


@pytest.fixture
def portal():
    with start_blocking_portal() as portal:
        yield portal


def configured(folder, name, table, *flags):
    (folder / "state").mkdir()
    lines = [f"[channels.{name}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items())]
    (folder / "state/config.toml").write_text("\n".join(lines))
    return Gateway(folder, *flags)


@contextmanager
def ntfy_server(folder, port):
    with running([find("ntfy"), "serve", "--listen-http", f"127.0.0.1:{port}", "--cache-file", folder / "cache"], port):
        yield lambda: [
            json.loads(line)
            for line in httpx.get(f"http://127.0.0.1:{port}/t/json?poll=1", trust_env=False).iter_lines()
        ]


def test_ntfy_carries_a_link_and_no_text_and_is_replaced_by_the_outcome(tmp_path):
    table = {"url": f"http://127.0.0.1:{(port := free_port())}", "topic": "t"}
    with configured(tmp_path, "ntfy", table, "--public-url", "https://gate.example") as gateway:
        failed = gateway.cli("channels", "test")
        assert (failed.returncode, "ntfy failed: ConnectError" in failed.stdout) == (1, True)
        with ntfy_server(tmp_path, port) as published:
            assert gateway.cli("channels", "test").stdout == "ntfy sent\n"
            run = gateway.spawn("run", "--require-route", "--", "echo", "private words")
            request = until(lambda: published()[1:])[0]
            assert (request["click"], [action["action"] for action in request["actions"]]) == (run.link, ["view"])
            gateway.answer(run.id)
            outcome = until(lambda: published()[2:])[0]
            assert (outcome["sequence_id"], outcome["title"]) == (
                request["sequence_id"],
                "Allowed once: local asked to run a command",
            )
            assert "private words" not in str(published())


def test_the_longest_ntfy_message_is_still_a_message(tmp_path):
    table = {"url": f"http://127.0.0.1:{(port := free_port())}", "topic": "t", "show_text": True}
    with ntfy_server(tmp_path, port) as published, configured(tmp_path, "ntfy", table) as gateway:
        for command in ("é" * 5000, '"' * 5000):
            gateway.ask(command=command)
        assert ["[cut]" in each["message"] for each in until(lambda: published()[1:] and published())] == [True, True]


def test_a_browser_and_telegram_at_once_give_one_winner_and_a_kill_leaves_no_stale_message(page, portal, tmp_path):
    with (
        portal.wrap_async_context_manager(Telegram()) as chat,
        configured(tmp_path, "telegram", chat.table()) as gateway,
    ):
        approval_id, message = gateway.ask(), portal.call(chat.nth, 1)
        pair(page, gateway).goto(f"{gateway.url}/approve/{approval_id}")
        expect_state(page, "pending")
        expect(page.locator("main")).to_contain_text("telegramSent")
        tap = portal.start_task_soon(chat.tap, message, message["buttons"]["Deny"])
        page.evaluate("document.querySelector('.choices .primary')?.click()")
        chat_won = tap.result() == "Denied."
        assert gateway.get(approval_id)["status"] == ("denied" if chat_won else "allowed")
        expect_state(page, "resolved-elsewhere" if chat_won else "resolved-here")
        assert chat_won or tap.result().startswith("Already resolved. Allowed once by Chrome")
        expect(page.locator("main")).to_contain_text("Sent, then updated")

        approval_id, message = gateway.ask(), portal.call(chat.nth, 2)
        until(lambda: gateway.call("approval.deliveries", id=approval_id)["deliveries"])
        chat.faults["edit_message_text"] = [RefusalError(502, "Bad Gateway")] * 100
        gateway.answer(approval_id)
        gateway.stop(signal.SIGKILL)
        chat.faults.clear()
        assert "Deny" in message["buttons"]
        gateway.start()
        until(lambda: message["buttons"] == {})
        assert "Allowed once by admin" in message["text"]


def test_one_tap_turns_push_on_and_the_worker_shows_replaces_and_answers_notifications(new_page, portal, tmp_path):
    with (
        portal.wrap_async_context_manager(PushService()) as push,
        configured(tmp_path, "push", {"services": [push.url]}, "--base-path", "/gate") as gateway,
    ):
        page = new_page(permissions=["notifications"])
        # Subscribing is the one step that needs the browser maker's servers.
        page.add_init_script(f"""PushManager.prototype.subscribe = async ({{applicationServerKey}}) => {{
            window.serverKey = applicationServerKey;
            sessionStorage.subscribed = "yes";
            return {{toJSON: () => ({json.dumps(push.subscription())})}};
        }};
        PushManager.prototype.getSubscription = async () => (sessionStorage.subscribed ? {{}} : null)""")
        devtools, workers = page.context.new_cdp_session(page), []
        devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: workers.extend(event["registrations"]))
        devtools.send("ServiceWorker.enable")
        button(pair(page, gateway, admin=True), "Notify me").click()
        expect(button(page, "Turn off notifications")).to_be_visible()
        push.server_key = page.evaluate("serverKey")
        assert workers[0]["scopeURL"] == f"{gateway.url}/"
        (worker,) = page.context.service_workers
        worker.evaluate(COUNT_SHOWN)

        def deliver(number):
            origin, message = gateway.url.removesuffix("/gate"), portal.call(push.nth, number)
            before = worker.evaluate("timesShown")
            devtools.send(
                "ServiceWorker.deliverPushMessage",
                {"origin": origin, "registrationId": workers[0]["registrationId"], "data": json.dumps(message)},
            )
            until(lambda: worker.evaluate("timesShown") > before)
            return until(lambda: message["title"] in str(notifications := page.evaluate(SHOWN)) and notifications)

        approval_id = gateway.ask()
        assert deliver(1) == [["make deploy (admin asks)", f"/gate/approve/{approval_id}"]]
        gateway.answer(approval_id, "deny")
        assert deliver(2) == [["Denied: make deploy (admin asked)", f"/gate/approve/{approval_id}"]]
        assert page.evaluate("caches.keys()") == []

        manifest = devtools.send("Page.getAppManifest")
        assert (manifest["errors"], manifest["manifest"]["startUrl"]) == ([], f"{gateway.url}/")
        icons = [icon["url"] for icon in manifest["manifest"]["icons"]]
        assert {(url.startswith(gateway.url), page.request.get(url).headers["content-type"]) for url in icons} == {
            (True, "image/png")
        }
        page.goto(f"{gateway.url}/channels")
        button(page, "Test push").click()
        assert portal.call(push.nth, 3)["title"] == "A test from Signoff"

        button(page, "Notification settings").click()
        page.get_by_label("Show Allow once").check()
        expect_accessible(page)
        button(page, "Save").click()
        expect(page.get_by_role("status")).to_contain_text("saved")

        def ask():
            worker.evaluate("registration.getNotifications().then(all => all.forEach(each => each.close()))")
            until(lambda: not page.evaluate(SHOWN))
            approval_id = gateway.ask()
            deliver(until(lambda: [n for n, each in enumerate(push.messages, 1) if approval_id in each["path"]])[0])
            assert worker.evaluate(BUTTONS) == ["Allow once", "Deny"]
            return approval_id

        approval_id = ask()
        worker.evaluate("{ const now = Date.now; Date.now = () => now() + 3_600_000; } 0")  # A phone's wrong clock.
        assert "Allowed once by Chrome" in worker.evaluate(PRESS, "allow-once")["body"]
        assert gateway.get(approval_id)["resolver"]["surface"] == "push"

        gateway.answer(ask(), "deny")
        assert worker.evaluate(PRESS, "allow-once")["body"] == "Denied by admin over the API."

        approval_id = ask()
        worker.evaluate("{ let now = 0; Date.now = () => (now += 6000); } 0")  # A slow link.
        late = worker.evaluate(PRESS, "allow-once")
        assert (late["title"], late["buttons"]) == ("Your answer did not get through", ["Deny"])
        assert ("five seconds" in late["body"], gateway.get(approval_id)["status"]) == (True, "pending")
        page.context.clear_cookies()
        assert "signed out" in worker.evaluate(PRESS, "deny")["body"]
        gateway.stop()
        assert "cannot be reached" in worker.evaluate(PRESS, "deny")["body"]
