"""Frames, payloads and clocks, from examples written out by hand rather than by the practice server."""

import pytest

from gobot.errors import InputError
from gobot.go.clock import Absolute, ByoYomi, Canadian, Fischer, NoClock, Simple
from gobot.go.points import PASS, Color, from_gtp
from gobot.go.rules import Compensation, Ko
from gobot.servers.ogs.game.state import GameState, ResyncNeededError
from gobot.servers.ogs.wire import translate
from gobot.servers.ogs.wire.clocks import UNREADABLE, write_clock
from gobot.servers.ogs.wire.frames import MalformedFrameError, Message, Reply, decode, encode
from gobot.servers.ogs.wire.payloads import (
    ClockData,
    GameData,
    MoveData,
    Notification,
    Outcome,
    User,
    parse,
)
from gobot.settings.values import write_rank

ME, THEM = 5001, 77
LAST_MOVE = 1_760_000_100_000
FISCHER = {"system": "fischer", "initial_time": 60, "time_increment": 5, "max_time": 300}
BYOYOMI = {"system": "byoyomi", "main_time": 600, "period_time": 30, "periods": 5}
CANADIAN = {"system": "canadian", "main_time": 600, "period_time": 180, "stones_per_period": 10}


def snapshot(time=None, **more):
    return {"current_player": ME, "last_move": LAST_MOVE, "black_time": time or {"thinking_time": 50}} | more


def state(**fields):
    data = {
        "game_id": "42",
        "phase": "play",
        "width": 19,
        "height": 19,
        "players": {"black": {"id": ME, "username": "bot"}, "white": {"id": THEM, "username": "challenger"}},
        "rules": "chinese",
        "komi": 7.5,
        "moves": [],
        "time_control": FISCHER,
        "clock": snapshot(),
        "a_new_field": [1],
    }
    return GameState(parse(GameData, data | fields), ME, LAST_MOVE)


def points(*names):
    return [from_gtp(name, 19) for name in names]


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ('["HUP"]', Message("HUP")),
        ('["game/1/phase", "play"]', Message("game/1/phase", "play")),
        ('["game/move", {}, 9]', Message("game/move", {}, 9)),
        ("[1]", Reply(1)),
        ('[7, {"id": 5}]', Reply(7, {"id": 5})),
        ('[7, null, {"code": "no"}]', Reply(7, None, {"code": "no"})),
    ],
)
def test_frames(text, frame):
    assert decode(text) == frame == decode(encode(frame))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<html>",
        "[]",
        "{}",
        '"ab"',
        "[null]",
        "[true]",
        "[1.5]",
        b"\xff",
        pytest.param("[" * 10**5, id="deep"),
    ],
)
def test_malformed_frames(text):
    with pytest.raises(MalformedFrameError):
        decode(text)


def test_packed_moves_and_passes():
    game = state(moves=[[15, 3, 2100], [0, 18, 950, None, {"blur": 40}], [-1, -1]]).game
    assert game.moves == list(
        zip([Color.BLACK, Color.WHITE, Color.BLACK], points("Q16", "A1", "pass"), strict=True)
    )
    assert [translate.write_move(move) for _, move in game.moves] == ["pd", "as", ".."]


def test_free_handicap_stones_are_all_blacks_moves():
    placed = [[3, 3], [15, 15], [3, 15]]
    turns = [state(handicap=3, free_handicap_placement=1, moves=placed[:n]).our_turn for n in range(4)]
    assert turns == [True, True, True, False]


def test_a_handicap_of_one_adds_no_stone():
    assert not state(handicap=1, free_handicap_placement=True, moves=[[3, 3]]).our_turn


def test_fixed_handicap_stones_are_read_from_the_initial_state():
    fixed = state(rules="japanese", handicap=2, initial_state={"black": "pddp"}, initial_player="white")
    assert fixed.game.stones() == dict.fromkeys(points("Q16", "D4"), Color.BLACK)
    assert not fixed.our_turn


