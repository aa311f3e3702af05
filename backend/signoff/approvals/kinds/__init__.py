"""How each kind of request is checked, read and shown. There is one module for each, with the same functions."""

from typing import Any, Protocol

from signoff.approvals.intake import Intake
from signoff.approvals.kinds import command, tool_call
from signoff.effects.assessment import Assessment
from signoff.protocol.approvals import Kind, Presentation
from signoff.sanitize import Tag


class KindOfRequest(Protocol):
    def read(self, ask: Any) -> Intake:
        """Raises `GatewayError` if the request is not valid."""

    def present(self, ask: Any, intake: Intake, assessment: Assessment, tag: Tag) -> Presentation: ...

    def approval_id(self, ask: Any, random_hex: str) -> str: ...


BY_KIND: dict[Kind, KindOfRequest] = {"exec": command, "plugin": tool_call}
