"""Sessions: who spawned whom, and what each is waiting for."""

from collections import defaultdict

from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation.about import session_labels
from signoff.protocol import methods
from signoff.protocol.frames import Params
from signoff.protocol.listings import Filter
from signoff.protocol.sessions import Session, short_session
from signoff_ui.control.context import Draw, Location, ViewContext
from signoff_ui.control.views.queue import rows
from signoff_ui.control.widgets import heading, nav_link
from signoff_ui.frame import message
from signoff_ui.icons import Icon
from signoff_ui.layout import prebuilt
from signoff_ui.text import inline

_MAX_DEPTH = 12


async def load(view: ViewContext) -> Draw:
    known = await view.caller.call(methods.SESSION_LIST, Params())
    chosen = view.location.filter.session
    listing = await view.caller.call(methods.APPROVAL_LIST, view.location.paging) if chosen else None
    labels = session_labels({session.key: session.name for session in known.sessions})

    def draw() -> VdomChildren:
        if not known.sessions and not chosen:
            hint = html.p("A request from a session also reaches every session above it. Try one:")
            example = html.code("signoff run --session build --parent main -- echo hello")
            return prebuilt(message(Icon.TREE, "No sessions", hint, example))
        more = html.p({"class": "hint"}, "Only the busiest are shown. Search the queue for others.")
        tree = html.nav(
            {"class": "tree", "aria-label": "Sessions"},
            _same_name_hint(known.sessions),
            _Tree(view, known.sessions, labels, chosen).draw(),
            more if known.truncated else None,
        )
        if chosen and listing:
            back = nav_link(view.href(Location("sessions")), "All sessions", **{"class": "button small back"})
            title = html.h2("Waiting in ", inline(labels.get(chosen) or short_session(chosen)), " and below")
            detail = [prebuilt(back, title), rows(view, listing)]
        else:
            detail = [prebuilt(html.p({"class": "empty"}, "Choose a session to see its requests, and those below it."))]
        return [
            prebuilt(heading("Sessions")),
            html.div(
                {"class": "split chosen" if chosen else "split"}, prebuilt(tree), html.div({"class": "detail"}, detail)
            ),
        ]

    return draw


def _same_name_hint(sessions: list[Session]) -> VdomDict | None:
    """Explains why two parents have one name: a key is `agent:AGENT:NAME`, so `--parent NAME` is one per agent."""
    by_name: dict[str, list[str]] = defaultdict(list)
    for key in sorted({owner for session in sessions for owner in session.owners}):
        by_name[key.split(":", 2)[-1]].append(key)
    for name, keys in by_name.items():
        if len(keys) > 1:
            return html.p(
                {"class": "hint"},
                f"Each agent has its own sessions, so {len(keys):,} are named ",
                html.strong(inline(name)),
                ". To share one parent, give its whole key: ",
                html.code(inline(f"--parent {keys[0]}")),
            )
    return None


class _Tree:
    """A session with two owners is listed under both. Its children are listed only once, which also ends a cycle."""

    def __init__(self, view: ViewContext, sessions: list[Session], labels: dict[str, str], chosen: str | None) -> None:
        self._view = view
        self._labels = labels
        self._chosen = chosen
        self._sessions = sorted(sessions, key=lambda session: (bool(session.owners), labels[session.key]))
        self._unfolded: set[str] = set()
        self._children: dict[str, list[Session]] = defaultdict(list)
        for session in self._sessions:
            for owner in session.owners:
                self._children[owner].append(session)

    def draw(self) -> VdomDict:
        """Roots come first. A session that was not reached, in a cycle or too deep, then starts its own tree."""
        return html.ul([self._branch(s, 0) for s in self._sessions if s.key not in self._unfolded])

    def _branch(self, session: Session, depth: int) -> VdomDict:
        unfold = session.key not in self._unfolded and depth < _MAX_DEPTH
        if unfold:
            self._unfolded.add(session.key)
        below = [self._branch(child, depth + 1) for child in self._children[session.key]] if unfold else []
        href = self._view.href(Location("sessions", Filter(session=session.key)))
        count = html.span({"class": "pill"}, f"{session.pending:,}", html.span({"class": "sr"}, " waiting"))
        current = {"aria-current": "true" if session.key == self._chosen else None}
        link = nav_link(
            href, html.span(inline(self._labels[session.key])), count if session.pending else None, **current
        )
        return html.li({"key": session.key}, link, html.ul(below) if below else None)
