"""One gtp2ogs bot as the sections of a gobot account, with a note of all that could not be carried over."""

import os
import shutil
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gobot.errors import InputError
from gobot.go.points import MAX_SIZE, MIN_SIZE
from gobot.importers.gtp2ogs.config import BoardRanges, Config, Range, SpeedSettings
from gobot.settings import values
from gobot.settings.document import show_key
from gobot.settings.policy import MAX_CLOCK_TIME, MAX_KOMI, MAX_TIME, SPEEDS, ConductSettings, Speed

MAX_GAMES, MAX_PERIODS, MAX_INSTANCES = 1000, 300, 64
LONGEST_MOVE, LONGEST_MIN_MOVE = 3600, 60  # seconds

_RANGE_KEYS = {
    "simple": {"per_move_time_range": "overtime"},
    "byoyomi": {"main_time_range": "main_time", "period_time_range": "overtime", "periods_range": "periods"},
    "fischer": {
        "initial_time_range": "main_time",
        "time_increment_range": "overtime",
        "max_time_range": "max_time",
    },
}

_NO_SECOND_ENGINE = "one engine plays the whole game"
_POOL = "gobot manages the engine's processes itself"
_FROM_SERVER = "the server supplies it"
_NOT_CARRIED = {
    "opening_bot": _NO_SECOND_ENGINE,
    "ending_bot": f"{_NO_SECOND_ENGINE}, and decides when to pass and resign",
    "bot.send_chats": "the engine's stderr is not posted, but conduct.analysis posts its analysis",
    "bot.release_delay": _POOL,
    "bot.quit_grace_period": _POOL,
    "bot.persistent_idle_timeout": _POOL,
    "logfile": "gobot logs to stderr, which a shell or systemd's journal can keep",
    "log_game_chat": "the chat is kept with each game's record, and is not logged",
    "status_update_frequency": "`gobot ctl status` and the live page show the status",
    "showboard": "the live page shows the boards",
    "username": _FROM_SERVER,
    "bot_id": _FROM_SERVER,
    "_config_version": _FROM_SERVER,
}


