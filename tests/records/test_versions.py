"""Older versions of games.db: read as they are, migrated, and gone back to."""

import sqlite3
from contextlib import closing

import pytest

from gobot.records.findings import biggest_drops
from gobot.records.reading import Archive, Filter
from gobot.records.recovery.integrity import check_records
from gobot.records.recovery.salvage import salvage
from gobot.records.store import Store
from tests.records.samples import REVIEW, begin, note, record_of, snapshot_of

# As the released gobot wrote it. It is spelt out here so that a change to the migrations cannot change it.
VERSION_1 = """
PRAGMA journal_mode = WAL;
CREATE TABLE games (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    site TEXT NOT NULL, account TEXT NOT NULL, game_id TEXT NOT NULL,
    opponent TEXT NOT NULL, opponent_id TEXT NOT NULL,
    color TEXT, size INTEGER, rules TEXT, komi REAL, handicap INTEGER, speed TEXT,
    began TEXT NOT NULL, ended TEXT,
    result TEXT NOT NULL DEFAULT 'playing', reason TEXT, score TEXT,
    server_count REAL, our_count REAL, dead TEXT,
    moves INTEGER NOT NULL DEFAULT 0, degraded INTEGER NOT NULL DEFAULT 0,
    version TEXT NOT NULL, network TEXT NOT NULL, level TEXT NOT NULL,
    file TEXT, filed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX games_by_key ON games (site, account, game_id);
CREATE INDEX games_by_end ON games (ended);
CREATE INDEX games_unfiled ON games (id) WHERE file IS NOT NULL AND NOT filed;
CREATE TABLE boards (
    game INTEGER PRIMARY KEY REFERENCES games ON DELETE CASCADE,
    setup TEXT NOT NULL, line TEXT NOT NULL, counted_line TEXT, sgf BLOB
);
CREATE TABLE moves (
    game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    number INTEGER NOT NULL, move TEXT NOT NULL,
    win_rate REAL, score REAL, visits INTEGER NOT NULL,
    budget REAL NOT NULL, seconds REAL NOT NULL, time_left REAL, lag REAL NOT NULL, degraded TEXT,
    PRIMARY KEY (game, number)
) WITHOUT ROWID;
CREATE TABLE stints (
    game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    first_move INTEGER NOT NULL, version TEXT NOT NULL, network TEXT NOT NULL, level TEXT NOT NULL,
    PRIMARY KEY (game, first_move)
) WITHOUT ROWID;
PRAGMA user_version = 1;

INSERT INTO games VALUES
    (1, 'site', 'club', 'old', 'rival', '2', 'black', 5, 'chinese', 0.5, 0, 'live', '2020-01-01T11:00:00Z',
     '2020-01-01T12:00:00Z', 'loss', 'resignation', 'W+R', NULL, NULL, NULL, 6, 0, '0.1.0', 'none', '25k',
     'games/club/2020-01-01T120000Z-old.sgf', 1),
    (2, 'site', 'club', 'slow', 'rival', '2', 'black', 5, 'chinese', 0.5, 0, NULL, '2020-01-02T11:00:00Z',
     NULL, 'playing', NULL, NULL, NULL, NULL, NULL, 1, 0, '0.1.0', 'none', 'max', NULL, 0);
INSERT INTO boards VALUES
    (1, '{"B": [], "W": [], "first": "B"}', 'B:B1 W:D1 B:B2 W:D2 B:B3 W:D3', NULL,
     CAST('(;FF[4]PW[a' || char(27, 10, 155) || 'b]SZ[5];B[be];W[de];B[bd];W[dd];B[bc];W[dc])' AS BLOB)),
    (2, '{"B": [], "W": [], "first": "B"}', 'B:B1', NULL, NULL);
INSERT INTO moves VALUES
    (1, 1, 'B1', 0.9, 5.0, 10, 1, 1, NULL, 0, NULL), (1, 3, 'B2', 0.5, 0.0, 0, 1, 1, NULL, 0, NULL),
    (1, 5, 'B3', 0.88, 4.0, 0, 1, 1, NULL, 0, NULL), (2, 1, 'B1', 0.5, 0.0, 7, 1, 1, NULL, 0, NULL);
INSERT INTO stints VALUES (1, 1, '0.1.0', 'none', '25k'), (2, 1, '0.1.0', 'none', 'max');
"""

