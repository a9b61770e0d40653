"""The open chat of one game. No I/O."""

from gobot.servers.events import MAX_NAME_LENGTH, ChatLine
from gobot.servers.ogs.wire.payloads import Chat

MAX_LINES = 1000  # beyond these, the oldest go
MAX_LENGTH = 500  # a longer line is cut


class ChatLog:
    """A game's chat lines, keyed by id, since the server sends them all again each time that we join."""

    def __init__(self) -> None:
        self._lines: dict[str | ChatLine, ChatLine] = {}

    @property
    def lines(self) -> tuple[ChatLine, ...]:
        return tuple(self._lines.values())

    def add(self, chat: Chat) -> None:
        """Keep the line if it is text that both players can see."""
        said = chat.line
        text = said.body.get("en") if isinstance(said.body, dict) else said.body
        if chat.channel == "main" and isinstance(text, str):
            line = ChatLine(said.username[:MAX_NAME_LENGTH], text[:MAX_LENGTH], said.move_number)
            self._lines[said.chat_id[:MAX_NAME_LENGTH] or line] = line
            if len(self._lines) > MAX_LINES:
                del self._lines[next(iter(self._lines))]
