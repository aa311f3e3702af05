"""`install`: add Signoff's hook to a coding agent's settings, or remove it."""

import difflib
import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from signoff.cli import hook_tokens
from signoff.cli.commands.service import offer_if_down
from signoff.cli.terminal import CommandError, own_command, say, styled
from signoff.hooks import settings
from signoff.hooks.agents import CODING_AGENTS, CodingAgent, Json
from signoff.hooks.bypasses import Layer, find_bypasses
from signoff.state.folder import StateFolder

_NEXT_STEPS = {
    "codex": "Codex skips a new hook until you trust it: start Codex and run /hooks.",
    "gemini": "Gemini CLI also shows its own prompt, unless you start it with --approval-mode yolo.",
}


def install(args: Namespace) -> None:
    agent, state = CODING_AGENTS[args.host], StateFolder.locate()
    file = agent.settings_file(project=args.project)
    words = [*own_command(), "hook", agent.name, "--timeout", f"{args.timeout:g}s", "--state-dir", str(state.path)]
    try:
        before = settings.read(file)
        if args.uninstall:
            after = settings.without_hook(agent, before)
        else:
            after = settings.with_hook(
                agent, before, shlex.join(words), args.timeout, every_call=args.every_call, matcher=args.matcher
            )
    except settings.SettingsError as error:
        raise CommandError(f"{error}. Nothing was changed.") from None

    if args.dry_run:
        old, new = (settings.render(each).splitlines(keepends=True) for each in (before, after))
        sys.stdout.writelines(difflib.unified_diff(old, new, str(file), str(file)))
        if not args.uninstall:
            _warn_of_bypasses(agent, file, after)
        return
    if not args.uninstall:
        if not os.environ.get("SIGNOFF_URL") and "SIGNOFF_TOKEN" not in os.environ:
            offer_if_down(state)
        hook_tokens.provide(agent, state, file)
    backup = settings.write(file, after) if after != before else None
    if backup:
        say(f"The old settings are in {backup}")
    if args.uninstall:
        print(f"Removed the hook from {file}." if after != before else f"There was no hook in {file}.")
        hook_tokens.retire(agent, state, file)
    else:
        print(f"Installed the hook in {file}.", _NEXT_STEPS.get(agent.name, "It applies to new sessions."))
        _warn_of_bypasses(agent, file, after)


def _warn_of_bypasses(agent: CodingAgent, file: Path, content: Json) -> None:
    sys.stdout.flush()
    for bypass in find_bypasses(agent, Layer(file, content)):
        say(f"{styled(bypass.detail, 'warning', sys.stderr)}\n         Fix: {bypass.fix}")
