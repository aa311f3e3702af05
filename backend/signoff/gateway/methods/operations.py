"""How the gateway itself is doing."""

from signoff import __version__
from signoff.gateway.methods.call import ANYONE, MONITORS, Call, Method
from signoff.protocol import errors
from signoff.protocol.frames import Params
from signoff.protocol.identity import GatewayStatus
from signoff.protocol.requests import Health


async def health(call: Call, _: Health) -> object:
    if problem := call.gateway.problem():
        raise errors.unavailable(problem)
    return {"ok": True, "ts": call.gateway.clock()}


async def status(call: Call, _: Params) -> object:
    gateway = call.gateway
    return GatewayStatus(
        version=__version__,
        installation=gateway.keys.installation,
        ui=gateway.settings.ui,
        has_devices=bool(await gateway.identity.devices()),
        phone_url=gateway.urls.phone,
        phone_command=gateway.urls.phone_command,
        exposure_problem=gateway.urls.problem,
    )


async def metrics(call: Call, _: Params) -> object:
    return call.gateway.metrics.render()


METHODS = (
    Method("health", ANYONE, Health, health),
    Method("gateway.status", ANYONE, Params, status),
    Method("gateway.metrics", MONITORS, Params, metrics),
)
