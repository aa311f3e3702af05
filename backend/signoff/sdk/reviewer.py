"""The clients that list and answer. Their methods raise `UnreachableError` and `GatewayError`."""

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace

from signoff.client import reviewing
from signoff.client.blocking import blocking_method, runner
from signoff.client.connection import call_once, open_connection
from signoff.client.endpoint import Endpoint
from signoff.client.reviewing import Answered
from signoff.protocol import methods
from signoff.protocol.answers import Answers, Edit
from signoff.protocol.approvals import Approval, Decision
from signoff.protocol.grants import GrantTerms, Term
from signoff.protocol.listings import Filter
from signoff.protocol.requests import ById, Resolve


class _Reviewer:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        """It needs `token` or SIGNOFF_TOKEN. Make one with `signoff token create NAME --admin`."""
        self._endpoint = replace(Endpoint.find(url, token, as_agent=False), mode="backend")


class AsyncReviewer(_Reviewer):
    async def pending(self, *, agent: str | None = None, session: str | None = None) -> list[Approval]:
        async with aclosing(await open_connection(self._endpoint)) as connection:
            return await reviewing.listing(connection, methods.APPROVAL_LIST, Filter(agent=agent, session=session))

    async def get(self, approval_id: str) -> Approval:
        return (await call_once(self._endpoint, methods.APPROVAL_GET, ById(id=approval_id))).approval

    def watch(self, *, agent: str | None = None, session: str | None = None) -> AsyncGenerator[Approval, None]:
        """Yield each pending approval once, and wait for more. It reconnects by itself."""
        return reviewing.watch(self._endpoint, Filter(agent=agent, session=session))

    async def answer(
        self,
        approval_id: str,
        decision: Decision,
        note: str | None = None,
        *,
        offer: str | None = None,
        term: Term | None = None,
        answers: Sequence[str | Sequence[str]] | None = None,
        edit: str | Mapping[str, str] | Edit | None = None,
    ) -> Answered:
        """For `allow-always`, `offer` is the id of one of `presentation.offers`. The default is the exact one.

        For `allow-once`, `answers` has a label, free text or a list of them for each question. `edit` is a new command,
        or new arguments by name. A grant, an answer or an edit that is refused raises `GatewayError`, and changes
        nothing.
        """
        grant = GrantTerms(offer=offer, term=term or "forever") if offer or term else None
        params = Resolve(
            id=approval_id, decision=decision, note=note, grant=grant, answers=_as_answers(answers), edit=_as_edit(edit)
        )
        return await reviewing.answer(self._endpoint, params)


def _as_answers(given: Sequence[str | Sequence[str]] | None) -> Answers | None:
    if given is None:
        return None
    each_question = [given] if isinstance(given, str) else given
    return tuple((texts,) if isinstance(texts, str) else tuple(texts) for texts in each_question)


def _as_edit(given: str | Mapping[str, str] | Edit | None) -> Edit | None:
    if isinstance(given, str):
        return Edit(command=given)
    return Edit(arguments=dict(given)) if isinstance(given, Mapping) else given


class Reviewer(_Reviewer):
    """The blocking form of `AsyncReviewer`."""

    pending = blocking_method(AsyncReviewer.pending)
    get = blocking_method(AsyncReviewer.get)
    answer = blocking_method(AsyncReviewer.answer)

    def watch(self, *, agent: str | None = None, session: str | None = None) -> Iterator[Approval]:
        arrivals = reviewing.watch(self._endpoint, Filter(agent=agent, session=session))
        with runner() as run:
            try:
                while True:
                    yield run(anext(arrivals))
            except GeneratorExit:
                run(arrivals.aclose())
                raise
