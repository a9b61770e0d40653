import pytest

from gobot.settings import values


@pytest.mark.parametrize(
    "text", [90, "90", "90.0", "90s", "90 S", "90 seconds", "1m30s", "1 min 30 s", "1.5m", "1:30", "0:01:30"]
)
def test_ninety_seconds(text):
    assert values.read_duration(text) == 90


@pytest.mark.parametrize(
    "text", ["", "-1", "nan", "inf", "1m30", "1:3", "1:60", "1,5s", "3 weeks", "s", True]
)
def test_not_a_duration(text):
    with pytest.raises(ValueError, match="must be a duration"):
        values.read_duration(text)


@pytest.mark.parametrize(
    ("text", "size"),
    [("1GiB", 1 << 30), ("1 gib", 1 << 30), ("512M", 1 << 29), ("1.5Gi", 3 << 29), ("500MB", 500_000_000)],
)
def test_a_size_is_read_and_written_without_loss(text, size):
    assert values.read_size(text) == size
    assert values.read_size(values.write_size(size)) == size


@pytest.mark.parametrize("text", ["", "GiB", "1 bucket", "-1G", "1,5G", "9" * 300])
def test_not_a_size(text):
    with pytest.raises(ValueError, match="must be a size"):
        values.read_size(text)


@pytest.mark.parametrize(
    ("text", "address"),
    [("0.0.0.0:80", ("0.0.0.0", 80)), ("[::1]:0", ("::1", 0)), ("9000", ("127.0.0.1", 9000))],
)
def test_addresses(text, address):
    assert values.read_address(text) == address


@pytest.mark.parametrize(
    "reader", ["duration", "size", "number", "whole_number", "board_size", "range", "rank", "address"]
)
def test_a_value_of_absurd_length_is_refused_unread(reader):
    with pytest.raises(ValueError, match="at most 300 characters"):
        getattr(values, f"read_{reader}")("1" * 200_000 + "!")
