"""Access, for admins: paired devices and tokens."""

import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple, cast

import segno
from reactpy import Vdom, component, html, use_ref, use_state
from reactpy.types import VdomChild, VdomDict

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
from signoff.protocol.methods import Method, P
from signoff_ui.control.context import ClickFields, Draw, ViewContext
from signoff_ui.control.widgets import heading
from signoff_ui.frame import countdown, timestamp

CodeState = Literal["unused", "used", "expired"]

_CODE_ENDED = {"used": "That code has been used. Its device is listed below.", "expired": "That code has expired."}
_svg, _path = Vdom("svg"), Vdom("path")
_NAME = {"name": "name", "required": True, "maxlength": 64, "autocomplete": "off"}
_ON_ENTER = {"data-default": True}
_REVIEWER_FIELD = "reviewer:"


class AccessLists(NamedTuple):
    read_at: float
    """When the first of these was read, by the monotonic clock."""
    unused_codes: list[int]
    """The expiry time of each pairing code that can still be used."""
    devices: list[Device]
    tokens: list[Token]
    losses: Losses

    def state_of(self, code: PairingCode, now: int) -> CodeState:
        if code.expires_at_ms in self.unused_codes:
            return "unused"
        return "used" if now < code.expires_at_ms else "expired"

    def is_gone(self, params: Params) -> bool:
        """Whether the device or token that these params would revoke is gone."""
        if type(params) is ByDevice:
            return all(device.device_id != params.device_id for device in self.devices)
        return type(params) is ByToken and all(token.name != params.name for token in self.tokens)


async def load(view: ViewContext) -> Draw:
    polled = await _read(view)
    return lambda: access(view, polled)


async def _read(view: ViewContext) -> AccessLists:
    call = view.caller.call
    return AccessLists(
        time.monotonic(),
        (await call(methods.DEVICE_PAIR_CODES, Params())).expires_at_ms,
        (await call(methods.DEVICE_PAIR_LIST, Params())).paired,
        (await call(methods.TOKEN_LIST, Params())).tokens,
        await call(methods.ACCESS_LOSSES, Params()),
    )


async def _call(view: ViewContext, method: Method[Any, Any], params: Params) -> object:
    """Revoking what is already gone is not an error: an earlier tap, another tab or another admin came first."""
    try:
        return await view.caller.call(method, params)
    except GatewayError:
        if (await _read(view)).is_gone(params):
            return None
        raise


@component
def access(view: ViewContext, polled: AccessLists) -> VdomDict:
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
            show(await _call(view, method, params), params)
            set_after_action(await _read(view))
        except GatewayError as error:
            view.toast(f"That did not work: {error}.")
        finally:
            running.remove(params)

    def show(result: object, params: Params) -> None:
        if isinstance(result, PairingCode):
            set_code((result, time.monotonic()))
        elif isinstance(result, Token):
            set_new_tokens(lambda shown: [result, *shown])
            set_tokens_made(lambda count: count + 1)
        elif isinstance(params, RenameDevice):
            view.toast("The new name is saved.")

    def dismiss(token: Token) -> None:
        set_new_tokens(lambda shown: [each for each in shown if each is not token])

    code_panel = None
    if code:
        state = lists.state_of(code, view.page.clock()) if lists.read_at > code_made_at else "unused"
        code_panel = _code_panel(code, state, lambda: set_code((None, 0)), key=code.expires_at_ms)
    controls = _Controls(view, lists, perform)
    token_rows = [controls.token_row(token) for token in lists.tokens]
    return html.fragment(
        heading("Access"),
        html.section(
            {"class": "panel access", "key": "devices"},
            html.div({"class": "heading"}, html.h2("Devices"), html.div({"class": "actions"}, controls.pair_buttons())),
            code_panel,
            html.ul(
                {"class": "rows managed", "key": "list"}, [controls.device_row(device) for device in lists.devices]
            ),
        ),
        html.section(
            {"class": "panel access", "key": "tokens"},
            html.h2("Tokens"),
            controls.token_form(key=f"form {tokens_made}"),
            [_token_panel(token, controls.powers(token), partial(dismiss, token)) for token in new_tokens],
            html.ul({"class": "rows managed", "key": "list"}, token_rows) if token_rows else None,
        ),
    )