def test_a_fork_is_no_handicap():
    fork = state(initial_state={"black": "pddp", "white": "dd"}, initial_player="white", moves=[[9, 9]])
    assert (fork.game.handicap, len(fork.game.stones()), fork.our_turn) == (0, 4, True)


@pytest.mark.parametrize(
    ("fields", "attribute", "expected"),
    [
        ({"superko_algorithm": "csk"}, "ko", Ko.POSITIONAL),
        ({"superko_algorithm": "ssk"}, "ko", Ko.SITUATIONAL),
        ({"superko_algorithm": "ssk", "allow_superko": 1}, "ko", Ko.SIMPLE),
        ({"rules": "japanese", "superko_algorithm": "noresult"}, "ko", Ko.SIMPLE),
        ({"rules": "nz"}, "suicide", True),
        ({"rules": "nz", "allow_self_capture": False}, "suicide", False),
        ({"rules": "unheard-of", "score_stones": False}, "territory", True),
        ({"score_handicap": False}, "compensation", Compensation.NONE),
        ({"score_handicap": True, "aga_handicap_scoring": True}, "compensation", Compensation.ALL_BUT_ONE),
    ],
)
def test_flags_override_the_named_rules(fields, attribute, expected):
    assert getattr(state(**fields).game.rules, attribute) == expected


def test_a_reported_move_stands_even_if_we_think_it_illegal():
    ko = state(initial_state={"black": "baabbc", "white": "cabbdbcc"}, moves=[[2, 1]])
    assert ko.game.why_illegal(from_gtp("B18", 19))
    assert ko.apply(MoveData(move_number=2, move=(1, 1)), LAST_MOVE)
    assert ko.our_turn


def test_a_repeated_move_is_dropped_and_any_other_mismatch_needs_a_resync():
    known = state(moves=[[3, 3], [-1, -1]])
    assert not known.apply(MoveData(move_number=2, move=(-1, -1)), 0)
    for number in (-1, 0, 2, 4):
        with pytest.raises(ResyncNeededError):
            known.apply(MoveData(move_number=number, move=(5, 5)), 0)
    assert known.game.moves[-1] == (Color.WHITE, PASS)


@pytest.mark.parametrize(
    "fields",
    [
        {"width": 25, "height": 25},
        {"width": 9},
        {"moves": [[21, 0]]},
        {"moves": [[3, 3], [3, 3]]},
        {"initial_state": {"black": "p"}},
        {"players": {"black": {"id": 1}, "white": {"id": 2}}},
    ],
)
def test_impossible_positions(fields):
    with pytest.raises(InputError):
        state(**fields)


@pytest.mark.parametrize(
    "fields",
    [{"moves": None}, {"moves": ["pd"]}, {"komi": "nan"}, {"phase": 3}, {"moves": [[-1, -1]] * 10_001}],
)
def test_malformed_gamedata_names_the_field(fields):
    with pytest.raises(MalformedFrameError, match=next(iter(fields))):
        state(**fields)


@pytest.mark.parametrize("field", ["clock", "time_control"])
def test_an_unreadable_clock_is_replaced_by_a_short_one(field):
    assert state(**{field: "soon"}).clock.read(LAST_MOVE) == UNREADABLE


@pytest.mark.parametrize(
    ("control", "time", "expected"),
    [
        (FISCHER, {"thinking_time": 50, "skip_bonus": False}, Fischer(10, 5, 300)),
        (BYOYOMI, {"thinking_time": 5, "periods": 3, "period_time": 30}, ByoYomi(0, 30, 2, used=5)),
        (CANADIAN, {"thinking_time": 0, "moves_left": 4, "block_time": 100}, Canadian(0, 180, 10, 120, 6)),
        ({"system": "simple", "per_move": 60}, LAST_MOVE + 60_000, Simple(60, used=40)),
        ({"system": "absolute", "total_time": 900}, {"thinking_time": 512.5}, Absolute(472.5)),
        ({"system": "none"}, None, NoClock()),
    ],
)
def test_each_clock_forty_seconds_after_the_last_move(control, time, expected):
    assert state(time_control=control, clock=snapshot(time)).clock.read(LAST_MOVE + 40_000) == expected


