"""A finished game with komi moved until the player to move leads by half a point, and played to its end."""

from collections.abc import Collection

from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, Move
from gobot.go.regions import around
from gobot.go.rules import JAPANESE, Rules
from gobot.go.scoring import area_owners, score
from gobot.play.player import Player
from gobot.tactics.reader import is_snapback
from gobot.tactics.shape import is_caught_after

MAX_MOVES = 200  # A player who has not finished by then has not kept the win.


class KnownEnding:
    """The last moves of a game whose dead stones are known. It counts, and can play either side."""

    def __init__(self, game: Game, dead: Collection[Move], rules: Rules, komi: float) -> None:
        # A record's own passes are left out, so that the opponent still has its turn.
        moves = list(game.moves)
        while moves and moves[-1][1] == PASS:
            moves.pop()
        self.game = Game(game.size, rules, komi, black=game.black, white=game.white, first=game.first)
        for color, move in moves:
            self.game.play(move, color, lenient=True)
        self._owners = area_owners(game, dead)

    def dead(self) -> set[Move]:
        return {p for p, color in self.game.stones().items() if self._owners.get(p) is color.opponent}

    def margin(self) -> float:
        return score(self.game, self.dead()).margin

    def play(self, move: Move) -> None:
        """Play a move. If it captures living stones, their points become the mover's."""
        living, color = self.game.stones().keys() - self.dead(), self.game.to_play
        self.game.play(move)
        if taken := living - self.game.stones().keys():
            self._owners |= dict.fromkeys({move, *taken}, color)
        elif move != PASS:
            self._owners.setdefault(move, color)

    def routine_move(self) -> Move:
        """Return a move that saves or takes a living chain in atari, or else fills a dame, or else a pass."""
        game, board, color = self.game, self.game.position.board, self.game.to_play
        legal, stones, dead = set(game.legal_points()), game.stones(), self.dead()
        in_atari = [chain for chain in game.chains() if game.liberties(min(chain)) == 1 and not chain & dead]
        for chain in sorted(in_atari, key=len, reverse=True):
            liberty = next(p for p in around(chain) if not board.color[p])
            if stones[min(chain)] is color:
                works = liberty in legal and not is_caught_after(board, liberty)
            else:
                works = liberty in legal and not is_snapback(board, min(chain))
            if works:
                return liberty
        return next((p for p in sorted(legal - self._owners.keys()) if not is_caught_after(board, p)), PASS)

    async def finish(self, player: Player | None = None) -> float | None:
        """Return the lead of the side to move, played by `player`, or None if it resigns or never ends."""
        side = self.game.to_play
        for _ in range(MAX_MOVES):
            if self.game.passes >= 2:
                return side.sign * self.margin()
            if player and self.game.to_play is side:
                move = (await player.choose(self.game, NoClock())).move
            else:
                move = self.routine_move()
            if move == RESIGN:
                break
            self.play(move)
        return None


async def is_finished(game: Game, dead: Collection[Move]) -> bool:
    """Return whether routine play leaves the count by territory as it is, so that no fight is left."""
    ending = KnownEnding(game, dead, JAPANESE, 0.0)
    margin = ending.margin()
    return await ending.finish() is not None and ending.margin() == margin


async def half_point_ahead(game: Game, dead: Collection[Move], rules: Rules) -> KnownEnding:
    """Return the ending of a finished game, with the komi at which routine play wins it by half a point."""
    trial = KnownEnding(game, dead, rules, 0.0)
    side = trial.game.to_play
    await trial.finish()
    return KnownEnding(game, dead, rules, trial.margin() - side.sign * 0.5)


async def with_dame_filled(game: Game, dead: Collection[Move]) -> tuple[Game, set[Move]]:
    """Return the game as area rules would end it, where a dame is worth a point, and its dead stones."""
    ending = KnownEnding(game, dead, JAPANESE, 0.0)
    await ending.finish()
    return ending.game, ending.dead()
