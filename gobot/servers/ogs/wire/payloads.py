"""The data of the server's events, as far as we use it.

Unknown fields are ignored and null is absence. A field that a game can be played without is `Lenient`:
if it cannot be read it takes its default, so that a change in the server's format costs no game.
"""

import logging
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from gobot.servers.ogs.wire.frames import MalformedFrameError

log = logging.getLogger(__name__)

MAX_MOVES = 10_000  # in gamedata; replaying them holds up every other game


def _or_default(value: Any, read: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    try:
        return read(value)
    except ValidationError:
        if info.context is None:
            log.warning("unreadable field ignored", extra={"field": info.field_name})
        else:  # The caller wants a list of such fields.
            info.context.append(info.field_name)
        raise PydanticUseDefault from None


def _coordinates(packed: Any) -> Any:
    return packed[:2] if isinstance(packed, list) else packed


T = TypeVar("T")
Lenient: TypeAlias = Annotated[T, WrapValidator(_or_default)]
Phase: TypeAlias = Literal["play", "stone removal", "finished"]
PackedMove: TypeAlias = Annotated[tuple[int, int], BeforeValidator(_coordinates)]
_Count: TypeAlias = Annotated[int, Field(gt=-(10**6), lt=10**6)]  # a float must be able to hold it


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: data[key] for key in data if data[key] is not None} if isinstance(data, dict) else data


P = TypeVar("P", bound=Payload)


def parse(kind: type[P], data: Any) -> P:
    """Return `data` validated as `kind`, or raise MalformedFrameError naming the first bad field."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join([kind.__name__, *map(str, first["loc"])])
        raise MalformedFrameError(f"{where}: {first['msg']}") from None


class Pong(Payload):
    client: float
    server: float


class User(Payload):
    id: int
    username: Lenient[str] = ""
    ranking: Lenient[float | None] = None  # in a challenge
    rank: Lenient[float | None] = None  # the same, in a game
    professional: Lenient[bool] = Field(False, validation_alias=AliasChoices("professional", "pro"))
    rating: Lenient[float | None] = Field(None, validation_alias=AliasPath("ratings", "overall", "rating"))


class TimeControl(Payload):
    system: Literal["fischer", "byoyomi", "canadian", "simple", "absolute", "none"] = Field(
        validation_alias=AliasChoices("system", "time_control")  # the second is its older name
    )
    speed: Lenient[str] = ""
    initial_time: float = 0
    time_increment: float = 0
    max_time: float = 0
    main_time: float = 0
    period_time: float = 0
    periods: _Count = 0
    stones_per_period: _Count = 1
    per_move: float = 0
    total_time: float = 0


class PlayerTime(Payload):
    thinking_time: float
    skip_bonus: Lenient[bool] = False
    periods: _Count = 0
    moves_left: _Count | None = None
    block_time: float | None = None


# Simple time has a bare number here, whose meaning varies.
_Time: TypeAlias = PlayerTime | float | None


class Pause(Payload):
    paused_since: float | None = None
    pause_control: dict[str, Any] = Field(default_factory=dict)  # the reasons; empty while the clocks run


class ClockData(Payload):
    current_player: int
    last_move: float
    expiration: Lenient[float | None] = None
    black_time: _Time = None
    white_time: _Time = None
    start_mode: bool = False
    pause: Lenient[Pause | None] = None  # only when it changes


class Notification(Payload):
    id: str
    type: str
    game_id: Lenient[int | None] = None
    challenge_id: Lenient[int | None] = None
    outcome: Lenient[str] = ""
    black_lost: Lenient[bool] = False
    white_lost: Lenient[bool] = False
    annulled: Lenient[bool] = False


class GameRecord(Payload):
    """What the REST interface says of a game."""

    ended: Any = None  # a date, once the site has taken note of the result
    annulled: bool


class ChallengeData(Payload):
    challenge_id: int
    game_id: int
    user: User
    width: int
    height: int
    time_control: TimeControl
    rules: str = "chinese"
    handicap: int = 0  # -1 is automatic
    komi: float | None = None
    rengo: bool = False
    ranked: bool = False


class Players(Payload):
    black: User
    white: User


class ActiveGame(Players):
    id: int
    phase: Phase
    move_number: Lenient[int] = 0
    player_to_move: Lenient[int | None] = None
    time_per_move: Lenient[float | None] = None  # in seconds, on average
    clock_expiration: Lenient[float | None] = None


class InitialState(Payload):
    black: str = ""
    white: str = ""


class Outcome(Payload):
    winner: Lenient[str | None] = None  # a player's id, or a colour
    outcome: Lenient[str] = ""


class Point(Payload):
    x: int
    y: int


class GameData(Outcome):
    phase: Phase
    width: int
    height: int
    players: Players
    moves: Annotated[list[PackedMove], Field(max_length=MAX_MOVES)]
    ranked: Lenient[bool | None] = None
    rengo: Lenient[bool] = False
    komi: float | None = None
    handicap: int = 0
    initial_state: InitialState = InitialState()
    initial_player: Literal["black", "white"] = "black"
    free_handicap_placement: bool | None = None
    rules: Lenient[str] = "chinese"
    allow_self_capture: Lenient[bool | None] = None
    allow_superko: Lenient[bool | None] = None
    superko_algorithm: Lenient[str | None] = None
    score_stones: Lenient[bool | None] = None
    score_handicap: Lenient[bool | None] = None
    aga_handicap_scoring: Lenient[bool | None] = None
    time_control: Lenient[TimeControl | None] = None
    clock: Lenient[ClockData | None] = None
    pause_control: Lenient[dict[str, Any]] = Field(default_factory=dict)
    paused_since: Lenient[float | None] = None
    removed: Lenient[str | list[Point]] = ""


class MoveData(Payload):
    move_number: int
    move: PackedMove


class ChatLinePayload(Payload):
    chat_id: Lenient[str] = ""
    username: Lenient[str] = ""
    body: Any = None  # text, or an object such as an analysis
    move_number: Lenient[int] = 0


class Chat(Payload):
    channel: Lenient[str] = ""
    line: ChatLinePayload


class PhaseData(Payload):
    phase: Phase


class RemovedStones(Payload):
    all_removed: str | None = None


class UndoRequest(Payload):
    move_number: int
    requested_by: Lenient[int | None] = None


class Absence(Payload):
    player_id: int
    expiration: Lenient[float] = 0


class StallingEstimate(Payload):
    predicted_winner: str = ""
