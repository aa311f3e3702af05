"""Every command and its options. A handler is "module:function" in `cli/commands`, imported only when it runs."""

import os
from argparse import REMAINDER, SUPPRESS, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable

from signoff import __version__
from signoff.client.text import printable
from signoff.hooks.agents import CODING_AGENTS
from signoff.protocol import limits
from signoff.protocol.durations import parse_seconds

AddCommand = Callable[..., ArgumentParser]


def duration(typed: str) -> float:
    """Seconds, from `90`, `45s`, `10m` or `1h30m`."""
    seconds = parse_seconds(typed)
    if seconds is None:
        raise ArgumentTypeError(f"{typed!r} is not a duration such as 90s, 10m or 1h30m")
    if not 1 <= seconds * 1000 <= limits.LONGEST_WAIT_MS:
        raise ArgumentTypeError("the wait must be more than nothing, and at most 7 days")
    return seconds


def variable(typed: str) -> tuple[str, str]:
    name, assigned, value = typed.partition("=")
    if not name or not (assigned or name in os.environ):
        raise ArgumentTypeError(f"{name!r} is not set; give NAME=VALUE")
    return name, value if assigned else os.environ[name]


def positive(typed: str) -> int:
    if not typed.strip().isdecimal() or int(typed) < 1:
        raise ArgumentTypeError(f"{typed!r} is not a whole number above zero")
    return int(typed)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="signoff",
        description="Agents and scripts ask before they act, and a person answers.",
        epilog="start here:\n  signoff serve\n  signoff run -- echo hello",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"signoff {__version__}")
    add = _commands_of(parser, required=True)
    _serving(add)
    _asking(add)
    _reviewing(add)
    _rules(add)
    _access(add)
    _channels(add)
    _hooks(add)
    return parser


def _commands_of(parent: ArgumentParser, *, required: bool) -> AddCommand:
    """Return a function that adds a subcommand to `parent`."""
    commands = parent.add_subparsers(title="commands", metavar="COMMAND", required=required)

    def add(name: str, handler: str, summary: str, example: str, *, json: bool = True) -> ArgumentParser:
        parser = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  signoff {example}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        parser.set_defaults(handler=handler)
        if json:
            # Under `devices` and `token`, a subcommand must not undo a --json given before it.
            default = False if required else SUPPRESS
            parser.add_argument("--json", action="store_true", default=default, help="print the result as JSON")
        return parser

    return add


def _serving(add: AddCommand) -> None:
    example = "serve --host 0.0.0.0 --public-url http://laptop.local:7468"
    serve = add("serve", "serve:serve", "run the gateway", example, json=False)
    add_service = _commands_of(
        add("service", "", "keep the gateway running across logins", "service install", json=False), required=True
    )
    example = "service install --tailscale serve"
    service = add_service("install", "service:install", "start the gateway as a service", example, json=False)
    add_service("status", "service:status", "say whether the service runs and answers", "service status")
    add_service("uninstall", "service:uninstall", "stop and remove the service", "service uninstall", json=False)
    for parser in (serve, service):
        _add_serve_flags(parser)
    add("doctor", "doctor:doctor", "check the set-up, and name the fix for each fault", "doctor")
    example = "backup ~/signoff-copy"
    backup = add("backup", "database:backup", "copy a SQLite state, even while it runs", example, json=False)
    backup.add_argument("folder", metavar="FOLDER", help="a new or empty folder, which becomes a state folder")
    example = "db copy --database-url postgresql://signoff@db.internal/signoff"
    add_db = _commands_of(add("db", "", "work on the database", example, json=False), required=True)
    copy = add_db("copy", "database:copy", "copy a stopped gateway's SQLite state to PostgreSQL", example, json=False)
    for parser in (serve, service, copy):
        parser.add_argument("--database-url", metavar="URL", help="postgresql://…, which several gateways can share")


