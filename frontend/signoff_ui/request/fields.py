"""Fields that are drawn in the card, and belong to the answer form below it. The script reads and saves them."""

from reactpy import html
from reactpy.types import VdomDict

from signoff.protocol.approvals import Approval


def form_id(approval: Approval) -> str:
    return f"answer-{approval.id}"


def field(approval: Approval, name: str) -> dict[str, object]:
    """The attributes that tie a field to the answer form of this request, and to no other."""
    return {"form": form_id(approval), "name": name, "autocomplete": "off"}


def unsent_caption(what: str) -> VdomDict:
    """If a request ends elsewhere, typed text stays on screen under these words."""
    return html.p({"class": "unsent", "key": "unsent"}, f"Your {what} was not sent:")
