"""Taps and typed commands. Both pass the same rules, and only then reach the method table."""

import logging
from typing import TYPE_CHECKING

from signoff import sanitize
from signoff.channels import compose
from signoff.channels.accounts import Account
from signoff.model.principal import Principal
from signoff.plugin_sdk import ApprovalAction, Reply, Sender
from signoff.presentation import wording
from signoff.protocol.approvals import Decision
from signoff.protocol.errors import GatewayError
from signoff.protocol.identity import APPROVALS
from signoff.protocol.requests import Resolve

if TYPE_CHECKING:
    from signoff.channels.runtime import Channels

log = logging.getLogger(__name__)

_WORDS: dict[str, Decision] = {
    "allow": "allow-once",
    "allow-once": "allow-once",
    "allow-always": "allow-always",
    "deny": "deny",
}
_HELP = "Nothing changed. Type: /approve ID allow-once, or /approve ID deny, with a note after it if you like."
_NOT_FOUND = "That request does not exist, or is not yours to answer."
_REPLY_CHARS = 200


class AccountHost:
    """What a channel is handed."""

    def __init__(self, channels: "Channels", account: Account) -> None:
        self._channels = channels
        self._account = account

    @property
    def public_url(self) -> str | None:
        return self._channels.gateway.absolute("/")

    def secret(self, purpose: str) -> bytes:
        return bytes.fromhex(self._channels.keys.digest("channel secret", f"{self._account.name}\0{purpose}".encode()))

    def report(self, problem: str | None) -> None:
        if problem and problem != self._account.listening:
            log.warning("channel is not listening", extra={"fields": {"channel": self._account.name, "cause": problem}})
        self._account.listening = problem

    async def answer(self, sender: Sender, action: ApprovalAction) -> Reply:
        return await self._answer(sender, Resolve(id=action.id, kind=action.kind, decision=action.decision))

    async def command(self, sender: Sender, words: str) -> Reply:
        key, word, note, *_ = *words.split(maxsplit=2), "", "", ""
        if (decision := _WORDS.get(word.lower())) is None:
            return Reply(_HELP)
        return await self._answer(sender, Resolve(id=key, decision=decision, note=note or None))

    async def _answer(self, sender: Sender, params: Resolve) -> Reply:
        try:
            reply = await self._try(sender, params)
        except GatewayError as error:
            reply = Reply(f"Your answer was not recorded: {error}.")
        return reply._replace(text=reply.text[:_REPLY_CHARS])

    async def _try(self, sender: Sender, params: Resolve) -> Reply:
        channels, account = self._channels, self._account
        target = channels.target_at(account, sender.address)
        record = await channels.approvals.get(params.id, or_ref=True)
        if record is None or not target.may_see(record):
            return Reply(_NOT_FOUND)
        request = compose.compose(channels.snapshot(record), account.channel, channels.clock())
        offered = [action.decision for action in request.actions if isinstance(action, ApprovalAction)]
        if record.pending and params.decision not in offered:
            return Reply("Nothing changed. That answer is not on offer here; open the request in Signoff.")

        who = Principal(
            role="runtime",
            credential=f"{account.name}:{sender.id}",
            name=sanitize.line(sender.name[:64]),
            scopes=frozenset({APPROVALS}),
            device_id=target.device_id,
            surface=account.type,
            is_channel=True,
        )
        applied = await channels.gateway.resolve(who, params)
        approval = channels.snapshot(await channels.approvals.get(record.approval_id) or record)
        if applied:
            return Reply(f"{wording.headline(approval)}.")
        ended = compose.compose(approval, account.channel, channels.clock())
        return Reply(f"Already resolved. {wording.outcome(approval)}.", ended)
