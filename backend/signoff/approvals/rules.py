"""Listing the rules, and explaining what would become of a request. Neither writes anything."""

import asyncio
import posixpath
from typing import Literal

from msgspec.structs import replace

from signoff import sanitize
from signoff.approvals import drafts
from signoff.approvals.drafts import Handling, Issuer
from signoff.approvals.intake import Intake
from signoff.approvals.rules_file import RulesFile
from signoff.approvals.service import Inspector
from signoff.effects import places
from signoff.effects.assessment import lookups
from signoff.effects.needs import Need
from signoff.model.grant import GrantRecord
from signoff.model.principal import Principal
from signoff.model.record import Clock
from signoff.policy import assuming, explaining
from signoff.policy.coverage import Draft
from signoff.policy.covers import needs_of
from signoff.protocol import errors
from signoff.protocol.facts import Facts
from signoff.protocol.requests import Ask
from signoff.protocol.rules import Explanation, RulePaging, Rules, RulesStatus
from signoff.store.automation import AutomationStore
from signoff.store.grants import GrantStore

_OUTCOMES: dict[str, Literal["allow", "deny", "ask"]] = {"allowed": "allow", "denied": "deny", "pending": "ask"}


class RuleService:
    """Only `status` may be called for someone who is not an admin."""

    def __init__(
        self, file: RulesFile, issuer: Issuer, automation: AutomationStore, grants: GrantStore, clock: Clock
    ) -> None:
        self._file = file
        self._issuer = issuer
        self._automation = automation
        self._grants = grants
        self._clock = clock

    def status(self, who: Principal) -> RulesStatus:
        problem = self._file.problem
        return RulesStatus(problem=problem if problem is None or who.is_admin else replace(problem, text=None))

    async def page(self, paging: RulePaging) -> Rules:
        """In the order of the file as it is now saved. A cursor is the number of rules to pass over."""
        if paging.cursor is not None and not paging.cursor.isdecimal():
            raise errors.invalid("cursor is not one that this method gave")
        await self._file.refresh()
        hits = await self._automation.rule_hits()
        rules, start = self._file.active.rules.rules, int(paging.cursor or 0)
        end = start + paging.limit
        return Rules(
            path=sanitize.reveal(str(self._file.path)),
            items=[explaining.listed(rule, *hits.get(rule.id, (0, None))) for rule in rules[start:end]],
            total=len(rules),
            digest=self._file.digest,
            problem=self._file.problem,
            next_cursor=str(end) if end < len(rules) else None,
            previous_cursor=str(max(start - paging.limit, 0)) if 0 < start < len(rules) else None,
        )

    async def explain(self, requester: Principal, ask: Ask, inspect: Inspector | None) -> Explanation:
        """Draft and decide it as a real request, and store nothing. With no `inspect`, the facts are assumed."""
        await self._file.refresh()
        every_grant = await self._grants.page(None, back=False, limit=None)
        grants = [grant for grant in every_grant if grant.requester_id == requester.credential]
        if inspect:
            intake = await asyncio.to_thread(drafts.read, ask)
            facts = await inspect(lookups(intake.reading))
        else:
            directory = _directory(ask)
            ask = replace(ask, cwd=directory, host=ask.host or _likely_host(grants, directory))
            intake = await asyncio.to_thread(drafts.read, ask)
            facts = await asyncio.to_thread(assuming.facts, intake.reading, directory)
        draft, needs = await asyncio.to_thread(self._draft, requester, intake, facts, self._clock())
        decided = await self._automation.decide(draft, in_any_environment=inspect is None)
        record, stop = decided.record, draft.demands.stop if draft.demands else None
        return Explanation(
            outcome=_OUTCOMES[record.status],
            requester=requester.name,
            presentation=record.presentation,
            parts=explaining.parts(needs, decided),
            rule=explaining.listed(stop) if stop else None,
            allowed_by=record.grant_text if record.status == "allowed" else None,
            suspension=await self._automation.suspension(),
            problem=self._file.problem,
            is_assumed=inspect is None,
            unknown_variables=() if inspect else tuple(map(sanitize.line, assuming.unknown_variables(intake.reading))),
            lookalikes=() if record.presentation.changed_variables else explaining.lookalikes(record, grants),
        )

    def _draft(self, requester: Principal, intake: Intake, facts: Facts, now: int) -> tuple[Draft, list[Need]]:
        """The draft, and the need of every part. A draft itself keeps only the parts that a grant could cover."""
        issuer = self._issuer
        _, assessment = drafts.present(intake, facts, issuer.state_folder, issuer.keys.tag)
        draft = drafts.draft(issuer, requester, intake, facts, Handling(route_required=False), now)
        return draft, needs_of(intake.ask, assessment)


def _directory(ask: Ask) -> str:
    directory = ask.origin.directory or "/project"
    if not directory.startswith("/"):
        raise errors.invalid("the directory must be a full path, such as /home/me/shop")
    return posixpath.normpath("/" + directory.lstrip("/"))


def _likely_host(grants: list[GrantRecord], directory: str) -> str | None:
    """A grant holds on one host. Take that of the newest grant for this directory, or else of the newest of all."""
    here = [grant for grant in grants if grant.cwd and places.is_within(directory, grant.cwd)]
    return next((grant.host for grant in here or grants), None)
