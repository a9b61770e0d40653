"""Nobody who is blocked gets a game: not by a second list, a new name or a damaged file."""

import json

import pytest

from gobot.daemon.admission.blocks import Blocks, read_player
from gobot.errors import InputError
from gobot.go.points import RESIGN, Color
from gobot.servers.events import Person
from gobot.settings.model import Settings
from tests.servers.harness import until

FILE = '{"version":1,"players":["Pest","11"]}'


def is_blocked(answer):
    return getattr(answer, "details", {}).get("rejection_code") == "blacklisted"


@pytest.mark.parametrize(("own", "both"), [(["bob", "ann"], ["ann", "7", "bob"]), ([], ["ann", "7"])])
def test_an_accounts_list_is_added_to_the_general_one(own, both):
    account = {"kind": "ogs", "api_key": "key", "challenges": {"block": own}}
    settings = Settings(servers=[account], challenges={"block": ["ann", "7"]})
    assert settings.for_account(settings.servers[0]).challenges.block == both


async def test_a_block_follows_a_player_who_has_challenged_to_a_new_name_and_over_a_restart(harness):
    harness.write(challenges={"block": "Listed"})
    async with harness.daemon():
        assert is_blocked(await harness.challenge(10, "listed"))
        assert not is_blocked(await harness.challenge(11, "pest", size=7))  # It is declined for the board.
        await harness.ctl("block", player="Pest")
        assert is_blocked(await harness.challenge(11, "saint"))
    async with harness.daemon():
        assert is_blocked(await harness.challenge(10, "angel"))
        assert is_blocked(await harness.challenge(11, "saint"))
        await harness.ctl("unblock", player="pest")
        harness.write()
        await harness.ctl("reload")
        for player, name in ((10, "angel"), (11, "saint")):
            assert (await harness.challenge(player, name)).referee.phase == "play"


async def test_a_block_finds_the_last_opponent_of_that_name_in_the_records(harness):
    async with harness.daemon():
        for number, player in enumerate((10, 11), 1):
            await harness.challenge(player, "pest", bot_color=Color.WHITE)
            harness.opponents[number].play(RESIGN)
            await until(lambda number=number: str(number) in harness.stored())
    harness.write(challenges={"block": "pest"})
    async with harness.daemon():
        assert is_blocked(await harness.challenge(11, "saint"))
        assert (await harness.challenge(10, "innocent")).referee.phase == "play"


@pytest.mark.parametrize(
    ("text", "player"),
    [
        (" 123 ", "123"),
        ("a.b", "a.b"),
        ("AC/DC", "AC/DC"),
        ("https://online-go.com/player/123/", "123"),
        ("online-go.com/user/view/123/name", "123"),
        ("HTTP://beta.online-go.com/player/123?tab=games", "123"),
    ],
)
def test_a_player_is_a_name_a_number_or_a_profiles_address(text, player):
    assert read_player(text) == player


async def test_a_number_on_another_site_is_another_player(tmp_path):
    blocks = Blocks(tmp_path)
    blocks.see("here", Person("7", "pest"))
    await blocks.add("pest")
    assert [blocks.covers(site, Person("7", "saint"), []) for site in ("here", "there")] == [True, False]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_an_editor_saves_it(tmp_path, encoding):
    text = json.dumps({"version": 1, "players": ["Pést", 11]}, indent=2, ensure_ascii=False)
    (tmp_path / "blocked.json").write_text(text, encoding, newline="\r\n")
    blocks = Blocks(tmp_path)
    assert (blocks.players, blocks.damage) == (["Pést", "11"], None)


@pytest.mark.parametrize("name", ["blocked.json", "blocked-ids.json"])
def test_no_damage_passes_for_an_empty_list(tmp_path, name):
    cuts = [FILE[:length] for length in range(len(FILE))]
    for text in (*cuts, "\0" * 40, "{}", "null", "[" * 100_000, FILE.replace(":1", ":2")):
        (tmp_path / name).write_text(text)
        assert name in Blocks(tmp_path).damage


async def test_while_the_file_is_damaged_it_is_kept_and_nobody_is_let_in(harness):
    (path := harness.state_dir / "blocked.json").write_text(FILE[:-1])
    async with harness.daemon():
        assert "cannot play just now" in str(await harness.challenge(name="pest"))
        assert f"cannot read {path}" in (await harness.ctl("status"))["summary"]
        assert harness.health.why_unready()
        with pytest.raises(InputError, match="damaged"):
            await harness.ctl("block", player="other")
        assert path.read_text() == FILE[:-1]
        path.write_text(FILE)
        await harness.ctl("reload")
        assert is_blocked(await harness.challenge(name="pest"))
        assert (await harness.challenge(12)).referee.phase == "play"
        assert harness.problems() == []
