"""Grants: what runs without asking, by agent and project."""

import asyncio
from collections import Counter
from datetime import UTC, datetime

from msgspec.structs import asdict, replace
from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation import grant_status
from signoff.presentation import grants as grant_words
from signoff.presentation.wording import count
from signoff.protocol import limits, methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.grants import (
    GRANT_NOT_FOUND,
    ClearGrants,
    Grant,
    GrantFilter,
    GrantGroup,
    GrantGroups,
    GroupPaging,
)
from signoff.protocol.requests import ById
from signoff_ui.control import suspension
from signoff_ui.control.context import PAGE_ROWS, ClickFields, Draw, ViewContext
from signoff_ui.control.widgets import Dropdown, dropdown_of, heading, pager, search_form, viewer_zone
from signoff_ui.frame import countdown, message, timestamp
from signoff_ui.icons import Icon
from signoff_ui.layout import prebuilt
from signoff_ui.text import inline

_LOOKALIKE = "Another grant reads the same. They differ in something not shown, such as a script or a variable."


async def load(view: ViewContext) -> Draw:
    location = view.location
    wanted = GrantFilter(
        text=location.filter.text, agent=location.filter.agent, project=location.project, unused=location.unused
    )
    paging = GroupPaging(**asdict(wanted), cursor=location.cursor, limit=PAGE_ROWS)
    groups, suspended = await asyncio.gather(view.caller.call(methods.GRANT_GROUPS, paging), suspension.read(view))
    names = await _device_names(view, groups)

    def draw() -> VdomChildren:
        switch = suspension.switch(view, suspended)
        if not groups.total:
            hint = html.p("“Always allow” makes one. What it covers then runs without asking.")
            return [switch, message(Icon.REPEAT, "No grants", hint)]
        summary = (
            count(groups.total, "grant") if wanted == GrantFilter() else f"{groups.matching:,} of {groups.total:,}"
        )
        actions = html.div({"class": "actions"}, html.p({"class": "count"}, summary), _clear(view, wanted, groups))
        form = search_form(
            view,
            dropdown_of("agent", "Agent", groups.agents, wanted.agent),
            dropdown_of("project", "Project", groups.projects, wanted.project),
            Dropdown("use", "Use", (("unused", "Only unused"),), "unused" if wanted.unused else None, "Used or not"),
        )
        sections = [_section(view, group, names) for group in groups.items]
        empty = html.p({"class": "empty"}, "No grant matches.")
        return [heading("Grants", actions), switch, form, *(sections or [empty]), pager(view, groups)]

    return draw


async def _device_names(view: ViewContext, groups: GrantGroups) -> dict[str, str]:
    """Names for the devices on reviewer lists, by id. Only an admin may list devices."""
    names = {}
    if view.caller.is_admin and any(grant.reviewers for group in groups.items for grant in group.grants):
        devices = await view.caller.call(methods.DEVICE_PAIR_LIST, Params())
        names = {device.device_id: device.display_name for device in devices.paired}
    return names | {view.caller.device_id: "this browser"}


def _clear(view: ViewContext, wanted: GrantFilter, groups: GrantGroups) -> VdomDict | None:
    """The click carries the time of the count that was confirmed, so no more than those grants can go."""

    async def clear(fields: ClickFields) -> None:
        try:
            params = ClearGrants(**asdict(wanted), as_of_ms=int(fields.get("value", "")))
            result = await view.caller.call(methods.GRANT_CLEAR, params)
        except (GatewayError, ValueError):
            view.toast("The gateway could not clear the unused grants. Try again.")
            return
        if result.cleared:  # After a double tap, keep the first message.
            view.toast(grant_status.cleared(result.cleared))

    if not groups.unused:
        return None
    question = grant_status.clear_question(groups.unused, is_filtered=replace(wanted, unused=False) != GrantFilter())
    button = {
        "type": "button",
        "class": "button small deny",
        "key": f"clear {view.location.query}",  # So that a click meant for one filter never reaches another.
        "data-guard": "moved",
        "data-confirm": f"{question}\n\n{grant_status.UNUSED}",
        "data-value": str(groups.as_of_ms),
    }
    return html.button(button | {"onClick": clear}, f"Clear {groups.unused:,} unused")


def _section(view: ViewContext, group: GrantGroup, names: dict[str, str]) -> VdomDict:
    descriptions = Counter(map(_description, group.grants))
    rows = [_row(view, grant, names, has_lookalike=descriptions[_description(grant)] > 1) for grant in group.grants]
    size = count(group.size, "grant")
    place = html.span(inline(f" in {group.project}" if group.project else ", in no project"))
    return html.section(
        {"class": "grant-group", "key": repr((group.requester, group.project))},
        html.div(
            {"class": "heading"},
            html.h2(inline(group.requester), place),
            html.p({"class": "count"}, size if len(rows) == group.size else f"{len(rows)} of {size}"),
        ),
        html.ul({"class": "rows managed grants"}, rows),
    )


def _row(view: ViewContext, grant: Grant, names: dict[str, str], *, has_lookalike: bool) -> VdomDict:
    async def revoke(_: ClickFields) -> None:
        try:
            revoked = await view.caller.call(methods.GRANT_REVOKE, ById(id=grant.id))
        except GatewayError as error:
            # Say nothing if the grant is already gone, as after a double tap. Its row will soon go too.
            if error.reason != GRANT_NOT_FOUND:
                view.toast("The gateway could not revoke that grant. Try again.")
            return
        if revoked.overlapping_id:
            view.toast(f"Revoked. Another grant for {grant.requester} may still cover that.")
        else:
            view.toast("Revoked. No other grant in this list covers that.")

    scope = (grant_words.limits(grant), grant_status.environment(grant), grant_status.reviewers(grant, names))
    last_use = [", last at ", timestamp(grant.last_used_at_ms)] if grant.last_used_at_ms else []
    details = [
        _coverage(view, grant),
        html.p({"class": "who"}, inline(" · ".join(filter(None, (f"For {grant.requester}", *scope))))),
        html.p({"class": "uses"}, grant_status.uses(grant), *last_use),
        html.p({"class": "who"}, inline(f"Given by {grant.granted_by} · {_time_given(view, grant)} · {grant.id}")),
        html.p({"class": "lookalike"}, _LOOKALIKE) if has_lookalike else None,
        countdown(grant.expires_at_ms) if grant.expires_at_ms else None,
    ]
    button = {"type": "button", "class": "button small deny", "data-guard": "moved"}
    return html.li(
        {"key": grant.id}, html.form(prebuilt(html.div(details)), html.button(button | {"onClick": revoke}, "Revoke"))
    )


def _description(grant: Grant) -> tuple[object, ...]:
    """What a row says about its grant. Two different grants can have the same description."""
    return grant.requester, grant_words.whole(grant), grant.environment, grant.reviewers, grant.granted_by


def _coverage(view: ViewContext, grant: Grant) -> VdomDict:
    """What the grant covers, with a link to the approval that made it while that is still stored."""
    text = inline(grant_words.reach(grant), "command")
    if view.page.clock() - grant.created_at_ms >= limits.RETENTION_MS:
        return html.p({"class": "what exec"}, text)
    return html.a({"class": "what exec", "href": view.page.approve_path(grant.approval_id)}, text)


def _time_given(view: ViewContext, grant: Grant) -> str:
    """To the second, since it may be all that tells two grants apart."""
    zone = viewer_zone(view)
    given = datetime.fromtimestamp(grant.created_at_ms // 1000, zone)
    return f"{given.day} {given:%b %Y, %H:%M:%S}{' UTC' if zone is UTC else ''}"
