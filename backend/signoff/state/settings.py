"""The gateway's settings. Flags beat the environment, which beats `config.toml`."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from signoff.state.folder import StartError

SIMPLE_SETTINGS = ("host", "port", "base_path", "public_url", "tailscale", "ui", "database_url")
"""The settings that also have a flag and an environment variable."""

_SEGMENTS = re.compile(r"(/(?!\.{1,2}(/|$))[\w.~-]+)*", re.ASCII)
_AUTHORITY = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?", re.ASCII)
_PASSWORD = re.compile(r"^postgresql://[^:@/]*:[^@]+@|[?&](ssl)?password=")


class Settings(Struct, kw_only=True, forbid_unknown_fields=True):
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 7468
    base_path: str = ""
    """Empty, or a path with a leading slash and none at the end."""
    public_url: str | None = None
    """An origin. A path given with it becomes the base path."""
    tailscale: Literal["serve", "funnel"] | None = None
    ui: bool = True
    database_url: str | None = None
    """A PostgreSQL URL. Without one, the state folder holds a SQLite database."""
    channels: dict[str, dict[str, Any]] = {}
    plugins: tuple[str, ...] = ()
    plugin: dict[str, dict[str, Any]] = {}

    def __post_init__(self) -> None:
        self.host = self.host.strip().strip("[]")
        self.base_path = _base_path(self.base_path)
        self.database_url = None if self.database_url is None else _database_url(self.database_url)
        if self.public_url and self.tailscale:
            raise ValueError("public_url cannot be given with tailscale, which finds the address itself")
        if self.public_url:
            self.public_url, path = _split_public_url(self.public_url)
            if path and self.base_path not in ("", path):
                raise ValueError(f"public_url has the path {path}, but base_path is {self.base_path}")
            self.base_path = self.base_path or path


def load_settings(file: Path, environ: Mapping[str, str], flags: Mapping[str, Any]) -> Settings:
    from_environment = {
        name: value.strip() for name in SIMPLE_SETTINGS if (value := environ.get(f"SIGNOFF_{name.upper()}"))
    }
    from_flags = {name: value for name, value in flags.items() if value is not None}
    try:
        return msgspec.convert(_read(file) | from_environment | from_flags, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise StartError(f"bad setting: {error} (from a flag, a SIGNOFF_ variable or {file})") from None


def has_password(database_url: str) -> bool:
    return bool(_PASSWORD.search(database_url))


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise StartError(f"{file} is not UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise StartError(f"{file} is not valid TOML: {error}") from None


def _base_path(raw: str) -> str:
    path = f"/{raw.strip().strip('/')}".rstrip("/")
    if not _SEGMENTS.fullmatch(path):
        raise ValueError(f"base_path {raw!r} may hold only letters, digits and . _ ~ - between its slashes")
    return path


def _database_url(raw: str) -> str:
    scheme, _, rest = raw.strip().partition("://")
    if scheme.lower() not in ("postgresql", "postgres", "postgresql+asyncpg"):
        raise ValueError("database_url must begin with postgresql://; leave it out to use SQLite")
    if re.search(r"[/?#@\[\]].*@", rest):
        raise ValueError("database_url is ambiguous; percent-encode any / ? # @ [ ] in its user name and password")
    return f"postgresql://{rest}"


def _split_public_url(raw: str) -> tuple[str, str]:
    url = urlsplit(raw.strip())
    authority = url.netloc.lower().removesuffix(":443" if url.scheme == "https" else ":80")
    if url.scheme not in ("http", "https") or not _AUTHORITY.fullmatch(authority) or url.query or url.fragment:
        raise ValueError("public_url must look like https://host, with at most a port and a path")
    return f"{url.scheme}://{authority}", _base_path(url.path)