class _Controls(NamedTuple):
    """Draws the rows, forms and buttons. Each button calls one method of the gateway."""

    view: ViewContext
    lists: AccessLists
    perform: Callable[[Method[Any, Any], Any], Awaitable[None]]

    def pair_buttons(self) -> list[VdomDict]:
        return [
            self._button("Pair a reviewer", methods.DEVICE_PAIR_CODE, lambda _: NewCode(), {}),
            self._button("Pair an admin", methods.DEVICE_PAIR_CODE, lambda _: NewCode(admin=True), {}),
        ]

    def device_row(self, device: Device) -> VdomDict:
        def renamed(fields: ClickFields) -> RenameDevice:
            return RenameDevice(device_id=device.device_id, label=fields.get("name", ""))

        name, here = device.display_name, device.device_id == self.view.caller.device_id
        role = "Admin" if ADMIN in device.scopes else "Reviewer"
        online = "online" if device.connected else None
        facts = _facts([role, device.device_id[:12], "this browser" if here else online], device.created_at_ms)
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
        def wanted(fields: ClickFields) -> NewToken:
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
        self, label: str, method: Method[P, Any], params: Callable[[ClickFields], P], more: Mapping[str, object]
    ) -> VdomDict:
        async def pressed(fields: ClickFields) -> None:
            await self.perform(method, params(fields))

        plain = {"type": "button", "class": "button small", "key": label}
        return html.button({**plain, **more, "onClick": pressed}, label)


def _facts(facts: list[str | None], since: int) -> VdomDict:
    return html.p({"class": "who"}, " · ".join([*filter(None, facts), "since "]), timestamp(since))


def _token_panel(token: Token, powers: str, done: Callable[[], None]) -> VdomDict:
    """The token cannot be read again after a reconnection, so `data-keep` tells the script to keep this panel."""
    return _secret_panel(
        {"key": f"token {token.name} {token.created_at_ms}", "data-keep": True},
        done,
        html.p(f"Give this to {token.name} as SIGNOFF_TOKEN. It cannot be shown again."),
        html.code(token.token),
        html.p({"class": "hint"}, powers),
    )


@component
def _code_panel(code: PairingCode, state: CodeState, done: Callable[[], None]) -> VdomDict:
    shown = use_ref(state)
    if shown.current == "unused":  # A used code does not go on to expire.
        shown.current = state
    content = (
        _code_instructions(code)
        if shown.current == "unused"
        else [html.p({"role": "alert"}, _CODE_ENDED[shown.current])]
    )
    return _secret_panel({"key": f"code {code.expires_at_ms}"}, done, *content)


def _secret_panel(attributes: dict[str, object], done: Callable[[], None], *content: VdomChild) -> VdomDict:
    """Shows a new pairing code or token until Done is pressed."""
    button = {"type": "button", "class": "button small", "key": "done", "data-dismisses": True}
    return html.div(
        {"class": "secret", "tabindex": -1, "data-focus": True, "data-busy": True, **attributes},
        *content,
        html.button(button | {"onClick": lambda _: done()}, "Done"),
    )


def _code_instructions(code: PairingCode) -> list[VdomChild]:
    role = "an admin" if code.admin else "a reviewer"
    typing = f"and type this code. It makes {role}, once."
    shown = [html.code({"class": "large"}, code.code), countdown(code.expires_at_ms)]
    if code.phone_url:
        return [_qr(code.phone_url), html.p(f"Open {code.phone_url} on the other device, {typing}"), *shown]
    loopback = "A phone cannot reach this gateway, which listens only on its own machine. To let one in, start it with:"
    return [
        html.p(f"Open this gateway in the other browser, {typing}"),
        *shown,
        html.p({"class": "hint"}, loopback, html.samp(code.phone_command)),
    ]


def _qr(url: str) -> VdomDict:
    matrix = segno.make_qr(url).matrix
    squares = "".join(f"M{x} {y}h1v1h-1z" for y, row in enumerate(matrix) for x, dark in enumerate(row) if dark)
    box = f"-3 -3 {len(matrix) + 6} {len(matrix) + 6}"
    return _svg(
        {"class": "qr", "viewBox": box, "role": "img", "aria-label": "QR code of the address"}, _path({"d": squares})
    )