class ImportedAccount:
    """Raise InputError if the bot could play no game. `notes` are sentences that start with gtp2ogs's key."""

    def __init__(self, path: Path, config: Config) -> None:
        self.path, self.config = path, config
        self.notes: list[str] = []
        self._speeds = {speed: settings for speed in SPEEDS if (settings := self._played_at(speed))}
        self.sections: dict[str, dict[str, Any]] = {
            "strength": self._strength(),
            "time": self._time(),
            "challenges": self._players() | self._terms() | self._game_limits() | self._clocks(),
            "conduct": self._conduct(),
        }
        for key, value in config.other_keys():
            if key not in _NOT_CARRIED:
                self.notes.append(f"{key} was not carried over: gtp2ogs 9 has no such key")
            elif value is not False:  # What is turned off there is off here too.
                self.notes.append(f"{key} was not carried over: {_NOT_CARRIED[key]}")

    @property
    def overrides(self) -> list[dict[str, Any]]:
        """Return the override that makes blitz moves at once, as gtp2ogs does, if the bot needs it."""
        needed = "blitz" in self._speeds and self.config.min_move_time
        return [{"speeds": ["blitz"], "time": {"min_move_time": "0s"}}] if needed else []

    def _played_at(self, speed: str) -> SpeedSettings | None:
        settings: SpeedSettings | None = getattr(self.config, f"allowed_{speed}_settings")
        systems = self.config.allowed_time_control_systems
        has_clock = settings and any(getattr(settings, system) for system in systems)
        return settings if settings and settings.concurrent_games and has_clock else None

    def _strength(self) -> dict[str, Any]:
        bot = self.config.bot
        if not bot.command:
            self.notes.append(
                "bot.command is not in the file, so gobot's own engine plays until you set strength.command"
            )
            return {}
        strength: dict[str, Any] = {"command": bot.command}
        if folder := _folder_of(bot.command, self.path):
            strength["directory"] = str(folder)
        program = os.path.expanduser(bot.command[0])  # noqa: PTH111 (never raises)
        if not shutil.which(folder / program if folder and "/" in program else program):
            self.notes.append(
                "bot.command names a program that is not here; correct strength.command before you run it"
            )
        # The persistent manager has a process for each game. Correspondence moves are made one at a time.
        games = sum(
            1 if speed == "correspondence" else each.concurrent_games for speed, each in self._speeds.items()
        )
        instances = max(1, bot.instances if bot.manager == "pool" else games)
        strength["instances"] = self._within("bot.instances", instances, 1, MAX_INSTANCES)
        return strength | ({} if bot.enable_clock else {"send_clock": False})

    def _time(self) -> dict[str, Any]:
        pause = self._within("min_move_time", self.config.min_move_time, 0, 1000 * LONGEST_MIN_MOVE)
        time = {"min_move_time": _duration(pause / 1000)}
        # gtp2ogs leaves the length of a move to the engine.
        return time | ({"max_move_time": _duration(LONGEST_MOVE)} if self.config.bot.command else {})

    def _players(self) -> dict[str, Any]:
        config = self.config
        trusted, blocked = (self._names(key) for key in ("whitelist", "blacklist"))
        try:
            weakest, strongest = sorted(map(values.read_rank, config.allowed_rank_range))
        except ValueError as error:
            raise InputError(f"{self.path}: each of allowed_rank_range {error}") from None
        if strongest >= values.FIRST_PRO:  # gtp2ogs takes every professional rank for the highest.
            strongest = values.TOP_RANK
        is_open = bool(self._speeds) and not config.decline_new_challenges
        return {
            "hidden": config.hidden or config.decline_new_challenges,
            "ranked": config.allow_ranked and is_open,
            "unranked": config.allow_unranked and is_open,
            "rank_if_ranked": f"{values.write_rank(weakest)} to {values.write_rank(strongest)}",
            "trusted": trusted,
            "block": [player for player in blocked if player not in trusted],  # There the whitelist wins.
        }

    def _names(self, key: str) -> list[int | str]:
        players = [player for player in getattr(self.config, key) if str(player).strip()]
        if any(isinstance(player, str) and player.strip().isdecimal() for player in players):
            self.notes.append(
                f"{key} has digits in quotes, which gobot takes for a player's number and not a name"
            )
        return players

    def _terms(self) -> dict[str, Any]:
        config = self.config
        komis = (
            self._within("allowed_komi_range", end, -MAX_KOMI, MAX_KOMI) for end in config.allowed_komi_range
        )
        terms: dict[str, Any] = {"board_sizes": self._board_sizes(), "komi": "{:g} to {:g}".format(*komis)}
        for kind in ("ranked", "unranked"):
            if not getattr(config, f"allow_{kind}_handicap"):
                terms[f"max_{kind}_handicap"] = 0
        return terms

    def _board_sizes(self) -> list[int]:
        allowed, playable = self.config.allowed_board_sizes, range(MIN_SIZE, MAX_SIZE + 1)
        match allowed:
            case BoardRanges(width_range=widths, height_range=heights):
                low, high = max(widths[0], heights[0]), min(widths[1], heights[1])
                sizes, whole = (
                    [size for size in playable if low <= size <= high],
                    len({*widths, *heights}) == 1,
                )
            case str():
                sizes, whole = list(playable), False
            case _:
                listed = {allowed} if isinstance(allowed, int) else set(allowed)
                sizes, whole = [size for size in playable if size in listed], listed <= set(playable)
        limit = f"gobot plays on square boards from {MIN_SIZE}x{MIN_SIZE} to {MAX_SIZE}x{MAX_SIZE}"
        if not sizes:
            raise InputError(f"{self.path}: allowed_board_sizes leaves no board, since {limit}")
        if not whole:
            self.notes.append(f"allowed_board_sizes was narrowed: {limit}")
        return sizes

    def _game_limits(self) -> dict[str, Any]:
        limits = {
            f"max_{speed}_games": self._within(
                f"allowed_{speed}_settings.concurrent_games", each.concurrent_games, 1, MAX_GAMES
            )
            for speed, each in self._speeds.items()
        }
        # gobot limits the total and each player's games unless it is told otherwise.
        total = min(sum(limits.values()), MAX_GAMES) or 1
        return limits | {
            "max_games": total,
            "max_games_per_player": min(self.config.max_games_per_player or total, total),
        }

    def _clocks(self) -> dict[str, Any]:
        if not self._speeds:
            return {}
        systems = list(dict.fromkeys(self.config.allowed_time_control_systems))
        ranges = [
            {"speeds": [speed], "clocks": [system], **self._ranges(speed, system)}
            for speed, settings in self._speeds.items()
            for system in systems
            if getattr(settings, system)
        ]
        return {
            "speeds": list(self._speeds),
            "clocks": systems,
            "min_time_per_move": "0s",
            "clock_ranges": ranges,
        }

    def _ranges(self, speed: Speed, system: str) -> dict[str, str]:
        ranges = {}
        for key, ours in _RANGE_KEYS[system].items():
            ends: Range | None = getattr(getattr(self._speeds[speed], system), key)
            most, write = (MAX_PERIODS, "{:g}".format) if ours == "periods" else (MAX_CLOCK_TIME, _duration)
            if ends:
                source = f"allowed_{speed}_settings.{system}.{key}"
                ranges[ours] = " to ".join(write(self._within(source, end, 0, most)) for end in ends)
        return ranges

    def _conduct(self) -> dict[str, Any]:
        config = self.config
        pause = self._within("max_pause_time", config.max_pause_time, 0, 2 * MAX_TIME)
        conduct: dict[str, Any] = {
            "farewell_score": config.farewellscore,
            "analysis": "hidden" if config.bot.send_pv_data else "off",
            "max_pause": _duration(pause),
        }
        if config.engine and self._is_chat("engine", "engine_name", config.engine):
            conduct["engine_name"] = config.engine
        for key in ("greeting", "farewell"):
            if key in config.model_fields_set and (text := self._message(key)) is not None:
                conduct[key] = text
        return conduct

    def _message(self, key: str) -> dict[str, str] | str | None:
        """Return a greeting or farewell in its languages, "" to say nothing, or None for gobot's own."""
        given = getattr(self.config, key)
        texts = given if isinstance(given, dict) else {"en": given or ""}
        texts = {language.lower(): text for language, text in texts.items() if text.strip()}
        if "en" not in texts:
            if texts:
                self.notes.append(f"{key} was not carried over: it has no text for en")
            return ""
        kept = {
            language: text
            for language, text in texts.items()
            if self._is_chat(f"{key}.{show_key(language)}", key, {"en": "Hello", language: text})
        }
        return None if "en" not in kept else kept if len(kept) > 1 else kept["en"]

    def _is_chat(self, key: str, setting: str, text: object) -> bool:
        """Return whether gobot's `setting` takes the text. If not, note why."""
        try:
            ConductSettings.model_validate({setting: text})
        except ValidationError as failure:
            problem = failure.errors()[0]["msg"].removeprefix("Value error, ")
            self.notes.append(f"{key} was not carried over: it {problem}")
            return False
        return True

    def _within(self, key: str, number: float, low: int, high: int) -> float:
        """Return the nearest number that gobot takes, with a note if that is another."""
        if (nearest := min(max(number, low), high)) != number:
            self.notes.append(f"{key} was changed from {number:.10g} to {nearest}, which is gobot's limit")
        return nearest


def _folder_of(command: list[str], path: Path) -> Path | None:
    """Return the folder that the command's relative paths start from, or None if it has none.

    That is wherever gtp2ogs was started, which is taken to be the file's folder or else this one.
    """
    relative = [word for word in command if word.strip() and not word.startswith(("/", "~/"))]
    folders = (path.absolute().parent, Path.cwd())
    found = {folder: sum(os.path.exists(folder / word) for word in relative) for folder in folders}  # noqa: PTH110 (never raises)
    return max(folders, key=found.__getitem__) if any(found.values()) else None


def _duration(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds and seconds % length == 0:
            return f"{seconds // length:.0f}{unit}"
    return values.write_duration(round(seconds, 3))
