"""Generated positions in which a ring of stones surrounds an enemy group, and is itself surrounded.

The inner group has one eye and the ring has none, so counting settles the race. The inner group has its
eye's liberties and the shared ones, and the ring only those outside. Whoever has more wins, and on a tie
whoever moves first.
"""

import random
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import cycle
from typing import Literal, get_args

from gobot.errors import InputError
from gobot.go.game import Game
from gobot.go.points import CORNERS, SIDES, STRIDE, Color, Move, all_points, point_at
from gobot.go.regions import around, parts
from gobot.go.rules import CHINESE, JAPANESE
from gobot.rollout.quick_moves import sensible_moves

Kind = Literal["race", "vital point", "escape", "already won", "dead", "alive"]
KINDS: tuple[Kind, ...] = get_args(Kind)

EYE_LIBERTIES = {1: 1, 3: 3, 4: 5}  # by the eye's size
MAX_SHARED, SAFE_LIBERTIES, ESCAPE_LENGTH = 4, 12, 6


@dataclass(frozen=True)
class RingPosition:
    kind: Kind
    game: Game
    ring: frozenset[Move]
    owner: Color  # of the ring's points in the end, if the side to move plays well
    right: frozenset[Move] = frozenset()  # If there are any, the move must be one of them.
    wrong: frozenset[Move] = frozenset()


def _border(points: Set[Move]) -> set[Move]:
    """Return the cells that touch a set of points, diagonally too."""
    return {point + step for point in points for step in SIDES + CORNERS} - points


def _random_blob(size: int, rng: random.Random) -> set[Move]:
    """Return up to three overlapping rectangles, off the first line."""
    x, y, blob = rng.randrange(2, size - 2), rng.randrange(2, size - 2), set[Move]()
    for _ in range(rng.randint(1, 3)):
        left, top = x - rng.randint(0, size // 5), y - rng.randint(0, size // 5)
        columns = range(max(left, 1), min(x + rng.randint(1, size // 5), size - 2) + 1)
        rows = range(max(top, 1), min(y + rng.randint(1, size // 5), size - 2) + 1)
        blob |= {point_at(column, row) for column in columns for row in rows}
        x, y = rng.choice(columns), rng.choice(rows)
    return blob


def _some(points: Iterable[Move], count: int, rng: random.Random) -> set[Move]:
    return set(sorted(sorted(points), key=lambda _: rng.random())[:count])


def _with_opening(game: Game, fight: Set[Move], rng: random.Random) -> Game:
    """Return a game after some plausible moves by both sides, away from the fight."""
    near = fight | around(fight) | around(around(fight))
    for _ in range(2 * rng.randint(2, game.size * 2 // 3)):
        far = [move for move in sensible_moves(game) if move not in near]
        if not far:
            raise InputError("the fight fills the board")
        game.play(rng.choice(far[: game.size]))
    return game


def _attempt(kind: Kind, size: int, rng: random.Random) -> RingPosition | None:
    """Return a position, or None if the random shapes do not fit or would upset the count."""
    board, blob = set(all_points(size)), _random_blob(size, rng)
    ring = _border(blob)
    centre = rng.choice(sorted(blob))
    arms = rng.choice([2, 3] if kind == "vital point" else [0, 0, 2, 3])
    eye = {centre, *(centre + side for side in rng.sample(SIDES, arms))}
    nakade = {centre} if arms and kind != "vital point" else set()
    shared = _some(blob & around(ring) - _border(eye), rng.randint(1, MAX_SHARED), rng)
    inner, needed = blob - eye - shared, len(shared) + EYE_LIBERTIES[len(eye)] - len(nakade)

    ring_wins = kind == "alive" or (kind == "already won" and rng.random() < 0.3)
    lead = 0 if kind in ("race", "vital point") else rng.randint(1, 2) * (1 if ring_wins else -1)
    outside = _some(around(ring) & board - blob - ring, needed + lead, rng)
    gate, friend = min(outside, default=centre), set[Move]()
    if kind == "escape":
        step = next((side for side in SIDES if gate - side in ring), STRIDE)
        friend = {gate + step * distance for distance in range(1, ESCAPE_LENGTH + 1)}
    wall = _border(blob | ring | outside) & board - friend

    fits = _border(eye) <= inner and friend <= board - ring - blob - outside and len(parts(inner)) == 1
    is_plain = shared <= around(inner) and outside <= around(wall) and not around(outside - {gate}) & friend
    if not (fits and is_plain and len(outside) == needed + lead >= 2 and not around(ring) & friend):
        return None
    color = rng.choice(list(Color))
    mover = {"vital point": color, "already won": color if ring_wins else color.opponent}.get(kind)
    mover = mover or rng.choice(list(Color))
    stones = {color: ring | nakade | friend, color.opponent: inner | wall}
    black, white = sorted(stones[Color.BLACK]), sorted(stones[Color.WHITE])
    try:
        start = Game(size, rng.choice([CHINESE, JAPANESE]), black=black, white=white, first=mover)
        game = _with_opening(start, blob | ring | wall | friend, rng)
    except InputError:
        return None
    open_liberties = [around(chain) & board - outside - game.stones().keys() for chain in parts(wall)]
    if min(map(len, open_liberties)) < SAFE_LIBERTIES or (friend and game.liberties(min(friend)) < 9):
        return None

    attacks = (shared | (eye - nakade if arms else set())) if mover is color else outside
    right = {"race": attacks, "vital point": {centre}, "escape": {gate}}.get(kind, set())
    wrong = shared | outside | eye if kind == "already won" else set()
    owner = mover if right else color if ring_wins else color.opponent
    return RingPosition(kind, game, frozenset(ring), owner, frozenset(right), frozenset(wrong))


def ring_positions(size: int, seed: int) -> Iterator[RingPosition]:
    """Yield positions without end, of each kind in turn. They need a board of 13x13 or more."""
    rng = random.Random(seed)
    for kind in cycle(KINDS):
        while not (position := _attempt(kind, size, rng)):
            pass
        yield position
