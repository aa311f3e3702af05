"""The static files, held in memory and named by their content, so that a browser fetches each once."""

import base64
import hashlib
from importlib.resources import files
from typing import NamedTuple

_ROOT = files("signoff_static")
_MEDIA_TYPES = {
    "css": "text/css",
    "js": "text/javascript",
    "png": "image/png",
    "svg": "image/svg+xml",
    "webmanifest": "application/manifest+json",
}

_STYLE = ("base", "card", "answer", "replies", "lists", "automation", "access", "rules", "screens")
"""The parts of the one stylesheet. It is served whole, to spare a slow link their round trips."""


class Asset(NamedTuple):
    body: bytes
    media_type: str
    version: str


def _load() -> dict[str, Asset]:
    bodies = {file.name: file.read_bytes() for file in (_ROOT / "public").iterdir() if not file.name.startswith(".")}
    bodies["signoff.css"] = b"\n".join((_ROOT / "style" / f"{part}.css").read_bytes() for part in _STYLE)
    return {
        name: Asset(body, _MEDIA_TYPES[name.rpartition(".")[2]], hashlib.sha256(body).hexdigest()[:10])
        for name, body in bodies.items()
    }


ASSETS = _load()
EARLY_SCRIPT = (_ROOT / "script" / "early.js").read_text("utf-8")
EARLY_SCRIPT_HASH = base64.b64encode(hashlib.sha256(EARLY_SCRIPT.encode()).digest()).decode()
