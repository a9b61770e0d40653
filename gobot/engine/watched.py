"""An engine that can show what it thinks of a position, whoever started the search."""

from weakref import WeakSet

from gobot.engine.engine import Engine
from gobot.engine.searches import Limits, Search
from gobot.go.game import Game
from gobot.search.snapshot import Snapshot
from gobot.settings.model import EngineSettings


class WatchedEngine(Engine):
    """For analysis output beside a player's move, which must cost the player no second search."""

    def __init__(self, settings: EngineSettings) -> None:
        super().__init__(settings)
        self._watched: WeakSet[Search] = WeakSet()

    def search(self, game: Game, limits: Limits, *, reuse: Search | None = None) -> Search:
        search = super().search(game, limits, reuse=reuse)
        self._watched.add(search)
        return search

    def outlook(self, game: Game) -> Snapshot:
        """From the largest search of this very position that is still held. Empty if there is none."""
        snapshots = (
            search.snapshot()
            for search in self._watched
            if search.game.to_play is game.to_play and game.moves_since(search.game) == []
        )
        return max(snapshots, key=lambda snapshot: snapshot.visits, default=Snapshot())
