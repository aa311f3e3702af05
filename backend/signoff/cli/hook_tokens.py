"""The token of an installed hook. It is kept in the state folder, since a settings file may be shared."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from signoff.cli.calls import call, confirmed_admin, with_connection
from signoff.cli.terminal import EXIT_NOT_ALLOWED, CommandError, say
from signoff.client.connection import Connection
from signoff.client.endpoint import Endpoint, HookCredential, UnreachableError
from signoff.hooks import prompts
from signoff.hooks.agents import CODING_AGENTS, CodingAgent
from signoff.protocol import errors, methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import ADMIN, ByToken, NewToken
from signoff.protocol.requests import ById
from signoff.state.folder import StateFolder

_USE_AN_AGENT_TOKEN = "Nothing was changed. Set it to an agent token, from `signoff token create NAME`"


def provide(agent: CodingAgent, state: StateFolder, file: Path) -> None:
    """Store a token that can only ask: the agent token in SIGNOFF_TOKEN, or else one that an admin makes."""
    endpoint = confirmed_admin("installing a hook", f"Let {agent.name} ask through Signoff, and change {file}?")
    url = endpoint.url if os.environ.get("SIGNOFF_URL") else None
    old = HookCredential.load(agent.name, state)
    if endpoint.folder or with_connection(endpoint, _is_admin):
        taken = {token.name for token in call(endpoint, methods.TOKEN_LIST, Params()).tokens}
        if old and old.name in taken and _address(old, state) == endpoint.url:
            new = old
        else:
            name = f"{agent.name}-{secrets.token_hex(2)}" if agent.name in taken else agent.name
            new = HookCredential(name, str(call(endpoint, methods.TOKEN_CREATE, NewToken(name=name)).token), url)
    elif old and old.token == endpoint.token:
        new = HookCredential(old.name, old.token, url)
    else:
        new = HookCredential(None, endpoint.token, url)
        say(f"The hook will ask {endpoint.url}, with the token from SIGNOFF_TOKEN. It needs neither variable.")
    if old and old.name and old.token != new.token and (new.name is None or _address(old, state) != endpoint.url):
        say(f"The hook's old token is no longer used. On its gateway, run: signoff token revoke {old.name}")
    new.files = list(dict.fromkeys([*(old.files if old else ()), str(file)]))
    state.prepare()
    new.save(agent.name, state)


async def _is_admin(connection: Connection) -> bool:
    """Whether the token is an admin's or an agent's. Any other kind is refused."""
    if ADMIN in connection.scopes:
        return True
    if connection.scopes:
        risk = "SIGNOFF_TOKEN can answer requests, so an agent that read it could allow its own calls"
        raise CommandError(f"{risk}. {_USE_AN_AGENT_TOKEN}", EXIT_NOT_ALLOWED)
    try:
        await connection.call(methods.APPROVAL_GET, ById(id="none"))  # Only a token that may ask gets "not found".
    except GatewayError as error:
        if error.reason == "MISSING_SCOPE":
            raise CommandError(f"SIGNOFF_TOKEN cannot ask. {_USE_AN_AGENT_TOKEN}", EXIT_NOT_ALLOWED) from None
        if error.reason != errors.NOT_FOUND:
            raise
    return False


def retire(agent: CodingAgent, state: StateFolder, file: Path) -> None:
    """Record that `file` no longer uses the token. If no other does, forget it, and revoke it if `install` made it."""
    if (credential := HookCredential.load(agent.name, state)) is None:
        return
    credential.files = [path for path in credential.files if path != str(file)]
    if credential.files:
        credential.save(agent.name, state)
        return
    (state.path / f"hook-{agent.name}").unlink()
    shutil.rmtree(prompts.folder_of(agent.name, state), ignore_errors=True)
    if credential.name is None:
        say("Its token was removed from this machine. It stays valid until the gateway's admin revokes it.")
        return
    with suppress(UnreachableError, GatewayError):
        admin = Endpoint.admin()
        if admin.url == _address(credential, state):  # Another gateway may have a token of the same name.
            call(admin, methods.TOKEN_REVOKE, ByToken(name=credential.name))
            return
    say(f"Its token could not be revoked now. Later, run: signoff token revoke {credential.name}")


def gateway_elsewhere(state: StateFolder) -> Endpoint | None:
    """The gateway that an installed hook asks, if neither the environment nor the state folder names one."""
    with suppress(OSError):
        if os.environ.get("SIGNOFF_URL") or state.read("address"):
            return None
        for name in CODING_AGENTS:
            credential = HookCredential.load(name, state)
            if credential and credential.url:
                return Endpoint(credential.url, credential.token)
    return None


def _address(credential: HookCredential, state: StateFolder) -> str | None:
    return credential.url or state.read("address")
