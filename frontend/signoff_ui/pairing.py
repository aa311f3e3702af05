"""What a browser sees until it is paired."""

from reactpy import component, html
from reactpy.types import VdomDict

from signoff_ui.context import Context
from signoff_ui.frame import frame, message, offline_notice


@component
def pairing_page(context: Context) -> VdomDict:
    form = html.form(
        {"class": "pairing", "method": "post", "action": context.path("/pair"), "data-pairs": True},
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
        html.p({"class": "problem", "role": "alert"}),
        html.button({"class": "button primary"}, "Pair"),
    )
    why = html.p("A link alone cannot answer a request. Pair once, and this browser is remembered.")
    how = html.p({"class": "hint"}, "To get a code, run ", html.code("signoff pair"), " where the gateway runs.")
    return frame("auth-required", None, message("key", "Pair this browser", why, form, how), dock=offline_notice())
