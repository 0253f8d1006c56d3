"""What lets a phone install the hub's pages: the manifest and the service worker."""

import hashlib
import json
from importlib.resources import files

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, RedirectResponse

from lapel_edge.web.recorder import OFFLINE_PAGE

_PAGES = files("lapel_web.pages")
_SHARE = "/record/share"
_MANIFEST = {
    "id": "/",
    "name": "Lapel",
    "description": "Record a conversation, add files, and ask your memory",
    "start_url": "/record",
    "scope": "/",
    "display": "standalone",
    "background_color": "#f7f5f0",
    "theme_color": "#f7f5f0",
    "icons": [
        {"src": f"/static/lapel-{size}.png", "sizes": f"{size}x{size}", "purpose": "any maskable"}
        for size in (192, 512)
    ],
    "shortcuts": [{"name": "Ask", "url": "/search"}, {"name": "Today", "url": "/"}],
    "share_target": {
        "action": _SHARE,
        "method": "POST",
        "enctype": "multipart/form-data",
        # Any file: `ingest` tells by the content what it reads, and says so if it does not.
        "params": {"text": "text", "url": "url", "files": [{"name": "files", "accept": ["*/*"]}]},
    },
}

router = APIRouter()


@router.get("/manifest.webmanifest")
def manifest() -> Response:
    return JSONResponse(_MANIFEST, media_type="application/manifest+json")


@router.get("/service-worker.js")
def service_worker() -> Response:
    """It names all that it may cache, and changes when any of that does, so browsers renew it."""
    static = sorted((_PAGES / "static").iterdir(), key=lambda each: each.name)
    sources = [*static, *(_PAGES / "templates" / f"{name}.html" for name in ("base", "record"))]
    shell = {
        "version": hashlib.sha256(b"".join(each.read_bytes() for each in sources)).hexdigest(),
        "page": OFFLINE_PAGE,
        "files": [f"/static/{each.name}" for each in static],
    }
    script = f'import {{ serve }} from "/static/offline.js";\nserve({json.dumps(shell)});\n'
    return Response(script, media_type="text/javascript")


@router.post(_SHARE)
def share_without_worker() -> Response:
    """The service worker answers this. Here the form is left unread: it would go to a disk."""
    return RedirectResponse("/record?unshared", 303)