def _add_serve_flags(serve: ArgumentParser) -> None:
    serve.add_argument("--host", help="the address to listen on (default 127.0.0.1)")
    serve.add_argument("--port", type=int, help="the port to listen on (default 7468; 0 picks a free one)")
    serve.add_argument("--base-path", metavar="PATH", help="serve under this path, such as /gate")
    serve.add_argument("--public-url", metavar="URL", help="the address that links begin with")
    serve.add_argument("--tailscale", choices=["serve", "funnel"], help="expose it on your tailnet, or to the internet")
    serve.add_argument("--no-ui", dest="ui", action="store_false", default=None, help="serve no pages")
    serve.add_argument("--env-file", metavar="FILE", help="read variables, such as a bot's token, from this file")


def _asking(add: AddCommand) -> None:
    example = "run --timeout 10m -- terraform apply"
    run = add("run", "run:run", "run a command if it is allowed", example, json=False)
    run.usage = "signoff run [options] -- COMMAND [ARGUMENT ...]"
    run.add_argument("--warning", type=printable, metavar="TEXT", help="a warning for the reviewer")
    _add_env(run, "a variable that matters")
    run.add_argument("--local", action="store_true", help="ask on this terminal, with no gateway")
    run.add_argument("--editable", action="store_true", help="let the reviewer change the command; bash runs the edit")
    run.add_argument("command", nargs=REMAINDER, help=SUPPRESS)

    example = 'ask "Publish 2.0?" && make release'
    ask = add("ask", "ask:ask", "ask for a yes, a choice, some text or a plan's approval", example, json=False)
    ask.add_argument("title", type=printable, metavar="TITLE", help="the question")
    ask.add_argument("--description", type=printable, default="", metavar="TEXT", help="a paragraph under the title")
    ask.add_argument(
        "--detail", type=printable, default="", metavar="TEXT", help="text to show verbatim, such as a log"
    )
    ask.add_argument("--choice", action="append", default=[], metavar="TEXT", help="an answer to offer; up to six")
    ask.add_argument("--multiple", action="store_true", help="take several choices, and print one a line")
    ask.add_argument("--text", action="store_true", help="take an answer in the reviewer's own words")
    ask.add_argument("--plan", metavar="FILE", help="a Markdown plan to approve or send back; - reads stdin")
    ask.add_argument("--severity", type=str.lower, choices=["info", "warning", "critical"], default="info")
    ask.add_argument("--grantable", action="store_true", help='offer "Always allow", for this same question')

    example = "mcp --skip 'read_*' -- npx some-server"
    proxy = add("mcp", "mcp:mcp", "hold an MCP server's tool calls for approval", example, json=False)
    proxy.usage = "signoff mcp [options] -- SERVER [ARGUMENT ...]"
    proxy.add_argument("--tool", action="append", metavar="GLOB", help="hold only these tools (default: all)")
    proxy.add_argument("--skip", action="append", default=[], metavar="GLOB", help="let these tools through")
    _add_env(proxy, "a variable that tells this server from others")
    proxy.add_argument("command", nargs=REMAINDER, help=SUPPRESS)

    for parser in (run, ask, proxy):
        wait = limits.DEFAULT_WAIT_MS / 1000
        parser.add_argument("--timeout", type=duration, default=wait, help="how long to wait (default 30m)")
        parser.add_argument("--once", action="store_true", help="offer no grant, and use none")
        parser.add_argument(
            "--require-route",
            action="store_true",
            help="refuse if no reviewer is connected and no channel can deliver it",
        )
        parser.add_argument(
            "--reviewer", action="append", metavar="ID", help="a device, by its whole id, that alone may answer"
        )
        parser.add_argument("--agent", type=printable, metavar="NAME", help="the agent that is asking")
        parser.add_argument("--session", type=printable, metavar="KEY", help="the session that it belongs to")
        parser.add_argument(
            "--parent", type=printable, metavar="KEY", help="the session above it, which hears of it too"
        )


