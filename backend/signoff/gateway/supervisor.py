"""Notices when a background task ends. The gateway must then stop, or it could miss a deadline or a revocation."""

import asyncio
import logging

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self) -> None:
        self.died: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Its result is a message that names the first task to end."""

    def watch(self, *tasks: asyncio.Task[None]) -> None:
        for task in tasks:
            task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            log.error("background task died", exc_info=error, extra={"fields": {"task": task.get_name()}})
        if not self.died.done():
            self.died.set_result(f"the gateway's {task.get_name()} task has died; see its log, and restart it")
