"""The table of commands, whose handlers are named by strings."""

import subprocess
import sys
from importlib import import_module

from signoff.cli.arguments import build_parser


def handlers(parser):
    if handler := parser.get_default("handler"):
        yield handler
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for subcommand in action.choices.values():
                yield from handlers(subcommand)


def test_every_command_has_its_handler():
    named = [handler.split(":") for handler in handlers(build_parser())]
    assert ["doctor", "doctor"] in named
    for module, function in named:
        assert callable(getattr(import_module(f"signoff.cli.commands.{module}"), function))


def test_no_command_is_imported_before_it_runs():
    program = "import signoff.cli.main, sys; signoff.cli.main.build_parser(); print(*sys.modules)"
    assert "signoff.cli.commands" not in subprocess.check_output([sys.executable, "-c", program], text=True)
