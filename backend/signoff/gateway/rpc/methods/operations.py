"""How the gateway itself is doing."""

from signoff import __version__
from signoff.gateway.rpc.call import ANYONE, MONITORS, Call, Handler
from signoff.protocol import errors, methods
from signoff.protocol.frames import Params
from signoff.protocol.identity import GatewayStatus, Health, HealthQuery


async def health(call: Call, _: HealthQuery) -> Health:
    if problem := call.gateway.problem():
        raise errors.unavailable(problem)
    return Health(ok=True, ts=call.gateway.clock())


async def status(call: Call, _: Params) -> GatewayStatus:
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


async def metrics(call: Call, _: Params) -> str:
    return call.gateway.metrics.render()


HANDLERS = (
    Handler(methods.HEALTH, ANYONE, health),
    Handler(methods.GATEWAY_STATUS, ANYONE, status),
    Handler(methods.GATEWAY_METRICS, MONITORS, metrics),
)
