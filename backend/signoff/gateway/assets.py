"""The static files, held in memory and named by their content, so that a browser fetches each once."""

import hashlib
from importlib.resources import files
from typing import NamedTuple

_MEDIA_TYPES = {
    "css": "text/css",
    "js": "text/javascript",
    "png": "image/png",
    "svg": "image/svg+xml",
    "webmanifest": "application/manifest+json",
}


class Asset(NamedTuple):
    body: bytes
    media_type: str
    version: str


def load_assets() -> dict[str, Asset]:
    assets = {}
    for file in (files("signoff_static") / "public").iterdir():
        if file.name.startswith("."):
            continue
        body = file.read_bytes()
        media_type = _MEDIA_TYPES[file.name.rpartition(".")[2]]
        assets[file.name] = Asset(body, media_type, hashlib.sha256(body).hexdigest()[:10])
    return assets
