"""Every URL is built here, from the settings. No header of a request ever reaches a link."""

import ipaddress
import os
import shlex

import ifaddr

from signoff.state.settings import Settings

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Urls:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.origin = settings.public_url
        """From the settings, or from Tailscale once its route is verified. Without one, links are relative."""
        self.problem: str | None = None

    def path(self, suffix: str) -> str:
        return self.settings.base_path + suffix

    def approve_path(self, approval_id: str) -> str:
        # The colon is the one character of an id that a path must escape.
        return f"{self.settings.base_path}/approve/{approval_id.replace(':', '%3A')}"

    def absolute(self, path: str) -> str | None:
        return self.origin + path if self.origin else None

    @property
    def local(self) -> str:
        """The address for clients on this machine."""
        return self._at(_EVERY_ADDRESS.get(self.settings.host, self.settings.host))

    @property
    def phone(self) -> str | None:
        """An address that a phone could reach, to show while pairing. It may be a guess, so links never use it."""
        if self.origin:
            return self.absolute(self.path("/"))
        host = _network_address() if self.settings.host in _EVERY_ADDRESS else self.settings.host
        return None if host is None or _is_loopback(host) else self._at(host) + "/"

    @property
    def phone_command(self) -> str:
        """How to start this gateway so that a phone on the same network can reach it."""
        port, base = self.settings.port, self.settings.base_path
        origin = f"http://{_network_address() or 'THIS-MACHINE'}:{port}"
        flags = ["--host", "0.0.0.0", "--port", str(port), "--public-url", origin + base]
        command = "service install" if os.environ.get("SIGNOFF_SERVICE") else "serve"
        return f"signoff {command} {shlex.join(flags)}"

    def _at(self, host: str) -> str:
        return f"http://{f'[{host}]' if ':' in host else host}:{self.settings.port}{self.settings.base_path}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _network_address() -> str | None:
    """This machine's first IPv4 address that another could use."""
    addresses = (ipaddress.ip_address(ip.ip) for a in ifaddr.get_adapters() for ip in a.ips if isinstance(ip.ip, str))
    return next((str(a) for a in addresses if not (a.is_loopback or a.is_link_local)), None)
