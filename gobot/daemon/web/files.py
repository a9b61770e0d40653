"""The page's own files. They are read once, so no request waits for a disk or sees half an upgrade."""

import hashlib
from importlib import resources

from aiohttp import web

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Files:
    def __init__(self) -> None:
        found = sorted((resources.files(__package__) / "static").iterdir(), key=lambda file: file.name)
        self._bodies = {file.name: file.read_bytes() for file in found if _kind(file.name) in _TYPES}
        self.edition = hashlib.sha256(b"".join(self._bodies.values())).hexdigest()[:16]

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/", self._send), web.get("/static/{name}", self._send)]

    async def _send(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in self._bodies:
            raise web.HTTPNotFound
        headers = {"ETag": f'"{self.edition}"', "Cache-Control": "no-cache"}
        if any(tag.value == self.edition for tag in request.if_none_match or ()):
            return web.Response(status=304, headers=headers)
        return web.Response(
            body=self._bodies[name], content_type=_TYPES[_kind(name)], charset="utf-8", headers=headers
        )


def _kind(name: str) -> str:
    return name.rpartition(".")[2]
