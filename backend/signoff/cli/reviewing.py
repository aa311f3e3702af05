"""`pending`, `show`, `approve`, `deny` and `history`."""

import sys
from argparse import Namespace
from urllib.parse import unquote

from signoff.cli import terminal
from signoff.cli.calls import call
from signoff.cli.card import print_card, time_left
from signoff.cli.terminal import CommandError, local_time, print_json, print_table
from signoff.client.command import printable
from signoff.client.target import Target
from signoff.protocol import wording
from signoff.protocol.approvals import Approval, Decision, Listing, One, Resolved
from signoff.protocol.requests import ById, Paging, Resolve

_PREVIEW_WIDTH = 72


def pending(args: Namespace) -> None:
    approvals = _listing("approval.list", None)
    if args.json:
        print_json(approvals)
    elif approvals:
        rows = [(a.id, time_left(a), a.requester, _preview(a)) for a in approvals]
        print_table(("ID", "LEFT", "ASKED BY", "REQUEST"), rows)
    else:
        print("Nothing is waiting.")


def history(args: Namespace) -> None:
    approvals = _listing("approval.history", args.limit)
    if args.json:
        print_json(approvals)
    elif approvals:
        rows = [(a.id, local_time(a.resolved_at_ms or 0), a.status, _decider(a), _preview(a)) for a in approvals]
        print_table(("ID", "ENDED", "OUTCOME", "BY", "REQUEST"), rows)
    else:
        print("Nothing has ended in the last 30 days.")


def show(args: Namespace) -> None:
    target = Target.find("admin-token")
    approval = call(target, "approval.get", ById(id=_id(args)), One).approval
    if args.json:
        print_json(approval)
    else:
        print_card(approval, target.link(approval), sys.stdout)


def approve(args: Namespace) -> None:
    target = Target.find("admin-token")
    if target.stored:
        terminal.require_terminal("approving")
        approval = call(target, "approval.get", ById(id=_id(args)), One).approval
        if approval.status == "pending":
            print_card(approval, target.link(approval), sys.stderr)
            terminal.confirm("Allow this once?")
    _answer(target, args, "allow-once")


def deny(args: Namespace) -> None:
    _answer(Target.find("admin-token"), args, "deny")


def _answer(target: Target, args: Namespace, decision: Decision) -> None:
    params = Resolve(id=_id(args), decision=decision, note=printable(args.note) or None)
    result = call(target, "approval.resolve", params, Resolved)
    outcome = wording.outcome(result.approval)
    if args.json:
        print_json(result)
    if result.approval.decision != decision:
        raise CommandError(f"{outcome}." if result.applied else f"Too late. {outcome}.")
    if not args.json:
        print(f"{outcome}." if result.applied else f"It was already answered. {outcome}.")


def _listing(method: str, most: int | None) -> list[Approval]:
    target = Target.find("admin-token")
    approvals: list[Approval] = []
    cursor = None
    while True:
        limit = min(100, most - len(approvals)) if most else 100
        page = call(target, method, Paging(cursor=cursor, limit=limit), Listing)
        approvals += page.items
        if not (cursor := page.next_cursor) or len(approvals) == most:
            return approvals


def _id(args: Namespace) -> str:
    """People paste the whole link as often as the id."""
    return printable(unquote(args.id.strip().rstrip("/").rpartition("/approve/")[2]))


def _preview(approval: Approval) -> str:
    return wording.preview(approval.presentation, _PREVIEW_WIDTH)


def _decider(approval: Approval) -> str:
    return str(approval.resolver.name if approval.resolver and approval.reason == "user" else approval.reason)
