"""Each page and each column of a database is damaged in turn."""

import asyncio
import random
import shutil
import sqlite3
from contextlib import closing
from typing import get_args

import pytest

from gobot.go.points import from_gtp
from gobot.records.columns import COLUMNS
from gobot.records.reading import Archive, Filter
from gobot.records.recovery.integrity import check_records
from gobot.records.recovery.salvage import salvage
from gobot.records.store import Store
from tests.records.samples import REVIEW, WALLS, begin, game_of, note, record_of, snapshot_of

PAGE, GAMES, TIMEOUT = 4096, 25, 60
UNFINISHED = 1


async def fill(folder, games):
    async with Store(folder) as store:
        for number in range(1, games + 1):
            recorder = begin(store, f"game-{number}", rank_offset=-1.5)
            recorder.record_speed("live")
            recorder.record_snapshot(snapshot_of("hello" * (2000 if number == 3 else 1)))
            note(recorder, WALLS)
            recorder.record_count(game_of(WALLS), frozenset({from_gtp("D1", 5)}))
            if number != UNFINISHED:
                recorder.finish(record_of())
                store.record_review(number, REVIEW)
        assert await store.flush(TIMEOUT)
    return folder


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """Return a state folder with tables of several pages, and a line of chat that overflows its page."""
    return asyncio.run(fill(tmp_path_factory.mktemp("intact"), GAMES))


def copy_of(intact, folder):
    folder.mkdir()
    shutil.copytree(intact / "games", folder / "games")
    return shutil.copy(intact / "games.db", folder / "games.db")


def rows_of(database):
    return {table: set(map(tuple, database.execute(f"SELECT * FROM {table}"))) for table in COLUMNS}


def rows_in(path):
    with closing(sqlite3.connect(path)) as database:
        return rows_of(database)


def salvaged(path):
    with closing(sqlite3.connect(":memory:")) as database:
        return str(salvage(path, database)), rows_of(database)


async def record_after_damage(folder):
    """Open the damaged store, finish the running game and a new one, and return the repair's notice."""
    async with Store(folder) as store:
        begin(store, f"game-{UNFINISHED}").finish(record_of())
        async with asyncio.timeout(TIMEOUT):
            while not store.notice:  # noqa: ASYNC110
                await asyncio.sleep(0.002)
        begin(store, "new").finish(record_of())
        assert await store.flush(TIMEOUT)
    assert (store.trouble, store.repairs, check_records(folder)) == (None, 1, [])
    for game_id in (f"game-{UNFINISHED}", "new"):
        assert len(store.archive.games(Filter(game_id=game_id, result="loss"))) == 1
    return store.notice


def test_every_column_is_checked_and_an_intact_file_is_salvaged_whole(intact):
    with closing(sqlite3.connect(intact / "games.db")) as database:
        for table, columns in COLUMNS.items():
            assert [row[1] for row in database.execute(f"PRAGMA table_info({table})")] == list(columns)
    assert check_records(intact) == []
    assert salvaged(intact / "games.db") == (
        "25 games kept; nothing is known to be lost",
        rows_in(intact / "games.db"),
    )


async def test_a_zeroed_page_costs_no_more_than_it_held(intact, tmp_path):
    whole, rows = (intact / "games.db").read_bytes(), rows_in(intact / "games.db")
    notices = []
    for start in range(0, len(whole), PAGE):
        path = copy_of(intact, folder := tmp_path / str(start))
        path.write_bytes(damaged := whole[:start] + bytes(PAGE) + whole[start + PAGE :])
        is_chat = whole[start : start + PAGE].count(b"hello") > 100 and whole[start : start + 4] == bytes(4)
        if is_chat:  # Zeros at the end of a text are valid, so this damage cannot be detected.
            continue
        assert check_records(folder), start
        _, kept = salvaged(path)
        lost = {table: len(rows[table] - kept[table]) for table in rows if rows[table] - kept[table]}
        holds_rows = start and whole[start] != 5
        held = max(1, int.from_bytes(whole[start + 3 : start + 5])) if holds_rows else 0
        assert len(lost) <= 1, start
        assert sum(lost.values()) <= held, start
        notices.append(await record_after_damage(folder))
        assert [file.stat().st_size for file in folder.glob("games.db.damaged-*Z")] >= [len(damaged)]
        assert Archive(folder).tally()["loss"] == GAMES + 1, start
    report = "\n".join(notices)
    for loss in (
        "the row is lost for games 1, 2",
        "no figures for",
        "the player versions are lost",
        "the chat is lost",
    ):
        assert loss in report


