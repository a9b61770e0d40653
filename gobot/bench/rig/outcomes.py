"""What became of a game on the rig, by the referee's record and not by the bot's."""

from enum import StrEnum

from gobot.go.game import Game
from gobot.go.points import PASS, Color, index_of
from gobot.go.result import Ending, Forfeit
from gobot.jit import Array
from gobot.practice.referee import PracticeReferee
from gobot.rollout.playout import mean_ownership, new_playout
from gobot.rollout.tables import bundled_tables

PLAYOUTS = 400
CLEAR_LEAD = 3  # points
SURELY_DEAD = 0.5  # ownership: three playouts in four


class TrialOutcome(StrEnum):
    WON = "won"
    DRAWN = "drawn"
    OUTPLAYED = "lost_in_play"
    TIME = "lost_on_time"
    ILLEGAL_MOVE = "lost_to_illegal_move"
    WRONG_PASS = "lost_to_wrong_pass"
    HANGING = "left_hanging"


FAILURES = (TrialOutcome.TIME, TrialOutcome.ILLEGAL_MOVE, TrialOutcome.WRONG_PASS, TrialOutcome.HANGING)


def trial_outcome(referee: PracticeReferee) -> TrialOutcome:
    bot, result = referee.offer.bot_color, referee.result
    if result is None:
        return TrialOutcome.HANGING
    if result.winner is bot:
        return TrialOutcome.WON
    if result.ending in (Ending.TIME, Ending.CANCELLED):  # The latter is a first move that never came.
        return TrialOutcome.TIME
    if result.forfeit is Forfeit.ILLEGAL_MOVE:
        return TrialOutcome.ILLEGAL_MOVE
    if result.ending is Ending.SCORE and _lead_had_it_played_on(referee.game, bot) > CLEAR_LEAD:
        return TrialOutcome.WRONG_PASS
    return TrialOutcome.OUTPLAYED if result.winner else TrialOutcome.DRAWN


def left_dead_stones(referee: PracticeReferee) -> bool:
    """Return whether the bot passed with dead stones left, where they count as alive. CGOS bans for that."""
    game, bot = referee.game, referee.offer.bot_color
    if game.rules.removes_dead or not (referee.result and referee.result.ending is Ending.SCORE):
        return False
    ours = bot.sign * _ownership(game, bot)
    theirs = [point for point, color in game.stones().items() if color is not bot]
    return any(ours[index_of(point, game.size)] > SURELY_DEAD for point in theirs)


def _ownership(final: Game, bot: Color) -> Array:
    game = final.copy()
    game.set_to_play(bot.opponent)  # Changing the side to move clears the passes.
    game.set_to_play(bot)
    return mean_ownership(new_playout(len(game.moves)), bundled_tables(), game.position.board, PLAYOUTS)


def _lead_had_it_played_on(game: Game, bot: Color) -> float:
    margin = float(_ownership(game, bot).sum()) - game.komi - game.compensation
    if game.rules.territory:  # where a stone on the board is worth nothing
        margin -= len(game.black) - len(game.white) + sum(c.sign for c, move in game.moves if move != PASS)
    return bot.sign * margin
