"""Which grants could cover a request, and which are offered for it.

Grants are matched by keyed digests, and never by the text that is displayed.
"""

import posixpath
import re
from typing import NamedTuple

from msgspec.structs import replace

from signoff import sanitize
from signoff.effects import environment, programs
from signoff.effects.assessment import Assessment
from signoff.model.grant import Choice, GrantBasis
from signoff.model.keys import Keys
from signoff.presentation import wording
from signoff.protocol import binding
from signoff.protocol.approvals import ExecPresentation, Offer, PluginPresentation, Presentation
from signoff.protocol.grants import Reach
from signoff.protocol.requests import Ask

_MOST_WORDS = 3
_PLAIN_WORD = re.compile(r"[A-Za-z0-9_./][A-Za-z0-9_./:@+-]*")
_SHOWN_CHARS = 300


class _Coverage(NamedTuple):
    """A grant that would cover the request."""

    key: str
    reach: Reach
    what: str
    place: str | None
    is_offered: bool = True
    """If not, it is too wide to give now, and still holds for whoever has it."""


def offer(
    keys: Keys, requester: str, ask: Ask, assessment: Assessment, shown: Presentation
) -> tuple[Presentation, GrantBasis | None]:
    """The presentation with its offers, and what is needed to match and to make grants. `None` allows neither."""
    if "allow-always" not in shown.allowed_decisions:
        return shown, None
    if assessment.unseen:
        why = assessment.unseen[0].value
        decisions = tuple(decision for decision in shown.allowed_decisions if decision != "allow-always")
        return replace(shown, allowed_decisions=decisions, once_because=why), None

    covers = _Covers(keys, requester, ask, assessment)
    found = [covers.exact(shown)]
    if not assessment.flags and assessment.knows_every_target:
        found += covers.prefixes(shown) if isinstance(shown, ExecPresentation) else covers.tool(shown)
    hosts = tuple(sorted(set(assessment.reading.hosts)))
    choices = tuple(
        Choice(
            f"prefix:{each.what}" if each.reach == "prefix" else each.reach, each.key, each.reach, each.what, each.place
        )
        for each in found
        if each.is_offered
    )
    offers = tuple(Offer(id=c.offer, text=wording.offer(c.reach, c.what, c.place, hosts, shown)) for c in choices)
    if isinstance(shown, ExecPresentation):
        shown = replace(shown, prefixes=tuple(choice.what for choice in reversed(choices) if choice.reach == "prefix"))
    basis = GrantBasis(
        choices=choices,
        keys=tuple(each.key for each in found),
        variables_key=covers.key(f"variables\0{ask.host}"),
        hosts=hosts,
        environment=covers.environment(),
    )
    return replace(shown, offers=offers), basis


class _Covers(NamedTuple):
    keys: Keys
    requester: str
    ask: Ask
    assessment: Assessment

    def key(self, covered: str) -> str:
        return self.keys.digest("grant", f"{self.requester}\0{covered}".encode())

    def exact(self, shown: Presentation) -> _Coverage:
        ask, links = self.ask, self.assessment.links
        bound = self._context(ask.cwd, self.assessment.scripts) + binding.content(ask)
        digest = self.keys.digest("binding", bound + binding.canonical(links) if links else bound)
        return _Coverage(self.key(digest), "exact", wording.summary(shown, _SHOWN_CHARS), shown.cwd)

    def prefixes(self, shown: ExecPresentation) -> list[_Coverage]:
        """Its first plain words, longest first.

        A prefix must name any script, and is bound to its content. It must also name any path outside the project
        that the program might write.
        """
        return []

    def tool(self, shown: PluginPresentation) -> list[_Coverage]:
        """In the project, or in the request's own directory. Every path that the call names must be inside."""
        assessment, cwd = self.assessment, self.ask.cwd
        facts, project = assessment.facts, assessment.project
        if not shown.tool_name:
            return []
        if facts is None or project is None:
            return (
                [] if assessment.names_paths else [_Coverage(self._wider_key(cwd), "tool", shown.tool_name, shown.cwd)]
            )
        found = []
        if assessment.stays_within(facts.project):
            found.append(
                _Coverage(self._wider_key(project), "tool", shown.tool_name, sanitize.line(project, self.keys.tag))
            )
        if cwd != project and assessment.stays_within((facts.directory,)):
            found.append(_Coverage(self._wider_key(cwd), "tool", shown.tool_name, shown.cwd, is_offered=False))
        return found

    def environment(self) -> dict[str, str] | None:
        if (facts := self.assessment.facts) is None:
            return None
        return {
            sanitize.reveal(name): self.keys.digest("variable", f"{name}\0{digest}".encode())[:16]
            for name, digest in facts.environment.items()
            if environment.counts(name)
        }

    def _wider_key(self, place: str | None, scripts: dict[str, str] | None = None, prefix: str = "") -> str:
        return self.key(f"{self.keys.digest('context', self._context(place, scripts or {}))}\0{prefix}")

    def _context(self, place: str | None, scripts: dict[str, str]) -> bytes:
        return binding.context(self.ask, place, {**scripts, **self.ask.declared_scripts})


def _is_a_renamed_interpreter(name: str, resolved_path: str | None) -> bool:
    named, real = (programs.find(posixpath.basename(path)) for path in (name, resolved_path or name))
    return real is not None and real is not named and real.row.input in ("code", "shell")
