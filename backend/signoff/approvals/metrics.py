"""Prometheus metrics. Labels come from fixed sets, and never from what a request says."""

import asyncio
from collections.abc import Callable
from functools import cache, partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from signoff.approvals.outcomes import Race
from signoff.protocol.approvals import KINDS
from signoff.store.wakeups import Change, Wakeup

_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 24 * 3600)


class Metrics:
    def __init__(self, epoch: str, routes: Callable[[], int]) -> None:
        self._epoch = epoch
        self._registry = registry = CollectorRegistry()
        counter, gauge = partial(Counter, registry=registry), partial(Gauge, registry=registry)
        histogram = partial(Histogram, registry=registry)
        requests = counter("signoff_requests", "Requests made.", ["kind"])
        outcomes = counter("signoff_outcomes", "Requests ended.", ["kind", "status", "reason"])
        pending = gauge("signoff_pending", "Requests waiting.", ["kind"])
        waits = histogram("signoff_time_to_outcome_seconds", "From request to outcome.", ["kind"], buckets=_SECONDS)
        races = counter("signoff_answers", "Answers, by how their race ended.", ["result"])
        # Finding a series by its labels costs more than counting in it.
        self._requests, self._outcomes = cache(requests.labels), cache(outcomes.labels)
        self._waits, self._races = cache(waits.labels), cache(races.labels)
        self._pending: dict[str, set[str]] = {kind: set() for kind in KINDS}
        self._no_route = counter("signoff_no_route_denials", "Requests with nowhere to go.")
        self._orphans = gauge("signoff_orphans_at_start", "Requests that a dead run left pending.")
        self._audiences = histogram(
            "signoff_audience_size", "Sessions told of a request.", buckets=(0, 1, 2, 4, 8, 16, 32, 64)
        )
        gauge("signoff_routes", "Connections, pages and channel targets that show approvals.").set_function(routes)
        tasks = gauge("signoff_tasks", "Calls, connections and chores in progress.")
        tasks.set_function(lambda: len(asyncio.all_tasks()))
        ProcessCollector(registry=registry)
        for kind, ids in self._pending.items():
            self._requests(kind)
            pending.labels(kind).set_function(ids.__len__)

    def render(self) -> str:
        return generate_latest(self._registry).decode()

    def count_answer(self, result: Race) -> None:
        self._races(result).inc()

    def on_commit(self, wakeup: Wakeup) -> None:
        if not isinstance(wakeup, Change) or not wakeup.is_transition:
            return
        change_type, record, local = wakeup
        if record.pending:
            self._pending[record.kind].add(record.approval_id)
        else:
            self._pending[record.kind].discard(record.approval_id)
        if not local:
            return  # The gateway that committed it counts it, so that a sum over gateways counts it once.
        if change_type != "ended":
            self._requests(record.kind).inc()
            self._audiences.observe(len(record.audience))
        if record.pending:
            return
        self._outcomes(record.kind, record.status, record.reason_label).inc()
        self._waits(record.kind).observe(max(0, record.updated_at_ms - record.created_at_ms) / 1000)
        if record.reason == "no-route":
            self._no_route.inc()
        elif record.reason == "gateway-restart" and record.runtime_epoch != self._epoch:
            self._orphans.inc()
