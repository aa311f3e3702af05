"""Makes the pictures in docs/images from real hook events. Given another folder, it puts every view there."""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from e2e.support.browser import DESKTOP, LAUNCH, PHONE, button, expect_state, pair
from e2e.support.gateway import Gateway
from tests.support.waiting import until

IN_DOCS = {"queue-desktop-light", "question-phone-light"}
RECORDED = json.loads((Path(__file__).parent / "agents/recorded.json").read_text())
EVENTS = {"claude-code": "PermissionRequest", "codex": "PreToolUse", "gemini": "BeforeTool"}
# The `signoff` command, on a made-up host, so that no picture names the machine that it was taken on.
SIGNOFF = "import socket; socket.gethostname = lambda: 'build-01'; from signoff.cli.main import main; main()"
EDIT = {
    "file_path": "/srv/shop/config/database.yml",
    "old_string": "production:\n  adapter: postgresql\n  pool: 5\n  timeout: 5000",
    "new_string": "production:\n  adapter: postgresql\n  pool: 25\n  timeout: 5000",
}
QUESTIONS = [
    {
        "question": "Which database should the orders service use?",
        "header": "Database",
        "options": [
            {"label": "PostgreSQL", "description": "Already runs in production. Needs a migration."},
            {"label": "SQLite", "description": "No server to run, but only one writer."},
        ],
    },
    {
        "question": "Which checks should run before a release?",
        "multiSelect": True,
        "options": [{"label": "Unit tests"}, {"label": "Browser tests", "description": "About ten minutes."}],
    },
]
PLAN = """# Fix the tax on refunds

Refunds round **each line**, while orders round the total. See [the rule](https://example.com/vat).

## Steps

1. Move rounding into `cart.total()`.
2. Use it for refunds:
   - full refunds
   - partial refunds

```sh
pytest tests/test_cart.py
```

| File | Change |
|---|---|
| `src/cart.py` | Round once |
"""


class Agents:
    """Coding agents, each with its own token. Their hooks wait until `stack` is closed."""

    def __init__(self, gateway, stack):
        self._gateway, self._stack = gateway, stack
        self._tokens = {host: gateway.call("token.create", name=host)["token"] for host in EVENTS}

    def call(self, host, minutes, tool, arguments, **more):
        """Send a hook the event that its agent was recorded sending, with this call in it. Returns the request's id."""
        event = RECORDED[f"{host} {EVENTS[host]}"] | {"tool_name": tool, "tool_input": arguments, "cwd": "/srv/shop"}
        known = self._waiting()
        command = [sys.executable, "-c", SIGNOFF, "hook", host, "--timeout", f"{minutes}m"]
        env = self._gateway.env(SIGNOFF_URL=self._gateway.url, SIGNOFF_TOKEN=self._tokens[host])
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        hook = self._stack.enter_context(subprocess.Popen(command, env=env, stdin=subprocess.PIPE, **quiet))
        self._stack.callback(hook.kill)
        with hook.stdin:
            hook.stdin.write(json.dumps(event | more).encode())
        (approval_id,) = until(lambda: self._waiting() - known)
        return approval_id

    def run(self, host, minutes, command, **more):
        return self.call(
            host, minutes, "run_shell_command" if host == "gemini" else "Bash", {"command": command}, **more
        )

    def _waiting(self):
        return {item["id"] for item in self._gateway.call("approval.list")["items"]}


def stage(gateway, agents):
    """Returns the id of the request to show on the approve page."""
    for command, decision, note in [
        ("npm publish", "allow-once", None),
        ("kubectl delete namespace staging", "deny", "The demo is still running there."),
        ("git fetch origin", "allow-always", None),
    ]:
        gateway.answer(agents.run("codex", 30, command, session_id="upgrade"), decision, note=note)
    agents.run("codex", 12, "terraform apply -auto-approve", cwd="/srv/infra", session_id="upgrade")
    agents.call("claude-code", 18, "Edit", EDIT, session_id="release", agent_id="tuning")
    refund = {"order": 1042, "amount": "49.00", "reason": "It arrived damaged."}
    agents.call("gemini", 25, "mcp_shop_refund", refund, session_id="support")
    agents.run("claude-code", 29, "npm run smoke -- --env production", session_id="release", agent_id="smoke-tests")
    script = 'make release && rm -rf "$BUILD_DIR" && git push --force origin main'
    return agents.run("claude-code", 5, script, session_id="release")


