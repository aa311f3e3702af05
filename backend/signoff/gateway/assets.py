"""The static files, held in memory and named by their content, so that a browser fetches each once."""

import hashlib
import mimetypes
from importlib.resources import files
from typing import NamedTuple


class Asset(NamedTuple):
    body: bytes
    media_type: str
    version: str


def load_assets() -> dict[str, Asset]:
    assets = {}
    for file in (files("signoff_static") / "public").iterdir():
        body = file.read_bytes()
        media_type = mimetypes.MimeTypes().guess_type(file.name)[0] or "application/octet-stream"
        assets[file.name] = Asset(body, media_type, hashlib.sha256(body).hexdigest()[:10])
    return assets
