"""Makes the pictures in docs/images from a real gateway. Given another folder, it puts every view there."""

import json
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from e2e.support.browser import DESKTOP, LAUNCH, PHONE, button, expect_state, pair
from e2e.support.gateway import Gateway

IN_README = {"queue-desktop-light", "approve-phone-light", "modal-edit-phone-dark"}
EDIT = {
    "file_path": "config/database.yml",
    "old_string": "production:\n  pool: 5\n  timeout: 5000",
    "new_string": "production:\n  pool: 25\n  timeout: 5000",
}


def stage(gateway):
    """Returns the id of the request to show on the approve page."""
    agents = {
        name: gateway.connect(gateway.call("token.create", name=name)["token"]) for name in ("ci", "coder", "support")
    }
    for child, parent in [("migrate", "release"), ("smoke-tests", "release"), ("refactor", "main")]:
        gateway.call("session.link", key=child, parentSessionKey=parent)

    def ask(name, minutes, kind="exec", **params):
        return gateway.ask(kind, agents[name], timeoutMs=minutes * 60_000, **params)

    for command, decision, note in [
        ("npm publish", "allow-once", None),
        ("kubectl delete namespace staging", "deny", "The demo is still running there."),
        ("npm test", "allow-always", None),
    ]:
        gateway.answer(ask("ci", 30, command=command), decision, note=note)
    ask("ci", 12, command="terraform apply -auto-approve", cwd="/srv/infra", sessionKey="migrate")
    edit = {"title": "Edit config/database.yml", "description": "", "toolName": "Edit", "severity": "info"}
    ask("coder", 18, "plugin", **edit, detail=json.dumps(EDIT), cwd="/srv/shop", sessionKey="refactor")
    refund = {"kind": "payment", "amount": "49.00", "currency": "EUR", "target": "the original card"}
    ask("support", 25, "plugin", title="Refund order 1042", description="It arrived damaged.", scope=refund)
    ask("ci", 29, command="./scripts/smoke.sh --env production", sessionKey="smoke-tests")
    script = 'make release && rm -rf "$BUILD_DIR" && git push --force origin main'
    return ask("coder", 5, command=script, cwd="/srv/shop", host="build-01", sessionKey="main")


def capture(page, gateway, approval_id, save):
    paths = {"approve": f"/approve/{approval_id}", "history": "/history", "sessions": "/sessions?session=release"}
    for name, path in (
        paths | {"access": "/access", "grants": "/grants", "channels": "/channels", "queue": "/"}
    ).items():
        page.goto(gateway.url + path)
        expect_state(page, "pending" if name == "approve" else "ready")
        save(name)
    for name, text in [("modal", "make release"), ("modal-edit", "Edit config")]:
        page.get_by_role("link", name=text).click()
        expect(button(page, "Allow once")).to_be_enabled()
        save(name)
        button(page, "Close").click()


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "docs/images"
    with tempfile.TemporaryDirectory() as scratch, Gateway(Path(scratch)) as gateway, sync_playwright() as playwright:
        approval_id, browser = stage(gateway), playwright.chromium.launch(**LAUNCH)
        screens = {"desktop": DESKTOP | {"viewport": {"width": 1040, "height": 640}}, "phone": PHONE}
        for screen, options in screens.items():
            context = browser.new_context(**options, device_scale_factor=1.5, reduced_motion="reduce")
            page = pair(context.new_page(), gateway, admin=True)

            def save(view, page=page, screen=screen):
                for scheme in ("light", "dark"):
                    if sys.argv[1:] or f"{view}-{screen}-{scheme}" in IN_README:
                        page.emulate_media(color_scheme=scheme)
                        page.screenshot(path=folder / f"{view}-{screen}-{scheme}.png")

            capture(page, gateway, approval_id, save)


if __name__ == "__main__":
    main()
