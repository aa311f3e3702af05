"""Keeping the record true when a person answers the agent's own prompt, in its terminal."""

from msgspec.structs import replace

from signoff.approvals.drafts import call_digest
from signoff.approvals.intake import session_key
from signoff.model.keys import Keys
from signoff.model.principal import Principal
from signoff.model.record import ANSWERED_IN_TERMINAL
from signoff.protocol.requests import Withdraw
from signoff.store.approvals import ApprovalStore


class WithdrawalService:
    def __init__(self, store: ApprovalStore, keys: Keys) -> None:
        self._store = store
        self._keys = keys

    async def withdraw(self, who: Principal, told: Withdraw) -> list[str]:
        """Returns the ids of the approvals that this changed."""
        session = session_key(self._keys, told.session_key, told.agent_id)
        if told.ran is None:
            return [record.approval_id for record in await self._store.withdraw_session(who.credential, session)]
        record = await self._store.latest_call(who.credential, session, call_digest(self._keys, told.ran))
        if record is None or record.terminal == "ran":
            return []
        if record.pending:
            ended = await self._store.end(record.approval_id, replace(ANSWERED_IN_TERMINAL, terminal="ran"))
            if ended.applied or ended.record is None:
                return [record.approval_id]
            record = ended.record
        if record.status == "allowed" and record.edit_digest is None and record.consumed_at_ms is not None:
            return []  # It ran as the record says.
        await self._store.mark_as_run(record.approval_id)
        return [record.approval_id]
