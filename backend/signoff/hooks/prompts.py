"""A file for each prompt that a hook put to the gateway, so that the hooks after a call can usually skip the gateway.

The files only say what to tell the gateway about the agent's terminal. Nothing in them can allow a call.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from signoff.protocol import limits
from signoff.state.folder import StateFolder

State = Literal["allowed", "waiting", "ended", "ran"]
"""`allowed` through Signoff; `ended` in any other way, so the terminal may still run it; `ran` once that is known."""

_KEPT_NS = (limits.LONGEST_WAIT_MS + 86_400_000) * 1_000_000


class Prompt(msgspec.Struct):
    key: str
    """The call's digest and the time. It is the request's `callKey`, so two equal calls are never confused."""
    turn: str | None
    state: State
    notice: str | None = None
    """What to tell the model once the call has run."""


def folder_of(agent: str, state: StateFolder) -> Path:
    return state.path / f"prompts-{agent}"


def notice_flag(folder: Path) -> Path:
    """A file that exists while a model is still to be told of an edit. The installed command tests for it."""
    return folder / "edited"


class Prompts:
    """Those of one session."""

    def __init__(self, folder: Path, session: str) -> None:
        self._folder = folder
        self._prefix = f"{hashlib.sha256(session.encode()).hexdigest()[:32]}-"

    @classmethod
    def open(cls, agent: str, state: StateFolder, session: str) -> "Prompts | None":
        """`None` if the state folder cannot be written, where a missing file would prove nothing."""
        folder = folder_of(agent, state)
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
        return cls(folder, session) if os.access(folder, os.W_OK) else None

    def add(self, digest: str, turn: str | None, state: State, notice: str | None = None) -> Prompt:
        now = time.time_ns()
        for file in self._folder.iterdir():
            with suppress(ValueError, OSError):
                if int(file.name.rpartition("-")[2]) < now - _KEPT_NS:
                    file.unlink()
        prompt = Prompt(f"{digest}-{now}", turn, state, notice)
        self.mark(prompt, state)
        if notice:
            notice_flag(self._folder).touch()
        return prompt

    def lower_notice_flag(self) -> None:
        """All sessions share the flag. If this lowers another's, its notice still arrives, one reply later."""
        notice_flag(self._folder).unlink(missing_ok=True)

    def mark(self, prompt: Prompt, state: State) -> None:
        prompt.state = state
        draft = self._folder / f".{os.getpid()}-{time.time_ns()}"
        draft.write_bytes(msgspec.json.encode(prompt))
        draft.replace(self._folder / f"{self._prefix}{prompt.key}")

    def state_of(self, prompt: Prompt) -> State:
        """As it is now, since another hook may have changed it."""
        return next(self._read(prompt.key), prompt).state

    def waiting(self) -> list[Prompt]:
        return [prompt for prompt in self._read("") if prompt.state == "waiting"]

    def behind(self, digest: str, turn: str | None) -> Prompt | None:
        """The prompt that a call which has just run came from. An ended one counts only within its own turn."""
        prompts = list(self._read(digest))
        candidates = [
            *(prompt for prompt in prompts if prompt.state == "allowed" and prompt.turn == turn),
            *(prompt for prompt in prompts if prompt.state == "waiting"),
            *(prompt for prompt in reversed(prompts) if prompt.state == "ended" and prompt.turn == turn),
        ]
        return next(iter(candidates), None)

    def _read(self, key_start: str) -> Iterator[Prompt]:
        for file in sorted(self._folder.glob(f"{self._prefix}{key_start}*")):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                yield msgspec.json.decode(file.read_bytes(), type=Prompt)
