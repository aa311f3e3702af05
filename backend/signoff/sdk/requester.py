"""The clients that ask. Every failure returns a false verdict, so it is enough to check the verdict."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ParamSpec, TypedDict, TypeVar, Unpack, cast

from msgspec.structs import replace

from signoff.client import asking
from signoff.client.asking import Verdict
from signoff.client.blocking import blocking, blocking_method
from signoff.client.claims import stated
from signoff.client.describing import RequestOptions, describe_command, describe_tool
from signoff.client.endpoint import Endpoint
from signoff.protocol import limits
from signoff.protocol.approvals import Approval, Severity
from signoff.protocol.requests import Ask

P = ParamSpec("P")
R = TypeVar("R")


class Options(TypedDict, total=False):
    """Give these to the client, or to one call."""

    timeout: float
    agent: str
    session: str
    parent: str
    reason: str
    facts: Mapping[str, str]
    links: Mapping[str, str]
    reviewers: Sequence[str]
    require_route: bool
    once: bool
    on_pending: Callable[[Approval], None]


class NotAllowedError(PermissionError):
    def __init__(self, verdict: Verdict) -> None:
        super().__init__(str(verdict))
        self.verdict = verdict


class _Requester:
    def __init__(self, url: str | None = None, token: str | None = None, **defaults: Unpack[Options]) -> None:
        """Without `url` and `token`, it uses SIGNOFF_URL and SIGNOFF_TOKEN, or else the gateway on this machine."""
        self._url, self._token, self._defaults = url, token, defaults

    def gate(
        self, name: str | None = None, *, ignore: Collection[str] | None = None, **options: Unpack[Options]
    ) -> Callable[[Callable[P, R]], Callable[P, R]]:
        """Decorate a function, plain or async, so that each call is asked about. A refusal raises `NotAllowedError`.

        The arguments in `ignore` are named on the card, and their values are neither shown nor bound.
        By default that is only a method's `self`.
        """

        def decorate(function: Callable[P, R]) -> Callable[P, R]:
            signature = inspect.signature(function)
            ignored = _ignored_by_default(function, signature) if ignore is None else ignore
            title = name or f"{function.__module__}.{function.__qualname__}"

            async def require_allow(*args: Any, **kwargs: Any) -> None:
                call = signature.bind(*args, **kwargs)
                call.apply_defaults()
                arguments = {key: value for key, value in call.arguments.items() if key not in ignored}
                omitted = tuple(key for key in call.arguments if key in ignored)
                verdict = await self._tool(title, arguments, "info", options, omitted)
                if not verdict:
                    raise NotAllowedError(verdict)

            @functools.wraps(function)
            def gated(*args: P.args, **kwargs: P.kwargs) -> R:
                blocking(require_allow(*args, **kwargs))
                return function(*args, **kwargs)

            @functools.wraps(function)
            async def gated_async(*args: P.args, **kwargs: P.kwargs) -> Any:
                await require_allow(*args, **kwargs)
                return await cast(Any, function)(*args, **kwargs)

            return cast(Callable[P, R], gated_async) if inspect.iscoroutinefunction(function) else gated

        return decorate

    async def _tool(
        self, name: str, arguments: object, severity: Severity, options: Options, omitted: tuple[str, ...] = ()
    ) -> Verdict:
        def describe() -> Ask:
            call = describe_tool(name, arguments)
            return replace(call, severity=severity, omitted=(*omitted, *call.omitted))

        return await self._ask(describe, options)

    async def _ask(self, describe: Callable[[], Ask], given: Options) -> Verdict:
        options: dict[str, Any] = {**self._defaults, **given}
        timeout = options.pop("timeout", limits.DEFAULT_WAIT_MS / 1000)
        observer = asking.Observer(options.pop("on_pending", None))
        try:
            options["claims"] = stated(*(options.pop(name, None) for name in ("reason", "facts", "links")))
            endpoint = Endpoint.find(self._url, self._token, as_agent=True)
            return await asking.ask(endpoint, describe, timeout, observer, RequestOptions(**options))
        except Exception as error:
            return Verdict.failed(error)


def _ignored_by_default(function: Callable[..., object], signature: inspect.Signature) -> tuple[str, ...]:
    """The arguments that `gate` ignores by default: `self` for a method, and none for a plain function."""
    is_method = function.__qualname__.rpartition(".")[0].rpartition(".")[2] not in ("", "<locals>")
    return ("self",) if is_method and next(iter(signature.parameters), None) == "self" else ()


class AsyncSignoff(_Requester):
    """Cancelling a task that is asking cancels its request."""

    async def command(
        self,
        command: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        warning: str | None = None,
        **options: Unpack[Options],
    ) -> Verdict:
        """Ask about shell text or an argv. Nothing is run."""

        def describe() -> Ask:
            return replace(describe_command(command, cwd, env or {}), warning_text=warning)

        return await self._ask(describe, options)

    async def tool(
        self, name: str, arguments: object, *, severity: Severity = "info", **options: Unpack[Options]
    ) -> Verdict:
        return await self._tool(name, arguments, severity, options)


class Signoff(_Requester):
    """The blocking form of `AsyncSignoff`. Ctrl-C cancels the request."""

    command = blocking_method(AsyncSignoff.command)
    tool = blocking_method(AsyncSignoff.tool)