def _add_env(parser: ArgumentParser, purpose: str) -> None:
    text = f"{purpose}: its name is shown and its value is bound"
    parser.add_argument("--env", type=variable, action="append", default=[], metavar="NAME[=VALUE]", help=text)


def _reviewing(add: AddCommand) -> None:
    pending = add("pending", "reviewing:pending", "list what is waiting", "pending")
    show = add("show", "reviewing:show", "show one request whole", "show 3f9c2a7be01d4c55")
    approve = add(
        "approve", "reviewing:approve", "allow a request, or answer its questions", "approve 3f9c2a7be01d4c55"
    )
    deny = add("deny", "reviewing:deny", "deny a request", 'deny 3f9c2a7be01d4c55 --note "use staging"')
    for parser in (show, approve, deny):
        parser.add_argument("id", type=printable, metavar="ID", help="the request's id or link")
    for parser in (approve, deny):
        parser.add_argument("--note", type=printable, default="", metavar="TEXT", help="words for the requester")
    text = "a choice's label, or your own words; for several questions, one each or N=TEXT"
    approve.add_argument("--answer", type=printable, action="append", metavar="TEXT", help=text)
    text = "allow it with this text in place of the command or an argument (default: open $EDITOR)"
    approve.add_argument("--edit", nargs="?", const=True, metavar="TEXT", help=text)
    approve.add_argument("--argument", type=printable, metavar="NAME", help="the argument that --edit changes")
    approve.add_argument("--always", action="store_true", help="also grant it, so that it need not be asked again")
    approve.add_argument("--for", dest="term", choices=["hour", "session"], help="grant it only this long")
    wider = approve.add_mutually_exclusive_group()
    wider.add_argument("--offer", type=printable, metavar="ID", help="grant this one of the offers that `show` lists")
    wider.add_argument("--prefix", type=printable, metavar="WORDS", help="grant every command that begins so")
    wider.add_argument("--whole-tool", action="store_true", help="grant every call of the tool")
    grants = add("grants", "grants:list_grants", "list and revoke what runs without asking", "grants")
    add_grant = _commands_of(grants, required=False)
    revoke = add_grant("revoke", "grants:revoke_grant", "end a grant", "grants revoke 5c1e9a40b7d2")
    revoke.add_argument("id", type=printable, metavar="ID", help="the grant's id")
    clear = add_grant("clear", "grants:clear_unused", "end the grants that are unused", "grants clear --dry-run")
    clear.add_argument("--dry-run", action="store_true", help="list them, and end none")
    add_grant("suspend", "grants:suspend", "stop every grant and rule from allowing anything", "grants suspend")
    add_grant("resume", "grants:resume", "let grants and rules allow again", "grants resume")
    history = add("history", "reviewing:history", "list what has ended, newest first", "history --limit 100")
    amount = history.add_mutually_exclusive_group()
    amount.add_argument("--limit", type=positive, default=50, metavar="N", help="how many (default 50)")
    amount.add_argument("--export", type=str.lower, choices=["jsonl", "csv"], help="write all of it to stdout")
    history.add_argument("--status", type=str.lower, choices=["allowed", "denied", "expired", "cancelled"])
    text = "hide what a grant or a rule decided, or list only that"
    history.add_argument("--automatic", type=str.lower, choices=["hide", "only"], help=text)
    pending.set_defaults(status=None, automatic=None)
    for parser in (pending, history):
        parser.add_argument("--search", type=printable, metavar="WORDS", help="only requests that hold all these words")
        parser.add_argument("--agent", type=printable, metavar="NAME", help="only this credential's or agent's")
        parser.add_argument("--kind", type=str.lower, choices=["exec", "plugin"], help="only commands, or tool calls")
        parser.add_argument("--session", type=printable, metavar="KEY", help="only this session's, and those below it")


