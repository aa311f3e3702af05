"""Answers that come from a channel. A tapped button and a typed command pass the same checks."""

import logging

from signoff import sanitize
from signoff.channels import compose
from signoff.channels.configured import ConfiguredChannel, Target
from signoff.channels.context import ChannelContext
from signoff.model.principal import Principal
from signoff.plugin_sdk import ApprovalAction, Reply, Sender
from signoff.presentation import wording
from signoff.protocol import errors, limits
from signoff.protocol.approvals import DECISIONS, Kind
from signoff.protocol.errors import GatewayError

log = logging.getLogger(__name__)

_HELP = "Nothing changed. Type: /approve ID allow-once, or /approve ID deny, with a note after it if you like."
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
        return await self._reply(sender, action.id, action.decision, kind=action.kind)

    async def command(self, sender: Sender, words: str) -> Reply:
        key, word, note, *_ = *words.split(maxsplit=2), "", "", ""
        decision = "allow-once" if word.lower() == "allow" else word.lower()
        if decision not in DECISIONS:
            return Reply(_HELP)
        return await self._reply(sender, key, decision, note)

    async def _reply(self, sender: Sender, key: str, decision: str, note: str = "", kind: Kind | None = None) -> Reply:
        try:
            reply = await self._resolve(sender, key, decision, note, kind)
        except GatewayError as error:
            reply = Reply(f"Your answer was not recorded: {error}.")
        return reply._replace(text=reply.text[:_REPLY_CHARS])

    async def _resolve(self, sender: Sender, key: str, decision: str, note: str, kind: Kind | None) -> Reply:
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
        message = compose.compose(context.snapshot(record), channel.plugin, context.clock())
        offered = [action.decision for action in message.actions if isinstance(action, ApprovalAction)]
        if record.pending and decision not in offered:
            return Reply("Nothing changed. That answer is not on offer here; open the request in Signoff.")
        if kind not in (None, record.kind):
            offered = []  # The service then denies the request, as it does for a wrong kind on any surface.

        who = Principal(
            role="runtime",
            credential=f"{channel.name}:{sender.id}",
            name=sanitize.line(sender.name[:64]),
            device_id=target.device_id,
            surface=channel.type,
            is_channel=True,
        )
        applied, _ = await context.approvals.resolve(who, key, decision, note, lambda _: offered)
        # Read it again, because `resolve` withholds the request's text from a runtime.
        approval = context.snapshot(await context.approvals.find(key) or record)
        if applied:
            return Reply(f"{wording.headline(approval)}.")
        outcome = compose.compose(approval, channel.plugin, context.clock())
        return Reply(f"Already resolved. {wording.outcome(approval)}.", outcome)
