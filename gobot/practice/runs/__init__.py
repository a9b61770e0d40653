"""`gobot run` on the built-in servers, which hand the daemon its accounts."""
