"""Which gateway a client talks to, and with what credential."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from signoff.protocol.approvals import Approval
from signoff.state.folder import StateFolder


class UnreachableError(Exception):
    """The gateway cannot be reached, or did not answer as a gateway does."""


class HookCredential(msgspec.Struct):
    name: str
    token: str
    url: str | None
    """Unset for the gateway of the same state folder, whose address may change."""
    files: list[str] = []

    @classmethod
    def load(cls, agent: str, state: StateFolder) -> "HookCredential | None":
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(state.read(f"hook-{agent}") or "", type=cls)
        return None


@dataclass(frozen=True)
class Endpoint:
    url: str
    """http or https, with the base path and no slash at the end."""
    token: str = field(repr=False)
    folder: StateFolder | None = None
    """If set, there is no token: each connection signs in as admin by proving that it can write this folder."""
    mode: Literal["cli", "backend"] = "cli"
    """The record says that an answer from a `cli` was given on the command line."""

    @classmethod
    def find(
        cls,
        fallback: Literal["agent-token"] | None,
        url: str | None = None,
        token: str | None = None,
        state: StateFolder | None = None,
    ) -> "Endpoint":
        """A token that is given, or else `SIGNOFF_TOKEN`, is the only credential. Otherwise use what `serve` keeps."""
        state = state or StateFolder.locate()
        token = os.environ.get("SIGNOFF_TOKEN") if token is None else token
        url = _gateway_url(url, state)
        # The stored token may pass a local proxy, and goes to no other host.
        if token is None and fallback and (is_loopback(url) or url == _read(state, "address")):
            token = _read(state, fallback)
        if token is None:
            raise _no_token(url)
        return cls(url, token.strip())

    @classmethod
    def admin(cls) -> "Endpoint":
        """For a command that needs admin rights: `SIGNOFF_TOKEN` if it is set, or else the state folder's proof."""
        if "SIGNOFF_TOKEN" in os.environ:
            return cls.find(None)
        state = StateFolder.locate()
        url = _gateway_url(None, state)
        # The stored address is what is dialled, since `localhost` could also lead to another program on ::1.
        address = _read(state, "address")
        if address is None or address not in (url, url.replace("//localhost:", "//127.0.0.1:")):
            raise _no_token(url)
        return cls(address, "", state)

    @classmethod
    def for_hook(cls, agent: str, state: StateFolder, *, installed: bool) -> "Endpoint":
        """A hook that `install` wrote uses its own token, and never falls back on the shared one."""
        if "SIGNOFF_TOKEN" in os.environ or not installed:
            return cls.find("agent-token", state=state)
        if (credential := HookCredential.load(agent, state)) is None:
            raise UnreachableError(f"this hook's token is gone from {state.path}; run `signoff install {agent}`")
        return cls.find(None, credential.url or state.read("address"), credential.token, state)

    @property
    def socket_url(self) -> str:
        return f"ws{self.url.removeprefix('http')}/"

    def link(self, approval: Approval) -> str:
        dialled = urlsplit(self.url)
        return approval.url or f"{dialled.scheme}://{dialled.netloc}{approval.url_path}"


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def _gateway_url(given: str | None, state: StateFolder) -> str:
    url = given or os.environ.get("SIGNOFF_URL", "").strip() or _read(state, "address")
    if not url:
        raise UnreachableError(
            f"no gateway has run from {state.path}; start one with `signoff serve`, or set SIGNOFF_URL"
        )
    return _checked(url)


def _read(state: StateFolder, entry: str) -> str | None:
    try:
        return state.read(entry)
    except OSError as error:
        raise UnreachableError(
            f"cannot read {error.filename}: {error.strerror}; set SIGNOFF_URL and SIGNOFF_TOKEN"
        ) from None


def _no_token(url: str) -> UnreachableError:
    return UnreachableError(f"there is no token to use for {url}; set SIGNOFF_TOKEN")


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    except ValueError:
        pass
    raise UnreachableError("SIGNOFF_URL must look like https://host, with at most a port and a base path")
