"""`gobot bench servers`: one daemon on every kind of practice server at once, with faults."""
