"""Managing devices and tokens."""

from signoff.gateway.methods.call import ADMINS, DEVICE_MANAGERS, Call, Method
from signoff.protocol.frames import Params
from signoff.protocol.identity import (
    ByDevice,
    ByToken,
    Device,
    Devices,
    NewCode,
    NewToken,
    PairingCode,
    RenameDevice,
    Tokens,
    UnusedCodes,
)


async def new_code(call: Call, params: NewCode) -> object:
    code, expires_at_ms = await call.gateway.identity.new_code(admin=params.admin)
    urls = call.gateway.urls
    phone_url = urls.phone
    return PairingCode(
        code=code,
        admin=params.admin,
        expires_at_ms=expires_at_ms,
        phone_url=phone_url,
        phone_command=None if phone_url else urls.phone_command,
    )


async def unused_codes(call: Call, _: Params) -> object:
    return UnusedCodes(expires_at_ms=await call.gateway.identity.unused_codes())


async def losses(call: Call, _: Params) -> object:
    return await call.gateway.identity.losses()


async def list_devices(call: Call, _: Params) -> object:
    rows, connected = await call.gateway.identity.devices(), await call.gateway.cluster.connected()
    paired = [
        Device(
            device_id=row.device_id,
            display_name=row.name,
            public_key=row.public_key,
            role="operator",
            scopes=row.scopes,
            created_at_ms=row.created_at_ms,
            connected=row.device_id in connected,
        )
        for row in rows
    ]
    return Devices(pending=(), paired=paired)


async def rename_device(call: Call, params: RenameDevice) -> object:
    label = await call.gateway.identity.rename_device(params.device_id, params.label)
    call.gateway.hub.rename({params.device_id: label})  # Before the reply, so that the very next answer has it.
    return {"deviceId": params.device_id, "label": label}


async def remove_device(call: Call, params: ByDevice) -> object:
    await call.gateway.identity.revoke_device(params.device_id)
    await call.gateway.approvals.cancel_all(params.device_id)
    return {"deviceId": params.device_id}


async def create_token(call: Call, params: NewToken) -> object:
    return await call.gateway.identity.create_token(params)


async def list_tokens(call: Call, _: Params) -> object:
    return Tokens(tokens=await call.gateway.identity.tokens())


async def revoke_token(call: Call, params: ByToken) -> object:
    await call.gateway.approvals.cancel_all(await call.gateway.identity.revoke_token(params.name))
    return {"name": params.name}


METHODS = (
    Method("device.pair.code", ADMINS, NewCode, new_code),
    Method("device.pair.codes", ADMINS, Params, unused_codes),
    Method("device.pair.list", DEVICE_MANAGERS, Params, list_devices),
    Method("device.pair.rename", DEVICE_MANAGERS, RenameDevice, rename_device),
    Method("device.pair.remove", DEVICE_MANAGERS, ByDevice, remove_device),
    Method("token.create", ADMINS, NewToken, create_token),
    Method("token.list", ADMINS, Params, list_tokens),
    Method("token.revoke", ADMINS, ByToken, revoke_token),
    Method("access.losses", ADMINS, Params, losses),
)
