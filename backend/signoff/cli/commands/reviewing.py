"""`pending`, `show`, `approve`, `deny` and `history`."""

import asyncio
import sys
from argparse import Namespace
from functools import partial
from urllib.parse import unquote

from signoff.cli import terminal
from signoff.cli.calls import call, with_connection
from signoff.cli.card import print_card, time_left
from signoff.cli.terminal import CommandError, local_time, print_json, print_list
from signoff.client import reviewing
from signoff.client.connection import Connection
from signoff.client.endpoint import Endpoint
from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.presentation.export import Format, export
from signoff.protocol import methods
from signoff.protocol.approvals import Approval, Decision
from signoff.protocol.grants import GrantTerms
from signoff.protocol.listings import Filter, Listing, Paging
from signoff.protocol.methods import Method
from signoff.protocol.requests import ById, Resolve

_PREVIEW_WIDTH = 72


def pending(args: Namespace) -> None:
    approvals = _listing(methods.APPROVAL_LIST, _filter(args), None)
    rows = [(a.id, time_left(a), a.requester, _preview(a)) for a in approvals]
    print_list(args.json, approvals, ("ID", "LEFT", "ASKED BY", "REQUEST"), rows, "Nothing is waiting.")


def history(args: Namespace) -> None:
    if args.export:
        with_connection(Endpoint.admin(), partial(_export, _filter(args), args.export))
        return
    approvals = _listing(methods.APPROVAL_HISTORY, _filter(args), args.limit)
    rows = [(a.id, local_time(a.resolved_at_ms or 0), a.status, _ended_by(a), _preview(a)) for a in approvals]
    headings = ("ID", "ENDED", "OUTCOME", "BY", "REQUEST")
    print_list(args.json, approvals, headings, rows, "Nothing has ended in the last 30 days.")


def show(args: Namespace) -> None:
    endpoint = Endpoint.admin()
    approval = call(endpoint, methods.APPROVAL_GET, ById(id=_id(args))).approval
    if args.json:
        print_json(approval)
    else:
        print_card(approval, endpoint.link(approval), sys.stdout)


def approve(args: Namespace) -> None:
    endpoint = Endpoint.admin()
    terms = GrantTerms(offer=args.offer, prefix=args.prefix, whole_tool=args.whole_tool, term=args.term or "forever")
    always = args.always or terms != GrantTerms()
    if endpoint.folder:
        terminal.require_terminal("approving")
    if endpoint.folder or always:
        approval = call(endpoint, methods.APPROVAL_GET, ById(id=_id(args))).approval
        if always and "allow-always" not in approval.presentation.allowed_decisions:
            raise CommandError(
                f"{grant_words.no_grant(approval.presentation) or 'This can only be allowed once.'} Nothing was changed."
            )
        if endpoint.folder and approval.status == "pending":
            print_card(approval, endpoint.link(approval), sys.stderr)
            terminal.confirm(_grant_question(approval, terms) if always else "Allow this once?")
    _answer(endpoint, args, "allow-always" if always else "allow-once", terms if terms != GrantTerms() else None)


def deny(args: Namespace) -> None:
    _answer(Endpoint.admin(), args, "deny", None)


def _grant_question(approval: Approval, terms: GrantTerms) -> str:
    offers = {offer.id: offer for offer in approval.presentation.offers}
    if not offers:
        return f"{grant_words.always_covers(approval)} Always allow?"
    if terms.offer_id not in offers:
        raise CommandError(f"that grant is not on offer (on offer: {', '.join(offers)}); nothing was changed")
    return (
        f"{grant_words.permission(approval, offers[terms.offer_id])}, without asking, {grant_words.TERMS[terms.term]}?"
    )


def _answer(endpoint: Endpoint, args: Namespace, decision: Decision, terms: GrantTerms | None) -> None:
    params = Resolve(id=_id(args), decision=decision, note=args.note or None, grant=terms)
    approval, applied = asyncio.run(reviewing.answer(endpoint, params))
    outcome = wording.outcome(approval)
    if args.json:
        print_json({"applied": applied, "approval": approval})
    if approval.decision != decision:
        raise CommandError(f"{outcome}." if applied else f"Too late. {outcome}.")
    if not args.json:
        print(f"It was already answered. {outcome}." if applied is False else f"{outcome}.")


def _listing(method: Method[Paging, Listing], wanted: Filter, most: int | None) -> list[Approval]:
    return with_connection(Endpoint.admin(), lambda connection: reviewing.listing(connection, method, wanted, most))


async def _export(wanted: Filter, form: Format, connection: Connection) -> None:
    show_progress, written = sys.stderr.isatty() and not sys.stdout.isatty(), 0
    async for piece, count in export(lambda paging: connection.call(methods.APPROVAL_HISTORY, paging), wanted, form):
        sys.stdout.buffer.write(piece)
        written += count
        if show_progress:
            print(f"\rExported {wording.count(written, 'approval')}", end="", file=sys.stderr, flush=True)
    if show_progress:
        print(".", file=sys.stderr)


def _filter(args: Namespace) -> Filter:
    text, agent, key = (typed and typed.strip() for typed in (args.search, args.agent, args.session))
    return Filter(text=text, agent=agent, session=key, kind=args.kind, status=args.status)


def _id(args: Namespace) -> str:
    """The approval's id, which may be given as its whole link."""
    return unquote(args.id.strip().rstrip("/").rpartition("/approve/")[2])


def _preview(approval: Approval) -> str:
    """Flags come first, so that the request's text cannot imitate a flag or push one out of sight."""
    flags = "".join(f"[{flag}] " for flag in approval.presentation.flags)
    return flags + wording.preview(approval.presentation, _PREVIEW_WIDTH)


def _ended_by(approval: Approval) -> str:
    if approval.reason_label == "grant":
        return f"grant {approval.grant_id}"
    return str(approval.resolver.name if approval.resolver and approval.reason == "user" else approval.reason)
