import pytest

from gobot.servers.backoff import Backoff


def test_delays_double_up_to_the_limit_and_start_over():
    backoff = Backoff(1, 5)
    assert [backoff.next() for _ in range(5)] == pytest.approx([1, 2, 4, 5, 5], rel=0.25)
    backoff.reset()
    assert backoff.next() == pytest.approx(1, rel=0.25)


def test_clients_do_not_retry_in_step():
    assert len({Backoff(1, 5).next() for _ in range(10)}) > 1
