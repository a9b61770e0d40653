import pytest

from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import PASS, Color, all_points, to_gtp
from gobot.play.lost_lines import REMEMBERED_MOVES, LostLines, line_of, position_key
from gobot.play.variety import Variety
from gobot.search.snapshot import Candidate, Snapshot
from tests.games import at, named, play_random_fights, played


def search(game, **moves):
    """Return a snapshot of moves with these visits, win rates and scores, the best first."""
    return Snapshot(candidates=tuple(Candidate(at(game, v), *row, 0.1, ()) for v, row in moves.items()))


def pick(variety, game, **moves):
    snapshot = search(game, **moves)
    return to_gtp(variety.among_candidates(game, snapshot, snapshot.candidates[0].move), game.size)


def draws(game, lost=None, **moves):
    return [pick(Variety(seed, lost), game, **moves) for seed in range(60)]


def lost(*games, color=Color.BLACK):
    return LostLines(line_of(game, color) for game in games)


def far_along(moves):
    """Return a 19x19 game of so many moves, all in the top rows and with no capture."""
    game = Game(19)
    for number in range(moves):
        game.play(all_points(19)[number // 2 + number % 2 * 6 * 19])
    return game


BEST = (400, 0.5, 0.0)


def test_it_draws_among_the_moves_that_are_trusted_and_nearly_as_good():
    moves = {"E5": BEST, "E4": (90, 0.49, -0.2), "C3": (90, 0.45, 0.0), "D4": (90, 0.5, -2.0)}
    moves |= {"A1": (3, 0.9, 9.0), "pass": BEST}
    assert set(draws(Game(9), **moves)) == {"E5", "E4"}
    assert draws(Game(9), **moves) == draws(Game(9), **moves)


def test_symmetrical_moves_are_one_choice_with_the_visits_of_all():
    chosen = draws(Game(19), K10=BEST, **dict.fromkeys(["D3", "C4", "Q3", "R4", "C16", "D17"], (4, 0.5, 0.0)))
    assert set(chosen) == {"K10", "D3"} and 20 < chosen.count("K10") < 40


def test_on_a_small_board_it_goes_by_the_visits_and_changes_one_move_at_most():
    assert 1 < draws(Game(9), E5=BEST, D4=(40, 0.5, 0.0)).count("D4") < 18
    changes = set()
    for seed in range(20):
        variety, game = Variety(seed), Game(9)
        for row in (2, 3, 4):
            played(game, f"{pick(variety, game, **{f'B{row}': BEST, f'D{row}': BEST})} H{row}")
        changes.add(sum(vertex[0] == "D" for vertex in named(game, game.stones())))
    assert changes == {0, 1}


@pytest.mark.parametrize("fixed", [True, False])
def test_with_a_handicap_the_score_limits_the_loss(fixed):
    game = Game(9, handicap=5, black=fixed_handicap(9, 5) if fixed else ())
    played(game, "" if fixed else "C3 G7 C7 G3 E5")
    assert set(draws(game, E3=(400, 0.0, -50.0), D4=(99, 0.0, -50.3), B2=(99, 0.0, -53.0))) == {"E3", "D4"}


def test_the_allowance_is_for_a_whole_game_and_the_next_has_its_own():
    variety, varied = Variety(2), []
    for _ in range(10):
        game, count = Game(19), 0
        for row in range(3, 15):
            move = pick(variety, game, **{f"C{row}": BEST, f"E{row}": (99, 0.49, 0.0)})
            count += move[0] == "E"
            played(game, f"{move} Q{row}")
        varied.append(count)
    assert varied == [2] * 10


def test_only_the_opening_is_varied_and_never_a_pass_or_the_answer_to_one():
    assert set(draws(far_along(28), D4=BEST, Q4=BEST)) == {"D4", "Q4"}
    assert set(draws(far_along(30), D4=BEST, Q4=BEST)) == {"D4"}
    assert set(draws(played(Game(9), "E5 pass"), C3=BEST, E3=BEST)) == {"C3"}
    assert set(draws(Game(9), **{"pass": BEST, "E5": BEST})) == {"pass"}


def test_without_a_search_it_draws_among_the_likely_moves():
    game = Game(9)
    priors = {at(game, vertex): prior for vertex, prior in {"E5": 0.5, "D4": 0.3, "C3": 0.1, "A1": 0}.items()}
    chosen = {to_gtp(Variety(seed).by_priors(game, priors, [*priors]), 9) for seed in range(30)}
    assert chosen == {"E5", "D4"}


def test_a_lost_line_is_known_when_reflected_and_in_another_order():
    lines = lost(played(Game(9), "C7 G3 D6 F4 E5"))
    game = played(Game(9), "F6 D4 G7 C3")
    assert set(draws(game, lines, E5=BEST, E3=(99, 0.49, 0.0))) == {"E3"}


def test_a_loss_counts_only_for_its_colour_size_and_handicap():
    game = played(Game(9), "E5 C3")
    assert position_key(game) in line_of(game, Color.WHITE) - line_of(game, Color.BLACK)
    others = played(Game(9, handicap=1), "E5 C3"), played(Game(13), "E5 C3")
    assert position_key(game) not in map(position_key, others)


@pytest.mark.parametrize(
    ("moves", "rival", "leaves"),
    [
        (4, (99, 0.45, 0.0), False),
        (30, (99, 0.45, 0.0), True),
        (30, (99, 0.40, 0.0), False),
        (60, (99, 0.40, 0.0), True),
        (20, (5, 0.49, 0.0), False),
        (60, (5, 0.49, 0.0), True),
        (100, (99, 0.2, 0.0), False),  # the move was forced
        (100, (99, 0.5, -10.0), False),
    ],
)
def test_it_gives_up_more_to_leave_a_lost_line_the_longer_that_has_been_repeated(moves, rival, leaves):
    lines = lost(played(far_along(moves), "D4"))
    assert set(draws(far_along(moves), lines, D4=BEST, Q4=rival)) == {"Q4" if leaves else "D4"}


def test_where_every_good_move_has_lost_it_prefers_the_one_that_lost_least():
    lines = lost(*[played(Game(9), "E5")] * 9, played(Game(9), "D4"))
    assert 45 < draws(Game(9), lines, E5=BEST, D4=BEST).count("D4") < 60


def test_only_the_first_moves_of_a_game_are_remembered():
    *_, game = play_random_fights(Game(19), REMEMBERED_MOVES + 20, seed=1, passes=0)
    assert len(line_of(game, Color.BLACK)) == REMEMBERED_MOVES // 2
    passed = Game(9)
    passed.play(PASS)
    assert not line_of(passed, Color.BLACK)
