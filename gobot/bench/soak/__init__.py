"""`gobot bench soak`: one daemon under a heavy load on the practice OGS, while all that can fail does."""
