"""Access, for admins: paired devices and tokens."""

import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, cast

from reactpy import component, html, use_ref, use_state
from reactpy.types import VdomDict

from signoff.presentation import wording
from signoff.presentation.losses import question
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import (
    ADMIN,
    ByDevice,
    ByToken,
    Device,
    Loss,
    Losses,
    NewCode,
    NewToken,
    PairingCode,
    RenameDevice,
    Token,
    TokenRole,
)
from signoff.protocol.listings import Tally
from signoff.protocol.methods import Method, P
from signoff_ui.control import issued
from signoff_ui.control.desk import Desk, Fields, Screen
from signoff_ui.control.location import Location
from signoff_ui.control.widgets import heading
from signoff_ui.frame import moment
from signoff_ui.pairing import for_admins

_NAME = {"name": "name", "required": True, "maxlength": 64, "autocomplete": "off"}
_ON_ENTER = {"data-default": True}
_REVIEWER_FIELD = "reviewer:"


class Lists(NamedTuple):
    read_at: float
    """When the reading began, by the monotonic clock."""
    unused_codes: list[int]
    devices: list[Device]
    tokens: list[Token]
    losses: Losses

    def state_of(self, code: PairingCode, now: int) -> issued.CodeState:
        if code.expires_at_ms in self.unused_codes:
            return "unused"
        return "used" if now < code.expires_at_ms else "expired"

    def lacks(self, params: Params) -> bool:
        """Whether the device or token that these params would revoke is gone."""
        if type(params) is ByDevice:
            return all(device.device_id != params.device_id for device in self.devices)
        return type(params) is ByToken and all(token.name != params.name for token in self.tokens)


async def load(desk: Desk, _location: Location, _tally: Tally) -> Screen:
    if not desk.link.is_admin:
        return lambda: for_admins(desk.context)
    polled = await _read(desk)
    return lambda: access(desk, polled)


async def _read(desk: Desk) -> Lists:
    call = desk.link.call
    return Lists(
        time.monotonic(),
        (await call(methods.DEVICE_PAIR_CODES, Params())).expires_at_ms,
        (await call(methods.DEVICE_PAIR_LIST, Params())).paired,
        (await call(methods.TOKEN_LIST, Params())).tokens,
        await call(methods.ACCESS_LOSSES, Params()),
    )


async def _call(desk: Desk, method: Method[Any, Any], params: Params) -> object:
    """Revoking what is already gone is not an error: an earlier tap, another tab or another admin came first."""
    try:
        return await desk.link.call(method, params)
    except GatewayError:
        if (await _read(desk)).lacks(params):
            return None
        raise


@component
def access(desk: Desk, polled: Lists) -> VdomDict:
    after_action, set_after_action = use_state(polled)
    (code, code_made_at), set_code = use_state(cast(tuple[PairingCode | None, float], (None, 0)))
    new_tokens, set_new_tokens = use_state(cast(list[Token], []))
    tokens_made, set_tokens_made = use_state(0)
    running = use_ref(cast(list[Params], [])).current
    lists = max(polled, after_action, key=lambda each: each.read_at)

    async def perform(method: Method[Any, Any], params: Params) -> None:
        if params in running:
            return  # The second half of a double tap.
        running.append(params)
        try:
            show(await _call(desk, method, params), params)
            set_after_action(await _read(desk))
        except GatewayError as error:
            desk.announce(f"That did not work: {error}.")
        finally:
            running.remove(params)

    def show(result: object, params: Params) -> None:
        if isinstance(result, PairingCode):
            set_code((result, time.monotonic()))
        elif isinstance(result, Token):
            set_new_tokens(lambda shown: [result, *shown])
            set_tokens_made(lambda count: count + 1)
        elif isinstance(params, RenameDevice):
            desk.announce("The new name is saved.")

    def dismiss(token: Token) -> None:
        set_new_tokens(lambda shown: [each for each in shown if each is not token])

    code_panel = None
    if code:
        state = lists.state_of(code, desk.context.clock()) if lists.read_at > code_made_at else "unused"
        code_panel = issued.new_code(code, state, lambda: set_code((None, 0)), key=code.expires_at_ms)
    act = _Actions(desk, lists, perform)
    token_rows = [act.token_row(token) for token in lists.tokens]
    return html.fragment(
        heading("Access"),
        html.section(
            {"class": "panel access", "key": "devices"},
            html.div({"class": "heading"}, html.h2("Devices"), html.div({"class": "actions"}, act.pair_buttons())),
            code_panel,
            html.ul({"class": "rows managed", "key": "list"}, [act.device_row(device) for device in lists.devices]),
        ),
        html.section(
            {"class": "panel access", "key": "tokens"},
            html.h2("Tokens"),
            act.token_form(key=f"form {tokens_made}"),
            [issued.new_token(token, act.powers(token), partial(dismiss, token)) for token in new_tokens],
            html.ul({"class": "rows managed", "key": "list"}, token_rows) if token_rows else None,
        ),
    )


