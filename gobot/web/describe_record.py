"""Past games and their reviews as the page's scripts read them, in the terms of `describe`."""

from dataclasses import asdict
from datetime import datetime

from sgfmill.sgf import Sgf_game

from gobot.go.game import Game
from gobot.go.points import RESIGN, Color, from_gtp, to_gtp
from gobot.go.result import Result
from gobot.go.sgf import read_game
from gobot.records.clocks import in_words
from gobot.records.findings import biggest_drops, cause_in_words, findings
from gobot.records.reading import Archive
from gobot.records.rows import StoredGame
from gobot.review.result import Review
from gobot.web import describe
from gobot.web.describe import Data

_NO_ANALYSIS: Data = {
    "our_moves": None,
    "resignation": None,
    "findings": ["The bot did not see this game end, so it may still be going on."],
    "drops": [],
}


def epoch_seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def _our_color(game: StoredGame) -> Color:
    return Color.BLACK if game.color == "black" else Color.WHITE


def row(game: StoredGame) -> Data:
    return asdict(game) | {"ended": epoch_seconds(game.ended or game.began)}


def record(archive: Archive, game: StoredGame, sgf: bytes, *, with_analysis: bool) -> Data:
    """Return all that `gobot games show` knows of a game that has ended. It reads the archive, and blocks."""
    color, sgf_record = _our_color(game), read_game(sgf)
    versions = archive.player_versions(game.id)
    our_name = Sgf_game.from_bytes(sgf).get_player_name(color.letter.lower()) or game.account
    return describe.history(sgf_record) | {
        "record": game.id,
        "account": game.account,
        "id": game.game_id,
        "color": color.letter,
        "players": {
            color.letter: {"name": our_name, "rank": game.our_rank, "rating": game.our_rating},
            color.opponent.letter: {
                "name": game.opponent,
                "rank": game.opponent_rank,
                "rating": game.opponent_rating,
            },
        },
        "speed": game.speed,
        "ranked": game.ranked,
        "annulled": game.annulled,
        "practice": game.practice,
        "rank_offset": game.rank_offset,
        "clock": game.clock and in_words(game.clock),
        "chat": describe.chat(archive.chat(game.id)),
        "result": game.score or "?",
        "ended": epoch_seconds(game.ended or game.began),
        **{
            name: ", then ".join(dict.fromkeys(getattr(one, name) for one in versions)) or getattr(game, name)
            for name in ("level", "network", "version")
        },
        **(_analysis(archive, game, sgf_record.size) if with_analysis else _NO_ANALYSIS),
        "counts": _counts(game, sgf_record.replay()),
    }


def _analysis(archive: Archive, game: StoredGame, size: int) -> Data:
    moves = archive.moves(game.id)
    drops = biggest_drops(moves, archive.line(game.id))
    resignation = next((move for move in moves if move.move == to_gtp(RESIGN, size)), None)
    return {
        "our_moves": [
            asdict(move) | {"degraded": move.degraded and cause_in_words(move.degraded)} for move in moves
        ],
        "resignation": resignation and asdict(resignation),
        "findings": findings(game, moves, drops),
        "drops": list(map(asdict, drops)),
    }


def _counts(game: StoredGame, position: Game) -> list[Data]:
    """Return the server's count and ours, where there was one, with details if its dead stones are known."""
    # Where the rules remove no dead stones, there are none for the server to name.
    server_dead = game.server_dead if position.rules.removes_dead else ""
    return [
        {
            "title": title,
            "result": str(Result.by_count(_our_color(game).sign * lead)),
            "details": None
            if dead is None
            else describe.count(position, [from_gtp(vertex, position.size) for vertex in dead.split()]),
        }
        for title, lead, dead in (
            ("The server's count", game.server_count, server_dead),
            ("The bot's count", game.our_count, game.dead),
        )
        if lead is not None
    ]


def costliest(analysis: Review) -> Data:
    """Return the numbers of each side's costliest moves, as `gobot review` chooses them."""
    return {color.letter: [move.number for move in analysis.costliest(color.name.lower())] for color in Color}


def review(analysis: Review, game: StoredGame) -> list[Data]:
    """Return the review of each move, with the figures from the bot's side."""
    size, color = analysis.size, _our_color(game)

    def place(vertex: str) -> int | None:
        return describe.place(from_gtp(vertex, size), size)

    return [
        {
            "number": move.number,
            "color": move.color[0].upper(),
            "point": place(move.move),
            "points_lost": move.points_lost,
            "mistake": move.is_mistake,
            "best": place(move.best),
            "line": list(map(place, move.line)),
            "win_rate": move.win_rate if color is Color.BLACK else 1 - move.win_rate,
            "score": color.sign * move.score,
        }
        for move in analysis.moves
    ]
