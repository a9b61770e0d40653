"""Compiling every kernel once, before the event loop or any child needs one."""

import numpy as np

from gobot.engine.batches import claim_batch, return_batch
from gobot.engine.handle import has_root, publish
from gobot.engine.scheduler import work_round
from gobot.engine.shared_memory import Job, Shared
from gobot.features.pass_alive import mark_areas_with_suicide
from gobot.go.board import Board, is_playable, play
from gobot.go.game import Game
from gobot.go.points import index_of, move_at, point_at, sign_of
from gobot.go.rules import JAPANESE
from gobot.go.scoring import score
from gobot.jit.cache import is_compiled, load_or_compile
from gobot.network.cpu.warmup import call_network_kernels
from gobot.rollout.playout import mean_ownership, new_playout
from gobot.rollout.quick_moves import sensible_moves
from gobot.rollout.tables import bundled_tables
from gobot.search.pool import CHUNK, share_used
from gobot.search.selection import estimate, utility
from gobot.search.simulation import Searcher
from gobot.search.tree import Edge, unpack_prior
from gobot.tactics.nakade import is_wasteful_self_atari
from gobot.tactics.shape import is_failed_escape, liberties_and_chains_after


def _call_the_daemons_kernels() -> None:
    game = Game(5, JAPANESE, white=[point_at(1, 1)])
    game.play(point_at(2, 2))
    game.legal_points()
    game.pass_alive()
    game.chain_size(point_at(2, 2))
    is_playable(game.position.board, point_at(0, 0), int(game.to_play))
    play(game.position.board.clone(), point_at(0, 0), int(game.to_play))
    score(game)
    sensible_moves(game)
    is_wasteful_self_atari(game.position.board, point_at(0, 0), int(game.to_play))
    liberties_and_chains_after(game.position.board, [])
    is_failed_escape(Game(5, black=[point_at(0, 0)], white=[point_at(1, 0)]).position.board, point_at(0, 1))
    mean_ownership(new_playout(0), bundled_tables(), game.position.board, 1)
    index_of(move_at(0, 5), 5)
    sign_of(0)
    estimate(Edge(), 0.0)
    utility(0.0, 0.0, 5)
    unpack_prior(0)
    share_used(np.zeros(2 * CHUNK, np.uint8))
    publish(Job())
    has_root(Job())


def _call_the_childrens_kernels() -> None:
    shared, batch = Shared.over(np.zeros(Shared.dtype.itemsize, np.uint8)), np.zeros(0, np.int64)
    memory = np.zeros(2 * CHUNK, np.uint8)
    work_round(shared, memory, memory, bundled_tables(), Searcher())
    claim_batch(shared, batch, False)
    return_batch(shared, batch, 0.0)
    mark_areas_with_suicide(Board(), np.ones((5, 5), np.int32))
    call_network_kernels()


def kernels_compiled() -> bool:
    """Return whether the kernels are all in the cache, so that `compile_kernels` has only to load them."""
    return is_compiled(__name__)


def compile_kernels() -> None:
    """Load the kernels that this process needs, and compile any that it or a child would miss.

    Raise InputError if they cannot be saved.
    """
    load_or_compile(__name__, _call_the_daemons_kernels, _call_the_childrens_kernels)
