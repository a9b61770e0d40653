"""What a game on a server leaves in the records, and how the page shows it."""

import shutil

from gobot.engine.engine import Engine
from gobot.go.points import Color
from gobot.go.result import Ending, Result
from gobot.paths import BUNDLED_NETWORK, RANKS_NETWORK, digest_of
from gobot.records.reading import Filter
from gobot.settings.model import EngineSettings
from tests.servers.harness import until
from tests.web.harness import open_site


async def test_an_annulled_game_is_no_win_and_keeps_its_conditions_and_chat(real_site, caplog):
    caplog.set_level("INFO")
    site = real_site
    room = await site.game("rival", replies=["A1"], ranked=True)
    site.say(room, "<b>bye</b>")
    await until(lambda: site.registry.game("practice", "1").game_snapshot.chat)
    room.finish(Result(Ending.CANCELLED, Color.BLACK))
    await until(lambda: "game finished" in caplog.messages)

    (game,) = site.services.store.archive.games()
    assert (game.result, game.annulled, game.ranked) == ("void", True, True)
    assert None not in (game.clock, game.our_rank, game.opponent_rank)
    (logged,) = (record for record in caplog.records if record.message == "game finished")
    assert (logged.result, logged.score) == ("void", "Void")
    record = await site.get("/api/records/1")
    assert (record["annulled"], record["ranked"], record["players"]["W"]["rank"]) == (True, True, "15k")
    assert record["chat"][-1] == {"number": 1, "who": "rival", "text": "<b>bye</b>"}


async def test_the_record_names_the_network_that_played_though_its_file_was_replaced(tmp_path):
    path = shutil.copy(BUNDLED_NETWORK, tmp_path / "best.safetensors")
    settings = EngineSettings(network=str(path), device="cpu", workers=1, memory="64MiB")
    async with Engine(settings) as engine, open_site(tmp_path, engine=engine) as site:
        shutil.copy(RANKS_NETWORK, path)
        now = site.services.settings
        site.apply(now.model_copy(update={"strength": now.strength.model_copy(update={"level": "policy"})}))
        await site.game()
        assert await site.services.store.flush(60)
        (game,) = site.services.store.archive.games(Filter(result="playing"))
    assert (
        game.network == f"best.safetensors@{digest_of(BUNDLED_NETWORK)}" != f"{path.name}@{digest_of(path)}"
    )
