"""Exactly what will run, in one canonical form. An allow holds only for a request with the same fingerprint."""

import hashlib
from collections.abc import Mapping

import msgspec

from signoff.protocol.facts import Facts
from signoff.protocol.requests import Ask

canonical = msgspec.json.Encoder(order="deterministic").encode


def fingerprint(ask: Ask, facts: Facts | None = None) -> str:
    """It covers where each path leads and what each script holds, and not whether a data file exists."""
    paths = facts and [[(each.real, each.digest) for each in matches or ()] for matches in facts.found]
    disk = canonical((facts and facts.directory, paths))
    return hashlib.sha256(context(ask, ask.cwd, ask.declared_scripts) + content(ask) + disk).hexdigest()


def context(ask: Ask, place: str | None, scripts: Mapping[str, str]) -> bytes:
    """All but the command or the arguments."""
    return canonical((ask.kind, place, ask.host, ask.bound_context(scripts)))


def content(ask: Ask) -> bytes:
    """The command or the arguments."""
    return canonical(ask.bound_content())
