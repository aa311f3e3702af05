"""Managing devices and tokens."""

from signoff.gateway.rpc.call import ADMINS, DEVICE_MANAGERS, Call, Handler
from signoff.protocol import methods
from signoff.protocol.frames import Params
from signoff.protocol.identity import (
    ByDevice,
    ByToken,
    Device,
    Devices,
    Losses,
    NewCode,
    NewToken,
    PairingCode,
    RenamedDevice,
    RenameDevice,
    Token,
    Tokens,
    UnusedCodes,
)


async def new_code(call: Call, params: NewCode) -> PairingCode:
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


async def unused_codes(call: Call, _: Params) -> UnusedCodes:
    return UnusedCodes(expires_at_ms=await call.gateway.identity.unused_codes())


async def losses(call: Call, _: Params) -> Losses:
    return await call.gateway.identity.losses()


async def list_devices(call: Call, _: Params) -> Devices:
    rows, connected = await call.gateway.identity.devices(), await call.gateway.presence.connected()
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


async def rename_device(call: Call, params: RenameDevice) -> RenamedDevice:
    label = await call.gateway.identity.rename_device(params.device_id, params.label)
    call.gateway.broadcaster.rename({params.device_id: label})  # Before the reply, so that the very next answer has it.
    return RenamedDevice(device_id=params.device_id, label=label)


async def remove_device(call: Call, params: ByDevice) -> ByDevice:
    await call.gateway.identity.revoke_device(params.device_id)
    return params


async def create_token(call: Call, params: NewToken) -> Token:
    return await call.gateway.identity.create_token(params)


async def list_tokens(call: Call, _: Params) -> Tokens:
    return Tokens(tokens=await call.gateway.identity.tokens())


async def revoke_token(call: Call, params: ByToken) -> ByToken:
    await call.gateway.identity.revoke_token(params.name)
    return params


HANDLERS = (
    Handler(methods.DEVICE_PAIR_CODE, ADMINS, new_code),
    Handler(methods.DEVICE_PAIR_CODES, ADMINS, unused_codes),
    Handler(methods.DEVICE_PAIR_LIST, DEVICE_MANAGERS, list_devices),
    Handler(methods.DEVICE_PAIR_RENAME, DEVICE_MANAGERS, rename_device),
    Handler(methods.DEVICE_PAIR_REMOVE, DEVICE_MANAGERS, remove_device),
    Handler(methods.TOKEN_CREATE, ADMINS, create_token),
    Handler(methods.TOKEN_LIST, ADMINS, list_tokens),
    Handler(methods.TOKEN_REVOKE, ADMINS, revoke_token),
    Handler(methods.ACCESS_LOSSES, ADMINS, losses),
)
