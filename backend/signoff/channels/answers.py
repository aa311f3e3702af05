"""Answers that come from a channel. A tapped button and a typed command pass the same checks."""

import logging

from signoff import sanitize
from signoff.channels import compose
from signoff.channels.configured import ConfiguredChannel, Target
from signoff.channels.context import ChannelContext
from signoff.model.principal import Principal
from signoff.plugin_sdk import ApprovalAction, Reply, Sender
from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.protocol import errors, limits
from signoff.protocol.approvals import DECISIONS, Approval, Offer
from signoff.protocol.errors import GatewayError
from signoff.protocol.grants import GrantTerms
from signoff.protocol.requests import Resolve

log = logging.getLogger(__name__)

_HELP = "Nothing changed. Type: /approve ID allow-once, or /approve ID deny, with a note after it if you like."
_NOT_ON_OFFER = "Nothing changed. That answer is not on offer here; open the request in Signoff."
_REPLY_CHARS = 200


class AnswerHandler:
    """The `ChannelHost` that one channel's plugin is given."""

    def __init__(self, context: ChannelContext, channel: ConfiguredChannel) -> None:
        self._context = context
        self._channel = channel

    @property
    def public_url(self) -> str | None:
        return self._context.queue_url()

    def secret(self, purpose: str) -> bytes:
        return bytes.fromhex(self._context.keys.digest("channel secret", f"{self._channel.name}\0{purpose}".encode()))

    def report(self, problem: str | None) -> None:
        if problem and problem != self._channel.listen_problem:
            log.warning("channel is not listening", extra={"fields": {"channel": self._channel.name, "cause": problem}})
        self._channel.listen_problem = problem

    async def answer(self, sender: Sender, action: ApprovalAction) -> Reply:
        return await self._reply(sender, action.id, action.decision, tapped=action)

    async def command(self, sender: Sender, words: str) -> Reply:
        key, word, note, *_ = *words.split(maxsplit=2), "", "", ""
        decision = "allow-once" if word.lower() == "allow" else word.lower()
        if decision not in DECISIONS:
            return Reply(_HELP)
        return await self._reply(sender, key, decision, note)

    async def _reply(
        self, sender: Sender, key: str, decision: str, note: str = "", tapped: ApprovalAction | None = None
    ) -> Reply:
        try:
            reply = await self._resolve(sender, key, decision, note, tapped)
        except GatewayError as error:
            reply = Reply(f"Your answer was not recorded: {error}.")
        if len(reply.text) <= _REPLY_CHARS:
            return reply
        return reply._replace(text=reply.text[: _REPLY_CHARS - len(wording.CUT)] + wording.CUT)

    async def _resolve(
        self, sender: Sender, key: str, decision: str, note: str, tapped: ApprovalAction | None
    ) -> Reply:
        context, channel = self._context, self._channel
        if context.task_died.done():
            raise errors.unavailable(context.task_died.result())
        if len(note) > limits.NOTE_CHARS:
            raise errors.invalid(f"a note can have at most {limits.NOTE_CHARS} characters")
        # An approver can also write in a chat that is not a target. Such a chat is tied to no device.
        targets = {target.address: target for target in context.registry.targets_of(channel.name)}
        target = targets.get(sender.address, Target(sender.address, "", None, None))
        record = await context.approvals.find(key)
        if record is None or not target.may_see(record):
            return Reply("That request does not exist, or is not yours to answer.")
        approval = context.snapshot(record)
        message = compose.compose(approval, channel.plugin, context.clock())
        buttons = [(each.decision, each.option) for each in message.actions if isinstance(each, ApprovalAction)]
        option = tapped.option if tapped else None
        if record.pending and (decision, option) not in buttons:
            return Reply(_NOT_ON_OFFER)
        offered = [each for each, _ in buttons]
        answers = None
        if record.pending and option is not None:
            answers = ((approval.presentation.questions[0].options[option].label,),)
        terms = None
        if record.pending and record.consumable and decision == "allow-always":
            offer = self._promised_offer(approval, tapped, sender.address if sender.address in targets else None)
            if offer is None:
                return Reply(_NOT_ON_OFFER)
            terms = GrantTerms(offer=offer.id)
        if tapped and tapped.kind != record.kind:
            offered = []  # The service then denies the request, as it does for a wrong kind on any surface.

        who = Principal(
            role="runtime",
            credential=f"{channel.name}:{sender.id}",
            name=sanitize.line(sender.name[:64]),
            device_id=target.device_id,
            surface=channel.type,
            is_channel=True,
        )
        applied, _ = await context.approvals.resolve(
            who, Resolve(id=key, decision=decision, note=note, grant=terms, answers=answers), lambda _: offered
        )
        # Read it again, because `resolve` withholds the request's text from a runtime.
        approval = context.snapshot(await context.approvals.find(key) or record)
        if applied:
            given = approval.answers[0][0] if approval.answers else approval.grant_text
            return Reply(f"{wording.headline(approval)}: {given}." if given else f"{wording.headline(approval)}.")
        outcome = compose.compose(approval, channel.plugin, context.clock())
        return Reply(f"Already resolved. {wording.outcome(approval)}.", outcome)

    def _promised_offer(self, approval: Approval, tapped: ApprovalAction | None, address: str | None) -> Offer | None:
        """The offer that the sender's message named. `address` is that of the sender's chat, if it is a target.

        A message from an older version promised the exact grant. So a wider one needs proof that the message named it:
        the button says so, or for a typed command, this run sent the message.
        """
        shown = approval.presentation
        offer, exact = grant_words.chat_offer(shown), grant_words.find_offer(shown, grant_words.EXACT)
        if tapped is None:
            sent_to = self._channel.announced.get(approval.id, set())
            was_sent = address in sent_to if address else bool(sent_to)
            return offer if was_sent else exact
        if tapped.offer is None:
            return exact
        return offer if offer and shown.offers.index(offer) == tapped.offer else None