TO_VERSION_2 = """
ALTER TABLE games ADD ranked INTEGER;
ALTER TABLE games ADD annulled INTEGER;
ALTER TABLE games ADD clock TEXT;
ALTER TABLE games ADD our_rank TEXT;
ALTER TABLE games ADD our_rating REAL;
ALTER TABLE games ADD opponent_rank TEXT;
ALTER TABLE games ADD opponent_rating REAL;
CREATE TABLE chat (
    game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    move_number INTEGER NOT NULL, speaker TEXT NOT NULL, text TEXT NOT NULL
);
CREATE INDEX chat_by_game ON chat (game, move_number);
PRAGMA user_version = 2;

UPDATE moves SET win_rate = NULL, score = NULL WHERE game = 1 AND number = 3;
UPDATE games SET ranked = 1, opponent_rank = '3k', opponent_rating = 1700 WHERE id = 1;
UPDATE games SET result = 'win', ended = '2020-01-03T11:00:00Z' WHERE id = 2;
INSERT INTO chat VALUES (1, 0, 'rival', 'hi');
"""


@pytest.fixture
def path(tmp_path):
    with closing(sqlite3.connect(tmp_path / "games.db")) as database:
        database.executescript(VERSION_1)
    return tmp_path / "games.db"


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0], list(database.iterdump())


def everything(archive):
    readers = (
        archive.game,
        archive.moves,
        archive.player_versions,
        archive.line,
        archive.sgf,
        archive.chat,
        archive.review,
    )
    return [read(number) for number in (1, 2) for read in readers]


def test_version_1_is_read_without_being_changed_and_without_its_invented_figures(path):
    before, archive = path.read_bytes(), Archive(path.parent)
    assert [(move.win_rate, move.score) for move in archive.moves(1)] == [(0.9, 5), (None, None), (0.88, 4)]
    assert biggest_drops(archive.moves(1), archive.line(1)) == []
    assert archive.moves(2)[0].win_rate == 0.5
    assert b"PW[a???b]" in archive.sgf(1)
    assert (archive.game(1).ranked, archive.game(1).annulled, check_records(path.parent)) == (None, None, [])
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


async def test_version_1_is_migrated_whole_and_a_copy_is_kept(path):
    old, read = dump(path), everything(Archive(path.parent))
    for _ in range(2):
        async with Store(path.parent) as store:
            assert await store.flush(60)
            assert [recorder.game_id for recorder in store.unfinished("site", "club")] == ["slow"]
    assert (dump(path)[0], everything(store.archive), store.notice) == (3, read, None)
    assert dump(path.with_name("games.db.v1")) == old


async def test_version_2_is_read_salvaged_and_migrated_whole(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(TO_VERSION_2)
    old, archive = dump(path), Archive(path.parent)
    read, game = everything(archive), archive.game(1)
    assert (game.opponent_rating, game.rank_offset, archive.chat(1)[0].text) == (1700, None, "hi")
    assert (check_records(path.parent), dump(path)) == ([], old)
    with closing(sqlite3.connect(":memory:")) as salvaged:
        salvage(path, salvaged)
        salvaged.row_factory = None
        assert Archive(path.parent, salvaged).game(1) == game
    for _ in range(2):
        async with Store(path.parent) as store:
            assert await store.flush(60)
        assert (dump(path)[0], everything(archive), store.notice) == (3, read, None)
    assert dump(path.with_name("games.db.v2")) == old


async def test_the_games_that_a_rollback_from_version_2_left_are_merged(path):
    with closing(sqlite3.connect(path.with_name("games.db.v2"))) as database:
        database.executescript(VERSION_1 + TO_VERSION_2)
    async with Store(path.parent) as store:
        assert await store.flush(60)
    assert (store.archive.game(2).result, path.with_name("games.db.v2").exists()) == ("win", False)


async def test_an_upgrade_after_a_rollback_has_the_games_of_both_versions(path):
    async with Store(path.parent) as store:
        for game_id in ("slow", "upgraded"):
            recorder = begin(store, game_id)
            recorder.record_snapshot(snapshot_of("hi"))
            note(recorder, "B1 D1 B2")
            recorder.finish(record_of())
        store.record_review(3, REVIEW)
    path.rename(path.with_name("games.db.v3"))
    path.with_name("games.db.v1").rename(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(
            "INSERT INTO games (site, account, game_id, opponent, opponent_id, began, version, network, "
            "level) SELECT site, account, 'rolled back', opponent, opponent_id, began, version, network, "
            "level FROM games WHERE id = 1"
        )
    old = dump(path)
    async with Store(path.parent) as store:
        assert await store.flush(60)
    archive = store.archive
    ended = {
        game.game_id: (game.id, len(archive.moves(game.id)), len(archive.chat(game.id)))
        for game in archive.games()
    }
    assert ended == {"old": (1, 3, 0), "slow": (2, 2, 1), "upgraded": (4, 2, 1)}
    assert (archive.review(3), archive.review(4)) == (None, REVIEW)
    assert [game.game_id for game in archive.games(Filter(result="playing"))] == ["rolled back"]
    assert dump(path.with_name("games.db.v1")) == old
    assert not path.with_name("games.db.v3").exists()
