"""Access, for admins: paired devices and tokens."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import NamedTuple, cast

import segno
from reactpy import Vdom, component, html, use_async_effect, use_state
from reactpy.types import VdomChild, VdomDict

from signoff.protocol import wording
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import (
    ADMIN,
    ByDevice,
    ByToken,
    Device,
    Devices,
    NewCode,
    NewToken,
    PairingCode,
    RenameDevice,
    Token,
    TokenRole,
    Tokens,
)
from signoff.protocol.listings import Tally
from signoff_ui.control.desk import Desk, Fields, Screen
from signoff_ui.control.location import Location
from signoff_ui.control.widgets import for_admins, heading
from signoff_ui.frame import moment, time_left

Lists = tuple[list[Device], list[Token]]

_REFRESH_SECONDS = 2
_NAME = {"name": "name", "required": True, "maxlength": 64, "autocomplete": "off"}
_ON_ENTER = {"data-default": True}
_svg, _path = Vdom("svg"), Vdom("path")


async def load(desk: Desk, _location: Location, _tally: Tally) -> Screen:
    if not desk.link.is_admin:
        return for_admins
    first = await _read(desk)
    return lambda: access(desk, first)


async def _read(desk: Desk) -> Lists:
    devices = await desk.link.call("device.pair.list", Params(), Devices)
    return devices.paired, (await desk.link.call("token.list", Params(), Tokens)).tokens


@component
def access(desk: Desk, first: Lists) -> VdomDict:
    (devices, tokens), set_lists = use_state(first)
    issued, set_issued = use_state(cast(PairingCode | Token | None, None))

    @use_async_effect(dependencies=[])
    async def notice_other_admins_and_new_devices() -> None:
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            with suppress(GatewayError):
                set_lists(await _read(desk))

    async def perform(method: str, params: Params) -> None:
        try:
            result = await desk.link.call(method, params, object)
            if isinstance(result, PairingCode | Token):
                set_issued(result)
            set_lists(await _read(desk))
        except GatewayError as error:
            desk.announce(f"That did not work: {error}.")

    def secret(*content: VdomChild) -> VdomDict:
        done = html.button({"type": "button", "class": "button small", "onClick": lambda _: set_issued(None)}, "Done")
        marks = {"key": f"secret {hash(repr(issued))}", "tabindex": -1, "data-focus": True, "data-busy": True}
        return html.div({"class": "secret", **marks}, *content, done)

    act = _Actions(desk, perform)
    return html.fragment(
        heading("Access"),
        html.section(
            {"class": "panel"},
            html.div({"class": "heading"}, html.h2("Devices"), html.div({"class": "actions"}, act.pair_buttons())),
            secret(*_pairing(issued)) if isinstance(issued, PairingCode) else None,
            html.ul({"class": "rows managed", "key": "list"}, [act.device_row(device) for device in devices]),
        ),
        html.section(
            {"class": "panel"},
            html.h2("Tokens"),
            act.token_form(key=f"after {issued.name}" if isinstance(issued, Token) else "new"),
            secret(*_token(issued)) if isinstance(issued, Token) else None,
            html.ul({"class": "rows managed", "key": "list"}, [act.token_row(t) for t in tokens]) if tokens else None,
        ),
    )


class _Actions(NamedTuple):
    """The controls, each of which calls one method."""

    desk: Desk
    perform: Callable[[str, Params], Awaitable[None]]

    def pair_buttons(self) -> list[VdomDict]:
        return [
            self._button("Pair a reviewer", "device.pair.code", lambda _: NewCode(), {}),
            self._button("Pair an admin", "device.pair.code", lambda _: NewCode(admin=True), {}),
        ]

    def device_row(self, device: Device) -> VdomDict:
        def renamed(fields: Fields) -> Params:
            return RenameDevice(device_id=device.device_id, label=fields.get("name", ""))

        here = device.device_id == self.desk.link.device_id
        status = "this browser" if here else "online" if device.connected else None
        facts = _facts(
            ["Admin" if ADMIN in device.scopes else "Reviewer", device.device_id[:12], status], device.created_at_ms
        )
        return html.li(
            {"key": device.device_id},
            html.form(
                html.div(html.input(_NAME | {"aria-label": "Device name", "value": device.display_name}), facts),
                self._button("Rename", "device.pair.rename", renamed, _ON_ENTER),
                self._revoke(device.display_name, "device.pair.remove", ByDevice(device_id=device.device_id)),
            ),
        )

    def token_row(self, token: Token) -> VdomDict:
        restricted = f"only {wording.count(len(token.reviewers), 'reviewer')}" if token.reviewers else None
        facts = _facts([f"Can {wording.TOKEN_POWERS[token.role]}", restricted], token.created_at_ms)
        revoke = self._revoke(token.name, "token.revoke", ByToken(name=token.name))
        return html.li({"key": token.name}, html.form(html.div(html.strong(token.name), facts), revoke))

    def token_form(self, key: str) -> VdomDict:
        def wanted(fields: Fields) -> Params:
            return NewToken(name=fields.get("name", ""), role=cast(TokenRole, fields.get("role")))

        roles = [html.option({"value": role}, f"Can {power}") for role, power in wording.TOKEN_POWERS.items()]
        return html.form(
            {"class": "filters", "key": key},
            html.input(_NAME | {"aria-label": "Token name", "placeholder": "Name, such as ci"}),
            html.select({"name": "role", "aria-label": "What it can do"}, roles),
            self._button("Create token", "token.create", wanted, _ON_ENTER),
        )

    def _revoke(self, name: str, method: str, params: Params) -> VdomDict:
        question = f"Revoke {name}? This cannot be undone."
        attributes = {"class": "button small deny", "aria-label": f"Revoke {name}", "data-confirm": question}
        return self._button("Revoke", method, lambda _: params, attributes)

    def _button(
        self, label: str, method: str, params: Callable[[Fields], Params], more: Mapping[str, object]
    ) -> VdomDict:
        async def pressed(fields: Fields) -> None:
            await self.perform(method, params(fields))

        plain = {"type": "button", "class": "button small", "key": label}
        return html.button({**plain, **more, "onClick": pressed}, label)


def _facts(facts: list[str | None], since: int) -> VdomDict:
    return html.p({"class": "who"}, " · ".join([*filter(None, facts), "since "]), moment(since))


def _token(token: Token) -> list[VdomChild]:
    return [html.p(f"Give this to {token.name} as SIGNOFF_TOKEN. It cannot be shown again."), html.code(token.token)]


def _pairing(code: PairingCode) -> list[VdomChild]:
    role = "an admin" if code.admin else "a reviewer"
    return [
        _qr(code.phone_url) if code.phone_url else None,
        html.p(
            f"Open {code.phone_url or 'this gateway'} on the other device, and type this code. It makes {role}, once."
        ),
        html.code({"class": "large"}, code.code),
        time_left(code.expires_at_ms),
    ]


def _qr(url: str) -> VdomDict:
    matrix = segno.make_qr(url).matrix
    squares = "".join(f"M{x} {y}h1v1h-1z" for y, row in enumerate(matrix) for x, dark in enumerate(row) if dark)
    box = f"-3 -3 {len(matrix) + 6} {len(matrix) + 6}"
    return _svg(
        {"class": "qr", "viewBox": box, "role": "img", "aria-label": "QR code of the address"}, _path({"d": squares})
    )
