"""What a requester says about a request: its caller's words, the git branch, and the CI job that it runs in."""

import os
import re
from collections.abc import Iterable, Mapping
from string import Template
from typing import NamedTuple

from msgspec.structs import replace

from signoff.client.facts import branch_of
from signoff.client.text import printable
from signoff.protocol import limits
from signoff.protocol.claims import Claims, StatedFact, StatedLink, link_host

ByLabel = Mapping[str, str] | list[tuple[str, str]]

_UP_TO_THE_LAST_BLANK = re.compile(r".*\s", re.DOTALL)


class _Service(NamedTuple):
    """Where a CI service keeps each fact. Of templates separated by blanks, the first that can be filled in is used."""

    repository: str
    commit: str
    actor: str
    branch: str
    run: str


CI_SERVICES = {
    "GITHUB_ACTIONS": _Service(
        "$GITHUB_REPOSITORY",
        "$GITHUB_SHA",
        "$GITHUB_TRIGGERING_ACTOR $GITHUB_ACTOR",
        "$GITHUB_HEAD_REF $GITHUB_REF_NAME",
        "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID",
    ),
    "GITLAB_CI": _Service(
        "$CI_PROJECT_PATH",
        "$CI_COMMIT_SHA",
        "$GITLAB_USER_LOGIN",
        "$CI_COMMIT_REF_NAME",
        "$CI_JOB_URL $CI_PIPELINE_URL",
    ),
    "CIRCLECI": _Service(
        "$CIRCLE_PROJECT_USERNAME/$CIRCLE_PROJECT_REPONAME",
        "$CIRCLE_SHA1",
        "$CIRCLE_USERNAME",
        "$CIRCLE_BRANCH $CIRCLE_TAG",
        "$CIRCLE_BUILD_URL",
    ),
    "BUILDKITE": _Service(
        "$BUILDKITE_REPO", "$BUILDKITE_COMMIT", "$BUILDKITE_BUILD_CREATOR", "$BUILDKITE_BRANCH", "$BUILDKITE_BUILD_URL"
    ),
    "JENKINS_URL": _Service(
        "$GIT_URL", "$GIT_COMMIT", "$BUILD_USER_ID $CHANGE_AUTHOR", "$BRANCH_NAME $GIT_BRANCH", "$BUILD_URL"
    ),
}
"""By the variable that only that service sets."""


def bounded(text: str | None, most: int = limits.CLAIM_CHARS) -> str | None:
    """Cut a long text between words. The gateway masks secrets, and might not recognize half of one."""
    text = printable((text or "")[: most + 1])
    if len(text) <= most:
        return text or None
    whole_words = _UP_TO_THE_LAST_BLANK.match(text[: most - 1])
    return f"{whole_words[0] if whole_words else ''}…"


def stated(reason: str | None, facts: ByLabel | None, links: ByLabel | None) -> Claims:
    """A caller's own words."""
    return Claims(
        reason=bounded(reason),
        facts=tuple(_fact(label, text) for label, text in _pairs(facts)),
        links=tuple(StatedLink(label=_label(label), url=printable(url)) for label, url in _pairs(links)),
    )


def with_surroundings(claims: Claims, directory: str | None) -> Claims | None:
    """Add the branch and the CI job, as far as the limits leave room. `None` means that there is nothing to say."""
    service = next((service for variable, service in CI_SERVICES.items() if os.environ.get(variable)), None)
    branch = None
    if service:
        repository, commit, actor, branch, run = map(_filled_in, service)
        found = {"Repository": repository, "Commit": commit, "Actor": actor}
        facts = [_fact(label, text) for label, text in found.items() if text]
        links = [StatedLink(label="CI run", url=run)] if run and link_host(run) else []
        claims = replace(
            claims,
            facts=(*claims.facts, *facts[: max(0, limits.STATED_FACTS - len(claims.facts))]),
            links=(*claims.links, *links[: max(0, limits.STATED_LINKS - len(claims.links))]),
        )
    # A CI checkout is often of a commit, so the service knows the branch better.
    claims = replace(claims, branch=bounded(branch or (directory and branch_of(directory))))
    return None if claims == Claims() else claims


def _pairs(given: ByLabel | None) -> Iterable[tuple[str, str]]:
    return given.items() if isinstance(given, Mapping) else given or ()


def _fact(label: str, text: object) -> StatedFact:
    return StatedFact(label=_label(label), text=bounded(str(text)) or "")


def _label(text: str) -> str:
    return bounded(text, limits.CLAIM_LABEL_CHARS) or ""


def _filled_in(templates: str) -> str | None:
    for template in map(Template, templates.split()):
        if all(os.environ.get(name) for name in template.get_identifiers()):
            return template.substitute(os.environ)
    return None
