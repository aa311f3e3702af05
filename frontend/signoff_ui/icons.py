"""Line icons on a 24-unit grid. Each stands beside words, so screen readers skip it."""

from enum import Enum

from reactpy import Vdom
from reactpy.types import VdomDict

_svg, _path = Vdom("svg"), Vdom("path")

_RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z"


class Icon(Enum):
    """Each value is an SVG path."""

    CHECK = "M5 12.5l4.5 4.5L19 7.5"
    CROSS = "M6.5 6.5l11 11m0-11l-11 11"
    CLOCK = f"{_RING}M12 7.5V12l3 2"
    FOLDER = "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z"
    WARNING = "M12 4l9.5 16h-19zM12 10.5v4m0 2.8v.1"
    INFO = f"{_RING}M12 11v5.5m0-8.8v.1"
    STOP = f"{_RING}M5.7 5.7l12.6 12.6"
    KEY = "M8 11.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM11.3 12.7L20 4m-3.5 3.5l3 3"
    SEARCH = "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.3 15.3L20 20"
    PREVIOUS = "M14.5 6l-6 6 6 6"
    INBOX = "M3.5 13.5L6 5h12l2.5 8.5V19h-17zM3.5 13.5h5l1 2.5h5l1-2.5h5"
    TREE = "M4 4h6v4H4zM7 8v10h7M7 12h7m0-2h6v4h-6zm0 6h6v4h-6z"
    DOWNLOAD = "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14"
    KEYBOARD = "M3 6.5h18v11H3zM7 10.5v.1m3.3-.1v.1m3.4-.1v.1m3.3-.1v.1M8 14.2h8"
    SLIDERS = "M4 8h9m4 0h3M4 16h3m4 0h9M15 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM9 14a2 2 0 1 0 0 4 2 2 0 0 0 0-4z"
    BELL = "M6 16.5V11a6 6 0 0 1 12 0v5.5l1.5 1.5h-15zM10.3 20.8h3.4"
    SEND = "M20.5 3.5l-17 7 7 3 3 7zm0 0l-10 10"
    REPEAT = "M4 12V9.5a3 3 0 0 1 3-3h12.5M16.5 3.5l3 3-3 3M20 12v2.5a3 3 0 0 1-3 3H4.5M7.5 20.5l-3-3 3-3"
    LIST = "M3.5 7l1.7 1.7L8.5 5.3M12 7h8.5M4 14.5l4 4m0-4l-4 4m8-2h8.5"
    PENCIL = "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5"
    NEXT = "M9.5 6l6 6-6 6"
    OFFLINE = "M2.5 9.5a14 14 0 0 1 19 0M6 13.3a9 9 0 0 1 12 0M12 18.5v.1M4 3.5l16 17"


def icon(symbol: Icon) -> VdomDict:
    return _svg({"class": "icon", "viewBox": "0 0 24 24", "aria-hidden": "true"}, _path({"d": symbol.value}))
