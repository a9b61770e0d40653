"""The store on a disk that is full, slow or damaged, and in a process that is killed."""

import asyncio
import resource
import shutil
import sqlite3
import sys
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from gobot.errors import InputError
from gobot.records import writer_thread
from gobot.records.reading import Archive
from gobot.records.recovery.integrity import check_records
from gobot.records.store import Store
from gobot.records.writer_thread import StoreLimits
from tests.records.samples import WALLS, begin, note, record_of

TIMEOUT = 60
QUICK = StoreLimits(retry_interval=0.02, watch_interval=0.01)


@pytest.fixture(autouse=True)
def info_is_logged(caplog):
    caplog.set_level("INFO")


async def until(condition):
    async with asyncio.timeout(TIMEOUT):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def stored_game_ids(state_dir):
    """Return the stored games' ids, after asserting that the games and the SGF files match one to one."""
    archive = Archive(state_dir)
    games = archive.games(limit=None)
    files = {file: file.read_bytes() for file in state_dir.glob("games/*/*.sgf")}
    assert files == {state_dir / game.file: archive.sgf(game.id) for game in games}
    return sorted(game.game_id for game in games)


@contextmanager
def full_disk():
    """Simulate a full disk by letting no file of this process grow."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_a_full_disk_is_reported_and_the_results_wait_in_bounded_memory(tmp_path, caplog):
    async with Store(tmp_path, replace(QUICK, max_pending_details=4, max_pending=7)) as store:
        await store.flush(TIMEOUT)
        with full_disk():
            for game_id in "123":
                recorder = begin(store, game_id)
                note(recorder, WALLS)
                recorder.finish(record_of())
            await until(lambda: "records are not being saved" in caplog.messages)
            assert not await store.flush(0.05)
            assert (store.pending, store.dropped) == (7, 14)
        await until(lambda: "records are being saved again" in caplog.messages)
        assert await store.flush(TIMEOUT)
        assert (store.trouble, store.pending, stored_game_ids(tmp_path)) == (None, 0, ["1", "2"])


async def test_the_daemon_starts_on_a_full_disk_and_catches_up(tmp_path):
    async with Store(tmp_path, QUICK) as store:
        for game_id in ("resumed", "over"):
            note(begin(store, game_id), "B1")
    store = Store(tmp_path, QUICK)
    with full_disk():
        await store.__aenter__()
        begin(store, "resumed").finish(record_of())
        await until(lambda: store.trouble)
    await until(lambda: store.unfinished("site", "club"))
    assert [recorder.game_id for recorder in store.unfinished("site", "club")] == ["over"]
    await store.__aexit__()
    assert stored_game_ids(tmp_path) == ["resumed"]


async def test_a_hung_disk_is_reported_and_holds_up_neither_play_nor_the_stop(tmp_path, monkeypatch, caplog):
    hung, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(writer_thread, "write_atomically", lambda *_: hung.set() or freed.wait(TIMEOUT))
    async with Store(tmp_path, replace(QUICK, slow_after=0.05, longest_wait=0.05)) as store:
        begin(store, "1").finish(record_of())
        await until(hung.is_set)
        begin(store, "2").finish(record_of())
        await until(lambda: store.trouble and "records are not being saved" in caplog.messages)
        assert store.trouble == "the disk is slow"
    assert "stopping with records unsaved" in caplog.messages
    freed.set()


async def test_a_file_that_could_not_be_written_is_written_at_the_next_start(tmp_path):
    (tmp_path / "games").mkdir()
    (obstacle := tmp_path / "games/club").touch()
    async with Store(tmp_path, QUICK) as store:
        begin(store, "1").finish(record_of())
        other = begin(store, "2", account="other").finish(record_of())
        await until(lambda: store.trouble and other.exists())
        assert str(obstacle) in store.trouble
    obstacle.unlink()
    async with Store(tmp_path, QUICK):
        pass
    assert stored_game_ids(tmp_path) == ["1", "2"]


async def test_a_file_that_is_no_database_is_set_aside(tmp_path):
    (tmp_path / "games.db").write_bytes(rubbish := b"rubbish" * 1000)
    with pytest.raises(InputError, match=r"games\.db is damaged: file is not a database"):
        Archive(tmp_path).games()
    async with Store(tmp_path, QUICK) as store:
        begin(store).finish(record_of())
        assert await store.flush(TIMEOUT)
    assert stored_game_ids(tmp_path) == ["7"]
    assert [file.read_bytes() for file in tmp_path.glob("games.db.damaged-*")] == [rubbish]
    assert store.notice == "the records were repaired: 0 games kept; 2 pages could not be read"


@pytest.mark.parametrize("gone", ["games.db", "games.db-wal", "games.db*"])
async def test_a_database_that_is_deleted_in_use_is_put_back(tmp_path, gone):
    async with Store(tmp_path, QUICK) as store:
        begin(store, "1").finish(record_of())
        note(running := begin(store, "2"), "B1")
        assert await store.flush(TIMEOUT)
        for file in list(tmp_path.glob(gone)):
            file.unlink(missing_ok=True)
        running.finish(record_of())
        assert await store.flush(TIMEOUT)
        await until(lambda: store.notice)
        assert stored_game_ids(tmp_path) == ["1", "2"]
    assert store.notice == "the records were restored: nothing was lost"
    assert (stored_game_ids(tmp_path), len(store.archive.moves(2))) == (["1", "2"], 1)


async def test_a_database_that_is_replaced_on_a_full_disk_waits_and_both_are_kept(tmp_path):
    (other := tmp_path / "other").write_bytes(b"other")
    async with Store(tmp_path, QUICK) as store:
        begin(store, "1").finish(record_of())
        assert await store.flush(TIMEOUT)
        with full_disk():
            other.replace(tmp_path / "games.db")
            await until(lambda: store.trouble)
        await until(lambda: store.notice)
    assert stored_game_ids(tmp_path) == ["1"]
    assert [file.read_bytes() for file in tmp_path.glob("games.db.found-*")] == [b"other"]


async def test_a_database_that_was_emptied_between_runs_is_reported(tmp_path):
    async with Store(tmp_path, QUICK) as store:
        begin(store).finish(record_of())
    assert store.notice is None
    (tmp_path / "games.db").write_bytes(b"")
    assert "is empty, though games have been played" in check_records(tmp_path)[0]
    async with Store(tmp_path, QUICK) as store:
        assert store.notice.startswith("the records start afresh")


@pytest.mark.parametrize("left", ["", "empty", "-wal", "-wal -shm"])
async def test_reading_needs_no_room_and_makes_no_file(tmp_path, left):
    """A stop leaves only the database, a kill both side files too, and a backup perhaps only the log."""
    (copy := tmp_path / "copy").mkdir()
    async with Store(tmp_path, QUICK) as store:
        begin(store).finish(record_of())
        assert await store.flush(TIMEOUT)
        if "-wal" in left:
            files = [tmp_path / f"games.db{ending}" for ending in ("", *left.split())]
            await (await asyncio.create_subprocess_exec("cp", *files, copy)).wait()
    if "-wal" not in left:
        shutil.copy(tmp_path / "games.db", copy)
    if left == "empty":
        (copy / "games.db-wal").touch()
    before = sorted(copy.iterdir())
    with full_disk():
        assert (Archive(copy).tally(), check_records(copy)) == ({"loss": 1}, [])
    assert (Archive(copy).tally(), sorted(copy.iterdir())) == ({"loss": 1}, before)


async def test_a_bug_in_one_record_costs_no_other(tmp_path, caplog):
    async with Store(tmp_path, QUICK) as store:
        begin(store, "1").record_speed(object())
        begin(store, "2").finish(record_of())
    assert (stored_game_ids(tmp_path), caplog.messages) == (["2"], ["could not record a game"])


WRITER = """
import asyncio, itertools, pathlib, sys
from gobot.records.store import Store
from gobot.records.writer_thread import StoreLimits
from tests.records.samples import WALLS, begin, note, record_of

async def main():
    async with Store(pathlib.Path(sys.argv[1])) as store:
        for first in itertools.count(0, 5):
            for number in range(first, first + 5):
                recorder = begin(store, str(number))
                note(recorder, WALLS)
                recorder.finish(record_of())
            await store.flush(60)
            print(first + 5, flush=True)

asyncio.run(main())
"""


async def test_a_kill_loses_no_finished_game(tmp_path, pytestconfig):
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", WRITER, tmp_path, stdout=asyncio.subprocess.PIPE, cwd=pytestconfig.rootpath
    )
    try:
        flushed = int(await process.stdout.readline())
        await until(lambda: len(Archive(tmp_path).games()) > flushed)  # It is probably writing SGFs now.
    finally:
        process.kill()
        await process.communicate()
    async with Store(tmp_path, QUICK) as store:
        for recorder in store.unfinished("site", "club"):
            recorder.finish(record_of())
    games = sorted(map(int, stored_game_ids(tmp_path)))
    assert games == list(range(len(games)))
    assert len(games) > flushed
    assert not list(tmp_path.glob("games/*/.partial-*"))
    with closing(sqlite3.connect(tmp_path / "games.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
