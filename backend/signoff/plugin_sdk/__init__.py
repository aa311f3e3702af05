"""The only import that a plugin or a channel needs. The built-in channels use nothing else."""

from litestar import Request, Response, asgi, delete, get, post, put, route

from signoff.plugin_sdk.channel import (
    Channel,
    ChannelHost,
    ChannelSettings,
    Cleanup,
    DeliveryError,
    GoneError,
    Reply,
    Sender,
    TargetSettings,
    Text,
    raise_for_status,
)
from signoff.plugin_sdk.message import (
    Action,
    ApprovalAction,
    CallbackAction,
    CommandAction,
    Message,
    UrlAction,
    WebAppAction,
)
from signoff.plugin_sdk.routes import Host

__all__ = [
    "Action",
    "ApprovalAction",
    "CallbackAction",
    "Channel",
    "ChannelHost",
    "ChannelSettings",
    "Cleanup",
    "CommandAction",
    "DeliveryError",
    "GoneError",
    "Host",
    "Message",
    "Reply",
    "Request",
    "Response",
    "Sender",
    "TargetSettings",
    "Text",
    "UrlAction",
    "WebAppAction",
    "asgi",
    "delete",
    "get",
    "post",
    "put",
    "raise_for_status",
    "route",
]