def _rules(add: AddCommand) -> None:
    rules = add("rules", "rules:list_rules", "list the rules of rules.toml, or test a command", "rules")
    example = "rules test -- 'git status && git push'"
    test = _commands_of(rules, required=False)("test", "rules:explain", "say what would become of a command", example)
    test.usage = "signoff rules test [options] -- COMMAND [ARGUMENT ...]"
    text = "the credential that would ask (default: an installed hook's, or else local)"
    test.add_argument("--agent", type=printable, metavar="NAME", help=text)
    test.add_argument("command", nargs=REMAINDER, help="shell text as one argument, or a program and its arguments")


def _access(add: AddCommand) -> None:
    pair = add("pair", "access:pair", "make a code that pairs a browser", "pair")
    pair.add_argument("--admin", action="store_true", help="make an admin, not a reviewer")

    devices = add("devices", "access:list_devices", "list, rename and revoke paired devices", "devices")
    add_device = _commands_of(devices, required=False)
    add_device("list", "access:list_devices", "list paired devices", "devices list")
    rename = add_device("rename", "access:rename_device", "rename a device", 'devices rename 8d41c0 "Work phone"')
    revoke = add_device("revoke", "access:revoke_device", "sign a device out for good", "devices revoke 8d41c0")
    for parser in (rename, revoke):
        parser.add_argument("device", metavar="DEVICE", help="its name, or the start of its id")
    rename.add_argument("name", type=printable, metavar="NAME", help="the new name")

    token = add("token", "access:list_tokens", "create, list and revoke tokens", "token create ci")
    add_token = _commands_of(token, required=False)
    add_token("list", "access:list_tokens", "list tokens", "token list")
    example = "token create ci"
    create = add_token("create", "access:create_token", "make a token for an agent or another program", example)
    revoke = add_token("revoke", "access:revoke_token", "end a token and cancel its requests", "token revoke ci")
    for parser in (create, revoke):
        parser.add_argument("name", type=printable, metavar="NAME", help="the name that reviewers see")
    create.add_argument(
        "--reviewer", type=printable, action="append", metavar="DEVICE", help="a device that alone may answer it"
    )
    roles = create.add_mutually_exclusive_group()
    for role, power in (
        ("admin", "can do everything"),
        ("runtime", "answers, and cannot ask or read"),
        ("metrics", "only reads /metrics"),
    ):
        text = f"make a token that {power}"
        roles.add_argument(f"--{role}", dest="role", action="store_const", const=role, default="agent", help=text)


def _channels(add: AddCommand) -> None:
    channels = add("channels", "channels:list_channels", "show each channel's health, or test it", "channels test")
    add_channel = _commands_of(channels, required=False)
    example = "channels test ntfy"
    test = add_channel("test", "channels:try_channels", "send a real message, and explain a failure", example)
    test.add_argument("name", type=printable, nargs="?", metavar="NAME", help="one channel (default: all)")


def _hooks(add: AddCommand) -> None:
    example = "install claude-code --dry-run"
    install = add("install", "install:install", "gate a coding agent, through its hooks", example, json=False)
    hook = add("hook", "hook:hook", "answer one event of a coding agent", "hook claude-code < event.json", json=False)
    for parser in (install, hook):
        parser.add_argument("host", type=str.lower, choices=list(CODING_AGENTS), help="the agent")
    install.add_argument("--every-call", action="store_true", help="ask even where the agent would not have")
    install.add_argument("--matcher", type=printable, metavar="REGEX", help="gate only the tools whose names match")
    install.add_argument("--timeout", type=duration, default=600, help="how long each call waits (default 10m)")
    install.add_argument("--project", action="store_true", help="change this directory's settings, not the user's")
    install.add_argument("--dry-run", action="store_true", help="show the change, and make none")
    install.add_argument("--uninstall", action="store_true", help="remove the hook, and revoke a token made for it")
    # The hook checks these values itself, so that a bad value is a deny and not a usage error.
    hook.add_argument("--timeout", nargs="?", const="?", help="how long to wait (default: less than the agent would)")
    hook.add_argument("--state-dir", nargs="?", const="?", metavar="DIR", help="where `install` put its token")
