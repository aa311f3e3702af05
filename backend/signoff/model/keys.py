"""The gateway's own secrets, and the hashes that stand in for secrets in the database."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True)
class Keys:
    admin_token: str | None = field(repr=False)
    """From SIGNOFF_ADMIN_TOKEN. It is never stored."""
    agent_token: str = field(repr=False)
    secret: str = field(repr=False)

    def digest(self, purpose: str, data: bytes) -> str:
        """A keyed hash, for input that could be guessed from a plain one, such as a command."""
        return hashlib.blake2b(data, key=self._key, person=purpose.encode(), digest_size=32).hexdigest()

    def tag(self, secret: str) -> str:
        """A short label, shown in a mask, that tells one secret from another."""
        return self.digest("mask", secret.encode(errors="surrogatepass"))[:6]

    @cached_property
    def installation(self) -> str:
        """A public name for the gateways that share this key."""
        return self.digest("cookie name", b"")[:12]

    @cached_property
    def _key(self) -> bytes:
        return hashlib.sha256(self.secret.encode()).digest()


def token_hash(token: str) -> str:
    """Tokens are random and long, so they need no key, and a restored database alone still knows them."""
    return hashlib.sha256(token.encode()).hexdigest()


def browser_id(key: str, cookie: str) -> str:
    """The gateway chooses the cookie, so each pairing has a new id, whatever key the browser sends."""
    return legacy_browser_id(f"{key}:{cookie}")


def legacy_browser_id(key: str) -> str:
    """The id of a browser that was paired when ids came from the key alone, as in 0.1.0.

    The prefix keeps a browser from choosing a key that gives it the id of an Ed25519 device.
    """
    return token_hash(f"signoff browser key, not a public key:{key}")
