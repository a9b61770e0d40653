"""An account that is taken out of the settings while it has games."""

import asyncio
import json

from gobot.cli.daemon.check import check
from gobot.daemon.accounts.orphans import orphaned_games
from gobot.daemon.admission.quotas import DAY, Quotas, Reservation
from tests.servers.harness import until


async def test_the_reload_the_status_the_log_and_check_name_its_games(harness, capfd):
    other = {"servers": [{"kind": "kgs"}], "engine": {"network": "none"}}
    told = (
        f"account ogs on {harness.server.account.url} is no longer in the settings, but has 1 running game: 1"
    )
    log = []
    async with harness.daemon():
        await harness.challenge()
        harness.write(**other)
        assert told in (await harness.ctl("reload"))["warnings"]
        assert told in (await harness.ctl("status"))["summary"]
        await until(lambda: told in "".join(log.append(capfd.readouterr().err) or log))
        assert "cannot play just now" in str(await harness.challenge(player=11))
        await until(lambda: harness.server.bot_config["decline_new_challenges"])
        harness.write()
        await harness.ctl("reload")
        assert harness.problems() == []
        await until(lambda: not harness.server.bot_config["decline_new_challenges"])
    harness.write(**other)
    await asyncio.to_thread(check, harness.config, as_json=True)
    out, err = capfd.readouterr()
    assert told in json.loads(out)["warnings"] and told in err


def test_a_game_is_named_for_as_long_as_it_could_be_running():
    unheard = {"began": 0, "running": False, "unrecorded": True}
    games = [
        Reservation("site", "bot", "1", "77", "live", **unheard),
        Reservation("site", "bot", "2", "77", "correspondence", **unheard),
        Reservation("site", "bot", "3", "77", "correspondence", began=0, running=False),
    ]
    named = [
        [line.partition("has ")[2] for line in orphaned_games(games, [], now)]
        for now in (1, 9 * DAY, 400 * DAY)
    ]
    assert named == [["2 running games: 1, 2"], ["1 running game: 2"], []]


async def test_a_renamed_account_takes_its_games_with_it(tmp_path):
    async with Quotas(lambda: 5).kept_in(tmp_path / "file") as quotas:
        quotas.reserve(Reservation("site", "old", "1", "77", "live", began=0))
    async with Quotas(lambda: 5).kept_in(tmp_path / "file") as quotas:
        quotas.reserve(Reservation("site", "new", "1", "77", "", began=5))
        assert quotas.reservations() == [Reservation("site", "new", "1", "77", "live", began=0)]
