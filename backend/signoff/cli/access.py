"""`pair`, `devices` and `token`."""

import sys
from argparse import Namespace

from signoff.cli import terminal
from signoff.cli.calls import call
from signoff.cli.terminal import CommandError, local_time, print_json, print_table, say, styled
from signoff.client.endpoint import Endpoint
from signoff.presentation import losses, wording
from signoff.protocol import methods
from signoff.protocol.frames import Params
from signoff.protocol.identity import (
    ADMIN,
    ByDevice,
    ByToken,
    Device,
    Loss,
    NewCode,
    NewToken,
    RenameDevice,
)


def pair(args: Namespace) -> None:
    role = "an admin" if args.admin else "a reviewer"
    endpoint = granting("pairing", f"Make a code that pairs a browser as {role}?")
    code = call(endpoint, methods.DEVICE_PAIR_CODE, NewCode(admin=args.admin))
    if args.json:
        print_json(code)
        return
    print(f"\n  Open          {styled(code.phone_url or endpoint.url + '/', 'bold')}")
    print_code(code.code, role)
    print_phone_help(code.phone_url, code.phone_command)


def print_code(code: str, role: str) -> None:
    print(f"  Pairing code  {styled(code, 'bold')}  {styled(f'(makes {role}; one use, ten minutes)', 'dim')}")


def print_phone_help(url: str | None, command: str | None) -> None:
    """The QR holds the plain address. A code never travels in a URL."""
    print()
    if url is None:
        print(f"  A phone cannot reach this address. For one on your network, start with:\n  {command}\n")
    elif sys.stdout.isatty():
        import segno

        segno.make_qr(url).terminal(compact=True, border=2)


def list_devices(args: Namespace) -> None:
    devices = _devices(Endpoint.admin())
    if args.json:
        print_json(devices)
    elif devices:
        rows = [
            (
                d.device_id[:12],
                "admin" if ADMIN in d.scopes else "reviewer",
                local_time(d.created_at_ms),
                "yes" if d.connected else "no",
                d.display_name,
            )
            for d in devices
        ]
        print_table(("ID", "ROLE", "PAIRED", "ONLINE", "NAME"), rows)
    else:
        print("No device is paired. Pair one with `signoff pair`.")


def rename_device(args: Namespace) -> None:
    endpoint = Endpoint.admin()
    params = RenameDevice(device_id=_device(endpoint, args.device).device_id, label=args.name)
    renamed = call(endpoint, methods.DEVICE_PAIR_RENAME, params)
    _report(args, renamed, f"Renamed to {renamed.label}.")


def revoke_device(args: Namespace) -> None:
    endpoint = Endpoint.admin()
    device = _device(endpoint, args.device)
    loss = call(endpoint, methods.ACCESS_LOSSES, Params()).devices.get(device.device_id)
    revoked = call(endpoint, methods.DEVICE_PAIR_REMOVE, ByDevice(device_id=device.device_id))
    _warn(loss)
    _report(args, revoked, f"Revoked {device.display_name}.")


def create_token(args: Namespace) -> None:
    endpoint = granting("creating a token", f"Create a token that can {wording.TOKEN_POWERS[args.role]}?")
    reviewers = args.reviewer and [_device(endpoint, wanted).device_id for wanted in args.reviewer]
    params = NewToken(name=args.name, role=args.role, reviewers=reviewers)
    token = call(endpoint, methods.TOKEN_CREATE, params)
    if not args.json:
        say(f"Give this to {token.name} as SIGNOFF_TOKEN. It cannot be shown again.")
    _report(args, token, str(token.token))


def list_tokens(args: Namespace) -> None:
    tokens = call(Endpoint.admin(), methods.TOKEN_LIST, Params()).tokens
    if args.json:
        print_json(tokens)
    elif tokens:
        rows = [
            (t.name, t.role, local_time(t.created_at_ms), ", ".join(r[:12] for r in t.reviewers or ["any"]))
            for t in tokens
        ]
        print_table(("NAME", "ROLE", "CREATED", "REVIEWERS"), rows)
    else:
        print("There are no tokens. Make one with `signoff token create NAME`.")


def revoke_token(args: Namespace) -> None:
    endpoint = Endpoint.admin()
    loss = call(endpoint, methods.ACCESS_LOSSES, Params()).tokens.get(args.name.strip().lower())
    revoked = call(endpoint, methods.TOKEN_REVOKE, ByToken(name=args.name))
    _warn(loss)
    _report(args, revoked, "Revoked. Its pending requests are cancelled.")


def granting(action: str, question: str) -> Endpoint:
    endpoint = Endpoint.admin()
    if endpoint.folder:
        terminal.require_terminal(action)
        terminal.confirm(question)
    return endpoint


def _devices(endpoint: Endpoint) -> list[Device]:
    return call(endpoint, methods.DEVICE_PAIR_LIST, Params()).paired


def _device(endpoint: Endpoint, typed: str) -> Device:
    """A device by its name, or by the start of its id."""
    wanted = typed.strip().casefold()
    found = [d for d in _devices(endpoint) if d.display_name.casefold() == wanted or d.device_id.startswith(wanted)]
    if len(found) != 1 or not wanted:
        raise CommandError(f"{typed!r} names {len(found) or 'no'} devices; see `signoff devices`")
    return found[0]


def _warn(loss: Loss | None) -> None:
    for paragraph in losses.warnings(loss or Loss()):
        for line in paragraph.splitlines():
            say(line)


def _report(args: Namespace, result: object, sentence: str) -> None:
    if args.json:
        print_json(result)
    else:
        print(sentence)
