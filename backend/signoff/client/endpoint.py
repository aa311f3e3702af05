"""Finding the gateway and a credential, in the environment or the state folder."""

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
    """The token that `install` stores for a coding agent, with the settings files that use it."""

    name: str | None
    """Unset for a token that the user supplied, which is not Signoff's to revoke."""
    token: str
    url: str | None
    """Unset for the gateway of the same state folder, whose address may change."""
    files: list[str] = []

    @classmethod
    def load(cls, agent: str, state: StateFolder) -> "HookCredential | None":
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(state.read(f"hook-{agent}") or "", type=cls)
        return None

    def save(self, agent: str, state: StateFolder) -> None:
        state.write(f"hook-{agent}", msgspec.json.encode(self).decode())


@dataclass(frozen=True)
class Endpoint:
    """A gateway's address, and the credential to sign in with."""

    url: str
    """http or https, with the base path and no slash at the end."""
    token: str = field(repr=False)
    folder: StateFolder | None = None
    """If set, there is no token: each connection signs in as admin by proving that it can write this folder."""
    mode: Literal["cli", "backend"] = "cli"
    """With `cli`, an approval shows that its answer came from the command line."""

    @classmethod
    def find(
        cls, url: str | None = None, token: str | None = None, state: StateFolder | None = None, *, as_agent: bool
    ) -> "Endpoint":
        """Use the arguments, else the environment, else the state folder. Its token is used only `as_agent`."""
        state = state or StateFolder.locate()
        token = os.environ.get("SIGNOFF_TOKEN") if token is None else token
        url = _gateway_url(url, state)
        # Send the stored token only to the folder's own gateway, or to a proxy on this machine.
        if token is None and as_agent and (is_loopback(url) or url == _read(state, "address")):
            token = _read(state, "agent-token")
        if token is None:
            raise _no_token(url)
        return cls(url, token.strip())

    @classmethod
    def admin(cls) -> "Endpoint":
        """Sign in as admin, with `SIGNOFF_TOKEN` if it is set, else write access to the state folder."""
        if "SIGNOFF_TOKEN" in os.environ:
            return cls.find(as_agent=False)
        state = StateFolder.locate()
        url = _gateway_url(None, state)
        # Connect to the stored address itself, since `localhost` could lead to another program on ::1.
        address = _read(state, "address")
        if address is None or address not in (url, url.replace("//localhost:", "//127.0.0.1:")):
            raise _no_token(url)
        return cls(address, "", state)

    @classmethod
    def for_hook(cls, agent: str, state: StateFolder, *, installed: bool) -> "Endpoint":
        """A hook that `install` wrote uses its own token, and never falls back on the shared one."""
        if "SIGNOFF_TOKEN" in os.environ or not installed:
            return cls.find(state=state, as_agent=True)
        if (credential := HookCredential.load(agent, state)) is None:
            raise UnreachableError(f"this hook's token is gone from {state.path}; run `signoff install {agent}`")
        return cls.find(credential.url or state.read("address"), credential.token, state, as_agent=False)

    def link(self, approval: Approval) -> str:
        address = urlsplit(self.url)
        return approval.url or f"{address.scheme}://{address.netloc}{approval.url_path}"


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def _gateway_url(given: str | None, state: StateFolder) -> str:
    url = given or os.environ.get("SIGNOFF_URL", "").strip() or _read(state, "address")
    if not url:
        raise UnreachableError(
            f"no gateway has run from {state.path}; start one with `signoff serve`, or set SIGNOFF_URL"
        )
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    raise UnreachableError("SIGNOFF_URL must look like https://host, with at most a port and a base path")


def _read(state: StateFolder, entry: str) -> str | None:
    try:
        return state.read(entry)
    except OSError as error:
        raise UnreachableError(
            f"cannot read {error.filename}: {error.strerror}; set SIGNOFF_URL and SIGNOFF_TOKEN"
        ) from None


def _no_token(url: str) -> UnreachableError:
    return UnreachableError(f"there is no token to use for {url}; set SIGNOFF_TOKEN")
