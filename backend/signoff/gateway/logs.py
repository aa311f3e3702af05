"""The log: one JSON object a line, on stderr. It never holds what a request says, or a credential."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import TextIO

import msgspec

from signoff.store.wakeups import Change, Revoked, Wakeup

log = logging.getLogger("signoff.transitions")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return msgspec.json.encode(line).decode()


class BatchingHandler(logging.StreamHandler[TextIO]):
    """Writes the routine lines of one turn of the event loop together. Any other goes out at once."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append(self.format(record) + "\n")
        if record.name != log.name:
            self.flush()
        elif len(self._lines) == 1:
            asyncio.get_running_loop().call_soon(self.flush)

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        with suppress(OSError):  # A log that cannot be written must not stop the gateway.
            self.stream.write("".join(lines))
            super().flush()


def configure() -> None:
    # The log shows none of these, and looking them up is much of the cost of a line.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None
    handler = BatchingHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("signoff").setLevel(logging.INFO)
    logging.getLogger("reactpy").handlers.clear()
    logging.captureWarnings(True)


def log_transition(wakeup: Wakeup) -> None:
    if isinstance(wakeup, Revoked):
        log.info("credential revoked", extra={"fields": {"credential": wakeup.credential}})
    if not isinstance(wakeup, Change) or wakeup.type == "delivered" or not wakeup.local:
        return
    what, record, _ = wakeup
    fields = {
        "id": record.approval_id,
        "kind": record.kind,
        "session": record.source_session_key,
        "status": record.status,
        "reason": record.reason_label,
        "latency_ms": record.updated_at_ms - record.created_at_ms,
    }
    use = "consumed" if record.consumed_at_ms is not None else "use refused"
    steps = {"ended-at-once": "ended", "updated": "asked again" if record.replaced_by else use}
    log.info(f"approval {steps.get(what, what)}", extra={"fields": fields})
