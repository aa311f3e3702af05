"""Which gateway a client talks to, and with what credential."""

import os
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from signoff.protocol.approvals import Approval
from signoff.state import StateFolder


class UnreachableError(Exception):
    """The gateway cannot be reached, or did not answer as a gateway does."""


@dataclass(frozen=True)
class Target:
    url: str
    """http or https, with the base path and no slash at the end."""
    token: str = field(repr=False)
    stored: bool = False
    """Whether the token came from the state folder, and so was not handed to this process on purpose."""

    @classmethod
    def find(cls, fallback: Literal["agent-token", "admin-token"]) -> "Target":
        """`SIGNOFF_TOKEN`, if set, is the only credential. Otherwise use what `serve` keeps."""
        state = StateFolder.locate()
        token = os.environ.get("SIGNOFF_TOKEN")
        try:
            url = os.environ.get("SIGNOFF_URL", "").strip() or state.read("address")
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
            if not (local and (token := state.read(fallback))):
                raise UnreachableError(f"there is no stored {fallback} for {url}; set SIGNOFF_TOKEN")
        except OSError as error:
            raise UnreachableError(
                f"cannot read {error.filename}: {error.strerror}; set SIGNOFF_URL and SIGNOFF_TOKEN"
            ) from None
        return cls(url, token, stored=True)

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
