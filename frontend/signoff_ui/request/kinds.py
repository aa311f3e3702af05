"""Everything that the pages draw differently for each kind of request. A new kind is one more row in `KINDS`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol.approvals import ExecPresentation, Kind, PluginPresentation
from signoff_ui.direction import TextKind
from signoff_ui.icons import Icon, icon
from signoff_ui.request.arguments import argument_blocks, path_blocks
from signoff_ui.request.parts import new_spans, part_list
from signoff_ui.request.plan import plan_blocks
from signoff_ui.text import code_block, inline, prose


class KindDisplay(NamedTuple):
    filter_label: str
    preview_text: TextKind
    """How to read the one-line preview in a list."""
    title: Callable[[Any, bool], VdomChild]
    """Takes the presentation, and whether the approval is pending."""
    body: Callable[[Any], list[VdomChild]]
    """Takes the presentation."""


def _command_title(_: ExecPresentation, pending: bool) -> VdomChild:
    return "Run this command?" if pending else "The request"


def _tool_call_title(shown: PluginPresentation, _: bool) -> VdomChild:
    return prose(shown.title)


def _command_body(shown: ExecPresentation) -> list[VdomChild]:
    command = code_block("Command", shown.command_text, "command", highlights=new_spans(shown))
    others = [parts] if (parts := part_list(shown)) else []
    others += [code_block(form.label, form.text, "command") for form in shown.variants]
    others += [code_block("Options", shown.options, "text")] if shown.options else []
    return [_subject([command], shown.cwd, others)]


def _tool_call_body(shown: PluginPresentation) -> list[VdomChild]:
    lead = html.p({"class": "description"}, prose(shown.description)) if shown.description else None
    plan = plan_blocks(shown.plan) if shown.plan else []
    return [lead, _subject([*plan, *path_blocks(shown)], shown.cwd, argument_blocks(shown))]


def _subject(first: list[VdomDict], cwd: str | None, rest: list[VdomDict]) -> VdomDict | None:
    """The blocks of a request, with its directory between `first` and `rest`."""
    blocks = [*first, *rest]
    if cwd:
        where = html.span({"translate": "no"}, html.span({"class": "sr"}, "In "), inline(cwd, "name"))
        blocks.insert(len(first), html.p({"class": "directory"}, icon(Icon.FOLDER), where))
    return html.div({"class": "subject"}, blocks) if blocks else None


KINDS: dict[Kind, KindDisplay] = {
    "exec": KindDisplay("Commands", "command", _command_title, _command_body),
    "plugin": KindDisplay("Tool calls", "text", _tool_call_title, _tool_call_body),
}
