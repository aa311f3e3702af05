"""Answers beyond yes and no: the choices of a question, and a reviewer's edit."""

from typing import Annotated, Any

from msgspec import Meta

from signoff.protocol import limits
from signoff.protocol.frames import Name, Params, Payload

_Text = Annotated[str, Meta(min_length=1, max_length=limits.ANSWER_CHARS)]

Answers = tuple[tuple[str, ...], ...]
"""For each question in order, the labels that were chosen, and any free text."""
GivenAnswers = Annotated[tuple[Annotated[tuple[_Text, ...], Meta(max_length=20)], ...], Meta(max_length=20)]


class AskedOption(Params, frozen=True, kw_only=True):
    label: Name
    description: Annotated[str, Meta(max_length=limits.ANSWER_CHARS)] = ""


class AskedQuestion(Params, frozen=True, kw_only=True):
    question: _Text
    header: Name | None = None
    options: Annotated[tuple[AskedOption, ...], Meta(max_length=limits.OPTIONS)] = ()
    multi_select: bool = False
    free_text: bool = True


class Option(Payload, frozen=True, kw_only=True):
    label: str
    description: str


class ShownQuestion(Payload, frozen=True, kw_only=True):
    """As it is shown. No two of its labels are the same."""

    question: str
    header: str | None = None
    options: tuple[Option, ...]
    multi_select: bool
    free_text: bool


class Edit(Params, frozen=True, kw_only=True):
    """What a reviewer changed before allowing. Give exactly one."""

    command: str | None = None
    arguments: dict[str, Any] | None = None
    """New values by name. A stored edit holds only the text arguments that changed."""

    def __hash__(self) -> int:
        return hash((self.command, *(self.arguments or ())))


class AllowExtras(Payload, frozen=True, kw_only=True):
    """What an allow carries to the requester besides the decision."""

    answers: Answers | None = None
    edit: Edit | None = None
    edit_flags: tuple[str, ...] = ()
    edit_action: str | None = None


class EditPreview(Payload, frozen=True, kw_only=True):
    flags: tuple[str, ...]
    """Those of the request as edited."""
