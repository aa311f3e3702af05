"""The words that depend on the kind of a request. There is one class for each kind, with the same methods."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from signoff.presentation import about, arguments
from signoff.protocol.approvals import ExecPresentation, PluginPresentation, Presentation, Severity

Rows = list[tuple[str, str | None]]
"""Labels with their texts. A row with no text is not shown."""


class Notice(NamedTuple):
    severity: Severity
    label: str
    text: str


class CommandWords:
    wants: ClassVar = "to run a command"

    def __init__(self, shown: ExecPresentation) -> None:
        self._shown = shown
        self.title = shown.command_text
        self.action = shown.command_text
        """What happens. Lists and headings lead with it."""
        self.title_misleads = bool(shown.variants)
        """Whether the title must be marked as cut, however short it is."""
        self.detail: str | None = None
        """Text that a chat message leaves out."""
        self.tool: str | None = None
        self.exactly = "Run exactly this command"

    def gist(self, width: int) -> str | None:
        """What a one-line summary adds to the title."""
        return None

    def subject(self, *, with_detail: bool) -> Rows:
        shown = self._shown
        return [
            ("Command", self.title),
            *((form.label, form.text) for form in shown.variants),
            ("Options", shown.options),
        ]

    def claims(self) -> Rows:
        shown = self._shown
        summary = None if shown.command_preview == about.reason(shown) else shown.command_preview
        return [("Node", shown.node_id), ("Summary", summary), ("Program", shown.resolved_path)]

    def notices(self) -> list[Notice]:
        shown, found = self._shown, []
        if shown.unchecked:
            found.append(Notice("warning", "Not checked", "It is too long or unusual to check for flags."))
        if shown.variants:
            text = "The request gives its command in forms that differ. Any of them may be what runs."
            found.append(Notice("warning", "Forms differ", text))
        if shown.reads_stdin:
            found.append(Notice("warning", "Hidden input", "The command will read input not shown here."))
        if shown.warning_text:
            found.append(Notice("warning", "Requester’s warning", shown.warning_text))
        return found

    def exported(self) -> list[str | None]:
        """The lines of an export's `detail` column."""
        return [f"{form.label}: {form.text}" for form in self._shown.variants]

    def searched(self) -> list[str | None]:
        return [self.title, self._shown.warning_text, *(form.text for form in self._shown.variants)]


class ToolCallWords:
    wants: ClassVar = "for approval"

    def __init__(self, shown: PluginPresentation) -> None:
        self._shown = shown
        self.title = shown.title
        self.action = shown.action or shown.title
        self.heading = shown.title if shown.questions or shown.plan else self.action
        """For a card, which goes on to show a question or a plan in full."""
        self.title_misleads = False
        self.tool = shown.tool_name
        self.exactly = f"Make exactly this call{f', with any {listed(shown.omitted)}' if shown.omitted else ''}"

    @property
    def detail(self) -> str | None:
        return None if arguments.is_short_edit(self._shown) else self._shown.detail

    @property
    def subtitle(self) -> str | None:
        """The title, where the heading is not that, unless it only names the tool."""
        naming_the_tool = f"Call {(self.tool or '').partition(' on the MCP server ')[0]}"
        return None if self.title in (self.heading, naming_the_tool) else self.title

    def gist(self, width: int) -> str | None:
        fields = sorted(self._shown.arguments, key=lambda field: len(field.text))
        shortest_first = ", ".join(f"{field.label}: {field.text[:width]}" for field in fields)
        return shortest_first or self._shown.detail or self._shown.description

    def subject(self, *, with_detail: bool) -> Rows:
        shown = self._shown
        label = "Title" if self.heading == self.title else "Action"
        rows: Rows = [(label, self.heading), ("Title", self.subtitle), ("Description", shown.description)]
        if with_detail or self.detail is None:
            rows += arguments.edit_rows(shown) or [("Detail", shown.detail)]
        return rows

    def claims(self) -> Rows:
        return [("Tool", self._shown.tool_name), ("Plugin", self._shown.plugin_id)]

    def notices(self) -> list[Notice]:
        shown = self._shown
        found = [Notice(shown.severity, "Severity", shown.severity.capitalize())]
        if shown.omitted:
            found.append(Notice("info", "Not shown", f"The value of {listed(shown.omitted)}."))
        return found

    def exported(self) -> list[str | None]:
        return [self._shown.tool_name, self._shown.description, self._shown.detail]

    def searched(self) -> list[str | None]:
        return [
            self.title,
            self._shown.description,
            self._shown.tool_name,
            self._shown.action,
            self._shown.detail,
            self._shown.plan,
            *(each.question for each in self._shown.questions),
        ]


def words_for(shown: Presentation) -> CommandWords | ToolCallWords:
    return CommandWords(shown) if isinstance(shown, ExecPresentation) else ToolCallWords(shown)


def listed(names: Sequence[str]) -> str:
    """As `a, b and c`."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
