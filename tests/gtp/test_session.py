import asyncio
import os
import socket

from gobot.gtp.commands import Commands
from gobot.gtp.session import Session
from gobot.gtp.streams import FileStreams
from tests.gtp.scripted import ScriptedPlayer


def serve(source, sink):
    return Session(FileStreams(source, sink), Commands(ScriptedPlayer("C3")), None).run()


async def test_a_file_of_commands_is_answered_in_order_up_to_quit(tmp_path):
    script = (
        b"1 name\r\n\r\n# nothing\n2 \xff\n3 komi " + b"1" * 99_999 + b"\nquit now\ngenmove b\nquit\nname\n"
    )
    (tmp_path / "in").write_bytes(script)
    with (tmp_path / "in").open() as source, (tmp_path / "out").open("w") as sink:
        await serve(source.fileno(), sink.fileno())
    assert (tmp_path / "out").read_text().split("\n\n") == [
        "=1 gobot",
        "?2 unknown command",
        "?3 line too long: the limit is 8192 bytes",
        "? syntax error: expected quit",
        "= C3",
        "= ",
        "",
    ]


async def test_a_terminal_is_read_until_control_d(tmp_path):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"protocol_version\n\x04")
    with (tmp_path / "out").open("w") as sink:
        await serve(terminal, sink.fileno())
    assert os.get_blocking(terminal)
    assert (tmp_path / "out").read_text() == "= 2\n\n"
    os.close(keyboard)
    os.close(terminal)


async def test_it_stops_when_the_controller_no_longer_listens():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"name\n")
        theirs.shutdown(socket.SHUT_RD)
        session = asyncio.create_task(serve(ours.fileno(), ours.fileno()))
        await asyncio.wait([session], timeout=30)
        assert session.exception() is None
