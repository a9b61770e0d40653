"""The control socket from inside: what each of `gobot ctl`'s commands does."""

import asyncio
import json
import logging
import math
import os
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gobot import __version__
from gobot.daemon.accounts.account import Account
from gobot.daemon.accounts.registry import AccountRegistry
from gobot.daemon.admission.blocks import Blocks, read_player
from gobot.daemon.control.client import SOCKET_NAME, ControlRequest, socket_address
from gobot.daemon.lifecycle import Lifecycle
from gobot.daemon.notifications.monitor import Monitor
from gobot.daemon.views import GameView
from gobot.errors import InputError

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 64 << 10
TIMEOUT = 10  # seconds for a client to ask, and to read the answer


@dataclass(frozen=True)
class Controls:
    """What the commands act on."""

    lifecycle: Lifecycle
    registry: AccountRegistry
    blocks: Blocks
    monitor: Monitor


@asynccontextmanager
async def serve(state_dir: Path, controls: Controls) -> AsyncIterator[None]:
    """Answer commands inside the block. The caller has locked the folder, so any socket there is stale."""
    path, clients = state_dir / SOCKET_NAME, set[asyncio.Task[None]]()

    def on_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients.add(client := asyncio.create_task(_answer(controls, reader, writer)))
        client.add_done_callback(clients.discard)

    server = None
    with socket.socket(socket.AF_UNIX) as listener, ExitStack() as stack:
        try:
            path.unlink(missing_ok=True)
            # The address must stay valid, since from Python 3.13 on the server uses it again when it closes.
            listener.bind(stack.enter_context(socket_address(state_dir)))
            path.chmod(0o600)  # nobody can connect before we listen
            server = await asyncio.start_unix_server(on_connection, sock=listener, limit=MAX_REQUEST_BYTES)
        except OSError as error:  # such as a full disk, which is no reason to leave games unplayed
            log.error("no control socket", extra={"socket": path, "cause": error.strerror})
        try:
            yield
        finally:
            if server:
                server.close()
            for client in clients:
                client.cancel()
            await asyncio.gather(*clients, return_exceptions=True)
            with suppress(OSError):
                path.unlink()


async def _answer(controls: Controls, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(ConnectionError):
        reply: dict[str, object]
        try:
            reply = {"result": await _execute(controls, await _read_request(reader))}
        except InputError as error:
            reply = {"error": str(error)}
        except Exception as error:
            log.exception("a command failed")
            reply = {"error": f"the daemon has a bug, which its log describes: {type(error).__name__}"}
        writer.write(json.dumps(reply).encode() + b"\n")
        try:
            await asyncio.wait_for(writer.drain(), TIMEOUT)
        except TimeoutError:
            writer.transport.abort()


async def _read_request(reader: asyncio.StreamReader) -> ControlRequest:
    try:
        return ControlRequest.model_validate_json(await asyncio.wait_for(reader.readline(), TIMEOUT))
    except ValidationError:
        raise InputError(f"the daemon, gobot {__version__}, does not understand this request") from None
    except (ValueError, OSError):
        raise InputError(f"a request is one line of up to {MAX_REQUEST_BYTES} bytes, sent at once") from None


async def _execute(controls: Controls, request: ControlRequest) -> dict[str, Any]:
    lifecycle, registry, blocks = controls.lifecycle, controls.registry, controls.blocks
    match request.command:
        case "status":
            return _status(controls)
        case "reload":
            warnings = await lifecycle.reload(request.variables)
            return {"needs_restart": lifecycle.needs_restart, "warnings": warnings}
        case "drain" | "undrain":
            draining = request.command == "drain"
            lifecycle.set_draining(draining, request.account)
            scope = registry if request.account is None else registry.named(request.account)
            return {"draining": draining, "account": request.account, "live_games": scope.live_games()}
        case "block" | "unblock":
            player = read_player(request.player)
            await (blocks.add if request.command == "block" else blocks.remove)(player)
            log.info(f"player {request.command}ed", extra={"player": player})
            return {"blocked": blocks.players}
        case "notify":
            return {"services": await controls.monitor.send_test()}
        case "resign":
            account = _account_with_game(registry, request)
            log.info("resigning on request", extra={"account": account.name, "game": request.game})
            account.games[request.game].resign()
        case "resync":
            account = _account_with_game(registry, request)
            account.server.resync(request.game)
    return {"account": account.name, "game": request.game}


def _account_with_game(registry: AccountRegistry, request: ControlRequest) -> Account:
    accounts = [registry.named(request.account)] if request.account else registry.accounts.values()
    found = [account for account in accounts if request.game in account.games]
    if not found:
        raise InputError(f"no game {request.game} is running; `gobot ctl status` lists those that are")
    if len(found) > 1:
        names = " and ".join(account.name for account in found)
        raise InputError(f"{names} each have a game {request.game}; name one with --account")
    return found[0]


def _status(controls: Controls) -> dict[str, Any]:
    status = controls.lifecycle.status()
    return {
        "version": __version__,
        "pid": os.getpid(),
        "uptime": round(status.uptime, 1),
        "state": status.state,
        "summary": status.summary,
        "problems": status.problems,
        "healthy": not status.why_unhealthy,
        "ready": not status.why_unready,
        "draining": status.state in ("draining", "stopping"),
        "engine": status.engine,
        "cluster": status.cluster and asdict(status.cluster),
        "needs_restart": controls.lifecycle.needs_restart,
        "blocked": controls.blocks.players,
        "live_games": status.live_games,
        "accounts": [asdict(account) for account in status.accounts],
        "games": [_describe(game) for game in controls.registry.games()],
    }


def _describe(game: GameView) -> dict[str, Any]:
    game_snapshot = game.game_snapshot
    clock = game_snapshot.clocks.get(game_snapshot.color) if game_snapshot else None
    return {
        "account": game.account,
        "game": game.id,
        "opponent": game.opponent.name,
        "opponent_id": game.opponent.id,
        "connected": game.connected,
        "level": game.level,
        "size": game_snapshot and game_snapshot.game.size,
        "speed": game_snapshot and game_snapshot.speed,
        "color": game_snapshot and game_snapshot.color.name.lower(),
        "moves": game_snapshot and len(game_snapshot.game.moves),
        "our_turn": game_snapshot and game_snapshot.ticking is game_snapshot.color,
        "time_left": round(clock.time_left, 1) if clock and math.isfinite(clock.time_left) else None,
        "win_rate": game.move_stats[-1].win_rate if game.move_stats else None,
    }
