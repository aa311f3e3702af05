"""Sorting grants by agent and project, and narrowing them by a filter."""

from collections.abc import Sequence
from typing import NamedTuple

from signoff.protocol.grants import GrantFilter
from signoff.store.grants import GrantSummary


class GroupKey(NamedTuple):
    requester: str
    project: str
    """Empty for grants that hold in no particular directory."""


Groups = dict[GroupKey, list[GrantSummary]]


def grouped(grants: Sequence[GrantSummary]) -> Groups:
    """The groups are in alphabetical order. The grants in each keep their order.

    A grant for one directory does not store its project. It joins the nearest project that another grant names, and
    with none, its directory stands for the project.
    """
    projects = {grant.cwd for grant in grants if grant.cwd and grant.reach in ("level", "commands")}
    project_of = {cwd: _project(cwd or "", projects) for cwd in {grant.cwd for grant in grants}}
    groups: dict[tuple[str, str], list[GrantSummary]] = {}
    for grant in grants:
        groups.setdefault((grant.requester_name, project_of[grant.cwd]), []).append(grant)
    return {GroupKey(*key): groups[key] for key in sorted(groups, key=lambda key: (key[0].casefold(), key))}


def matching(groups: Groups, wanted: GrantFilter) -> Groups:
    words = (wanted.text or "").casefold().split()
    found = {}
    for key, grants in groups.items():
        if wanted.agent in (None, key.requester) and wanted.project in (None, key.project):
            kept = [grant for grant in grants if grant.is_unused] if wanted.unused else grants
            if words:
                kept = [grant for grant in kept if all(map(grant.search_text.casefold().__contains__, words))]
            if kept:
                found[key] = kept
    return found


def _project(directory: str, projects: set[str]) -> str:
    above = directory
    while above and above not in projects:
        above = above.rpartition("/")[0]
    return above or directory
