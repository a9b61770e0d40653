"""Deciding on a challenge, from all that the accounts have in common."""

import os
from dataclasses import replace

from gobot.daemon.accounts.spec import AccountSpec, account_settings
from gobot.daemon.admission.blocks import Blocks
from gobot.daemon.admission.capacity import Capacity
from gobot.daemon.admission.challenges import BLOCKED, UNAVAILABLE, is_reached, judge_load, judge_terms
from gobot.daemon.admission.quotas import Quotas, Reservation
from gobot.daemon.services import Services
from gobot.play.levels import GameContext, settings_for
from gobot.servers.events import Challenge, Refusal
from gobot.servers.player_lists import is_listed
from gobot.settings.model import Settings


class AdmissionController:
    """The quotas, the capacity, the blocks and the drains. Its methods take an account's own `settings`."""

    def __init__(self, services: Services, quotas: Quotas | None = None) -> None:
        self.quotas, self.blocks = quotas or Quotas(), Blocks(services.settings.state_dir)
        self.draining = False  # for all accounts
        self.drained: set[str] = set()  # the accounts that were drained by name
        self.retiring: set[str] = set()  # the accounts that a reload has removed or is replacing
        self._engine = services.engine_service
        self.capacity = Capacity(self._engine, self.quotas)
        services.metrics.capacity_used.set_function(self.capacity.used)

    async def configure(self, settings: Settings) -> None:
        """Look up the players whom the general `settings` block by name. Call it before they take effect."""
        await self.blocks.configure(
            name for own in account_settings(settings) for name in own.challenges.block
        )

    def is_draining(self, account: str) -> bool:
        return self.draining or account in self.drained

    def unavailable_reason(self, spec: AccountSpec, settings: Settings) -> str | None:
        """Return why the account takes no new games until the operator acts, or None."""
        if self.is_draining(spec.name):
            return f"the {'daemon' if self.draining else 'account'} is draining"
        if spec.name in self.retiring:
            return "the account is no longer in the settings"
        return self._engine.fault_for(settings) or (self.blocks.damage if spec.screens_players else None)

    def why_leave_queue(self, spec: AccountSpec, settings: Settings) -> str | None:
        """Return why the account must stay out of a server's queue for pairing, or None."""
        leave_file = settings.state_dir / f"{spec.name}.leave"
        if cause := self.unavailable_reason(spec, settings):
            return cause
        if not self._engine.can_play(settings):
            return "the engine is loading"
        if os.path.exists(leave_file):  # noqa: PTH110 (Path.exists raises if access is denied)
            return f"{leave_file} exists"
        for limit in settings.all_accounts.limits():
            if limit.counts("") and not limit.per_player and is_reached(limit, self.quotas.reservations()):
                return f"all_accounts.{limit.key} is reached"
        return None if self.capacity.has_room_for_pairing(settings) else "the engine is busy with other games"

    def must_wait(self, spec: AccountSpec, settings: Settings) -> bool:
        """Return whether a challenge can be judged only once the engine has loaded."""
        return self._engine.is_loading(settings) and not self.is_draining(spec.name)

    def judge(
        self, spec: AccountSpec, settings: Settings, challenge: Challenge, wanted: Reservation
    ) -> Refusal | None:
        """Return why the challenge is declined, or None if `wanted` may be reserved."""
        if challenge.challenger.id in spec.invitations:
            cause = self.unavailable_reason(spec, settings)
            return replace(UNAVAILABLE, cause=cause) if self.is_draining(spec.name) else None
        if self.blocks.covers(wanted.site, challenge.challenger, settings.challenges.block):
            return BLOCKED
        if refusal := judge_terms(challenge, settings.challenges):
            return refusal
        game_context = GameContext(challenge.width, challenge.speed, challenge.ranked, challenge.rank)
        strength, _ = settings_for(settings, game_context)  # It may depend on the challenger's rank.
        cause = self.unavailable_reason(spec, settings) or self._engine.fault_at(strength)
        if cause or not self._engine.can_play(settings):
            return replace(UNAVAILABLE, cause=cause or "the engine is not ready")
        is_trusted = is_listed(challenge.challenger, settings.challenges.trusted)
        refusal = None if is_trusted else self._judge_limits(settings, wanted)
        return refusal or self.capacity.admit(wanted.key, settings, challenge, force=is_trusted)

    def _judge_limits(self, settings: Settings, wanted: Reservation) -> Refusal | None:
        reserved = self.quotas.reservations()
        own = [one for one in reserved if (one.site, one.account) == (wanted.site, wanted.account)]
        return judge_load(wanted, settings.challenges, own) or judge_load(
            wanted, settings.all_accounts, reserved
        )
