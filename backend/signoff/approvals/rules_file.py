"""Keeping the gateway's rules in step with `rules.toml`."""

import asyncio
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

from signoff import sanitize
from signoff.policy import rules
from signoff.policy.demands import ActiveRules
from signoff.protocol.rules import RulesProblem
from signoff.state.folder import StartError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
_MOST_READS = 8
"""How often one refresh reads a file that keeps changing, before it leaves it to the next."""


class RulesFile:
    def __init__(self, path: Path) -> None:
        """Raises `StartError` if the file is broken."""
        self.path = path
        self.active = ActiveRules(rules.parse(b""))
        self.problem: RulesProblem | None = None
        self.digest = ""
        """A digest of the rules in force, and of whether the file is broken. Comments and order do not change it."""
        self.on_change: Callable[[], None] = lambda: None
        self._refreshing = asyncio.Lock()
        self._loaded = self._read()
        self._apply(_parse(self._loaded))
        if self.active.problem:
            raise StartError(f"{path}: {self.active.problem}")

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self.refresh()

    async def refresh(self) -> None:
        """Load any saved change. Two reads must agree, since an editor may empty or remove the file while it saves."""
        async with self._refreshing:
            previous = None
            for _ in range(_MOST_READS):
                content = await asyncio.to_thread(self._read)
                if content == self._loaded:
                    return
                if content == previous:
                    self._apply(await asyncio.to_thread(_parse, content))
                    self._loaded = content
                    self._log()
                    self.on_change()
                    return
                previous = content
                await asyncio.sleep(POLL_SECONDS)

    def _read(self) -> bytes | str:
        """The file's content, or why it cannot be read."""
        try:
            with self.path.open("rb") as file:
                return file.read(rules.MOST_BYTES + 1)
        except OSError as error:
            is_absent = isinstance(error, FileNotFoundError) and not self.path.is_symlink()
            return b"" if is_absent else f"it cannot be read: {error.strerror}"

    def _apply(self, parsed: rules.RuleSet | RulesProblem) -> None:
        if isinstance(parsed, RulesProblem):
            self.problem, self.active = parsed, self.active._replace(problem=parsed.text)
        else:
            self.problem, self.active = None, ActiveRules(parsed)
        in_force = sorted((rule.id, rule.message or "") for rule in self.active.rules.rules)
        self.digest = hashlib.sha256(ascii((in_force, self.problem is None)).encode()).hexdigest()[:12]

    def _log(self) -> None:
        if problem := self.active.problem:
            log.error("rules.toml is broken, so no allow is automatic", extra={"fields": {"cause": problem}})
        else:
            log.info("rules loaded", extra={"fields": {"rules": len(self.active.rules.rules)}})


def _parse(content: bytes | str) -> rules.RuleSet | RulesProblem:
    if isinstance(content, str):
        return RulesProblem(text=content)
    try:
        return rules.parse(content)
    except rules.RulesError as error:
        return RulesProblem(line=error.line, text=sanitize.line(str(error)))
