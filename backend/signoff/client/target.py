"""Which gateway a client talks to, and with what credential."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

import msgspec

from signoff.protocol.approvals import Approval
from signoff.state import StateFolder


class UnreachableError(Exception):
    """The gateway cannot be reached, or did not answer as a gateway does."""


class HookCredential(msgspec.Struct):
    name: str
    token: str
    url: str | None
    """Unset for the gateway of the same state folder, whose address may change."""
    files: list[str] = []

    @classmethod
    def load(cls, host: str, state: StateFolder) -> "HookCredential | None":
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(state.read(f"hook-{host}") or "", type=cls)
        return None


@dataclass(frozen=True)
class Target:
    url: str
    """http or https, with the base path and no slash at the end."""
    token: str = field(repr=False)
    stored: bool = False
    """Whether the token came from the state folder, and so was not handed to this process on purpose."""

    @classmethod
    def find(
        cls,
        fallback: Literal["agent-token", "admin-token"] | None,
        url: str | None = None,
        token: str | None = None,
        state: StateFolder | None = None,
    ) -> "Target":
        """A token that is given, or else `SIGNOFF_TOKEN`, is the only credential. Otherwise use what `serve` keeps."""
        state = state or StateFolder.locate()
        token = os.environ.get("SIGNOFF_TOKEN") if token is None else token
        try:
            url = url or os.environ.get("SIGNOFF_URL", "").strip() or state.read("address")
            if not url:
                raise UnreachableError(
                    f"no gateway has run from {state.path}; start one with `signoff serve`, or set SIGNOFF_URL"
                )
            url = _checked(url)
            if token is not None:
                return cls(url, token.strip())
            # The admin token goes only to the gateway that stored it. The agent token may pass a local proxy.
            own = url.replace("//localhost:", "//127.0.0.1:") == state.read("address")
            local = own or (fallback == "agent-token" and is_loopback(url))
            if not (fallback and local and (token := state.read(fallback))):
                raise UnreachableError(f"there is no token to use for {url}; set SIGNOFF_TOKEN")
        except OSError as error:
            raise UnreachableError(
                f"cannot read {error.filename}: {error.strerror}; set SIGNOFF_URL and SIGNOFF_TOKEN"
            ) from None
        return cls(url, token, stored=True)

    @classmethod
    def for_hook(cls, host: str, state: StateFolder, *, installed: bool) -> "Target":
        """A hook that `install` wrote uses its own token, and never falls back on the shared one."""
        if "SIGNOFF_TOKEN" in os.environ or not installed:
            return cls.find("agent-token", state=state)
        if (credential := HookCredential.load(host, state)) is None:
            raise UnreachableError(f"this hook's token is gone from {state.path}; run `signoff install {host}`")
        return cls.find(None, credential.url or state.read("address"), credential.token, state)

    @property
    def socket_url(self) -> str:
        return f"ws{self.url.removeprefix('http')}/"

    def link(self, approval: Approval) -> str:
        dialled = urlsplit(self.url)
        return approval.url or f"{dialled.scheme}://{dialled.netloc}{approval.url_path}"


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    except ValueError:
        pass
    raise UnreachableError("SIGNOFF_URL must look like https://host, with at most a port and a base path")
