"""A working day away from the desk. The real agents play it in `make agents`, and `make test` replays their events."""

import json
from pathlib import Path

import msgspec

from signoff.presentation import wording
from signoff.protocol.approvals import Approval

DATABASE, BRANCH = "Which database should orders use?", "What should the branch be called?"
ANSWERS = {DATABASE: "PostgreSQL", BRANCH: "fix-tax-2"}
PLAN_NOTE, DENY_NOTE = "Add a test first.", "Not on a Friday."
EDITED = "./task deploy staging"
UNRECORDED = "./task offline"
"""It is asked while the gateway is stopped, so history cannot hold it."""

HISTORY = {
    "claude-code": [
        ("questions", "Answered", False),
        ("plan", "Sent back", False),
        ("plan", "Approved", False),
        (EDITED, "Edited and allowed", True),
        ("./task migrate", "Answered in the terminal", True),
        ("./task fail", "Answered in the terminal", True),
        ("./task backfill", "Denied, but it ran", True),
        ("./task publish", "Denied", False),
        ("./task test", "Allowed once", True),
        ("./task wipe", "Answered in the terminal", False),
    ],
    "codex": [
        ("./task test", "Allowed once", True),
        ("./task publish", "Denied", False),
        ("./task migrate", "Expired, but it ran", True),
    ],
}
"""Oldest first: what was asked, its outcome, and whether it is a command that ran."""


def history(gateway):
    """The gateway's history, in the form of `HISTORY`."""
    lines = []
    for item in sorted(gateway.call("approval.history")["items"], key=lambda item: item["createdAtMs"]):
        shown, headline = item["presentation"], wording.headline(msgspec.convert(item, Approval))
        if "commandText" not in shown:
            lines.append(("plan" if shown.get("plan") else "questions", headline, False))
        elif item.get("terminal") == "ran":
            lines.append((shown["commandText"], headline, True))
        else:
            command = item.get("edit", {}).get("command", shown["commandText"])
            lines.append((command, headline, item.get("consumedAtMs") is not None))
    return lines


def recording(host):
    return Path(__file__).parent / f"story-{host}.jsonl"


def recorded_events(host):
    return [json.loads(line) for line in recording(host).read_text().splitlines()]
