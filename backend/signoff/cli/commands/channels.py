"""`channels` and `channels test`."""

from argparse import Namespace

from signoff.cli.calls import call, with_connection
from signoff.cli.terminal import CommandError, local_time, print_json, print_list, styled
from signoff.client.endpoint import Endpoint
from signoff.protocol import methods
from signoff.protocol.channels import TryChannels
from signoff.protocol.frames import Params

_TRIAL_SECONDS = 30


def list_channels(args: Namespace) -> None:
    channels = call(Endpoint.admin(), methods.CHANNELS_LIST, Params()).channels
    rows = []
    for channel in channels:
        last_sent = local_time(channel.last_sent_at_ms) if channel.last_sent_at_ms else "-"
        rows.append((channel.name, channel.type, str(channel.targets), last_sent, channel.problem or "ok"))
    print_list(args.json, channels, ("NAME", "TYPE", "TARGETS", "LAST SENT", "HEALTH"), rows)


def try_channels(args: Namespace) -> None:
    wanted = TryChannels(name=args.name)
    trials = with_connection(Endpoint.admin(), lambda c: c.call(methods.CHANNELS_TEST, wanted, _TRIAL_SECONDS)).trials
    if args.json:
        print_json(trials)
    else:
        for trial in trials:
            result = f"{styled('failed', 'bad')}: {trial.problem}" if trial.problem else styled("sent", "good")
            print(f"{trial.channel} {trial.target}".strip(), result)
    if not trials:
        raise CommandError("there is nowhere to send to; add a channel to config.toml and restart the gateway")
    if any(trial.problem for trial in trials):
        raise CommandError("not every message was sent")
