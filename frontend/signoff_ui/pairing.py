"""The form for a pairing code. An unpaired browser sees it, and so does a reviewer in a view for admins."""

from reactpy import html
from reactpy.types import VdomDict

from signoff_ui.frame import frame, message, offline_notice
from signoff_ui.icons import Icon


def pairing_page(pair_path: str, was_paired: bool) -> VdomDict:
    if was_paired:
        title = "This browser was signed out"
        why = "An admin revoked it, or its stored data was cleared. Pair it again, as a new device."
    else:
        title = "Pair this browser"
        why = "A link alone cannot answer a request. Pair once, and this browser is remembered."
    how = html.p(
        {"class": "hint how-to-pair"},
        ["To get a code, ask an admin, or run ", html.code("signoff pair"), " where the gateway runs. "],
        ["That makes a reviewer. For an admin, run ", html.code("signoff pair --admin"), "."],
    )
    content = message(Icon.KEY, title, html.p(why), _form(pair_path, admin_only=False), how)
    return frame("auth-required", None, content, dock=offline_notice())


def for_admins(pair_path: str) -> VdomDict:
    how = html.p(
        {"class": "how-to-pair"},
        "This browser is paired as a reviewer. For this view, type an admin’s code from ",
        html.code("signoff pair --admin"),
        ".",
    )
    cost = html.p(
        {"class": "hint"},
        "The browser then becomes a new device. Its grants end, and so does its place among a token’s reviewers.",
    )
    return message(Icon.KEY, "For admins", how, _form(pair_path, admin_only=True), cost)


def _form(pair_path: str, *, admin_only: bool) -> VdomDict:
    return html.form(
        {"class": "pairing", "method": "post", "action": pair_path, "data-pairs": True},
        html.label({"for": "code"}, "Pairing code"),
        html.input(
            {
                "id": "code",
                "name": "code",
                "required": True,
                "maxlength": 64,
                "placeholder": "XXXX-XXXX",
                "autocomplete": "one-time-code",
                "autocapitalize": "characters",
                "spellcheck": "false",
            }
        ),
        html.input({"type": "hidden", "name": "admin_only", "value": "true"}) if admin_only else None,
        html.p({"class": "problem", "role": "alert"}),
        html.button({"class": "button primary"}, "Pair"),
    )
