"""Secrets in config.toml that would let a reader of the state folder answer, or trick someone into it."""

import re
from collections.abc import Iterator
from pathlib import Path

from signoff.state.folder import StartError
from signoff.state.settings import load_settings

_PASSWORD = re.compile(r"^postgresql://[^:@/]*:[^@]+@|[?&]password=")
_BOT_TOKENS = {"telegram": ("token",), "slack": ("bot_token", "app_token")}


def written_secrets(config: Path) -> Iterator[tuple[str, str]]:
    """What each one exposes, and the fix."""
    try:
        settings = load_settings(config, {}, {})
    except StartError:
        return  # The check of the settings reports this.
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
