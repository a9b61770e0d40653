"""A person's game on the practice server, as the page shows and plays it."""

from typing import Literal, TypeVar

from aiohttp import web
from pydantic import BaseModel, ConfigDict, ValidationError

from gobot.daemon.main import Daemon
from gobot.errors import InputError
from gobot.go.points import Color, from_gtp
from gobot.go.result import Ending
from gobot.play.levels import levels_on_offer
from gobot.practice.offers import SIZES
from gobot.practice.person.hints import Hints
from gobot.practice.person.player import HANDICAPS, RULES, HumanOpponent, HumanTerms
from gobot.practice.referee import BOT, PracticeReferee
from gobot.web import describe
from gobot.web.describe import Data
from gobot.web.status import PLAY_ROUTE


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Terms(_Body):
    level: str
    size: int
    color: Literal["B", "W"]
    handicap: int
    rules: str


class _Action(_Body):
    """It names the position that the person saw, in case another tab has played since."""

    game: str
    number: int
    move: str = ""


_Read = TypeVar("_Read", bound=_Body)


async def _read(request: web.Request, model: type[_Read]) -> _Read:
    try:
        return model.model_validate_json(await request.read())
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, fault['loc'])) or 'the body'}: {fault['msg']}") from None


class PlayRoutes:
    def __init__(self, daemon: Daemon, account: str, person: HumanOpponent) -> None:
        self._daemon, self._account, self._person = daemon, account, person
        self._hints = Hints(daemon.services.engine_service)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/seat", self._show, name=PLAY_ROUTE),
            web.post("/api/seat/start", self._start),
            web.post("/api/seat/{action:move|undo|hint|mark|resign|accept|resume}", self._act),
        ]

    async def _start(self, request: web.Request) -> web.Response:
        person, terms = self._person, await _read(request, _Terms)
        color = Color.BLACK if terms.color == "B" else Color.WHITE
        await person.start(HumanTerms(terms.level, terms.size, color, terms.handicap, terms.rules))
        return await self._show(request)

    async def _act(self, request: web.Request) -> web.Response:
        person, body, action = self._person, await _read(request, _Action), request.match_info["action"]
        referee = person.room.referee if person.room else None
        if not referee or body.game != str(referee.id):
            raise web.HTTPConflict(text="that game is not under way")
        if action != "resign" and body.number != len(referee.game.moves):
            raise web.HTTPConflict(text="the game has moved on")
        if action == "hint":
            await self._hints.find(person.position())
        elif action in ("move", "mark"):
            (person.play if action == "move" else person.toggle_dead)(from_gtp(body.move, referee.game.size))
        else:
            {"undo": person.undo, "resign": person.resign, "accept": person.accept, "resume": person.resume}[
                action
            ]()
        return await self._show(request)

    async def _show(self, _: web.Request) -> web.Response:
        person, levels = self._person, levels_on_offer()
        terms = person.terms or HumanTerms(self._daemon.services.settings.strength.level)
        choices = {"levels": levels, "sizes": SIZES, "handicaps": HANDICAPS, "rules": RULES}
        return web.json_response(
            {
                "choices": choices | {"terms": vars(terms) | {"color": terms.color.letter}},
                "game": self._game(person.room.referee, terms, person.room.accepted) if person.room else None,
            }
        )

    def _game(self, referee: PracticeReferee, terms: HumanTerms, agreed: bool) -> Data:
        """Describe the referee's game, which has a move before the bot's does, and outlasts it."""
        game, bot, result = referee.game, terms.color.opponent, referee.result
        view = self._daemon.registry.game(self._account, str(referee.id))
        counted = result.ending is Ending.SCORE if result else agreed
        hint = self._hints.known(game) if referee.phase == "play" else None
        return {
            **describe.history(game),
            "our_moves": describe.our_moves(view, game) if view else None,
            "account": self._account,
            "id": str(referee.id),
            "level": terms.level,
            "color": bot.letter,
            "players": {bot.letter: {"name": BOT.username}, terms.color.letter: {"name": "You"}},
            "phase": "counting" if referee.phase == "stone removal" else referee.phase,
            "to_play": game.to_play.letter if referee.phase == "play" else None,
            "to_place": game.handicap_left,
            "hint": None if hint is None else {"point": describe.place(hint, game.size)},
            "count": describe.count(game, self._person.dead) if counted else None,
            "result": str(result) if result else None,
        }
