"""What a tool call does, in a few words: "Edit src/cart.py". Only its tool and its bound content are read."""

import posixpath
import re
from collections.abc import Callable, Sequence

from signoff import sanitize
from signoff.effects.assessment import Assessment
from signoff.effects.places import is_within
from signoff.effects.tools import LINK
from signoff.presentation.about import shortened
from signoff.presentation.arguments import paths
from signoff.presentation.compare import patched_files
from signoff.presentation.kinds import listed
from signoff.protocol.approvals import Field, PluginPresentation
from signoff.protocol.requests import PluginAsk
from signoff.sanitize import Tag

_MOST_CHARS = 160
_MOST_NAMED = 3
_PROJECT_CHARS = 60

_FILE_VERBS = {
    **dict.fromkeys(("edit", "multiedit", "notebookedit", "replace", "strreplace"), "Edit"),
    **dict.fromkeys(("write", "write_file"), "Write"),
    **dict.fromkeys(("read", "notebookread", "read_file", "view_image"), "Read"),
    **dict.fromkeys(("ls", "list_directory"), "List"),
    "delete": "Delete",
}
_PATCH_VERBS = {"Delete File": "delete", "Move to": "move a file to", "Add File": "add", "Update File": "edit"}
"""What cannot be undone comes first, since the end of a long line is cut."""
_FETCHERS = ("webfetch", "web_fetch")
_WEB_SEARCHES = ("websearch", "google_web_search")
_TELLING_ARGUMENTS = ("command", "url", "query", "pattern", "title", "name")
_PLAIN_HTTPS = re.compile(r"https://(?=[\w.:-]+(?:[/?#]|$))")


def project(assessment: Assessment, directory: str | None, tag: Tag) -> str | None:
    """The name of the repository's main folder, or else of the request's directory."""
    folder = sanitize.line(assessment.project or directory or "", tag)
    return shortened(posixpath.basename(folder.rstrip("/")), _PROJECT_CHARS) or None


def action(ask: PluginAsk, shown: PluginPresentation, assessment: Assessment, tag: Tag) -> str | None:
    """`None` where the request's own title says as much. It is made of text that is already masked."""
    files = _Files(assessment, tag, has_directory=bool(ask.cwd))
    words = _question_or_plan(shown) or _own_tool(ask, shown.arguments, files) or _other_tool(ask, shown, tag)
    return shortened(sanitize.reveal(words[: _MOST_CHARS + 1]), _MOST_CHARS) if words else None


def _question_or_plan(shown: PluginPresentation) -> str | None:
    if shown.questions:
        lead = "Question" if len(shown.questions) == 1 else f"{len(shown.questions)} questions"
        return f"{lead}: {' '.join(' '.join(each.question for each in shown.questions).split())}"
    if shown.plan:
        first_line = shown.plan.lstrip("# \t\n").partition("\n")[0].strip()
        return first_line if re.match(r"plan\b", first_line, re.IGNORECASE) else f"Plan: {first_line}"
    return None


def _own_tool(ask: PluginAsk, fields: Sequence[Field], files: "_Files") -> str | None:
    """A coding agent's own tool. An MCP server's tool of the same name may do anything."""
    tool = "" if ask.mcp_tool else (ask.tool_name or "").lower()
    if tool in _FILE_VERBS and (named := paths(fields)):
        return f"{_FILE_VERBS[tool]} {files.names([field.text for field in named])}"
    if tool == "apply_patch":
        return _patch(fields, files)
    if tool in _FETCHERS:
        # Gemini CLI has no `url`, and takes its addresses from the prompt.
        texts = [field.text for field in fields if field.label == "url"] or [field.text for field in fields]
        addresses = [_without_https(address) for text in texts for address in LINK.findall(text)]
        return f"Fetch {_some(addresses)}" if addresses else None
    if tool in _WEB_SEARCHES and (query := _telling_argument(fields)):
        return f"Search the web for {query}"
    return None


def _patch(fields: Sequence[Field], files: "_Files") -> str | None:
    headings = [heading.partition(":") for field in fields for heading in patched_files(field.text)]
    parts = []
    for kind, verb in _PATCH_VERBS.items():
        if written := [path.strip() for name, _, path in headings if name == kind]:
            parts.append(f"{verb} {files.names(written)}")
    text = "; ".join(parts)
    return text[:1].upper() + text[1:]


def _other_tool(ask: PluginAsk, shown: PluginPresentation, tag: Tag) -> str | None:
    name = ask.mcp_tool.tool if ask.mcp_tool else ask.tool_name
    if not name or ask.title != f"Call {name}":
        return None
    call = shown.title
    if ask.mcp_tool:
        call += f" on {shortened(sanitize.line(ask.mcp_tool.server, tag), _PROJECT_CHARS)}"
    elif found := re.fullmatch(r"Call mcp__(.+?)__(.+)", call):
        call = f"Call {found[2]} on {found[1]}"
    # Another tool's path may be on another machine, so it is given as it was written.
    target = _some([field.text for field in paths(shown.arguments)]) or _telling_argument(shown.arguments)
    words = f"{call}: {target}" if target else call
    return None if words == shown.title else words


def _telling_argument(fields: Sequence[Field]) -> str | None:
    return next((field.text for name in _TELLING_ARGUMENTS for field in fields if field.label == name), None)


def _without_https(address: str) -> str:
    return address.removeprefix("https://") if _PLAIN_HTTPS.match(address) else address


def _some(names: Sequence[str], describe: Callable[[str], str] = str) -> str:
    names = [*dict.fromkeys(names)]
    more = len(names) - _MOST_NAMED
    first = [describe(name) for name in names[:_MOST_NAMED]]
    return listed([*first, f"{more:,} more"] if more > 0 else first)


class _Files:
    """Names a file by where its path really leads: from the top of the checkout if it is inside, and else in full."""

    def __init__(self, assessment: Assessment, tag: Tag, *, has_directory: bool) -> None:
        self._tag = tag
        self._assessment = assessment
        self._has_directory = has_directory
        facts = assessment.facts
        directory = facts.directory if facts else posixpath.normpath(assessment.cwd)
        checkouts = [root for root in facts.project if is_within(directory, root)] if facts else [directory]
        self._top = max(checkouts, key=len, default=None)

    def names(self, written: Sequence[str]) -> str:
        return _some(written, lambda path: sanitize.line(self._name(path), self._tag))

    def _name(self, written: str) -> str:
        if not self._has_directory or written.startswith("~"):
            return written
        path = posixpath.join(self._assessment.cwd, written)
        real = self._assessment.links.get(path) or self._assessment.as_written(path)
        return posixpath.relpath(real, self._top) if self._top and is_within(real, self._top) else real
