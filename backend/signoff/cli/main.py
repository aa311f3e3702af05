"""The entry point: run one command, and turn what goes wrong into a sentence and an exit status."""

import gc
import signal
import sys
from importlib import import_module

from signoff.cli.arguments import build_parser
from signoff.cli.terminal import EXIT_FAILED, EXIT_NOT_ALLOWED, EXIT_UNREACHABLE, CommandError, die_by, say
from signoff.client.endpoint import UnreachableError
from signoff.protocol.errors import GatewayError


def main() -> None:
    gc.disable()  # Imports take most of a command's time, and make no garbage to collect.
    parser = build_parser()
    args, unknown = parser.parse_known_args()
    args.unknown = unknown
    if args.unknown and args.handler != "hook:hook":  # `hook` denies the call instead of exiting here.
        parser.error(f"unrecognized arguments: {' '.join(args.unknown)}")
    module, _, function = args.handler.partition(":")
    try:
        handler = getattr(import_module(f"signoff.cli.commands.{module}"), function)
        gc.freeze()
        gc.enable()
        handler(args)
        sys.stdout.flush()
    except CommandError as error:
        _fail(error, error.status)
    except UnreachableError as error:
        _fail(error, EXIT_UNREACHABLE)
    except GatewayError as error:
        statuses = {
            "UNAVAILABLE": EXIT_UNREACHABLE,
            "MISSING_SCOPE": EXIT_NOT_ALLOWED,
            "AUTH_TOKEN_MISMATCH": EXIT_NOT_ALLOWED,
        }
        _fail(error, statuses.get(error.reason, EXIT_FAILED))
    except BrokenPipeError:
        die_by(signal.SIGPIPE)
    except OSError as error:
        _fail(f"{error.strerror or error}: {error.filename or 'the current directory, or an output'}", EXIT_FAILED)
    except KeyboardInterrupt:
        die_by(signal.SIGINT)


def _fail(error: object, status: int) -> None:
    say(str(error))
    raise SystemExit(status)
