"""The fields that every kind of request shows to the reviewer, sanitized."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict, replace

from signoff import sanitize
from signoff.approvals import actions, claims
from signoff.approvals.intake import Intake
from signoff.effects.assessment import Assessment
from signoff.protocol import errors, limits
from signoff.protocol.approvals import Flag, Scope
from signoff.protocol.binding import canonical
from signoff.sanitize import Tag

_MOST_PATHS_SHOWN = 20


def common_fields(intake: Intake, assessment: Assessment, tag: Tag, more_scripts: list[str]) -> dict[str, Any]:
    ask, flags = intake.ask, set(assessment.flags)
    for form in intake.forms[1:]:
        flags |= assessment.of_another_form(form.reading).flags
    files = [*dict.fromkeys([*assessment.scripts, *ask.declared_scripts, *more_scripts])]
    directory, agent, _ = ask.origin
    return {
        "cwd": optional(directory, tag),
        "project": actions.project(assessment, directory, tag),
        "claims": claims.present(ask.claims, tag),
        "host": optional(ask.host, tag),
        "agent_id": optional(agent, tag),
        "scope": _scope(ask.scope, tag),
        "env_keys": lines(sorted(ask.env or ()), tag),
        "flags": tuple(flag.value for flag in Flag if flag in flags) if flags else (),
        "bound_files": _paths(files, tag),
        "links": _paths([f"{path} → {real}" for path, real in assessment.links.items() if path != real], tag),
    }


def _paths(paths: list[str], tag: Tag) -> tuple[str, ...]:
    more = [f"and {len(paths) - _MOST_PATHS_SHOWN} more"] if len(paths) > _MOST_PATHS_SHOWN else []
    return lines([*paths[:_MOST_PATHS_SHOWN], *more], tag)


def _scope(scope: Scope | None, tag: Tag) -> Scope | None:
    if scope is None:
        return None
    if len(canonical(scope)) > 4 * limits.KIB:
        raise errors.invalid("scope is over the limit of 4 KiB")
    clean: dict[str, Any] = {}
    for name, value in asdict(scope).items():
        if isinstance(value, str):
            clean[name] = sanitize.line(value, tag)
        elif isinstance(value, tuple):
            clean[name] = lines(value, tag)
    return replace(scope, **clean)


def lines(texts: list[str] | tuple[str, ...], tag: Tag) -> tuple[str, ...]:
    return tuple(sanitize.line(text, tag) for text in texts) if texts else ()


def optional(raw: str | None, tag: Tag, clean: Callable[[str, Tag], str] = sanitize.line) -> str | None:
    return clean(raw, tag) if raw else None
