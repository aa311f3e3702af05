"""Checks of the state folder: its permissions, its settings, its secrets and its SQLite database."""

import os
import re
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from signoff.cli.commands.doctor.finding import Finding
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import load_settings

_PASSWORD = re.compile(r"^postgresql://[^:@/]*:[^@]+@|[?&]password=")
_BOT_TOKENS = {"telegram": ("token",), "slack": ("bot_token", "app_token")}


def check() -> Iterator[Finding]:
    state = StateFolder.locate()
    if not os.access(state.path / "agent-token", os.R_OK):
        if not os.environ.get("SIGNOFF_URL"):
            fix = "run `signoff serve`, or set SIGNOFF_STATE_DIR, or for another host's gateway set SIGNOFF_URL"
            yield Finding("state", "fail", f"there is no gateway's state to read in {state.path}", fix)
        return
    private = [state.path, *(state.path / name for name in ("signoff.db", "agent-token", "secret-key"))]
    if open_to_others := [p for p in private if p.exists() and stat.S_IMODE(p.stat().st_mode) & 0o077]:
        yield Finding("state", "fail", f"other users have access to {open_to_others[0]}", f"chmod -R go= {state.path}")
    else:
        yield Finding("state", "ok", f"{state.path} is private")
    url = None
    try:
        settings = load_settings(state.config, os.environ, {})
        if settings.base_path:
            from signoff.gateway.web.app import check_base_path  # Slow to import, so only when needed.

            check_base_path(settings.base_path)
        url = settings.database_url
        yield Finding("settings", "ok", "valid")
    except StartError as error:
        yield Finding("settings", "fail", str(error), f"correct {state.config}")
    for detail, fix in written_secrets(state.config):
        yield Finding("secrets", "note", detail, fix)
    if (state.path / "admin-token").exists():
        detail = f"whoever reads {state.path / 'admin-token'} may be an admin"
        yield Finding("secrets", "fail", detail, "restart the gateway, which removes that file")
    if url is None and state.database.exists():  # PostgreSQL is checked through the gateway's health.
        yield _check_sqlite(state)


def _check_sqlite(state: StateFolder) -> Finding:
    try:
        with closing(sqlite3.connect(f"{state.database.as_uri()}?mode=ro", uri=True)) as database:
            report = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        report = str(error)
    if report == "ok":
        return Finding("database", "ok", "intact")
    return Finding("database", "fail", report, f"stop the gateway, and restore {state.database} or move it away")


def written_secrets(config: Path) -> Iterator[tuple[str, str]]:
    """Find secrets in config.toml that let its reader answer, or deceive a reviewer. Yields each risk and its fix."""
    try:
        settings = load_settings(config, {}, {})
    except StartError:
        return  # `check` reports settings that cannot be loaded.
    if settings.database_url and _PASSWORD.search(settings.database_url):
        yield (
            f"database_url in {config} holds a password, so whoever reads that file can make themselves an admin",
            "move the URL to SIGNOFF_DATABASE_URL, and change the password",
        )
    for name, table in settings.channels.items():
        for key in _BOT_TOKENS.get(str(table.get("type", name)), ()):
            if key in table and "${" not in str(table[key]):
                yield (
                    f"channels.{name}.{key} is written in {config}, so whoever reads that file can pose as the bot",
                    f'set {key} = "${{NAME}}", and give the gateway that environment variable',
                )
