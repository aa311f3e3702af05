"""The background tasks. Without one of them a deadline or a revocation could go unnoticed, so none may end."""

import asyncio
import logging

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self) -> None:
        self.running: dict[str, asyncio.Task[None]] = {}
        self.died: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Says which was the first to end."""

    def watch(self, *tasks: asyncio.Task[None]) -> None:
        for task in tasks:
            self.running[task.get_name()] = task
            task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            log.error("background task died", exc_info=error, extra={"fields": {"task": task.get_name()}})
        if not self.died.done():
            self.died.set_result(f"the gateway's {task.get_name()} task has died; see its log, and restart it")
