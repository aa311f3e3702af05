"""Loading the plugins that the settings name. Installing one does not enable it."""

from importlib.metadata import entry_points

from litestar import Litestar
from litestar.types import ASGIApp

from signoff.plugin_sdk import Host
from signoff.protocol import limits
from signoff.state.folder import StartError
from signoff.state.settings import Settings


def plugin_app(settings: Settings) -> ASGIApp | None:
    """The plugins' routes, in an app apart, so that none can shadow or mount over the gateway's own."""
    if not settings.plugins:
        return None
    app = Litestar(request_max_body_size=limits.FRAME_BYTES, logging_config=None, openapi_config=None)
    installed = entry_points(group="signoff.plugins")
    for name in dict.fromkeys(settings.plugins):
        if name not in installed.names:
            known = ", ".join(sorted(installed.names)) or "none"
            raise StartError(f"plugins names {name!r}, which is not installed (installed: {known})")
        host = Host(settings.plugin.get(name, {}), settings.base_path)
        try:
            installed[name].load()(host)
            for handler in host.routes:
                app.register(handler)
        except Exception as error:
            raise StartError(f"the plugin {name!r} failed to start: {error!r}") from error
    return app