@pytest.mark.parametrize(("seconds", "left"), [(300, 50), (30, 20)])
def test_before_the_first_move_only_the_start_clock_runs(seconds, left):
    clock = state(clock=snapshot(start_mode=True, expiration=LAST_MOVE + seconds * 1000)).clock
    assert clock.read(LAST_MOVE + 10_000).time_left == left


@pytest.mark.parametrize("since", [LAST_MOVE + 10_000, LAST_MOVE / 1000 + 10])
def test_a_pause_holds_until_an_event_ends_it(since):
    clock = state(pause_control={"paused": {"pausing_player_id": THEM}}, paused_since=since).clock
    clock.update(parse(ClockData, snapshot()))
    assert (clock.paused_by_player, clock.read(LAST_MOVE + 30_000).time_left) == (True, 40)
    clock.update(parse(ClockData, snapshot(pause={"paused": False, "paused_since": since})))
    assert (clock.paused_by_player, clock.read(LAST_MOVE + 30_000).time_left) == (False, 20)


def test_a_weekend_is_not_ours_to_end():
    assert not state(pause_control={"paused": {}, "weekend": True}).clock.paused_by_player


def test_without_a_new_snapshot_our_time_runs_from_the_move_that_we_saw():
    known = state(moves=[[3, 3]], clock=snapshot(current_player=THEM))
    known.apply(MoveData(move_number=2, move=(5, 5)), LAST_MOVE + 100_000)
    assert known.clock.read(LAST_MOVE + 102_000).time_left == 48


def test_with_no_snapshots_at_all_we_keep_our_own_clock():
    known = state()
    for number, seconds in enumerate([20, 100, 110, 300], 1):
        known.apply(MoveData(move_number=number, move=(number, 5)), LAST_MOVE + 1000 * seconds)
    assert known.clock.read(LAST_MOVE + 301_000).time_left == 50 - 20 + 5 - 10 + 5 - 1


def test_a_snapshot_that_was_overtaken_is_dropped():
    clock = state().clock
    clock.update(parse(ClockData, snapshot({"thinking_time": 200}, last_move=LAST_MOVE - 1)))
    assert clock.read(LAST_MOVE).time_left == 50


def test_no_increment_is_counted_on_when_the_bonus_is_skipped():
    assert state(clock=snapshot({"thinking_time": 50, "skip_bonus": 1})).clock.read(LAST_MOVE).increment == 0


@pytest.mark.parametrize("rules", ["japanese", "aga"])
def test_the_player_may_repeat_no_board_whatever_the_rules(rules):
    stones = {"black": "baabbc", "white": "cabbdbcc"}
    known = state(rules=rules, initial_state=stones, moves=[[2, 1], [-1, -1], [-1, -1]])
    retake = from_gtp("B18", 19)
    assert known.for_player(disputed=False).why_illegal(retake)
    assert rules == "aga" or not known.game.why_illegal(retake)


def test_a_pass_is_no_handicap_stone_even_at_a_handicap_of_one():
    assert [state(handicap=1, moves=moves).ignored_moves for moves in ([], [[3, 3]])] == [{PASS}, set()]


def test_free_handicap_stones_may_be_added_to_a_set_up_board():
    assert state(handicap=2, initial_state={"black": "aa"}, moves=[[3, 3]]).our_turn


def test_a_long_name_is_cut():
    players = {"black": {"id": ME, "username": "x" * 10**5}, "white": {"id": THEM}}
    assert len(state(players=players).game_snapshot(0, ()).black.name) == 100


