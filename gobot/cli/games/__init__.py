"""`gobot games` and `gobot review`, which read finished games."""
