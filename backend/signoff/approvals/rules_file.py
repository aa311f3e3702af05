"""Keeping the gateway's rules in step with `rules.toml`."""

import asyncio
import logging
from pathlib import Path

from signoff.policy import rules
from signoff.policy.demands import ActiveRules
from signoff.state.folder import StartError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
_MOST_BYTES = 2 * 1024 * 1024


class RulesFile:
    def __init__(self, path: Path) -> None:
        """Raises `StartError` if the file is broken."""
        self.path = path
        self.active = ActiveRules(rules.parse(b""))
        self._loaded = self._read()
        self._load(self._loaded)
        if self.active.problem:
            raise StartError(f"{path}: {self.active.problem}")

    async def watch(self) -> None:
        """A change is loaded once two reads agree, since an editor may empty or remove the file while it saves."""
        previous = self._loaded
        while True:
            await asyncio.sleep(POLL_SECONDS)
            content = await asyncio.to_thread(self._read)
            if content == previous != self._loaded:
                await asyncio.to_thread(self._load, content)
                self._loaded = content
                self._log()
            previous = content

    def _read(self) -> bytes | str:
        """The file's content, or why it cannot be read."""
        try:
            with self.path.open("rb") as file:
                return file.read(_MOST_BYTES)
        except OSError as error:
            is_absent = isinstance(error, FileNotFoundError) and not self.path.is_symlink()
            return b"" if is_absent else f"it cannot be read: {error.strerror}"

    def _load(self, content: bytes | str) -> None:
        if isinstance(content, str):
            self.active = self.active._replace(problem=content)
            return
        try:
            self.active = ActiveRules(rules.parse(content))
        except rules.RulesError as error:
            self.active = self.active._replace(problem=str(error))

    def _log(self) -> None:
        if problem := self.active.problem:
            log.error("rules.toml is broken, so no allow is automatic", extra={"fields": {"cause": problem}})
        else:
            log.info("rules loaded", extra={"fields": {"rules": len(self.active.rules.rules)}})
