"""Games to put in a store."""

from dataclasses import fields
from datetime import UTC, datetime, timedelta

from gobot.go.clock import ByoYomi
from gobot.go.game import Game
from gobot.go.points import Color, from_gtp
from gobot.go.result import Ending, Result
from gobot.go.rules import CHINESE
from gobot.play.player import Decision
from gobot.records.rows import StoredGame, timestamp
from gobot.review.result import MoveReview, Review
from gobot.servers.events import ChatLine, FinishedGame, GameSnapshot, Person

BOT, RIVAL = Person("1", "bot"), Person("2", "rival")
RESIGNED = Result(Ending.RESIGNATION, Color.WHITE)
# Black walls off the two left columns of a 5x5 board, and White the two right ones.
WALLS = "B1 D1 B2 D2 B3 D3 B4 D4 B5 D5"
REVIEW = Review(
    5, "default", (MoveReview(1, "black", "B1", 4.5, "C3", ("C3", "C2"), -2.0, 0.3),), ("k" * 25,) * 2
)


def game_of(moves, size=5, rules=CHINESE):
    game = Game(size, rules, 0.5)
    for vertex in moves.split():
        game.play(from_gtp(vertex, size))
    return game


def begin(store, game_id="7", opponent=RIVAL, site="site", account="club", level="max", **options):
    return store.begin(site, account, game_id, opponent, level=level, network=None, **options)


def note(recorder, moves, start=0, move_stats=None):
    """Record Black's moves from index `start` on. `move_stats` has the decisions' fields, by move number."""
    vertices = moves.split()
    for index in range(start, len(vertices), 2):
        fields = {"win_rate": 0.5, "score": 1.0, "visits": 100, "budget": 2.0} | (move_stats or {}).get(
            index + 1, {}
        )
        decision = Decision(from_gtp(vertices[index], 5), **fields)
        recorder.record_move(
            game_of(" ".join(vertices[:index])), decision, seconds=1.5, time_left=30.0 - index, lag=0.1
        )


def record_of(moves=WALLS, result=RESIGNED, opponent=RIVAL, rules=CHINESE, **details):
    return FinishedGame(game_of(moves, rules=rules), Color.BLACK, BOT, opponent, result, **details)


def snapshot_of(*messages, ratings=(1612.5, 2105.0)):
    """Return a snapshot of a ranked game of a 5k against a 1d, who has sent these chat messages."""
    people = Person("1", "bot", 25, ratings[0]), Person("2", "rival", 30, ratings[1])
    chat = [ChatLine("rival", text, number) for number, text in enumerate(messages)]
    return GameSnapshot(
        game_of(""), Color.BLACK, *people, ranked=True, chat=chat, time_control=ByoYomi(600, 30, 5)
    )


def stored_game(number, result="win", **values):
    """Return a row for an even 19x19 game of `15k` against a 15k. It ended `number` minutes into 2026."""
    began, ended = (
        timestamp(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=at)) for at in (number - 1, number)
    )
    row = dict.fromkeys(field.name for field in fields(StoredGame))
    row |= {"id": number, "site": "site", "account": "club", "opponent_id": str(number), "practice": False}
    row |= {"color": "black", "size": 19, "rules": "chinese", "komi": 7.0, "handicap": 0, "moves": 200}
    row |= {"began": began, "ended": ended, "result": result, "reason": "resignation", "degraded": 0}
    return StoredGame(**row | {"level": "15k", "opponent_rank": "15k"} | values)
