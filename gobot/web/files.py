"""The page's own files. They are read once, so no request waits for a disk or sees half an upgrade."""

import hashlib
from pathlib import Path

from aiohttp import web

_STATIC = Path(__file__).with_name("static")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Files:
    def __init__(self) -> None:
        found = sorted(file for file in _STATIC.rglob("*") if _kind(file.name) in _TYPES)
        self._bodies = {file.relative_to(_STATIC).as_posix(): file.read_bytes() for file in found}
        # A page left open through an upgrade reloads itself when this changes.
        self.digest = hashlib.sha256(b"".join(self._bodies.values())).hexdigest()[:16]

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/", self._send), web.get("/static/{name:.+}", self._send)]

    async def _send(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in self._bodies:
            raise web.HTTPNotFound(text="There is no such file.")
        headers = {"ETag": f'"{self.digest}"', "Cache-Control": "no-cache"}
        if any(tag.value == self.digest for tag in request.if_none_match or ()):
            return web.Response(status=304, headers=headers)
        return web.Response(
            body=self._bodies[name], content_type=_TYPES[_kind(name)], charset="utf-8", headers=headers
        )


def _kind(name: str) -> str:
    return name.rpartition(".")[2]
