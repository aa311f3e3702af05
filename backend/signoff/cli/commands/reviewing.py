"""`pending`, `show`, `approve`, `deny` and `history`."""

import asyncio
import sys
from argparse import Namespace
from functools import partial
from urllib.parse import unquote

from signoff.cli import terminal
from signoff.cli.calls import call, with_connection
from signoff.cli.card import offer_with_flag, print_card, time_left
from signoff.cli.terminal import CommandError, local_time, print_json, print_list
from signoff.client import reviewing
from signoff.client.connection import Connection
from signoff.client.endpoint import Endpoint
from signoff.presentation import about, wording
from signoff.presentation import grants as grant_words
from signoff.presentation.export import Format, export
from signoff.protocol import methods
from signoff.protocol.approvals import Approval, Decision, Offer
from signoff.protocol.grants import GrantTerms, Term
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
    empty = "Nothing has ended in the last 30 days." if _filter(args) == Filter() else "Nothing matches."
    print_list(args.json, approvals, headings, rows, empty)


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
            why = grant_words.no_grant(approval.presentation) or "This can only be allowed once."
            raise CommandError(f"{why} Nothing was changed.")
        if approval.status == "pending" and always:
            terms = _agree_on_grant(args, endpoint, approval, terms)
        elif approval.status == "pending":
            print_card(approval, endpoint.link(approval), sys.stderr)
            terminal.confirm("Allow this once?")
    _answer(endpoint, args, "allow-always" if always else "allow-once", terms if terms != GrantTerms() else None)


def deny(args: Namespace) -> None:
    _answer(Endpoint.admin(), args, "deny", None)


def _agree_on_grant(args: Namespace, endpoint: Endpoint, approval: Approval, terms: GrantTerms) -> GrantTerms:
    """Let a person pick an offer, or confirm the one that the flags name. A script with a token is asked nothing."""
    offers = approval.presentation.offers
    is_named = args.offer or args.prefix or args.whole_tool
    has_choice = not is_named and any(offer.id != grant_words.EXACT for offer in offers)
    if has_choice and (endpoint.folder or _is_interactive(args)):
        print_card(approval, endpoint.link(approval), sys.stderr, with_offers=False)
        return GrantTerms(offer=_pick_offer(approval, terms.term).id, term=terms.term)

    offer = grant_words.find_offer(approval.presentation, terms.offer_id)
    if offers and offer is None:
        problem = "that grant is not on offer" if is_named else "this request has no exact grant"
        choices = "".join(f"\n  {offer_with_flag(each)}" for each in offers)
        raise CommandError(f"{problem}, so nothing was changed. Choose one of these:{choices}")
    if endpoint.folder:
        print_card(approval, endpoint.link(approval), sys.stderr, with_offers=False)
        terminal.confirm(_grant_question(approval, offer, terms.term))
    return terms


def _is_interactive(args: Namespace) -> bool:
    return not args.json and all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def _pick_offer(approval: Approval, term: Term) -> Offer:
    """Only the exact offer can be taken with a plain yes. Any other needs its number."""
    replies = {str(number): offer for number, offer in enumerate(approval.presentation.offers, 1)}
    print(f"\nWithout asking, {grant_words.TERMS[term]}, {approval.requester} may:", file=sys.stderr)
    for number, offer in replies.items():
        print(f"  {number}  {offer.text}", file=sys.stderr)
    if replies["1"].id != grant_words.EXACT:
        return terminal.choose("Type the number of the one to grant, or Enter to stop:", replies)
    replies |= dict.fromkeys(terminal.YES, replies["1"])
    return terminal.choose("Type the number of the one to grant, or y for the first.", replies)


def _grant_question(approval: Approval, offer: Offer | None, term: Term) -> str:
    if offer is None:
        return f"{grant_words.always_covers(approval)} Always allow?"
    return f"{grant_words.permission(approval, offer)}, without asking, {grant_words.TERMS[term]}?"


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
        if grounds := grant_words.grounds_sentence(approval):
            print(grounds)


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
    return Filter(text=text, agent=agent, session=key, kind=args.kind, status=args.status, automatic=args.automatic)


def _id(args: Namespace) -> str:
    """The approval's id, which may be given as its whole link."""
    return unquote(args.id.strip().rstrip("/").rpartition("/approve/")[2])


def _preview(approval: Approval) -> str:
    """Flags come first, so that the request's text cannot imitate a flag or push one out of sight."""
    departure, reason = wording.departure(approval, _PREVIEW_WIDTH), about.reason(approval.presentation)
    marks = "".join(f"[{mark}] " for mark in (*wording.flags(approval), *(departure or ())[:1]))
    why = f" (stated reason: {about.shortened(reason, _PREVIEW_WIDTH)})" if reason else ""
    return marks + wording.lead(approval, _PREVIEW_WIDTH) + why


def _ended_by(approval: Approval) -> str:
    if approval.reason_label == "grant":
        return f"grant {approval.grant_id}"
    return str(approval.resolver.name if approval.resolver and approval.reason == "user" else approval.reason)
