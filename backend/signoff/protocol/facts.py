"""What only the requester's machine knows. The gateway reads a request, and names the paths that it must know about."""

from typing import Annotated, Literal

from msgspec import Meta, field

from signoff.protocol.frames import Name, Params, Payload

MOST_LOOKUPS = 2000
MOST_MATCHES = 2000

_Path = Annotated[str, Meta(max_length=16_384)]
_Paths = Annotated[tuple[_Path, ...], Meta(max_length=1000)]


class Lookup(Payload, frozen=True, kw_only=True):
    path: str
    """From the request's directory. `${NAME}` is a variable, and `$$` a dollar sign."""
    glob: bool = False
    on_path: bool = False
    """Find it as a shell finds a program."""
    digest: Literal["always", "if-script"] | None = None
    """A script is a file that begins with `#!`, or is executable text."""


class Inspect(Payload, frozen=True, kw_only=True):
    """The first reply to a request that says `inspect`."""

    status: Literal["inspect"]
    ticket: str
    lookups: tuple[Lookup, ...]


class Found(Params, frozen=True, kw_only=True):
    path: _Path
    """Absolute, after variables and globs."""
    real: _Path
    """The same after symbolic links."""
    kind: Literal["file", "folder", "absent", "nowhere"]
    """`nowhere` means that even its first folder does not exist, as with `/v1/users`. It is probably not a path."""
    digest: Name | None = None


class Facts(Params, frozen=True, kw_only=True):
    found: Annotated[tuple[tuple[Found, ...] | None, ...], Meta(max_length=MOST_LOOKUPS)]
    """For each lookup, in order. It is null where the requester could not tell."""
    directory: _Path
    """The real path of the request's directory."""
    project: _Paths = ()
    """The repository's main folder, then its worktrees. It is empty where there is no project."""
    home: _Path | None = None
    temporary: _Paths = ()
    protected: _Paths = ()
    """Folders that are protected on this machine, such as Signoff's state folder."""
    environment: Annotated[dict[Name, Name], Meta(max_length=5000)] = field(default_factory=dict)
    """A digest of each variable's value, by name."""


class GiveFacts(Params, frozen=True, kw_only=True):
    ticket: Name
    facts: Facts
