"""The Go Text Protocol, as engine and as controller."""
