"""`install`: add Signoff's hook to a coding agent's settings, or remove it."""

import difflib
import os
import secrets
import shlex
import shutil
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from signoff.cli.calls import call, confirmed_admin
from signoff.cli.terminal import CommandError, own_command, say
from signoff.client.endpoint import Endpoint, HookCredential, UnreachableError
from signoff.hooks import prompts, settings
from signoff.hooks.agents import CODING_AGENTS, CodingAgent
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import ByToken, NewToken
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
        return
    if not args.uninstall:
        _provide_token(agent, state, file)
    backup = settings.write(file, after) if after != before else None
    if backup:
        say(f"The old settings are in {backup}")
    if args.uninstall:
        print(f"Removed the hook from {file}." if after != before else f"There was no hook in {file}.")
        _retire_token(agent, state, file)
    else:
        print(f"Installed the hook in {file}.", _NEXT_STEPS.get(agent.name, "It applies to new sessions."))


def _provide_token(agent: CodingAgent, state: StateFolder, file: Path) -> None:
    """Make the hook's token if it has none. It goes in the state folder, since a settings file may be shared."""
    admin = confirmed_admin("installing a hook", f"Let {agent.name} ask through Signoff, and change {file}?")
    taken = {token.name for token in call(admin, methods.TOKEN_LIST, Params()).tokens}
    credential = HookCredential.load(agent.name, state)
    if credential is None or credential.name not in taken:
        name = f"{agent.name}-{secrets.token_hex(2)}" if agent.name in taken else agent.name
        secret = str(call(admin, methods.TOKEN_CREATE, NewToken(name=name)).token)
        credential = HookCredential(name, secret, admin.url if os.environ.get("SIGNOFF_URL") else None)
    if str(file) not in credential.files:
        credential.files.append(str(file))
    state.prepare()
    credential.save(agent.name, state)


def _retire_token(agent: CodingAgent, state: StateFolder, file: Path) -> None:
    """Record that `file` no longer uses the hook's token, and revoke the token if no other file does."""
    if (credential := HookCredential.load(agent.name, state)) is None:
        return
    credential.files = [path for path in credential.files if path != str(file)]
    if credential.files:
        credential.save(agent.name, state)
        return
    (state.path / f"hook-{agent.name}").unlink()
    shutil.rmtree(prompts.folder_of(agent.name, state), ignore_errors=True)
    with suppress(UnreachableError, GatewayError):
        call(Endpoint.admin(), methods.TOKEN_REVOKE, ByToken(name=credential.name))
        return
    say(f"Its token could not be revoked now. Later, run: signoff token revoke {credential.name}")
