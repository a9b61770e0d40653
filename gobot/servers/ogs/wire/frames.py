"""The websocket's frames: each is one JSON array."""

import json
from dataclasses import dataclass
from typing import Any

MAX_FRAME_BYTES = 4 << 20  # the gamedata of a thousand moves is about 50 KiB


class MalformedFrameError(ValueError):
    """The other side sent something that the protocol does not allow."""


@dataclass(frozen=True)
class Message:
    """An event from the server, or a command to it. A command with an id asks for a reply."""

    name: str
    data: Any = None
    id: int | None = None


@dataclass(frozen=True)
class Reply:
    id: int
    data: Any = None
    error: Any = None


def encode(frame: Message | Reply) -> str:
    if isinstance(frame, Message):
        head, last = [frame.name, frame.data], frame.id
    else:
        head, last = [frame.id, frame.data], frame.error
    return json.dumps(head if last is None else [*head, last])


def decode(text: str | bytes) -> Message | Reply:
    """Return the frame's message or reply, or raise MalformedFrameError."""
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        raise MalformedFrameError("the frame is not JSON") from None
    match [*items[:3], None, None] if isinstance(items, list) else None:
        case [str(name), data, request, *_]:
            return Message(name, data, request if type(request) is int else None)
        case [request, data, error, *_] if type(request) is int:
            return Reply(request, data, error)
    raise MalformedFrameError("the frame is not an array that starts with a name or a number")
