"""Sessions: who spawned whom, and what each is waiting for."""

from collections import defaultdict

from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.protocol import methods
from signoff.protocol.frames import Params
from signoff.protocol.listings import Filter, Tally
from signoff.protocol.sessions import Session, short_session
from signoff_ui.control.desk import Desk, Screen
from signoff_ui.control.location import Location
from signoff_ui.control.queue import rows
from signoff_ui.control.widgets import heading, nav_link
from signoff_ui.frame import message
from signoff_ui.inert import inert
from signoff_ui.text import marked

_DEEPEST = 12


async def load(desk: Desk, location: Location, _: Tally) -> Screen:
    known = await desk.link.call(methods.SESSION_LIST, Params())
    chosen = location.filter.session
    listing = await desk.link.call(methods.APPROVAL_LIST, location.paging) if chosen else None

    def draw() -> VdomChildren:
        if not known.sessions and not chosen:
            hint = html.p("A request from a session also reaches every session above it. Try one:")
            example = html.code("signoff run --session build --parent main -- echo hello")
            return inert(message("tree", "No sessions", hint, example))
        more = html.p({"class": "hint"}, "Only the busiest are shown. Search the queue for others.")
        tree = html.nav(
            {"class": "tree", "aria-label": "Sessions"},
            _namesakes(known.sessions),
            _Tree(desk, known.sessions, chosen).draw(),
            more if known.truncated else None,
        )
        if chosen and listing:
            back = nav_link(desk.href(Location("sessions")), "All sessions", **{"class": "button small back"})
            title = html.h2("Waiting in ", marked(short_session(chosen)), " and below")
            detail = [inert(back, title), rows(desk, location, listing)]
        else:
            detail = [inert(html.p({"class": "empty"}, "Choose a session to see its requests, and those below it."))]
        return [
            inert(heading("Sessions")),
            html.div(
                {"class": "split chosen" if chosen else "split"}, inert(tree), html.div({"class": "detail"}, detail)
            ),
        ]

    return draw


def _namesakes(sessions: list[Session]) -> VdomDict | None:
    """Explains two parents of one name. A key is `agent:AGENT:NAME`, so a bare `--parent` stays within its agent."""
    by_name: dict[str, list[str]] = defaultdict(list)
    for key in sorted({owner for session in sessions for owner in session.owners}):
        by_name[key.split(":", 2)[-1]].append(key)
    for name, keys in by_name.items():
        if len(keys) > 1:
            return html.p(
                {"class": "hint"},
                f"Each agent has its own sessions, so {len(keys):,} are named ",
                html.strong(marked(name)),
                ". To share one parent, give its whole key: ",
                html.code(marked(f"--parent {keys[0]}")),
            )
    return None


class _Tree:
    """A session with two owners stands under both, and is unfolded only the first time. So a cycle ends too."""

    def __init__(self, desk: Desk, sessions: list[Session], chosen: str | None) -> None:
        self._desk = desk
        self._chosen = chosen
        self._sessions = sorted(sessions, key=lambda session: (bool(session.owners), session.key))
        self._unfolded: set[str] = set()
        self._children: dict[str, list[Session]] = defaultdict(list)
        for session in self._sessions:
            for owner in session.owners:
                self._children[owner].append(session)

    def draw(self) -> VdomDict:
        """Roots come first. What no root reaches, in a cycle or very deep, then starts a tree of its own."""
        return html.ul([self._branch(s, 0) for s in self._sessions if s.key not in self._unfolded])

    def _branch(self, session: Session, depth: int) -> VdomDict:
        unfold = session.key not in self._unfolded and depth < _DEEPEST
        if unfold:
            self._unfolded.add(session.key)
        below = [self._branch(child, depth + 1) for child in self._children[session.key]] if unfold else []
        href = self._desk.href(Location("sessions", Filter(session=session.key)))
        count = html.span({"class": "pill"}, f"{session.pending:,}", html.span({"class": "sr"}, " waiting"))
        current = {"aria-current": "true" if session.key == self._chosen else None}
        link = nav_link(
            href, html.span(marked(short_session(session.key))), count if session.pending else None, **current
        )
        return html.li({"key": session.key}, link, html.ul(below) if below else None)
