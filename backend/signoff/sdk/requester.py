"""The clients that ask. Every failure returns a false verdict, so it is enough to check the verdict."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ParamSpec, TypedDict, TypeVar, Unpack, cast

from msgspec.structs import replace

from signoff.client import asking
from signoff.client.asking import Verdict
from signoff.client.blocking import blocking, blocking_method
from signoff.client.describing import RequestOptions, describe_command, describe_tool
from signoff.client.editing import shell_argv, with_editable_arguments
from signoff.client.endpoint import Endpoint
from signoff.client.questions import Question, answers_as_written, describe_questions, describe_title
from signoff.client.text import printable
from signoff.presentation.replies import edit_text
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
        self,
        name: str | None = None,
        *,
        ignore: Collection[str] | None = None,
        editable: bool = False,
        **options: Unpack[Options],
    ) -> Callable[[Callable[P, R]], Callable[P, R]]:
        """Decorate a function, plain or async, so that each call is asked about. A refusal raises `NotAllowedError`.

        The arguments in `ignore` are named on the card, and their values are neither shown nor bound.
        By default that is only a method's `self`.
        With `editable`, the reviewer may change string arguments, and the function is called with the changed ones.
        """

        def decorate(function: Callable[P, R]) -> Callable[P, R]:
            signature = inspect.signature(function)
            ignored = _ignored_by_default(function, signature) if ignore is None else ignore
            title = name or f"{function.__module__}.{function.__qualname__}"

            async def require_allow(*args: Any, **kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
                """Returns the positional and the named arguments that were allowed."""
                call = signature.bind(*args, **kwargs)
                call.apply_defaults()
                arguments = {key: value for key, value in call.arguments.items() if key not in ignored}
                omitted = tuple(key for key in call.arguments if key in ignored)
                verdict = await self._tool(title, arguments, "info", options, omitted, editable=editable)
                if verdict.edit:
                    call.arguments.update(verdict.arguments)
                    return call.args, call.kwargs
                if not verdict:
                    raise NotAllowedError(verdict)
                return args, kwargs

            @functools.wraps(function)
            def gated(*args: P.args, **kwargs: P.kwargs) -> R:
                positional, named = blocking(require_allow(*args, **kwargs))
                return function(*positional, **named)

            @functools.wraps(function)
            async def gated_async(*args: P.args, **kwargs: P.kwargs) -> Any:
                positional, named = await require_allow(*args, **kwargs)
                return await cast(Any, function)(*positional, **named)

            return cast(Callable[P, R], gated_async) if inspect.iscoroutinefunction(function) else gated

        return decorate

    async def _tool(
        self,
        name: str,
        arguments: object,
        severity: Severity,
        options: Options,
        omitted: tuple[str, ...] = (),
        *,
        editable: bool,
    ) -> Verdict:
        def describe() -> Ask:
            call = describe_tool(name, arguments)
            if editable:
                call = with_editable_arguments(call, arguments)
            return replace(call, severity=severity, omitted=(*omitted, *call.omitted))

        verdict = await self._ask(describe, options)
        if verdict.edit:
            edited = {**cast(Mapping[str, object], arguments), **(verdict.edit.arguments or {})}
            return dataclasses.replace(verdict, arguments=edited)
        return dataclasses.replace(verdict, arguments=arguments) if verdict else verdict

    async def _ask(self, describe: Callable[[], Ask], given: Options) -> Verdict:
        options: dict[str, Any] = {**self._defaults, **given}
        timeout = options.pop("timeout", limits.DEFAULT_WAIT_MS / 1000)
        observer = asking.Observer(options.pop("on_pending", None))
        try:
            endpoint = Endpoint.find(self._url, self._token, as_agent=True)
            verdict = await asking.ask(endpoint, describe, timeout, observer, RequestOptions(**options))
        except Exception as error:
            return Verdict.failed(error)
        if verdict.edit:  # Code that only tests the verdict would run the original, so the verdict must be false.
            explanation = f"{verdict.explanation}, only with this change: {edit_text(verdict.edit)}"
            return dataclasses.replace(verdict, status="edited", explanation=explanation)
        return verdict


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
        editable: bool = False,
        **options: Unpack[Options],
    ) -> Verdict:
        """Ask about shell text or an argv. Nothing is run.

        With `editable`, run the verdict's `command`. It is shell text if you gave text, and otherwise an argv.
        """
        try:
            shell = shell_argv() if editable and not isinstance(command, str) else None
        except FileNotFoundError as error:
            return Verdict.failed(error)

        def describe() -> Ask:
            return replace(describe_command(command, cwd, env or {}), warning_text=warning, editable=editable)

        verdict = await self._ask(describe, options)
        if verdict.edit and (edited := verdict.edit.command):
            return dataclasses.replace(verdict, command=[*shell, edited] if shell else edited)
        return dataclasses.replace(verdict, command=command) if verdict else verdict

    async def tool(
        self,
        name: str,
        arguments: object,
        *,
        severity: Severity = "info",
        editable: bool = False,
        **options: Unpack[Options],
    ) -> Verdict:
        """With `editable`, call the tool with the verdict's `arguments`."""
        return await self._tool(name, arguments, severity, options, editable=editable)

    async def ask(self, *questions: Question | str, title: str | None = None, **options: Unpack[Options]) -> Verdict:
        """Ask up to four questions. A string is a question that takes free text. A true verdict has the `answers`."""
        asked = [Question(each) if isinstance(each, str) else each for each in questions]
        verdict = await self._ask(lambda: describe_questions(asked, title), options)
        if verdict and verdict.approval:
            return dataclasses.replace(verdict, answers=answers_as_written(asked, verdict.approval))
        return verdict

    async def plan(self, markdown: str, *, title: str = "Approve a plan", **options: Unpack[Options]) -> Verdict:
        """If the plan is sent back, the verdict is false, and its `note` has the reviewer's words."""
        return await self._ask(lambda: replace(describe_title(title), plan=printable(markdown)), options)


class Signoff(_Requester):
    """The blocking form of `AsyncSignoff`. Ctrl-C cancels the request."""

    command = blocking_method(AsyncSignoff.command)
    tool = blocking_method(AsyncSignoff.tool)
    ask = blocking_method(AsyncSignoff.ask)
    plan = blocking_method(AsyncSignoff.plan)
