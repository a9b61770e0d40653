"""A loopback server that speaks the real protocol, with sparring opponents."""
