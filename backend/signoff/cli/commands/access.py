"""`pair`, `devices` and `token`."""

from argparse import Namespace

from signoff.cli import terminal
from signoff.cli.calls import call, confirmed_admin
from signoff.cli.terminal import CommandError, local_time, print_json, print_list, print_result, say, styled
from signoff.client.endpoint import Endpoint
from signoff.presentation import losses, wording
from signoff.protocol import methods
from signoff.protocol.frames import Params
from signoff.protocol.identity import ADMIN, ByDevice, ByToken, Device, Loss, NewCode, NewToken, RenameDevice


def pair(args: Namespace) -> None:
    role = "an admin" if args.admin else "a reviewer"
    endpoint = confirmed_admin("pairing", f"Make a code that pairs a browser as {role}?")
    code = call(endpoint, methods.DEVICE_PAIR_CODE, NewCode(admin=args.admin))
    if args.json:
        print_json(code)
        return
    print(f"\n  Open          {styled(code.phone_url or endpoint.url + '/', 'bold')}")
    terminal.print_code(code.code, role)
    terminal.print_phone_help(code.phone_url, code.phone_command)


def list_devices(args: Namespace) -> None:
    devices, rows = _devices(Endpoint.admin()), []
    for device in devices:
        role = "admin" if ADMIN in device.scopes else "reviewer"
        online = "yes" if device.connected else "no"
        rows.append((device.device_id[:12], role, local_time(device.created_at_ms), online, device.display_name))
    headings = ("ID", "ROLE", "PAIRED", "ONLINE", "NAME")
    print_list(args.json, devices, headings, rows, "No device is paired. Pair one with `signoff pair`.")


def rename_device(args: Namespace) -> None:
    endpoint = Endpoint.admin()
    params = RenameDevice(device_id=_device(endpoint, args.device).device_id, label=args.name)
    renamed = call(endpoint, methods.DEVICE_PAIR_RENAME, params)
    print_result(args.json, renamed, f"Renamed to {renamed.label}.")


def revoke_device(args: Namespace) -> None:
    endpoint = Endpoint.admin()
    device = _device(endpoint, args.device)
    loss = call(endpoint, methods.ACCESS_LOSSES, Params()).devices.get(device.device_id)
    revoked = call(endpoint, methods.DEVICE_PAIR_REMOVE, ByDevice(device_id=device.device_id))
    _warn_of_loss(loss)
    print_result(args.json, revoked, f"Revoked {device.display_name}.")


def create_token(args: Namespace) -> None:
    endpoint = confirmed_admin("creating a token", f"Create a token that can {wording.TOKEN_POWERS[args.role]}?")
    reviewers = args.reviewer and [_device(endpoint, wanted).device_id for wanted in args.reviewer]
    params = NewToken(name=args.name, role=args.role, reviewers=reviewers)
    token = call(endpoint, methods.TOKEN_CREATE, params)
    if not args.json:
        say(f"Give this to {token.name} as SIGNOFF_TOKEN. It cannot be shown again.")
    print_result(args.json, token, str(token.token))


def list_tokens(args: Namespace) -> None:
    tokens = call(Endpoint.admin(), methods.TOKEN_LIST, Params()).tokens
    rows = []
    for token in tokens:
        reviewers = ", ".join(device_id[:12] for device_id in token.reviewers or ["any"])
        rows.append((token.name, token.role, local_time(token.created_at_ms), reviewers))
    headings = ("NAME", "ROLE", "CREATED", "REVIEWERS")
    print_list(args.json, tokens, headings, rows, "There are no tokens. Make one with `signoff token create NAME`.")


def revoke_token(args: Namespace) -> None:
    endpoint = Endpoint.admin()
    loss = call(endpoint, methods.ACCESS_LOSSES, Params()).tokens.get(args.name.strip().lower())
    revoked = call(endpoint, methods.TOKEN_REVOKE, ByToken(name=args.name))
    _warn_of_loss(loss)
    print_result(args.json, revoked, "Revoked. Its pending requests are cancelled.")


def _devices(endpoint: Endpoint) -> list[Device]:
    return call(endpoint, methods.DEVICE_PAIR_LIST, Params()).paired


def _device(endpoint: Endpoint, typed: str) -> Device:
    """A device by its name, or by the start of its id."""
    wanted = typed.strip().casefold()
    found = [d for d in _devices(endpoint) if d.display_name.casefold() == wanted or d.device_id.startswith(wanted)]
    if len(found) != 1 or not wanted:
        raise CommandError(f"{typed!r} names {len(found) or 'no'} devices; see `signoff devices`")
    return found[0]


def _warn_of_loss(loss: Loss | None) -> None:
    for paragraph in losses.warnings(loss or Loss()):
        for line in paragraph.splitlines():
            say(line)
