"""What is checked of every request as it arrives, and the result of reading it."""

from functools import lru_cache
from typing import NamedTuple

from signoff import sanitize
from signoff.effects import Reading
from signoff.model.keys import Keys
from signoff.protocol import errors, limits
from signoff.protocol.requests import Ask


class Form(NamedTuple):
    """One way in which a request gives its command."""

    label: str
    text: str
    reading: Reading


class Intake(NamedTuple):
    ask: Ask
    reading: Reading
    forms: tuple[Form, ...] = ()
    """Of a command, each form that differs from the others. `reading` is that of the first."""


def source_session(keys: Keys, ask: Ask) -> str | None:
    _, agent, key = ask.origin
    return session_key(keys, key, agent) if key and key.strip() else None


@lru_cache(maxsize=256)
def session_key(keys: Keys, raw: str, agent_id: str | None) -> str:
    """A session's key as it is stored: `agent:NAME:KEY` in lower case, or a digest if it holds a secret."""
    key = raw.strip().lower()
    if not key:
        raise errors.invalid("key is blank")
    names_its_agent = key.startswith("agent:")
    if not names_its_agent:
        key = f"agent:{(agent_id or '').strip().lower() or 'main'}:{key}"
    stored = sanitize.reveal(key).lower()
    # The raw text is checked too, since some secrets are recognized only by their capitals.
    if any(sanitize.mask(text) != text for text in {stored, key, raw, "" if names_its_agent else agent_id or ""}):
        stored = f"agent:redacted:{keys.digest('session key', key.encode())[:16]}"
    if len(stored.encode()) > limits.SESSION_KEY_BYTES:
        raise errors.invalid("the session's key, with its agent's name, is over the limit of 2 KiB")
    return stored


def check_size(field: str, text: str) -> int:
    if (length := len(text.encode(errors="replace"))) > limits.TEXT_BYTES:
        raise errors.invalid(f"{field} is over the limit of 1 MiB")
    return length
