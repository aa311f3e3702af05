"""Facts to use in place of a requester's own, for explaining a request that comes from no machine."""

import posixpath
import re
from collections.abc import Mapping
from string import Template

from signoff.effects import places
from signoff.effects.assessment import UNKNOWN_HOME, lookups
from signoff.effects.reading import Reading, Role
from signoff.protocol.facts import Facts, Found, Lookup

_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)")
_ASSUMED = "assumed"
"""Stands in for the digest of a script or a variable."""


def facts(reading: Reading, directory: str, home: str | None = None, links: Mapping[str, str] | None = None) -> Facts:
    """The directory is the project, no path but `links` is a link, and every script and variable exists."""
    home = home or home_above(directory)
    roles: dict[Lookup, set[Role]] = {}
    for use in reading.paths:
        roles.setdefault(use.lookup, set()).add(use.role)
    return Facts(
        found=tuple(_found(lookup, roles[lookup], directory, home, links or {}) for lookup in lookups(reading)),
        directory=directory,
        project=() if places.is_within(home, directory) else (directory,),
        home=home,
        temporary=("/tmp", "/var/tmp"),
        environment=dict.fromkeys(reading.variables, _ASSUMED),
    )


def home_above(path: str) -> str:
    """The home folder that a path seems to be in."""
    return found[0] if (found := _HOME.match(path)) else UNKNOWN_HOME


def unknown_variables(reading: Reading) -> list[str]:
    in_paths = {name for use in reading.paths for name in Template(use.lookup.path).get_identifiers()}
    return sorted((reading.variables | in_paths) - {"HOME", "PWD"})


def _through(links: Mapping[str, str], path: str) -> str:
    link = max((name for name in places.with_parents(path) if name in links), key=len, default=None)
    return posixpath.normpath(posixpath.join(links[link], posixpath.relpath(path, link))) if link else path


def _found(lookup: Lookup, roles: set[Role], directory: str, home: str, links: Mapping[str, str]) -> tuple[Found, ...]:
    if lookup.on_path:
        return ()
    written = Template(lookup.path).safe_substitute(HOME=home, PWD=directory)
    # A path that begins with an unknown variable could be anywhere, so it is not taken to be in the project.
    path = posixpath.join("/" if written.startswith("${") else directory, written)
    real = _through(links, posixpath.normpath(path))
    if "directory" in roles or path.endswith("/") or places.is_within(directory, real) or real == home:
        return (Found(path=path, real=real, kind="folder"),)
    if "script" in roles or "." in posixpath.basename(real):
        return (Found(path=path, real=real, kind="file", digest=_ASSUMED if lookup.digest == "always" else None),)
    return (Found(path=path, real=real, kind="absent"),)