async def test_a_damaged_column_costs_no_other_value(tmp_path):
    """A finished and an unfinished game both get text that is not UTF-8, as a flipped top bit makes."""
    intact = await fill(tmp_path / "intact", 2)
    rows = rows_in(intact / "games.db")
    for table, columns in COLUMNS.items():
        key = next(iter(columns))
        for place, column in list(enumerate(columns))[1:]:
            path = copy_of(intact, folder := tmp_path / f"{table}.{column}")
            chosen = "" if table == "sqlite_sequence" else f"WHERE {key} IN (2, {UNFINISHED})"
            chosen += " AND number = 1" * (table == "moves")
            with closing(sqlite3.connect(path, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(f"UPDATE {table} SET {column} = CAST(x'ff' AS TEXT) {chosen}")
            assert f"{table}.{column} cannot be read" in check_records(folder)[0]
            report, kept = salvaged(path)
            assert report.startswith("2 games kept")
            changed = rows[table] - kept[table]
            assert all(rows[other] <= kept[other] for other in rows if other != table), column
            if table == "games" or type(None) in get_args(columns[column]):
                # Only a game that can no longer be recognised is also given up.
                others = [
                    {row[:place] + row[place + 1 :] for row in one[table] if row[0] == 2}
                    for one in (rows, kept)
                ]
                assert others[0] == others[1], column
            assert not changed or "nothing is known" not in report, column
            await record_after_damage(folder)


@pytest.mark.parametrize(("place", "bit"), [(18, 1), (60, 1), (63, 1), (63, 2), (63, 3)])
async def test_a_flipped_bit_in_the_header_costs_nothing(intact, tmp_path, place, bit):
    """The bits make the file read-only, give it an absurd version, lower its version, and clear it."""
    path = copy_of(intact, folder := tmp_path / "state")
    damaged = bytearray(path.read_bytes())
    damaged[place] ^= bit
    path.write_bytes(damaged)
    assert check_records(folder)
    assert (await record_after_damage(folder)).endswith("25 games kept; nothing is known to be lost")


async def test_damage_under_a_running_daemon_is_repaired(intact, tmp_path):
    path = copy_of(intact, folder := tmp_path / "state")
    async with Store(folder) as store:
        recorder = begin(store, f"game-{UNFINISHED}")
        assert await store.flush(TIMEOUT)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("UPDATE games SET level = CAST(x'6de178' AS TEXT) WHERE ended IS NULL")
        recorder.finish(record_of())
        assert await store.flush(TIMEOUT)
    assert (
        store.notice == f"the records were repaired: 25 games kept; games.level is lost for game {UNFINISHED}"
    )
    assert store.archive.game(UNFINISHED).result == "loss"


async def test_games_that_are_only_in_the_log_are_salvaged(intact, tmp_path):
    path = copy_of(intact, folder := tmp_path / "state")
    async with Store(folder) as store:
        begin(store, "late").finish(record_of())
        assert await store.flush(TIMEOUT)
        log = path.with_name("games.db-wal").read_bytes()
    (killed := tmp_path / "games.db").write_bytes(bytes(PAGE) + (intact / "games.db").read_bytes()[PAGE:])
    killed.with_name("games.db-wal").write_bytes(log + log[32 : 32 + 24 + PAGE])  # with a stale frame
    assert salvaged(killed)[1] == rows_in(path)


def test_the_salvaged_file_is_valid_whichever_bits_are_flipped(intact, tmp_path):
    rng, whole = random.Random(1), (intact / "games.db").read_bytes()
    used = [place for place, byte in enumerate(whole) if byte]
    path = copy_of(intact, tmp_path / "state")
    for _ in range(12):
        damaged = bytearray(whole)
        for place in rng.sample(used, 8):
            damaged[place] ^= 1 << rng.randrange(8)
        path.write_bytes(damaged)
        (tmp_path / "games.db").unlink(missing_ok=True)
        with closing(sqlite3.connect(tmp_path / "games.db")) as database:
            assert salvage(path, database).games >= GAMES - 1
        assert check_records(tmp_path) == []
