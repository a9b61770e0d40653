import random
import re

from gobot.daemon.notifications.texts import inert
from gobot.daemon.notifications.throttle import Throttle


def test_no_name_keeps_a_sign_that_could_mention_link_or_mark_up():
    rng = random.Random(1)
    signs = "@<>[]()#&!*_~`|:/\\.\n\u202e\u200b\uff20\uff0e\u3002\u2488\u2100 ab1"
    for _ in range(500):
        assert re.fullmatch(r"[a-c1 ·]*", inert("".join(rng.choices(signs, k=12))))
    assert inert("李 Zoë-9") == "李 Zoë-9"


def test_alerts_of_one_kind_are_counted_until_their_interval_is_over():
    throttle = Throttle(3600)
    throttle.add("time", "One.")
    assert throttle.release(0) == ["One."]
    for kind, text in (("time", "Two."), ("time", "Three."), ("down", "Down.")):
        throttle.add(kind, text)
    assert throttle.release(3599) == ["Down."]
    assert throttle.release(3600) == ["Three. (1 more like this came before it.)"]
    assert throttle.release(9999) == []
