"""`gobot gtp --connect`, which passes GTP between a controller and the daemon."""
