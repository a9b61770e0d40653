"""The practice server's end of the REST calls that answer challenges."""

import asyncio
from http import HTTPStatus

from aiohttp import web

from gobot.practice.faults import Faults
from gobot.practice.referee import BOT

ROUTE = r"/api/v1/me/challenges/{number:[0-9]{1,18}}{accept:(/accept)?}"


class DeclinedError(Exception):
    """The bot declined a challenge. The message is its reason."""

    def __init__(self, message: object, details: object = None) -> None:
        super().__init__(message)
        self.details = details


def error_page(status: int, faults: Faults) -> web.Response:
    """Return an HTML error page, as a proxy would send in the server's place."""
    headers = {"Retry-After": str(faults.retry_after)} if faults.retry_after else None
    page = f"<html><body><h1>{HTTPStatus(status).phrase}</h1></body></html>"
    return web.Response(status=status, text=page, content_type="text/html", headers=headers)


class ChallengeEndpoint:
    def __init__(self, key: str, faults: Faults) -> None:
        self.answers: dict[int, asyncio.Future[None]] = {}  # that open challenges are waiting for
        self.key = key
        self._faults = faults

    async def answer(self, request: web.Request) -> web.Response:
        faults = self._faults
        if faults.rest_statuses:
            return error_page(faults.rest_statuses.pop(0), faults)
        try:
            body = dict(
                await (request.json() if request.content_type == "application/json" else request.post())
            )
        except (TypeError, ValueError):
            raise web.HTTPBadRequest(text="The body is neither a form nor a JSON object") from None
        if body.get("apikey") != self.key or str(body.get("bot_id")) != str(BOT.id):
            raise web.HTTPForbidden(text="Invalid credentials")
        answer = self.answers.get(int(request.match_info["number"]))
        if answer is None or answer.done():
            raise web.HTTPNotFound(text="Challenge does not exist")
        if request.match_info["accept"]:
            answer.set_result(None)
        elif not body.get("delete"):
            raise web.HTTPBadRequest(text="Declining needs the field delete")
        elif faults.knows_no_codes and "rejection_details" in body:
            raise web.HTTPBadRequest(text="Unknown rejection code")
        else:
            answer.set_exception(DeclinedError(body.get("message"), body.get("rejection_details")))
        if faults.lose_rest_replies and request.transport:
            faults.lose_rest_replies -= 1
            request.transport.abort()
        return web.json_response({})
