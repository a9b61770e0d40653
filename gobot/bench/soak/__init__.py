"""`gobot bench soak`: one daemon under a heavy load on the practice OGS, with faults injected."""