@pytest.mark.parametrize(
    ("winner", "outcome", "expected"),
    [
        (ME, "6.5 points", "B+6.5"),
        ("white", "1 point", "W+1"),
        (THEM, "Resignation", "W+R"),
        (ME, "r", "B+R"),
        (ME, "Timeout", "B+T"),
        (ME, "Disconnection", "B+F"),
        (ME, "Cancellation", "Void"),
        (0, "0 points", "0"),
        ("tie", "", "0"),
        (None, "Tie", "0"),
        (None, "Moderator Decision", "?"),
    ],
)
def test_results(winner, outcome, expected):
    data = parse(Outcome, {"winner": winner, "outcome": outcome})
    assert str(translate.read_result(data, state().players)) == expected


def test_a_result_from_a_notification():
    ended = parse(Notification, {"id": "1", "type": "gameEnded", "outcome": "Timeout", "black_lost": 1})
    assert str(translate.read_notified_result(ended)) == "W+T"


@pytest.mark.parametrize(
    ("user", "rank", "rating"),
    [
        ({"ranking": 1037, "professional": True}, "1p", None),
        ({"ranking": 1045, "pro": 1}, "9p", None),
        ({"rank": 1039}, "3p", None),
        ({"rank": 37, "professional": True}, "1p", None),
        ({"rank": 37}, "8d", 2596),
        ({"ranking": 24.3, "ratings": {"overall": {"rating": 1490.2}}}, "6k", 1490),
        ({"ranking": 24.3, "ratings": {"overall": None}}, "6k", 1500),
    ],
)
def test_ranks_and_ratings(user, rank, rating):
    person = translate.read_person(parse(User, {"id": 1} | user))
    assert (write_rank(person.rank), person.rating) == (rank, rating)


@pytest.mark.parametrize(
    ("control", "speed"),
    [
        ({"system": "simple", "per_move": 9.4}, "blitz"),
        ({"system": "simple", "per_move": 9.5}, "live"),
        ({"system": "simple", "per_move": 3600}, "live"),
        ({"time_control": "simple", "per_move": 3601}, "correspondence"),
        ({"system": "absolute", "total_time": 30}, "blitz"),
        ({"system": "none"}, "correspondence"),
        (FISCHER | {"speed": None}, "blitz"),
        (FISCHER | {"speed": "rapid"}, "rapid"),
        (BYOYOMI, "live"),
        (CANADIAN | {"period_time": 86400}, "correspondence"),
    ],
)
def test_a_missing_speed_is_derived_from_the_clock(control, speed):
    assert state(time_control=control).speed == speed


def test_no_clock_is_claimed_unless_it_is_the_servers_and_still_has_time():
    assert state().clock.claim(LAST_MOVE + 10_000) == Fischer(40, 5, 300)
    unseen = state(moves=[[3, 3]], clock=snapshot(current_player=THEM))
    unseen.apply(MoveData(move_number=2, move=(5, 5)), LAST_MOVE)
    doubtful = [
        unseen,
        state(time_control="soon"),
        state(time_control={"system": "none"}),
        state(clock=snapshot(start_mode=True)),
        state(clock=snapshot({"thinking_time": 5})),
    ]
    assert [known.clock.claim(LAST_MOVE + 10_000) for known in doubtful] == [None] * 5


@pytest.mark.parametrize(
    ("clock", "expected"),
    [
        (Fischer(12.5, 5), {"main_time": 12500}),
        (Simple(30, used=4), {"main_time": 26000}),
        (ByoYomi(0, 30, 2, used=5), {"main_time": 0, "periods_left": 2, "period_time_left": 25000}),
        (Canadian(0, 180, 10, 120, 6), {"main_time": 0, "moves_left": 4, "block_time_left": 60000}),
    ],
)
def test_the_clock_that_a_move_carries(clock, expected):
    assert write_clock(clock) == expected
