"""Who plays in a match, and on what terms: all that must stay the same for its games to be added up."""

import random
import shlex
import shutil
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

from gobot.errors import InputError
from gobot.go.clock import Absolute, Clock, Fischer, NoClock
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import Color, xy
from gobot.go.rule_names import rules_named
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK, digest_of
from gobot.play.levels import needs_engine
from gobot.settings import places
from gobot.settings.model import EngineSettings, Settings, StrengthSettings, TimeSettings
from gobot.settings.ranks import STRONGEST_LEVELS, bundled_ranks, levels_in_words

Side: TypeAlias = Literal["a", "b"]
SIDES: tuple[Side, Side] = ("a", "b")
HANDICAP_KOMI = 0.5


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class BuiltIn(Stored):
    """One of gobot's levels."""

    strength: StrengthSettings
    time: TimeSettings
    engine: EngineSettings | None  # None for a level that needs no engine
    models: str | None  # a digest of the weights, which training may replace under the same name
    work: float | None = None  # a rank's, which calibration may change under the same name

    def without_bundled_network(self) -> "BuiltIn":
        """Return the player less the digest of the bundled network, which an upgrade may replace."""
        if self.engine and self.engine.network == "default" and self.models:
            return self.model_copy(update={"models": self.models.partition("-")[2]})
        return self


class Scripted(Stored):
    trick: str


class Outside(Stored):
    """A program that speaks GTP."""

    command: tuple[str, ...]


Entrant: TypeAlias = BuiltIn | Scripted | Outside


class Conditions(Stored):
    size: int
    rules: str
    komi: float
    max_moves: int
    opening_moves: int
    seed: int
    main_time: float | None = None  # each side's, in seconds
    increment: float = 0.0
    handicap: int = 0  # stones that A gives

    def clock(self) -> Clock:
        if self.main_time is None:
            return NoClock()
        return Fischer(self.main_time, self.increment) if self.increment else Absolute(self.main_time)


class MatchTerms(Conditions):
    a: Entrant
    b: Entrant

    def entrant(self, side: Side) -> Entrant:
        return self.a if side == "a" else self.b

    def without_bundled_network(self) -> "MatchTerms":
        players = {side: each for side in SIDES if isinstance(each := self.entrant(side), BuiltIn)}
        return self.model_copy(
            update={side: each.without_bundled_network() for side, each in players.items()}
        )

    def sides_by_color(self, number: int) -> dict[Color, Side]:
        """Return which side plays each colour.

        Games are numbered from 1, and A is Black in the odd ones, unless it gives a handicap.
        """
        if number % 2 and not self.handicap:
            return {Color.BLACK: "a", Color.WHITE: "b"}
        return {Color.BLACK: "b", Color.WHITE: "a"}

    def opening(self, number: int) -> Game:
        """Return a game's starting position.

        Where colours swap, two games share their random opening moves, so that luck cancels out.
        """
        stones = fixed_handicap(self.size, self.handicap) if self.handicap else ()
        game = Game(self.size, rules_named(self.rules), self.komi, handicap=self.handicap, black=stones)
        rng = random.Random(f"{self.seed} opening {number if self.handicap else (number - 1) // 2}")
        margin = 2 if self.size >= 9 else 1  # a stone nearer the edge would be a wasted move
        inner = range(margin, self.size - margin)
        for _ in range(self.opening_moves):
            if points := [point for point in game.legal_points() if all(c in inner for c in xy(point))]:
                game.play(rng.choice(points))
        return game


def conditions_for(
    size: int,
    rules: str = "chinese",
    komi: float | None = None,
    max_moves: int | None = None,
    opening_moves: int = 0,
    seed: int = 0,
    main_time: float | None = None,
    increment: float = 0.0,
    handicap: int = 0,
) -> Conditions:
    """Return a match's conditions, with defaults filled in. Raise InputError if they are not valid."""
    if increment and main_time is None:
        raise InputError("--increment needs --main-time")
    if handicap:
        fixed_handicap(size, handicap)  # This raises InputError for a handicap that the board cannot take.
        komi = HANDICAP_KOMI if komi is None else komi
    game = Game(size, rules_named(rules), komi)
    if game.rules != rules_named(game.rules.name):  # the results hold only the name
        raise InputError(
            f"a match needs one of the named rule sets; {rules!r} is nearest to {game.rules.name}"
        )
    return Conditions(
        size=size,
        rules=game.rules.name,
        komi=game.komi,
        max_moves=max_moves or 3 * size * size,
        opening_moves=opening_moves,
        seed=seed,
        main_time=main_time,
        increment=increment,
        handicap=handicap,
    )


def built_in(settings: Settings) -> BuiltIn:
    if not needs_engine(settings.strength):
        return BuiltIn(strength=settings.strength, time=settings.time, engine=None, models=None)
    level = settings.strength.level
    rank = None if level in STRONGEST_LEVELS else bundled_ranks()[level]
    # A match's result must not depend on what is installed, so `auto` is the bundled network here.
    network = places.network_file(settings.state_dir, settings.strength.network or settings.engine.network)
    name = {BUNDLED_NETWORK: "default", None: "none"}.get(network, str(network))
    files = [network, settings.engine.patterns_file, RANKS_NETWORK if rank else None]
    return BuiltIn(
        strength=settings.strength.model_copy(update={"network": None}),
        time=settings.time,
        engine=settings.engine.model_copy(update={"network": name}),
        models="-".join(map(digest_of, dict.fromkeys(filter(None, files)))),
        work=rank.work if rank else None,
    )


def outside(command_line: str) -> Outside:
    """Return the entrant for a command line. Raise InputError if it is malformed or names no program."""
    try:
        command = shlex.split(command_line)
    except ValueError as error:
        raise InputError(f"cannot read the command {command_line!r}: {str(error).lower()}") from None
    if not command or not shutil.which(command[0]):
        program = command[0] if command else ""
        raise InputError(
            f"{program!r} is neither a level ({levels_in_words()}) nor a program that can be run"
        )
    return Outside(command=tuple(command))