class _Actions(NamedTuple):
    """The controls, each of which calls one method."""

    desk: Desk
    lists: Lists
    perform: Callable[[Method[Any, Any], Any], Awaitable[None]]

    def pair_buttons(self) -> list[VdomDict]:
        return [
            self._button("Pair a reviewer", methods.DEVICE_PAIR_CODE, lambda _: NewCode(), {}),
            self._button("Pair an admin", methods.DEVICE_PAIR_CODE, lambda _: NewCode(admin=True), {}),
        ]

    def device_row(self, device: Device) -> VdomDict:
        def renamed(fields: Fields) -> RenameDevice:
            return RenameDevice(device_id=device.device_id, label=fields.get("name", ""))

        name, here = device.display_name, device.device_id == self.desk.link.device_id
        status = "this browser" if here else "online" if device.connected else None
        facts = _facts(
            ["Admin" if ADMIN in device.scopes else "Reviewer", device.device_id[:12], status], device.created_at_ms
        )
        warning = question(
            f"Revoke {name}? {'This signs you out, and' if here else 'This'} cannot be undone.",
            self.lists.losses.devices.get(device.device_id, Loss()),
        )
        return html.li(
            {"key": device.device_id},
            html.form(
                # The key makes a new field for a new name, since a field that was typed in keeps its own text.
                html.div(html.input(_NAME | {"aria-label": "Device name", "value": name, "key": name}), facts),
                self._button("Rename", methods.DEVICE_PAIR_RENAME, renamed, _ON_ENTER),
                self._revoke(name, warning, methods.DEVICE_PAIR_REMOVE, ByDevice(device_id=device.device_id)),
            ),
        )

    def powers(self, token: Token) -> str:
        """What it can do, and who may answer it."""
        power = f"Can {wording.TOKEN_POWERS[token.role]}"
        if token.role != "agent":
            return power
        if not token.reviewers:
            return f"{power} · any reviewer may answer"
        names = [device.display_name for device in self.lists.devices if device.device_id in token.reviewers]
        if not names:
            return f"{power} · only admins may answer, since its reviewers are no longer paired"
        return f"{power} · only {', '.join(names)} and admins may answer"

    def token_row(self, token: Token) -> VdomDict:
        facts = _facts([self.powers(token)], token.created_at_ms)
        loss = self.lists.losses.tokens.get(token.name, Loss())
        warning = question(f"Revoke {token.name}? This cancels its pending requests, and cannot be undone.", loss)
        revoke = self._revoke(token.name, warning, methods.TOKEN_REVOKE, ByToken(name=token.name))
        return html.li({"key": token.name}, html.form(html.div(html.strong(token.name), facts), revoke))

    def token_form(self, key: str) -> VdomDict:
        def wanted(fields: Fields) -> NewToken:
            role = cast(TokenRole, fields.get("role"))
            ticked = [name.removeprefix(_REVIEWER_FIELD) for name in fields if name.startswith(_REVIEWER_FIELD)]
            reviewers = ticked if ticked and role == "agent" else None  # For other roles the boxes are hidden.
            return NewToken(name=fields.get("name", ""), role=role, reviewers=reviewers)

        roles = [html.option({"value": role}, f"Can {power}") for role, power in wording.TOKEN_POWERS.items()]
        boxes = [
            html.label(
                {"key": device.device_id},
                html.input({"type": "checkbox", "name": _REVIEWER_FIELD + device.device_id}),
                device.display_name,
            )
            for device in self.lists.devices
        ]
        return html.form(
            {"class": "filters new-token", "key": key},
            html.input(_NAME | {"aria-label": "Token name", "placeholder": "Name, such as ci"}),
            html.select({"name": "role", "aria-label": "What it can do"}, roles),
            self._button("Create token", methods.TOKEN_CREATE, wanted, _ON_ENTER),
            html.details(
                html.summary("Limit who may answer"),
                html.fieldset(
                    html.legend("Only admins and the devices ticked here. With none ticked, any reviewer."), boxes
                ),
            ),
        )

    def _revoke(self, name: str, warning: str, method: Method[P, Any], params: P) -> VdomDict:
        attributes = {"class": "button small deny", "aria-label": f"Revoke {name}", "data-confirm": warning}
        return self._button("Revoke", method, lambda _: params, attributes)

    def _button(
        self, label: str, method: Method[P, Any], params: Callable[[Fields], P], more: Mapping[str, object]
    ) -> VdomDict:
        async def pressed(fields: Fields) -> None:
            await self.perform(method, params(fields))

        plain = {"type": "button", "class": "button small", "key": label}
        return html.button({**plain, **more, "onClick": pressed}, label)


def _facts(facts: list[str | None], since: int) -> VdomDict:
    return html.p({"class": "who"}, " · ".join([*filter(None, facts), "since "]), moment(since))
