"""Adding HTTP routes.

A plugin is a function in the entry-point group `signoff.plugins`. It is called with a `Host` at start-up,
if its name is in the `plugins` setting.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from litestar.types import ControllerRouterHandler


@dataclass(frozen=True)
class Host:
    settings: Mapping[str, Any]
    """This plugin's own table in config.toml: `[plugin.NAME]`."""
    base_path: str
    routes: list[ControllerRouterHandler] = field(default_factory=list)

    def add_route(self, handler: ControllerRouterHandler) -> None:
        """Serve a Litestar handler under the base path. The gateway's own paths never reach it."""
        self.routes.append(handler)
