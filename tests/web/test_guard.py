import pytest

from gobot.settings.service import WebSettings
from gobot.web.guard import allows_host, allows_origin

SETTINGS = WebSettings(listen="0.0.0.0:8390", allowed_hosts=["Go.Example", "2001:db8::1"])


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("localhost:8390", True),
        ("LOCALHOST.", True),
        ("127.0.0.1:9000", True),  # through a tunnel
        ("[::1]:8390", True),
        ("192.0.2.7:8390", True),  # the address that it came in on
        ("go.example", True),
        ("[2001:db8:0::1]:8390", True),
        ("192.0.2.8:8390", False),
        ("other.example:8390", False),
        ("go.example.other.example", False),
        ("127.0.0.1.other.example", False),
        ("other.example@localhost", False),
        ("localhost/other", False),
        ("localhost:port", False),
        ("[::1", False),
        ("", False),
    ],
)
def test_host_names(host, allowed):
    assert allows_host(host, SETTINGS, "192.0.2.7") is allowed


@pytest.mark.parametrize(
    ("origin", "host", "allowed"),
    [
        (None, "localhost:8390", True),
        ("http://localhost:8390", "localhost:8390", True),
        ("https://go.example", "go.example", True),
        ("https://go.example:8443", "go.example:8443", True),
        ("https://go.example", "127.0.0.1:8390", True),  # a proxy that rewrites Host
        ("https://go.example:3000", "go.example", False),
        ("http://localhost:3000", "localhost:8390", False),
        ("http://localhost", "localhost:8390", False),
        ("https://other.example", "localhost:8390", False),
        ("null", "localhost:8390", False),
        ("", "localhost:8390", False),
    ],
)
def test_origins(origin, host, allowed):
    assert allows_origin(origin, host, SETTINGS) is allowed
