"""`pending`, `show`, `approve`, `deny` and `history`."""

import asyncio
import sys
from argparse import Namespace
from functools import partial
from urllib.parse import unquote

from signoff.cli import answering, editing, terminal
from signoff.cli.calls import call, with_connection
from signoff.cli.card import offer_with_flag, print_answers, print_card, print_edit, time_left
from signoff.cli.terminal import EXIT_USAGE, CommandError, local_time, print_json, print_list
from signoff.client import reviewing
from signoff.client.connection import Connection
from signoff.client.endpoint import Endpoint
from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.presentation.export import Format, export
from signoff.presentation.replies import answer_line, edit_text, edited_fields
from signoff.protocol import methods
from signoff.protocol.answers import Answers, Edit
from signoff.protocol.approvals import Approval, Decision, Offer
from signoff.protocol.errors import GatewayError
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
    rows = [(a.id, local_time(a.resolved_at_ms or 0), _outcome(a), _ended_by(a), _as_ended(a)) for a in approvals]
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
    _check_flags(args, always=always)
    if endpoint.folder:
        terminal.require_terminal("approving")
    if always:
        approval = call(endpoint, methods.APPROVAL_GET, ById(id=_id(args))).approval
        if "allow-always" not in approval.presentation.allowed_decisions:
            why = grant_words.no_grant(approval.presentation) or "This can only be allowed once."
            raise CommandError(f"{why} Nothing was changed.")
        if approval.status == "pending":
            terms = _agree_on_grant(args, endpoint, approval, terms)
        _answer(endpoint, args, "allow-always", terms if terms != GrantTerms() else None)
    else:
        _allow_once(args, endpoint)


def deny(args: Namespace) -> None:
    _answer(Endpoint.admin(), args, "deny", None)


def _check_flags(args: Namespace, *, always: bool) -> None:
    if sum((always, args.answer is not None, args.edit is not None)) > 1:
        raise CommandError("give only one of --answer, --edit and a grant", EXIT_USAGE)
    if args.argument is not None and args.edit is None:
        raise CommandError("--argument needs --edit", EXIT_USAGE)


def _allow_once(args: Namespace, endpoint: Endpoint) -> None:
    try:
        approval = call(endpoint, methods.APPROVAL_GET, ById(id=_id(args))).approval
    except GatewayError:
        if endpoint.folder or args.answer or args.edit is not None:
            raise
        _answer(endpoint, args, "allow-once", None)  # A runtime token may answer, although it may not read.
        return
    if args.edit is not None:
        _answer(endpoint, args, "allow-once", None, edit=_agree_on_edit(args, endpoint, approval))
    elif args.answer or approval.presentation.questions:
        _answer(endpoint, args, "allow-once", None, answers=_agree_on_answers(args, endpoint, approval))
    else:
        if endpoint.folder and approval.status == "pending":
            print_card(approval, endpoint.link(approval), sys.stderr)
            terminal.confirm("Approve this plan?" if approval.presentation.plan else "Allow this once?")
        _answer(endpoint, args, "allow-once", None)


def _agree_on_answers(args: Namespace, endpoint: Endpoint, approval: Approval) -> Answers | None:
    """A script with a token gives `--answer`, and is asked nothing. `None` if it is too late to ask."""
    questions = approval.presentation.questions
    if not questions:
        raise CommandError("this request has no questions, so leave out --answer", EXIT_USAGE)
    answers = answering.from_flags(questions, args.answer) if args.answer else None
    if approval.status != "pending" or (answers and not endpoint.folder):
        return answers
    if not (endpoint.folder or _is_interactive(args)):
        raise CommandError("this request is a question: give --answer, or run this on a terminal", EXIT_USAGE)
    print_card(approval, endpoint.link(approval), sys.stderr, with_offers=False)
    answers = answers or answering.from_terminal(questions)
    print(file=sys.stderr)
    print_answers(answers, sys.stderr)
    terminal.confirm("Send this?")
    return answers


def _agree_on_edit(args: Namespace, endpoint: Endpoint, approval: Approval) -> Edit:
    """A script with a token gives the new text, and is asked nothing."""
    shown, uses_editor = approval.presentation, args.edit is True
    if uses_editor and approval.status != "pending":
        raise CommandError(f"Too late. {wording.outcome(approval)}.")
    if uses_editor and not (endpoint.folder or _is_interactive(args)):
        raise CommandError("an editor needs a terminal; give the new text as --edit TEXT", EXIT_USAGE)
    field = editing.field_to_edit(shown, args.argument, may_ask=uses_editor)
    if approval.status != "pending":
        return editing.edit_of(approval, field, args.edit)
    if uses_editor:
        edit, flags = editing.from_editor(endpoint, approval, field)
    else:
        edit, flags = editing.checked(endpoint, approval, field, args.edit)
    must_confirm, is_changed = endpoint.folder or uses_editor, edited_fields(shown, edit)
    if must_confirm:
        print_card(approval, endpoint.link(approval), sys.stderr, with_offers=False)
    if is_changed:
        print_edit(shown, edit, flags, sys.stderr)
    if must_confirm:
        terminal.confirm("Allow it once, as edited?" if is_changed else "You changed nothing. Allow it once, as it is?")
    return edit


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


def _answer(
    endpoint: Endpoint,
    args: Namespace,
    decision: Decision,
    terms: GrantTerms | None,
    *,
    answers: Answers | None = None,
    edit: Edit | None = None,
) -> None:
    params = Resolve(id=_id(args), decision=decision, note=args.note or None, grant=terms, answers=answers, edit=edit)
    approval, applied = asyncio.run(reviewing.answer(endpoint, params))
    outcome = wording.outcome(approval)
    if args.json:
        print_json({"applied": applied, "approval": approval})
    if approval.decision != decision:
        raise CommandError(f"{outcome}." if applied else f"Too late. {outcome}.")
    if not applied and not reviewing.has_same_reply(approval, params):
        raise CommandError(f"Too late. {outcome}: {_as_ended(approval)}")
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
    flags = "".join(f"[{flag}] " for flag in approval.presentation.flags)
    return flags + wording.preview(approval.presentation, _PREVIEW_WIDTH)


def _as_ended(approval: Approval) -> str:
    """As `_preview`, with the answers. Of an edited request, the edit and its flags come first, since that ran."""
    if approval.answers:
        return f"{_preview(approval)} → {wording.shortened(answer_line(approval.answers), _PREVIEW_WIDTH)}"
    if approval.edit and approval.terminal != "ran":
        flags = "".join(f"[{flag}] " for flag in approval.edit_flags)
        edited = wording.shortened(edit_text(approval.edit), _PREVIEW_WIDTH)
        return f"{flags}{edited} (edit of: {wording.preview(approval.presentation, _PREVIEW_WIDTH)})"
    return _preview(approval)


def _outcome(approval: Approval) -> str:
    """The status, unless that alone would mislead."""
    shown = approval.presentation
    if approval.terminal == "ran" and approval.reason == "run-aborted":
        return "answered in the terminal, and ran"
    if approval.terminal or approval.edit or shown.questions or shown.plan or wording.was_refused(approval):
        return wording.headline(approval).lower()
    return approval.status


def _ended_by(approval: Approval) -> str:
    if approval.terminal and approval.reason == "run-aborted":
        return "terminal"
    if approval.reason_label == "grant":
        return f"grant {approval.grant_id}"
    return str(approval.resolver.name if approval.resolver and approval.reason == "user" else approval.reason)
