"""Building the request for a command or a tool call, so that an allow is bound to exactly what will run."""

import math
import os
import re
import secrets
import shutil
import socket
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from signoff.client.claims import with_surroundings
from signoff.client.facts import file_digest
from signoff.client.text import is_printable, printable
from signoff.protocol.claims import Claims
from signoff.protocol.requests import Ask, ExecAsk, PluginAsk
from signoff.protocol.sessions import LinkSession

_ONLY_AN_ADDRESS = re.compile(r" at 0x[0-9a-f]+>")


class RequestOptions(NamedTuple):
    """What a requester may say of any request: who is asking, and who may answer it and how."""

    agent: str | None = None
    session: str | None = None
    parent: str | None = None
    reviewers: Sequence[str] | None = None
    once: bool = False
    require_route: bool = False
    claims: Claims = Claims()

    def apply(self, request: Ask, session_key: str | None) -> Ask:
        return replace(
            request.only_once() if self.once else request,
            agent_id=self.agent,
            session_key=session_key,
            claims=with_surroundings(self.claims, request.cwd),
            approval_reviewer_device_ids=None if self.reviewers is None else list(self.reviewers),
            require_delivery_route=self.require_route,
        )

    def choose_session(self) -> tuple[str | None, LinkSession | None]:
        """The session's key, and the link to its parent if it has one.

        SIGNOFF_SESSION is the default session. If a session is named, it is the default parent.
        """
        inherited = os.environ.get("SIGNOFF_SESSION") or None
        if not (self.session or self.parent):
            return inherited, None
        key = self.session or f"run-{secrets.token_hex(4)}"
        parent = self.parent or inherited
        return key, LinkSession(key=key, agent_id=self.agent, parent_session_key=parent) if parent else None


def find_program(argv: Sequence[str], env: Mapping[str, str], folder: Path = Path()) -> str | None:
    """The absolute path that a shell would run. Symlinks are kept, since a program may read its own name."""
    search = env.get("PATH", os.environ.get("PATH"))
    found = shutil.which(os.path.join(folder, argv[0]) if "/" in argv[0] else argv[0], path=search)  # noqa: PTH118
    return found and str(Path(found).absolute())


def describe_command(command: str | Sequence[str], cwd: str | None, env: Mapping[str, str]) -> ExecAsk:
    """Shell text or an argv, to be run in `cwd` with `env` added to the environment."""
    folder = Path(cwd or "").absolute()
    words = [command] if isinstance(command, str) else command
    program = find_program(words, env, folder) if words and not isinstance(command, str) else None
    ask = ExecAsk(
        command=printable(command) if isinstance(command, str) else None,
        command_argv=None if isinstance(command, str) else [printable(word) for word in words],
        cwd=printable(str(folder)),
        host=printable(socket.gethostname()),
        env={printable(name): printable(value) for name, value in env.items()} or None,
        resolved_path=program and printable(str(Path(program).resolve())),
    )
    return ask if is_printable(str(folder), *words) else ask.only_once()


def with_stdin(ask: ExecAsk) -> ExecAsk:
    """Mark the request if this process's stdin is a pipe, a socket or a file. A file's content is bound too."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return ask
    if not stat.S_ISREG(mode):
        return replace(ask, reads_stdin=not stat.S_ISCHR(mode))
    with open(0, "rb", closefd=False) as file:
        return replace(ask, reads_stdin=True, files={"standard input": file_digest(file)})


def describe_tool(name: str, arguments: object, cwd: str | None = None) -> PluginAsk:
    """A value that JSON cannot hold is shown, and bound, as its `repr`."""
    cwd, converter = cwd or str(Path.cwd()), _Converter()
    plain = converter.convert(arguments, "")
    ask = PluginAsk(
        title=f"Call {printable(name)}",
        tool_name=printable(name),
        detail=msgspec.json.format(msgspec.json.encode(plain, order="deterministic")).decode(),
        omitted=tuple(converter.opaque),
        severity="info",
        cwd=printable(cwd),
        host=printable(socket.gethostname()),
    )
    return ask if converter.is_exact and is_printable(name, cwd) else ask.only_once()


class _Converter:
    """Converts arguments to JSON values, and keeps different values different: infinity does not become null."""

    def __init__(self) -> None:
        self.is_exact = True
        self.opaque: dict[str, None] = {}
        """The names of values whose `repr` says nothing of what they hold."""

    def convert(self, value: object, name: str) -> object:
        if isinstance(value, str):
            self.is_exact &= is_printable(value)
            return printable(value)
        if isinstance(value, Mapping):
            textual = all(isinstance(key, str) for key in value)
            keys = [str(self.convert(key if textual else repr(key), name)) for key in value]
            return {key: self.convert(item, name or key) for key, item in zip(keys, value.values(), strict=True)}
        if isinstance(value, list | tuple):
            return [self.convert(item, name) for item in value]
        if isinstance(value, set | frozenset):
            return sorted((self.convert(item, name) for item in value), key=repr)
        if isinstance(value, float) and not math.isfinite(value):
            return repr(value)
        return msgspec.to_builtins(value, enc_hook=lambda other: self._repr(other, name))

    def _repr(self, value: object, name: str) -> str:
        if _ONLY_AN_ADDRESS.search(text := repr(value)):
            self.opaque[name[:100] or "the argument"] = None
        return text
