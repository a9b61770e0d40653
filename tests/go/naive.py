"""Go by flood fill, too simple to be wrong, to hold the compiled board against."""

from gobot.go.game import Illegal
from gobot.go.points import PASS, SIDES, all_points
from gobot.go.rules import Ko


class NaiveGame:
    def __init__(self, size, rules):
        self.points, self.rules = set(all_points(size)), rules
        self.stones, self.placed_at = {}, {}
        self.history = []  # the stones before each move, and who made it

    def neighbours(self, points):
        return {point + side for point in points for side in SIDES} & self.points

    def region(self, seed, belongs):
        found, frontier = set(), {seed}
        while frontier:
            found |= frontier
            frontier = set(filter(belongs, self.neighbours(frontier) - found))
        return found

    def chain(self, stones, seed):
        return self.region(seed, lambda point: stones.get(point) is stones[seed])

    def liberties(self, stones, seed):
        return self.neighbours(self.chain(stones, seed)) - stones.keys()

    def after(self, move, color):
        stones = self.stones | {move: color}
        enemies = [point for point in self.neighbours([move]) if stones.get(point) is color.opponent]
        for point in [*enemies, move]:
            if point in stones and not self.liberties(stones, point):
                taken = self.chain(stones, point)
                stones = {point: color for point, color in stones.items() if point not in taken}
        return stones

    def why_illegal(self, move, color):
        if move in self.stones:
            return Illegal.OCCUPIED
        after = self.after(move, color)
        if move not in after and (after == self.stones or not self.rules.suicide):
            return Illegal.SUICIDE
        if self.history and after == self.history[-1][0] and move in after:
            return Illegal.KO
        for stones, mover in self.history:
            if stones == after and (
                self.rules.ko is Ko.POSITIONAL or (self.rules.ko is Ko.SITUATIONAL and mover is not color)
            ):
                return Illegal.SUPERKO
        return None

    def play(self, move, color):
        self.history.append((self.stones, color))
        if move != PASS:
            self.stones, self.placed_at[move] = self.after(move, color), len(self.history)

    def area_margin(self):
        margin = sum(color.sign for color in self.stones.values())
        for point in self.points - self.stones.keys():
            region = self.region(point, lambda other: other not in self.stones)
            reached = {self.stones[stone] for stone in self.neighbours(region) - region}
            margin += reached.pop().sign if len(reached) == 1 else 0
        return margin
