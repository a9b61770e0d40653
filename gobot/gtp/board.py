"""The board as a controller has set it up, and the game that this stands for."""

from itertools import pairwise

from gobot.go.game import Game
from gobot.go.points import PASS, Color, Move
from gobot.go.rules import Rules
from gobot.gtp.replay import replayed

ALTERNATING_MOVES = 6  # after a handicap; stones that come in any other order are setting up a position


class GtpBoard:
    """A controller's board. It builds its `Game` lazily, so it can be set up while the kernels compile."""

    def __init__(self, size: int, rules: Rules, komi: float | None = None, *, pads: bool = True) -> None:
        """`pads` is whether the controller may put white passes between the stones of a handicap."""
        self.size, self.rules, self.komi = size, rules, rules.komi if komi is None else komi
        self._pads = pads
        self._as_sent: Game | None = None
        self._game: Game | None = None
        self._first_chosen: int | None = None  # the index of the first move that we chose ourselves

    @property
    def as_sent(self) -> Game:
        """The game exactly as it was sent, with no moves taken as a handicap. Callers must not change it."""
        self._as_sent = self._as_sent or Game(self.size, self.rules, self.komi)
        return self._as_sent

    @property
    def game(self) -> Game:
        """The game, with a handicap sent as moves turned into set-up stones. Callers must not change it."""
        self._game = self._game or self._with_handicap(self.as_sent)
        return self._game

    def load(self, game: Game) -> None:
        self.size, self.rules, self.komi = game.size, game.rules, game.komi
        self._as_sent, self._game, self._first_chosen = game, None, None

    def set_rules_and_komi(self, rules: Rules, komi: float) -> None:
        self.rules, self.komi, self._game = rules, komi, None
        if self._as_sent:
            self._as_sent = replayed(self._as_sent, rules=rules, komi=komi)

    def play(self, move: Move, color: Color, *, chosen: bool = False) -> None:
        """Play a move leniently. `chosen` is whether we generated it ourselves."""
        index = len(self.as_sent.moves)
        self.as_sent.play(move, color, lenient=True)
        self._game = None
        if chosen and self._first_chosen is None:
            self._first_chosen = index

    def undo(self) -> None:
        self.as_sent.undo()
        self._game = None
        if self._first_chosen == len(self.as_sent.moves):
            self._first_chosen = None

    def _with_handicap(self, as_sent: Game) -> Game:
        """Return the game with Black's opening run of stones as a handicap, or unchanged if it is none."""
        if as_sent.handicap or as_sent.black or as_sent.white:
            return as_sent
        opening = as_sent.moves[: _handicap_length(as_sent.moves, padded=False)]
        padded = _handicap_length(as_sent.moves, padded=self._pads)
        # Where we chose one of these moves a game was under way, and White's passes were meant.
        if self._first_chosen is None or self._first_chosen >= padded:
            opening = as_sent.moves[:padded]
        stones = [move for color, move in opening if color is Color.BLACK]
        later = as_sent.moves[len(opening) :]
        colors = [Color.BLACK, *(color for color, _ in later[:ALTERNATING_MOVES])]
        if not 2 <= len(stones) < self.size**2 or any(one is other for one, other in pairwise(colors)):
            return as_sent
        game = Game(as_sent.size, as_sent.rules, as_sent.komi, handicap=len(stones), black=stones)
        for color, move in later:
            game.play(move, color, lenient=True)
        game.set_to_play(as_sent.to_play)
        return game


def _handicap_length(moves: list[tuple[Color, Move]], *, padded: bool) -> int:
    """Return the length in moves of Black's opening run of stones.

    If `padded`, a white pass may follow each stone.
    """
    length = 0
    for index, (color, move) in enumerate(moves):
        if color is Color.BLACK and move != PASS:
            length = index + 1
        elif not (padded and (color, move) == (Color.WHITE, PASS) and 0 < length == index):
            break
    return length
