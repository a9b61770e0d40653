import pytest

from gobot.gtp.wire import MAX_LINE, Command, LineBuffer, failure, parse_command


@pytest.mark.parametrize(
    ("line", "command"),
    [
        (b"7 play b e5", Command("7", "play", ("b", "e5"))),
        (b"\tpl\x00ay\t b  e5 # a comment\r", Command("", "play", ("b", "e5"))),
        (b"\xef\xbb\xbfname", Command("", "name")),
        (b"12", Command("12", "")),
        (b" \r", None),
        (b"#" + b"x" * MAX_LINE, None),
    ],
    ids=lambda _: "",
)
def test_a_line_is_cleaned_and_split(line, command):
    assert parse_command(line) == command


def test_lines_are_joined_across_reads_and_the_last_needs_no_newline():
    buffer = LineBuffer()
    for data in (b"na", b"me\n\nver", b"sion", b""):
        buffer.feed(data)
    assert list(buffer.lines) == [b"name", b"", b"version"]


def test_an_endless_line_is_cut_and_keeps_its_id():
    buffer = LineBuffer()
    for data in (b"3 komi ", *[b"1" * 5000] * 100, b"\nname\n"):
        buffer.feed(data)
    assert [len(line) for line in buffer.lines] == [MAX_LINE + 1, 4]
    assert [(c.id, c.too_long) for c in map(parse_command, buffer.lines)] == [("3", True), ("", False)]


def test_a_message_cannot_end_its_reply_early():
    assert failure(Command("1", "x"), "two\n\n= lines") == "?1 two = lines\n\n"
