"""Pairing codes: short enough to type, and too many to guess at the rate allowed."""

import hashlib
import secrets
from collections import deque

from signoff.protocol import errors, limits

# Crockford's base 32, which has no look-alike letters. Eight of them are 40 bits.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LOOK_ALIKES = str.maketrans("OIL", "011")

GUESSES_PER_ADDRESS = 10
GUESSES_IN_ALL = 100


def new_code() -> str:
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(2))


def canonical(typed: str) -> str:
    """A code as it was issued, whatever case, spaces or dashes it was typed with."""
    return "".join(filter(str.isalnum, typed.upper())).translate(_LOOK_ALIKES)


def slow_hash(typed: str, salt: str) -> str:
    """It takes 16 MiB and tens of milliseconds, so call it off the event loop.

    With a fast hash, someone who can read the database and its key could try every code within one code's life.
    """
    return hashlib.scrypt(canonical(typed).encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=32).hex()


class Guesses:
    """Limits attempts at a pairing code in the last minute. It does not affect devices that are already paired."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, str]] = deque()

    def admit(self, address: str, now: int) -> None:
        while self._recent and self._recent[0][0] <= now - limits.MINUTE_MS:
            self._recent.popleft()
        from_here = sum(source == address for _, source in self._recent)
        if from_here >= GUESSES_PER_ADDRESS or len(self._recent) >= GUESSES_IN_ALL:
            raise errors.too_many_guesses()
        self._recent.append((now, address))

    def forgive(self, address: str, now: int) -> None:
        """Stop counting an attempt whose code was right."""
        if (now, address) in self._recent:
            self._recent.remove((now, address))

    def reset(self) -> None:
        self._recent.clear()
