"""The style sheet, the script and the icon."""

import hashlib
from functools import cache

from starlette.requests import Request
from starlette.responses import Response

from wind.util import paths
from wind.web import browser_security

# Each asset is its parts joined, so that it takes one request and no build step.
_ASSETS = {
    "wind.css": ("text/css", ("base.css", "parts.css", "transcript.css", "charts.css")),
    "wind.js": ("text/javascript", ("wind.js",)),
    "icon.svg": ("image/svg+xml", ("icon.svg",)),
}


def path(name: str) -> str:
    """Return an asset's URL path, versioned by its content so that a browser may cache it."""
    return f"/static/{name}?v={_load(name)[1]}"


async def serve(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _ASSETS:
        return Response(status_code=404, headers=browser_security.HEADERS)
    content, version = _load(name)
    current = request.query_params.get("v") == version  # Replicas differ during an upgrade.
    kept = {"Cache-Control": "max-age=31536000, immutable"} if current else {}
    return Response(content, headers=browser_security.HEADERS | kept, media_type=_ASSETS[name][0])


@cache
def _load(name: str) -> tuple[bytes, str]:
    parts = (paths.template(f"web/static/{part}") for part in _ASSETS[name][1])
    content = b"\n".join(part.read_bytes() for part in parts)
    return content, hashlib.sha256(content).hexdigest()[:10]