def capture(page, gateway, approval_id, save):
    session = gateway.get(approval_id)["source"]["sessionKey"]
    paths = {"approve": f"/approve/{approval_id}", "history": "/history", "sessions": f"/sessions?session={session}"}
    paths |= {"access": "/access", "grants": "/grants", "channels": "/channels", "rules": "/rules", "queue": "/"}
    for name, path in paths.items():
        page.goto(gateway.url + path)
        expect_state(page, "pending" if name == "approve" else "ready")
        if name == "approve":
            expect(button(page, "Allow once")).to_be_enabled()
        save(name)
    for name, text in [("modal", "make release"), ("modal-edit", "Edit")]:
        page.get_by_role("link", name=text).click()
        expect(button(page, "Allow once")).to_be_enabled()
        save(name)
        button(page, "Close").click()


def capture_replies(page, gateway, agents, save):
    """A question, a plan and an edit, each with its outcome, and a denied command that ran anyway."""

    def show(kind, **request):
        page.goto(f"{gateway.url}/approve/{gateway.ask(kind, cwd='/srv/shop', **request)}")
        expect_state(page, "pending")

    def answer(view, label):
        expect(button(page, label)).to_be_enabled()
        save(view)
        button(page, label).click()
        expect_state(page, "resolved-here")
        save(f"{view}-outcome")

    asked = agents.call("claude-code", 10, "AskUserQuestion", {"questions": QUESTIONS}, session_id="orders")
    page.goto(f"{gateway.url}/approve/{asked}")
    expect_state(page, "pending")
    page.get_by_label("Unit tests").check()
    page.get_by_label("Your own answer").last.fill("And the linter")
    page.get_by_label("PostgreSQL").check()
    page.evaluate("scrollTo(0, 0)")
    answer("question", "Send answers")
    show("plugin", title="Go ahead with this plan?", description="", severity="info", plan=PLAN)
    page.get_by_label("Note").fill("Add a test first.")
    answer("plan", "Send back")
    show("exec", command="git push origin main", editable=True)
    expect(button(page, "Allow once")).to_be_enabled()
    save("editable")
    button(page, "Edit").click()
    page.get_by_label("Edited command").fill("git push --force origin fix-tax")
    answer("edit", "Allow the edit")
    show("exec", command="npm publish", sessionKey="desk", callKey="publish")
    button(page, "Deny").click()
    expect_state(page, "resolved-here")
    gateway.call("approval.withdraw", sessionKey="desk", ran="publish")
    expect(page.get_by_role("heading", name="Denied, but it ran")).to_be_visible()
    save("ran-anyway")


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "docs/images"
    with ExitStack() as stack:
        gateway = stack.enter_context(Gateway(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        agents = Agents(gateway, stack)
        approval_id = stage(gateway, agents)
        browser = stack.enter_context(sync_playwright()).chromium.launch(**LAUNCH)
        screens = {"desktop": DESKTOP | {"viewport": {"width": 1040, "height": 640}}, "phone": PHONE}
        for screen, options in screens.items():
            context = browser.new_context(**options, device_scale_factor=1.5, reduced_motion="reduce")
            page = pair(context.new_page(), gateway, admin=True)

            def save(view, page=page, screen=screen):
                for scheme in ("light", "dark"):
                    if sys.argv[1:] or f"{view}-{screen}-{scheme}" in IN_DOCS:
                        page.emulate_media(color_scheme=scheme)
                        page.screenshot(path=folder / f"{view}-{screen}-{scheme}.png")

            capture(page, gateway, approval_id, save)
            capture_replies(page, gateway, agents, save)


if __name__ == "__main__":
    main()
