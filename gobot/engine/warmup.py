"""Compiling every kernel once, before the event loop or any child needs one."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from gobot.engine.batches import (
    any_races,
    any_rollouts,
    claim_batch,
    claim_remote_batch,
    mark_answered,
    requeue_remote,
    return_batch,
)
from gobot.engine.handle import has_root, publish
from gobot.engine.scheduler import work_round
from gobot.engine.shared_memory import Job, Shared
from gobot.engine.system import usable_cores
from gobot.features.ladders import new_ladders
from gobot.features.pass_alive import mark_areas_with_suicide
from gobot.features.planes import Inputs, encode
from gobot.go.board import Board, is_playable, play
from gobot.go.game import Game
from gobot.go.points import index_of, move_at, point_at, sign_of
from gobot.go.rules import JAPANESE
from gobot.go.scoring import score
from gobot.jit.cache import is_compiled, load_or_compile, saving, share_compiled
from gobot.network.warmup import call_network_kernels
from gobot.rollout.playout import mean_ownership, new_playout
from gobot.rollout.quick_moves import sensible_moves
from gobot.rollout.tables import bundled_tables
from gobot.search.pool import CHUNK, share_used
from gobot.search.selection import estimate, score_utility
from gobot.search.simulation import SearchScratch
from gobot.search.tree import Edge, Tree, unpack_prior
from gobot.tactics.nakade import is_wasteful_self_atari
from gobot.tactics.shape import is_failed_escape, liberties_and_chains_after

log = logging.getLogger(__name__)

PROGRESS_INTERVAL = 2.0  # seconds


def _call_rule_kernels() -> None:
    game = Game(5, JAPANESE, white=[point_at(1, 1)])
    game.play(point_at(2, 2))
    game.legal_points()
    game.pass_alive()
    game.chain_size(point_at(2, 2))
    is_playable(game.position.board, point_at(0, 0), int(game.to_play))
    play(game.position.board.clone(), point_at(0, 0), int(game.to_play))
    score(game)
    index_of(move_at(0, 5), 5)
    sign_of(0)


def _call_tactics_kernels() -> None:
    game = Game(5)
    is_wasteful_self_atari(game.position.board, point_at(0, 0), int(game.to_play))
    liberties_and_chains_after(game.position.board, [])
    is_failed_escape(Game(5, black=[point_at(0, 0)], white=[point_at(1, 0)]).position.board, point_at(0, 1))


def _call_rollout_kernels() -> None:
    game = Game(5)
    mean_ownership(new_playout(0), bundled_tables(), game.position.board, 1)
    sensible_moves(game)


def _call_snapshot_kernels() -> None:
    tree = Tree()
    tree.position = Game(5).position
    estimate(Edge(), 0.0)
    score_utility(tree, 0.0)
    unpack_prior(0)
    share_used(np.zeros(2 * CHUNK, np.uint8))
    publish(Job())
    has_root(Job())


def _call_feature_kernels() -> None:
    encode(Game(5).position, new_ladders(), Inputs())
    mark_areas_with_suicide(Board(), np.ones((5, 5), np.int32))


def _call_scheduler_kernels() -> None:
    shared, batch = Shared.over(np.zeros(Shared.dtype.itemsize, np.uint8)), np.zeros(0, np.int64)
    memory = np.zeros(2 * CHUNK, np.uint8)
    work_round(shared, memory, memory, bundled_tables(), SearchScratch())
    any_rollouts(shared)
    any_races(shared)
    claim_batch(shared, batch, False)
    return_batch(shared, batch, 0.0)
    claim_remote_batch(shared, batch, np.zeros((1, 1), np.int64))
    mark_answered(shared, batch)
    requeue_remote(shared, batch)


_DAEMONS = _call_rule_kernels, _call_rollout_kernels, _call_tactics_kernels, _call_snapshot_kernels
_CHILDRENS = _call_scheduler_kernels, _call_feature_kernels, call_network_kernels
# These take longest, so they start first. The scheduler calls nearly every other kernel.
_LONGEST = _call_scheduler_kernels, _call_rollout_kernels, call_network_kernels
_JOBS = tuple(dict.fromkeys((*_LONGEST, *_DAEMONS, *_CHILDRENS)))


def _compile_in_parallel(report: Callable[[float], None]) -> None:
    """Have a process for each core take jobs from a pipe, until none are left.

    A process that fails is ignored, since the caller goes on to make the same calls and meets the same error.
    """
    command = sys.executable, "-P", "-m", "gobot.engine.processes.child_main", str(os.getpid()), __name__
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as jobs:
        jobs.write(bytes(range(len(_JOBS))))
    with os.fdopen(reader, "rb") as jobs, ExitStack() as stack:
        compilers = []
        for _ in range(min(usable_cores(), len(_JOBS))):
            compiler = subprocess.Popen(
                command, stdin=jobs, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            compilers.append(stack.enter_context(compiler))
            stack.callback(compiler.kill)
        while compilers:
            try:
                compilers[-1].wait(PROGRESS_INTERVAL)
                compilers.pop()
            except subprocess.TimeoutExpired:
                report(share_compiled())


def log_progress(share: float) -> None:
    log.info("compiling the kernels", extra={"percent": round(100 * share)})


def kernels_compiled() -> bool:
    """Return whether the kernels are all in the cache, so that `compile_kernels` has only to load them."""
    return is_compiled(__name__)


def compile_kernels(report: Callable[[float], None] = log_progress) -> None:
    """Load the kernels that this process needs, and compile any that it or a child would miss.

    Meanwhile `report` is told the share that is done. Raise InputError if they cannot be saved.
    """
    load_or_compile(__name__, _DAEMONS, _CHILDRENS, lambda: _compile_in_parallel(report))


if __name__ == "__main__":
    with saving():
        while job := os.read(sys.stdin.fileno(), 1):
            _JOBS[job[0]]()
